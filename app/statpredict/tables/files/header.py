"""Finds a file's header, below any titles."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from statpredict.errors import Invalid
from statpredict.tables.text import name_key, unguard

HEAD_ROWS = 50
"""How far down a header is looked for."""


@dataclass(frozen=True)
class Header:
    """A row that may be the header, as one separator splits it."""

    cells: list[str]
    line: int
    """The line on which it ends."""
    separator: str = ""

    @cached_property
    def names(self) -> list[str]:
        return [unguard(cell.strip()) for cell in self.cells]


def find_header(rows: Sequence[Header], expected: set[str]) -> Header:
    """The first row that has the most of the expected names, which are given by their keys."""
    rows = [row for row in rows if any(row.names)]
    if not rows:
        raise Invalid("The file is empty, or its first row cannot be read as a header.")
    if not any(name_key(name) in expected for row in rows for name in row.names):
        expected = _likely_names(rows)

    def likeness(row: Header) -> tuple[int, int, int]:
        # A title may be one of the names too, but it fills one cell. An index column has no name.
        filled = 1 + sum(map(bool, row.names[1:]))
        return len(expected.intersection(map(name_key, row.names))), filled, -row.line

    return max(rows, key=likeness)


def _likely_names(rows: Sequence[Header]) -> set[str]:
    """With no name to go by, take the first row of the commonest separator and width.

    The widest row would not do: split at its commas, `1,5;2,5` is wider than `a;b`.
    """
    tables: defaultdict[tuple[str, int], list[list[str]]] = defaultdict(list)
    for row in rows:
        names = list(row.names)
        while not names[-1]:
            names.pop()
        # A row with trailing separators counts both with and without them.
        for width in sorted({len(names), len(row.cells)} - {1}):
            tables[row.separator, width].append(row.names[:width])
    table = max(tables.values(), key=len, default=[])
    # A title may be padded to the table's width with empty cells.
    header = next((names for names in table if 2 * names[1:].count("") < len(names)), [])
    return {name_key(name) for name in header if name}
