"""What a CSV file holds, so that someone can choose its target and features."""

import re
from dataclasses import dataclass

import numpy as np

from statpredict.core.limits import Limits
from statpredict.tables.answers import read_labels
from statpredict.tables.batch import TableFile
from statpredict.tables.files.grid import (
    Cells,
    read_grid,
)
from statpredict.tables.files.numbers import NumberReader, distinct_texts
from statpredict.tables.files.rows import FileRows
from statpredict.tables.schema import Kind, Schema, order_classes
from statpredict.tables.shapes import SampleShape, TaskName
from statpredict.tables.table import Label
from statpredict.tables.text import MISSING_TEXTS, unguard

_EXAMPLES = 3
_MOST_CODES = 12
_FRACTION = re.compile(r"[.,]\d*[1-9]")
_RANKING = re.compile(r"[^<>]+(?:>[^<>]+)+")


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: Kind | None
    n_distinct: int
    n_missing: int
    examples: list[str]
    task: TaskName


@dataclass(frozen=True)
class Description:
    n_rows: int
    columns: list[ColumnSummary]
    classes: tuple[Label, ...] | None


def describe(file: TableFile, limits: Limits) -> Description:
    """The named columns, and the classes of the file's target if it has one."""
    grid = read_grid(file, set(), limits)
    numbers = NumberReader(grid, file.decimal, lambda row: f"Line {grid.lines[row]}")
    named = [pair for pair in zip(grid.names, grid.columns, strict=True) if pair[0]]
    return Description(
        len(grid.lines),
        [_summary(name, cells, numbers) for name, cells in named],
        None if file.target is None else _classes(file, limits),
    )


def _summary(name: str, cells: Cells, numbers: NumberReader) -> ColumnSummary:
    codes, texts = distinct_texts(cells)
    missing = np.array([text in MISSING_TEXTS for text in texts])
    present = [text for text in texts if text not in MISSING_TEXTS]
    kind: Kind = "categorical" if numbers.holds_text(cells) else "numeric"
    examples = list(map(unguard, present[:_EXAMPLES]))
    n_missing, task = int(missing[codes].sum()), _likely_task(kind, present, len(codes))
    return ColumnSummary(name, kind if present else None, len(present), n_missing, examples, task)


def _likely_task(kind: Kind, distinct: list[str], n_rows: int) -> TaskName:
    """A few whole numbers that repeat are classes, and other numbers are quantities."""
    if kind == "categorical":
        return "ranking" if all(map(_RANKING.fullmatch, distinct)) else "classification"
    few = len(distinct) <= max(min(_MOST_CODES, n_rows // 2), 2)
    return "classification" if few and not any(map(_FRACTION.search, distinct)) else "regression"


def _classes(file: TableFile, limits: Limits) -> tuple[Label, ...]:
    rows = FileRows(file, SampleShape(), (), limits)
    _, labels = read_labels(rows.y(None, ()), rows, SampleShape(), None, ())
    limits.check_classes(len(labels))
    return order_classes(Schema("classification"), labels)
