"""Replies as plain values, which may hold arrays and options, and as JSON."""

from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

import numpy as np
import orjson
from pydantic import BaseModel

from statpredict.errors import StatpredictError

Reply = dict[str, Any]
Item = TypeVar("Item")


def to_json(value: object) -> bytes:
    return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY)


def problem(error: StatpredictError) -> Reply:
    return problem_of(error.status, str(error))


def problem_of(status: int, detail: str) -> Reply:
    """As in RFC 9457."""
    return {"status": status, "title": HTTPStatus(status).phrase, "detail": detail}


def page_of(
    found: Sequence[Item], limit: int, view: Callable[[Item], Reply], cursor: Callable[[Item], str]
) -> Reply:
    """`found` holds one item past the limit if more follow."""
    following = cursor(found[limit - 1]) if len(found) > limit else None
    return {"items": [view(item) for item in found[:limit]], "next": following}


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, np.ndarray):  # orjson reads contiguous numeric arrays only.
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not JSON")
