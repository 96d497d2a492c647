"""Routes for whoever runs the server."""

from typing import Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from statpredict.api.http.replies import View, json_reply
from statpredict.api.http.routing import router_for

router = router_for("Operations", prefix="")


class Health(View):
    status: Literal["ok"]


@router.get("/health", response_model=Health)
async def health() -> Response:
    """Answers once predictions run at full speed. It needs no key."""
    return json_reply({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """Requests, jobs and memory for Prometheus, over all workers."""
    return Response(request.app.state.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)
