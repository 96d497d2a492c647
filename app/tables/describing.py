"""What a CSV file holds, so that someone can choose its target and features."""

import re
from dataclasses import dataclass

import numpy as np

from app.core.limits import Limits
from app.tables.answers import read_labels
from app.tables.batch import CsvFile
from app.tables.csv_grid import Cells, read_grid
from app.tables.csv_numbers import MISSING_TEXTS, NumberReader, distinct_texts
from app.tables.csv_rows import CsvRows
from app.tables.schema import Kind, Schema, order_classes
from app.tables.table import Label
from app.tables.text import name_key, unguard

_EXAMPLES = 3
_HEAD_BYTES = 2**20
_WORD = re.compile(r'(?:^|[\t;,|"\r\n\ufeff]) *([^\W\d][^\t;,|"\r\n]*)')


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: Kind | None
    n_distinct: int
    n_missing: int
    examples: list[str]


@dataclass(frozen=True)
class Description:
    n_rows: int
    columns: list[ColumnSummary]
    classes: tuple[Label, ...] | None


def describe(file: CsvFile, limits: Limits) -> Description:
    """The named columns, and the classes of the file's target if it has one."""
    grid = read_grid(file, _possible_names(file), limits)
    numbers = NumberReader(grid, file.decimal, lambda row: f"Line {grid.lines[row]}")
    named = [pair for pair in zip(grid.names, grid.columns, strict=True) if pair[0]]
    return Description(
        len(grid.lines),
        [_summary(name, cells, numbers) for name, cells in named],
        None if file.target is None else _classes(file, limits),
    )


def _possible_names(file: CsvFile) -> set[str]:
    """With no name to look for, the header is the row with the most words.

    The widest row would not do: split at its commas, `1,5;2,5` is wider than `a;b`.
    """
    # Names in ASCII are enough to go by, and the grid refuses a file in the wrong encoding.
    head = file.content[:_HEAD_BYTES].replace(b"\0", b"").decode(errors="ignore")
    return {name_key(word) for word in _WORD.findall(head) if word.strip() not in MISSING_TEXTS}


def _summary(name: str, cells: Cells, numbers: NumberReader) -> ColumnSummary:
    codes, texts = distinct_texts(cells)
    missing = np.array([text in MISSING_TEXTS for text in texts])
    present = [text for text in texts if text not in MISSING_TEXTS]
    kind: Kind = "categorical" if numbers.holds_text(cells) else "numeric"
    examples = list(map(unguard, present[:_EXAMPLES]))
    return ColumnSummary(
        name, kind if present else None, len(present), int(missing[codes].sum()), examples
    )


def _classes(file: CsvFile, limits: Limits) -> tuple[Label, ...]:
    rows = CsvRows(file, "classification", (), limits)
    _, labels = read_labels(rows.y(None, ()), rows, "classification", None, ())
    limits.check_classes(len(labels))
    return order_classes(Schema("classification"), labels)
