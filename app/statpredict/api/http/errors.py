"""Errors as replies."""

import logging
import traceback
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from statpredict.api.http.proxy import route_path
from statpredict.api.http.validation import explain
from statpredict.errors import StatpredictError, TooLarge
from statpredict.service.replies import problem_of, to_json

PROBLEM_JSON = "application/problem+json"
OUT_OF_MEMORY = "The server has too little memory for this request; send it in batches."
_RETRY = {"Retry-After": "2"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    """An error, as in RFC 9457. A refused request changes nothing."""

    status: int
    title: str
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, meaning in (
        ("4XX", "The request is refused, and `detail` says why."),
        (
            "503",
            "The server is full, or the database or a worker is away; see `Retry-After`.",
        ),
    )
}


def refusal(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    detail = detail.encode(errors="replace").decode()
    if path == "/v2" or path.startswith("/v2/"):  # The Open Inference Protocol has its own form.
        return Response(to_json({"error": detail}), status, headers, "application/json")
    return Response(to_json(problem_of(status, detail)), status, headers, PROBLEM_JSON)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(StatpredictError)
    async def ours(request: Request, error: StatpredictError) -> Response:
        # The frames may be in a cycle, and hold a large body until the next collection.
        traceback.clear_frames(error.__traceback__)
        return refusal(route_path(request.scope), error.status, str(error))

    @app.exception_handler(MemoryError)
    async def memory(request: Request, error: MemoryError) -> Response:
        traceback.clear_frames(error.__traceback__)
        logger.error("out of memory", exc_info=error)
        return refusal(route_path(request.scope), TooLarge.status, OUT_OF_MEMORY)

    @app.exception_handler(RequestValidationError)
    async def parameters(request: Request, error: RequestValidationError) -> Response:
        return await ours(request, explain(error.errors(), None))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        path = route_path(request.scope)
        detail = f"{error.detail}: {request.method} {path}. The routes are listed at /docs."
        return refusal(path, error.status_code, detail, error.headers)
