"""The Open Inference Protocol, with Triton's binary tensors."""

from statpredict.api.inference.routes import router

__all__ = ["router"]
