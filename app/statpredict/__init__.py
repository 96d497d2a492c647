"""Supervised prediction as a web service: its client, its errors, and `load`."""

from importlib import import_module
from typing import TYPE_CHECKING

from statpredict.errors import (
    Busy,
    Conflict,
    Forbidden,
    Invalid,
    Malformed,
    NotFound,
    StatpredictError,
    TooLarge,
    Unauthorized,
    Unavailable,
)

if TYPE_CHECKING:
    from statpredict.client import Client, Csv, File, PredictionReply
    from statpredict.local import LocalModel, load

__all__ = [
    "Busy",
    "Client",
    "Conflict",
    "Csv",
    "File",
    "Forbidden",
    "Invalid",
    "LocalModel",
    "Malformed",
    "NotFound",
    "PredictionReply",
    "StatpredictError",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "load",
]

# Imported on first use: a client needs no NumPy, and a server no HTTP client.
_MODULES = {
    "Client": "client",
    "Csv": "client",
    "File": "client",
    "PredictionReply": "client",
    "LocalModel": "local",
    "load": "local",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'statpredict' has no attribute {name!r}")
    return getattr(import_module(f"statpredict.{_MODULES[name]}"), name)
