"""How every route reads its request: strictly, as JSON or CSV, and off the event loop if large."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.datastructures import Headers

from statpredict.api.http.bodies import is_file, read_body, unpacked
from statpredict.api.http.errors import DOCUMENTED
from statpredict.core.buffer import Buffer
from statpredict.core.turns import empty
from statpredict.errors import Invalid
from statpredict.service.service import Service
from statpredict.tables.labels import listed

_INLINE_BYTES = 4096
_FREED_AT_ONCE_BYTES = 2**20


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]


def router_for(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute, responses=DOCUMENTED)


async def unpack_body(request: Request) -> None:
    """From here on, `request.body()` gives the bytes without their `Content-Encoding`."""
    if hasattr(request, "_body"):
        return
    with Buffer() as content:  # Joining the chunks at the end would take twice the memory.
        async for chunk in request.stream():
            content.add(chunk)
        request._body = content.getvalue()
    if coding := request.headers.get("content-encoding"):
        limits = request.app.state.service.limits
        request._body = await run_in_threadpool(unpacked, request._body, coding, limits)


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        parameters = {field.alias for field in self.dependant.query_params}
        body_type: Any = self.body_field and self.body_field.field_info.annotation

        async def strictly(request: Request) -> Response:
            await unpack_body(request)
            if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
                raise Invalid("The address holds a NUL character.")
            extra = [(k, v) for k, v in request.query_params.multi_items() if k not in parameters]
            content_type = request.headers.get("content-type", "")
            if extra and not (body_type and is_file(content_type)):
                raise Invalid(
                    f"The query parameter {listed(list(dict(extra)))} is not known here"
                    + (
                        ", or needs a file's `Content-Type`, such as `text/csv`."
                        if body_type
                        else "."
                    )
                )
            if not body_type or not (content := await request.body()):
                return await handler(request)
            read = partial(
                read_body, body_type, content, content_type, extra, request.app.state.service.limits
            )
            body = read() if len(content) < _INLINE_BYTES else await run_in_threadpool(read)
            try:
                return await handler(_AlreadyRead(request, body))
            finally:
                rows = getattr(body, "x", None)
                # A job that was asked to answer later may still need its rows.
                is_done = "prefer" not in request.headers
                if is_done and len(content) > _FREED_AT_ONCE_BYTES and type(rows) is list:
                    await run_in_threadpool(empty, rows)

        return strictly


class _AlreadyRead(Request):
    """Hands FastAPI a validated body, whatever Content-Type it came with."""

    def __init__(self, request: Request, body: object) -> None:
        super().__init__(request.scope, request.receive)
        others = [header for header in request.headers.raw if header[0] != b"content-type"]
        self._headers = Headers(raw=[*others, (b"content-type", b"application/json")])
        self._body, self._json = b"read", body
