"""Errors as replies, and pydantic's findings as sentences."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from statpredict.errors import Invalid, StatpredictError
from statpredict.service.replies import problem_of, to_json

PROBLEM_JSON = "application/problem+json"
_RETRY = {"Retry-After": "2"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}
_MOST_FINDINGS = 3


class Problem(BaseModel):
    """An error, as in RFC 9457. A refused request changes nothing."""

    status: int
    title: str
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {PROBLEM_JSON: {"schema": Problem.model_json_schema()}},
    }
    for status, meaning in (
        ("4XX", "The request is refused, and `detail` says why."),
        ("503", "The database or a worker is away; try again after `Retry-After`."),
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
        return refusal(request.scope["path"], error.status, str(error))

    @app.exception_handler(RequestValidationError)
    async def parameters(request: Request, error: RequestValidationError) -> Response:
        return await ours(request, explain(error.errors(), None))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        path = request.scope["path"]
        detail = f"{error.detail}: {request.method} {path}. The routes are listed at /docs."
        return refusal(path, error.status_code, detail, error.headers)


def explain(findings: Sequence[Mapping[str, Any]], document: object) -> Invalid:
    """One sentence for each of the first few places that are wrong."""
    by_place: dict[str, list[Mapping[str, Any]]] = {}
    for finding in findings[:100]:
        by_place.setdefault(_place(finding, document), []).append(finding)
    sentences = [_sentence(place, found) for place, found in by_place.items()]
    return Invalid(" ".join(sentences[:_MOST_FINDINGS]))


def _place(finding: Mapping[str, Any], document: object) -> str:
    """The path to the value as the user wrote it, without pydantic's names for union members."""
    steps = finding["loc"]
    if document is None:
        return str(steps[1]) if len(steps) > 1 else "The body"
    place, value = "", document
    for index, step in enumerate(steps):
        if isinstance(value, dict) and step in value:
            place, value = f"{place}.{step}", value[step]
        elif isinstance(value, list) and isinstance(step, int):
            place, value = f"{place}[{step}]", value[step]
        elif finding["type"] == "missing" and index == len(steps) - 1:
            place = f"{place}.{step}"
    return place.removeprefix(".") or "The body"


def _sentence(place: str, findings: list[Mapping[str, Any]]) -> str:
    first = findings[0]
    context = first.get("ctx", {})
    match first["type"]:
        case "missing":
            return f"{place} is required."
        case "extra_forbidden":
            return f"{place} is not a known field or option."
        case "value_error":
            return f"{place}: {str(context['error']).rstrip('.')}."
        case "union_tag_not_found":
            return f"{place} needs a `kind`."
        case "union_tag_invalid":
            tag = reprlib.repr(context["tag"])
            return f"{place}.kind should be one of {context['expected_tags']}, not {tag}."
        case "model_type" | "model_attributes_type":
            return f"{place} should be a JSON object."
    wanted = dict.fromkeys(found["msg"].split(" should ", 1)[-1] for found in findings)
    return f"{place} should {', or '.join(wanted)}; it is {reprlib.repr(first['input'])}."
