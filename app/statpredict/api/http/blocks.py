"""Long replies, written a block at a time: other threads get their turns, and the memory that is
charged is what the text really takes, however long its labels are."""

from typing import Any

import numpy as np

from statpredict.core.budget import charge
from statpredict.core.buffer import Buffer
from statpredict.service.replies import to_json

_BLOCK_BYTES = 2**17
_FEW_ITEMS = 16


def to_json_in_blocks(value: object) -> bytes:
    with Buffer() as text:
        _write(value, text)
        return text.getvalue()


def _write(value: Any, text: Buffer) -> None:
    if not _holds_many(value):
        text.add(to_json(value))
    elif isinstance(value, dict):
        for place, (key, member) in enumerate(value.items()):
            text.add(b"%b%b:" % (b"," if place else b"{", to_json(key)))
            _write(member, text)
        text.add(b"}")
    elif len(value) > _FEW_ITEMS:
        _write_items(value, text)
    else:
        for place, member in enumerate(value):
            text.add(b"," if place else b"[")
            _write(member, text)
        text.add(b"]")


def _holds_many(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_many, value.values()))
    if isinstance(value, list | tuple):
        return len(value) > _FEW_ITEMS or any(map(_holds_many, value))
    return isinstance(value, np.ndarray) and value.ndim > 0 and len(value) > _FEW_ITEMS


def _write_items(items: Any, text: Buffer) -> None:
    start, count = 0, _FEW_ITEMS
    while start < len(items):
        block = to_json(items[start : start + count])
        if text.tell() + len(block) > _BLOCK_BYTES:  # A short reply may tell of a change made.
            charge(len(block), "Writing the reply")
        text.add(b"," if start else b"[")
        text.add(memoryview(block)[1:-1])
        start += count
        count = min(count * _BLOCK_BYTES // len(block) + 1, 16 * count)
    text.add(b"]")
