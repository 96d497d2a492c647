"""JSON bodies, whose `x` goes straight into a matrix where it is many rows of numbers."""

import codecs
import threading
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import orjson
import simdjson

from statpredict.errors import Malformed
from statpredict.tables.batch import Chains

# Below this, making Python objects is quicker than avoiding them.
_LARGE_BYTES = 2048
# A parser keeps buffers as large as its largest document.
_REUSED_BYTES = 2**23
_EXACT_INTEGERS = 2.0**53
_BYTES_A_VALUE, _BYTES_A_CONTAINER = 48, 128

_per_thread = threading.local()


def decode_json(body: bytes) -> Any:
    body = body.removeprefix(codecs.BOM_UTF8)
    if len(body) >= _LARGE_BYTES:
        # Whatever the quick reader cannot take, the other reads or explains.
        with suppress(ValueError, TypeError, KeyError, RuntimeError):
            if document := _with_matrix(body):
                return document
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        near = error.doc[error.pos : error.pos + 20]
        where = f"line {error.lineno}, column {error.colno}" + (f", at {near!r}" if near else "")
        raise Malformed(f"The body is not valid JSON: {error.msg} ({where}).") from error


def estimate_memory(body: bytes) -> int:
    """The bytes that decoding takes at most: `[],` is three characters, and a Python list."""
    containers = _count(body, "[") + _count(body, "{")
    return _BYTES_A_CONTAINER * containers + _BYTES_A_VALUE * _count(body, ",")


def _with_matrix(body: bytes) -> dict[str, Any] | None:
    document = _parser(len(body)).parse(body)
    if not isinstance(document, simdjson.Object):
        return None
    keys, x = list(document), document["x"]
    if not isinstance(x, simdjson.Array) or len(set(keys)) < len(keys):
        return None
    values = np.frombuffer(x.as_buffer(of_type="d"))
    lengths = list(map(len, x))  # type: ignore[arg-type]
    chained = values.size > 0 and isinstance(x.at_pointer("/0/0"), simdjson.Array)
    widths = list(map(len, chain.from_iterable(x))) if chained else lengths  # type: ignore[arg-type]
    if len(set(widths)) != 1 or not 0 < values.size == sum(widths) or 0 in lengths:
        return None
    # The buffer is flattened at any depth, so nesting shows only in the number of brackets.
    others = {key: _plain(document[key]) for key in keys if key != "x"}
    brackets = _count(body, "[") - (_count(orjson.dumps(others), "[") if others else 0)
    if brackets != 1 + len(widths) + chained * len(lengths) or (others and b"\\u005" in body):
        return None
    # An integer too long for a float may be a category's code, and must keep its digits.
    if max(values.max(), -values.min()) >= _EXACT_INTEGERS:
        return None
    rows = values.reshape(len(widths), -1)
    return {"x": Chains(rows, np.array(lengths)) if chained else rows, **others}


def _parser(n_bytes: int) -> simdjson.Parser:
    if n_bytes > _REUSED_BYTES:
        return simdjson.Parser()
    if not hasattr(_per_thread, "parser"):
        _per_thread.parser = simdjson.Parser()
    parser: simdjson.Parser = _per_thread.parser
    return parser


def _plain(value: object) -> object:
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value


def _count(text: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))
