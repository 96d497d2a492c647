"""Pictures."""

from app.api.routing import router_for

router = router_for("Pictures")
