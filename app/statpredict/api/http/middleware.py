"""The middleware that every request passes: guarded on the way in, counted on the way out."""

import logging
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from statpredict.api.http.auth import Auth
from statpredict.api.http.errors import refusal
from statpredict.api.http.metrics import Metrics
from statpredict.api.http.proxy import route_path
from statpredict.core.budget import Budget, Claim, claiming

_CLIENT_LEFT = 499
_LARGE_REPLY_BYTES = 2**17

logger = logging.getLogger(__name__)


class Middleware:
    def __init__(self, app: ASGIApp, auth: Auth, metrics: Metrics, budget: Budget) -> None:
        self._app = app
        self._auth = auth
        self._metrics = metrics
        self._budget = budget

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, received = perf_counter(), 500, 0
        headers, claim = dict(scope["headers"]), Claim(self._budget)
        declared = int(headers.get(b"content-length", 0))

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received += size
            if received > self._auth.max_body_bytes:  # A chunked body declares no length.
                raise self._auth.body_too_large()
            if size:
                await claim.add_part(size, max(declared - received, 0), "This body")
            return message

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
                if declared and not received and b"expect" in headers:
                    # The client has held its body back, so its next request would be taken for it.
                    message["headers"].append((b"connection", b"close"))
            elif (size := len(message.get("body", b""))) > _LARGE_REPLY_BYTES:
                # The memory is in use until the client has read it, which the next send awaits.
                claim.keep_only(received + size)
                await send({**message, "more_body": True})
                message = {**message, "body": b""}
            await send(message)

        objection = self._auth.objection(scope["method"], route_path(scope), headers)
        app = (
            refusal(route_path(scope), objection.status, str(objection)) if objection else self._app
        )
        try:
            with claiming(claim):
                await app(scope, receive_within_limit, send_noting_status)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        finally:
            self._note(scope, status, perf_counter() - started)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        method, route = scope["method"], getattr(scope.get("route"), "path", "none")
        self._metrics.record(method, route, status, [seconds])
        # Reads and predictions that succeed are too many to log, and the metrics count them.
        if status >= 400 or not (method == "GET" or route.endswith(("/predict", "/infer"))):
            fields = {"method": method, "path": route_path(scope), "status": status}
            logger.info("request", extra={"fields": fields | {"seconds": round(seconds, 4)}})
