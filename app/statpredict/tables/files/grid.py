"""A file's header and cells, whatever its format."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statpredict.core.arrays import Indices, Mask
from statpredict.tables.cells import as_text
from statpredict.tables.table import LineWord, factorize

Cells = Any
"""A pyarrow array: of numbers, booleans or a dictionary's categories, with null where one is
missing, or of strings, with no nulls and no outer spaces."""


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[Cells]
    lines: Indices
    """Each row's number, as the user's editor shows it."""
    line_word: LineWord = "Line"
    separator: str = ""
    typed: bool = False
    """Whether the writer chose each column's type, so that text which spells 7 is still text."""
    notes: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def places(self, rows: Indices) -> str:
        """Such as "lines 4, 9, 12 and 30 more"."""
        return name_lines(self.lines[rows], self.line_word)

    def filter(self, rows: Mask) -> "Grid":
        if rows.all():
            return self
        columns = [cells.filter(rows) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])


def name_lines(lines: Indices, word: LineWord) -> str:
    more = f" and {len(lines) - 3:,} more" if len(lines) > 3 else ""
    return f"{word.lower()}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:3]))}{more}"


def numbered(width: int) -> list[str]:
    """The names of columns that have no header."""
    return list(map(str, range(1, width + 1)))


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def is_filled(cells: Cells) -> Mask:
    filled = pc.binary_length(cells) if is_text(cells) else cells.is_valid()
    return np.asarray(filled.to_numpy(zero_copy_only=False), dtype=np.bool_)


def distinct_texts(cells: Cells) -> tuple[Indices, list[str]]:
    """Each cell's place among the column's distinct texts, and those, in order of appearance."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    encoded = cells.dictionary_encode(null_encoding="encode")
    codes, values = encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()
    if is_text(cells):
        return codes, values
    places, texts = factorize([as_text(value if value == value else None) for value in values])
    return places[codes], list(texts)


def texts_of(cells: Cells) -> list[str]:
    if is_text(cells):
        return list(cells.to_pylist())
    codes, texts = distinct_texts(cells)
    return list(map(texts.__getitem__, codes.tolist()))
