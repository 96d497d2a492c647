"""What a CSV file holds, so that someone can choose its target and features."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from app.core.limits import Limits
from app.tables.answers import read_labels
from app.tables.batch import CsvFile
from app.tables.csv_grid import (
    _HEAD_CHARACTERS,
    _SEPARATORS,
    Cells,
    _decode,
    _first_rows,
    read_grid,
)
from app.tables.csv_numbers import MISSING_TEXTS, NumberReader, distinct_texts
from app.tables.csv_rows import CsvRows
from app.tables.schema import Kind, Schema, order_classes
from app.tables.table import Label
from app.tables.text import name_key, unguard

_EXAMPLES = 3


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
    grid = read_grid(file, _likely_names(file), limits)
    numbers = NumberReader(grid, file.decimal, lambda row: f"Line {grid.lines[row]}")
    named = [pair for pair in zip(grid.names, grid.columns, strict=True) if pair[0]]
    return Description(
        len(grid.lines),
        [_summary(name, cells, numbers) for name, cells in named],
        None if file.target is None else _classes(file, limits),
    )


def _likely_names(file: CsvFile) -> set[str]:
    """With no name to look for, the header tops the most rows that share a width.

    The widest row would not do: split at its commas, `1,5;2,5` is wider than `a;b`.
    """
    head = _decode(file)[:_HEAD_CHARACTERS]
    tables: defaultdict[tuple[str, int], list[list[str]]] = defaultdict(list)
    for separator in _SEPARATORS:
        for row in _first_rows(head, separator):
            if len(row.cells) > 1:
                tables[separator, len(row.cells)].append([cell.strip() for cell in row.cells])
    rows = max(tables.values(), key=len, default=[])
    # A title may be padded to the table's width with empty cells.
    header = next((cells for cells in rows if 2 * cells[1:].count("") < len(cells)), [])
    return {name_key(unguard(cell)) for cell in header if cell}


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
