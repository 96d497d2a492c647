"""The Open Inference Protocol."""

from app.api.routing import router_for

router = router_for("Open Inference Protocol", prefix="/v2")
