"""Studies."""

from app.api.routing import router_for

router = router_for("Studies")
deletions = router_for("Deleting")
