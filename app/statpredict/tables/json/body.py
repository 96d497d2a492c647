"""JSON bodies, whose many numbers go straight into an array."""

import codecs
import secrets
from functools import cache, reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import orjson

from statpredict.core.budget import charge
from statpredict.core.turns import count_bytes
from statpredict.errors import Malformed
from statpredict.tables.json.numbers import Text, read_array
from statpredict.tables.json.pieces import NotJson, decode, find_array

# Below this, making Python objects is quicker than avoiding them.
LARGE_BYTES = 2048
_COUNTED_BYTES = 2**17
# The memory of the Python object that each of these characters stands for.
_OBJECT_BYTES = {"[": 112, "{": 240, ",": 40, '"': 32}
_WORK = "Reading this body"
# Stands in for the array while the rest is decoded. No client can know it.
_STAND_IN = secrets.token_hex(8)


class Bulk(NamedTuple):
    """The array that makes up most of a large body."""

    path: tuple[str | int, ...]
    """The keys and indices that lead to it."""
    depths: tuple[int, ...]
    """How it may be nested: 1 is a list of numbers, 2 is rows, and 3 is chains of rows."""


ROWS = Bulk(("x",), (2, 3))


def decode_json(body: bytes, bulk: Bulk = ROWS) -> Any:
    """The memory that it takes is charged to the request."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) >= LARGE_BYTES and (document := _with_array(body, bulk)) is not None:
        return document
    try:
        return _as_objects(body)
    except NotJson as fault:
        raise _malformed(body, fault.cause, fault.offset) from None


def _with_array(body: bytes, bulk: Bulk) -> Any:
    """The document with its bulk as an array, or None if that is not plainly numbers."""
    text, (*parents, key) = np.frombuffer(body, np.uint8, body.rfind(b"}") + 1), bulk.path
    start, depth = find_array(text, _spelled(key), len(bulk.path))
    if depth not in bulk.depths:
        return None
    # A number and its comma take two bytes or more. In a large body a closer bound is worth a pass.
    most = len(body) // 2 if len(body) < _COUNTED_BYTES else count_bytes(body, ",") + 1
    charge(8 * most, _WORK)
    if (found := read_array(text, start, depth, most)) is None:
        return None
    array, end = found
    document = _around(body, start, end)
    try:
        parent = reduce(getitem, parents, document)
        # Another key of this name may have come first, or later and so replaced it.
        if parent[key] != _STAND_IN:
            return None
    except (LookupError, TypeError):
        return None
    parent[key] = array
    return document


@cache
def _spelled(key: str) -> Text:
    return np.frombuffer(key.encode(), np.uint8)


def _around(body: bytes, start: int, end: int) -> Any:
    """The document with a stand-in for what lies between `start` and `end`."""
    stand_in, view = orjson.dumps(_STAND_IN), memoryview(body)
    charge(len(body) - (end - start), _WORK)
    try:
        return _as_objects(b"".join([view[:start], stand_in, view[end:]]))
    except NotJson as fault:
        skipped = end - start - len(stand_in) if fault.offset > start else 0
        raise _malformed(body, fault.cause, fault.offset + skipped) from None


def _as_objects(body: bytes) -> Any:
    if len(body) >= LARGE_BYTES:
        objects = sum(size * count_bytes(body, mark) for mark, size in _OBJECT_BYTES.items())
        charge(objects + len(body), _WORK)
    return decode(body, 0, len(body))


def _malformed(body: bytes, cause: str, offset: int) -> Malformed:
    before = memoryview(body)[:offset]
    line, column = count_bytes(before, "\n") + 1, offset - body.rfind(b"\n", 0, offset)
    near = body[offset : offset + 80].decode(errors="ignore")[:20]
    where = f"line {line}, column {column}" + (f", at {near!r}" if near else "")
    return Malformed(f"The body is not valid JSON: {cause} ({where}).")
