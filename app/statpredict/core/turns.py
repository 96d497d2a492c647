"""Long loops that run in C, cut into blocks so that other threads get their turns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")

_BLOCK_ITEMS = 2**14
_BLOCK_BYTES = 2**20


def taking_turns(items: Sequence[Item], width: int = 1) -> Iterable[Item]:
    """The same items. A call such as `set(map(type, items))` holds the interpreter to its end,
    but over these it lets go between blocks. `width` is the number of cells in an item."""
    return chain.from_iterable(_blocks(items, _BLOCK_ITEMS // width + 1))


def types_of(items: Sequence[object]) -> set[type]:
    return set(map(type, taking_turns(items)))


def as_list(values: NDArray[Any]) -> list[Any]:
    """As `values.tolist()`."""
    if values.size <= _BLOCK_ITEMS:
        return values.tolist()  # type: ignore[no-any-return]
    blocks = _blocks(values, _BLOCK_ITEMS * len(values) // values.size + 1)
    return list(chain.from_iterable(block.tolist() for block in blocks))


def count_bytes(content: bytes | memoryview, character: str, test: np.ufunc = np.equal) -> int:
    """How many of the bytes, taken as signed, pass the test against an ASCII character."""
    blocks = _blocks(np.frombuffer(content, np.int8), _BLOCK_BYTES)
    return sum(int(np.count_nonzero(test(block, ord(character)))) for block in blocks)


def empty(rows: list[Any]) -> None:
    """As `rows.clear()`, which for a million rows would hold the interpreter for 50 ms."""
    while rows:
        del rows[-_BLOCK_ITEMS // 16 :]


def _blocks(items: Any, size: int) -> Iterator[Any]:
    return (items[start : start + size] for start in range(0, len(items), size))
