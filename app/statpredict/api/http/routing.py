"""How every route reads its request: strictly, as JSON or CSV, and off the event loop if large."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from email.message import Message
from functools import partial
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import Headers

from statpredict.api.http.errors import DOCUMENTED, explain
from statpredict.api.http.rows import CsvOptions, RowsBody
from statpredict.core.limits import Limits
from statpredict.core.packing import adapter
from statpredict.errors import Invalid, Malformed
from statpredict.service.service import Service
from statpredict.tables.batch import Batch, CsvFile
from statpredict.tables.json.body import decode_json, estimate_memory
from statpredict.tables.labels import listed

_INLINE_BYTES = 4096


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]


def router_for(tag: str, prefix: str = "/v1") -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute, responses=DOCUMENTED)


def is_csv(content_type: str) -> bool:
    return content_type.lstrip()[:8].lower() == "text/csv"


def charset_of(content_type: str) -> str:
    header = Message()
    header["content-type"] = content_type
    return header.get_content_charset("utf-8")


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        parameters = {field.alias for field in self.dependant.query_params}
        body_type: Any = self.body_field and self.body_field.field_info.annotation

        async def strictly(request: Request) -> Response:
            if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
                raise Invalid("The address holds a NUL character.")
            extra = {k: v for k, v in request.query_params.items() if k not in parameters}
            content_type = request.headers.get("content-type", "")
            if extra and not (body_type and is_csv(content_type)):
                raise Invalid(
                    f"The query parameter {listed(list(extra))} is not known here"
                    + (", or needs `Content-Type: text/csv`." if body_type else ".")
                )
            if not body_type or not (content := await request.body()):
                return await handler(request)
            read = partial(
                _read, body_type, content, content_type, extra, request.app.state.service.limits
            )
            body = read() if len(content) < _INLINE_BYTES else await run_in_threadpool(read)
            return await handler(_AlreadyRead(request, body))

        return strictly


class _AlreadyRead(Request):
    """Hands FastAPI a validated body, whatever Content-Type it came with."""

    def __init__(self, request: Request, body: object) -> None:
        super().__init__(request.scope, request.receive)
        others = [header for header in request.headers.raw if header[0] != b"content-type"]
        self._headers = Headers(raw=[*others, (b"content-type", b"application/json")])
        self._body, self._json = b"read", body


def validated(body_type: Any, document: object) -> Any:
    try:
        return adapter(body_type).validate_python(document)
    except ValidationError as error:
        raise explain(error.errors(include_url=False), document) from None


def _read(
    body_type: Any, content: bytes, content_type: str, query: dict[str, str], limits: Limits
) -> object:
    if not is_csv(content_type):
        limits.check_memory(estimate_memory(content), "Reading this body")
        return validated(body_type, decode_json(content))
    if not any(issubclass(kind, RowsBody) for kind in get_args(body_type) or [body_type]):
        raise Invalid("This route takes JSON, not CSV.")
    own = {name: query.pop(name) for name in CsvOptions.model_fields if name in query}
    options = validated(CsvOptions, own).model_dump()
    file = CsvFile(content, charset=charset_of(content_type), **options)
    if in_the_file := [name for name in query if name in Batch._fields]:
        raise Invalid(f"With CSV, {listed(in_the_file)} comes from a column, not from the query.")
    return validated(body_type, {name: _option(text) for name, text in query.items()} | {"x": file})


def _option(text: str) -> object:
    """A query value stands for the JSON that it spells, or else for itself."""
    with suppress(Malformed):
        return decode_json(text.encode())
    return text
