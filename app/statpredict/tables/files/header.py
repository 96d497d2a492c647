"""Finds a CSV file's separator and header, below any titles."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from statpredict.errors import Invalid
from statpredict.tables.text import name_key, unguard

_SEPARATORS = "\t;,|"
_HEAD_ROWS, _HEAD_CHARACTERS = 50, 2**21


@dataclass(frozen=True)
class Header:
    cells: list[str]
    separator: str
    line: int
    """The line on which it ends."""


def find_header(text: str, expected: set[str]) -> Header:
    """The first row, under any separator, that has the most of the expected names."""
    head = text[:_HEAD_CHARACTERS]
    expected = expected or _likely_names(head)
    declared = re.match(r'"?sep=([^\w\n"\\^\]])"?[\t;,|]*\n', head, re.IGNORECASE)
    separators = declared[1] if declared and declared[1].isascii() else _SEPARATORS
    rows = [row for separator in separators for row in _first_rows(head, separator)]
    if not rows:
        raise Invalid("The file is empty, or its first row cannot be read as a CSV header.")

    def likeness(row: Header) -> tuple[int, int, int]:
        keys = {name_key(unguard(cell.strip())) for cell in row.cells}
        # A title may be one of the names too, but it fills one cell. An index column has no name.
        filled = 1 + sum(bool(cell.strip()) for cell in row.cells[1:])
        return len(keys & expected), filled, -row.line

    return max(rows, key=likeness)


def _first_rows(head: str, separator: str) -> Iterator[Header]:
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=separator != " ")
    # Under a wrong separator, a cell can outgrow the module's limit.
    with suppress(csv.Error):
        for cells in islice(reader, _HEAD_ROWS):
            if any(map(str.strip, cells)):
                yield Header(cells, separator, reader.line_num)


def _likely_names(head: str) -> set[str]:
    """With no name to look for, the header tops the most rows that share a width.

    The widest row would not do: split at its commas, `1,5;2,5` is wider than `a;b`.
    """
    tables: defaultdict[tuple[str, int], list[list[str]]] = defaultdict(list)
    for separator in _SEPARATORS:
        for row in _first_rows(head, separator):
            if len(row.cells) > 1:
                tables[separator, len(row.cells)].append([cell.strip() for cell in row.cells])
    rows = max(tables.values(), key=len, default=[])
    # A title may be padded to the table's width with empty cells.
    header = next((cells for cells in rows if 2 * cells[1:].count("") < len(cells)), [])
    return {name_key(unguard(cell)) for cell in header if cell}
