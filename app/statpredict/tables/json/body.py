"""JSON bodies, whose `x` goes straight into a matrix where it is many rows of numbers."""

import codecs
import secrets
from typing import Any

import numpy as np
import orjson

from statpredict.core.budget import charge
from statpredict.errors import Malformed
from statpredict.tables.json.numbers import Text, read_matrix
from statpredict.tables.json.pieces import NotJson, decode, find_x

# Below this, making Python objects is quicker than avoiding them.
LARGE_BYTES = 2048
_BLOCK_BYTES = 2**20
# The memory of the Python object that each of these characters stands for.
_OBJECT_BYTES = {"[": 112, "{": 240, ",": 40, '"': 32}
_WORK = "Reading this body"
# Stands in for the matrix while the rest is decoded. No client can know it.
_STAND_IN = secrets.token_hex(8)


def decode_json(body: bytes) -> Any:
    """The memory that it takes is charged to the request."""
    body = body.removeprefix(codecs.BOM_UTF8)
    text = np.frombuffer(body, np.uint8)
    if len(body) >= LARGE_BYTES and (start := find_x(text)) >= 0:
        most = _count(text, ",") + 1
        charge(8 * most, _WORK)
        if found := read_matrix(text, start, most):
            return _around(body, start, *found)
    try:
        return _as_objects(body)
    except NotJson as fault:
        raise _malformed(body, fault.cause, fault.offset) from None


def _around(body: bytes, start: int, x: object, end: int) -> Any:
    """The document in which `x` was read from between `start` and `end`."""
    stand_in, view = orjson.dumps(_STAND_IN), memoryview(body)
    charge(len(body) - (end - start), _WORK)
    try:
        document = _as_objects(b"".join([view[:start], stand_in, view[end:]]))
    except NotJson as fault:
        skipped = end - start - len(stand_in) if fault.offset > start else 0
        raise _malformed(body, fault.cause, fault.offset + skipped) from None
    if document["x"] == _STAND_IN:  # Of two keys that are the same, the last one counts.
        document["x"] = x
    return document


def _as_objects(body: bytes) -> Any:
    if len(body) >= LARGE_BYTES:
        text = np.frombuffer(body, np.uint8)
        objects = sum(size * _count(text, mark) for mark, size in _OBJECT_BYTES.items())
        charge(objects + len(body), _WORK)
    return decode(body, 0, len(body))


def _malformed(body: bytes, cause: str, offset: int) -> Malformed:
    before = np.frombuffer(body, np.uint8)[:offset]
    line, column = _count(before, "\n") + 1, offset - body.rfind(b"\n", 0, offset)
    near = body[offset : offset + 80].decode(errors="ignore")[:20]
    where = f"line {line}, column {column}" + (f", at {near!r}" if near else "")
    return Malformed(f"The body is not valid JSON: {cause} ({where}).")


def _count(text: Text, character: str) -> int:
    blocks = (text[at : at + _BLOCK_BYTES] for at in range(0, len(text), _BLOCK_BYTES))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)
