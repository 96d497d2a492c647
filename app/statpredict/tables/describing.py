"""What a file holds, so that someone can choose its target and features."""

import re
from dataclasses import dataclass

import numpy as np

from statpredict.core.limits import Limits
from statpredict.tables.answers import read_labels
from statpredict.tables.batch import TableFile
from statpredict.tables.cells import are_few
from statpredict.tables.files.grid import Cells, distinct_texts
from statpredict.tables.files.numbers import DecimalMarks, NumberColumn
from statpredict.tables.files.opening import open_grid
from statpredict.tables.files.rows import FileRows
from statpredict.tables.rows import Expected
from statpredict.tables.schema import Kind, Schema, order_classes
from statpredict.tables.shapes import SampleShape, TaskName
from statpredict.tables.table import Label
from statpredict.tables.text import unguard

_EXAMPLES = 3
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
    notes: tuple[str, ...]


def describe(file: TableFile, limits: Limits) -> Description:
    """The named columns, and the classes of the file's target if it has one."""
    grid, _ = open_grid(file, (), limits)
    marks = DecimalMarks(grid, file.decimal)
    columns = [
        _summary(name, cells, NumberColumn(cells, grid, marks))
        for name, cells in zip(grid.names, grid.columns, strict=True)
    ]
    classes = None if file.target is None else _classes(file, limits)
    return Description(len(grid.lines), columns, classes, grid.notes)


def _summary(name: str, cells: Cells, numbers: NumberColumn) -> ColumnSummary:
    codes, texts = distinct_texts(cells)
    kind: Kind = "categorical" if numbers.holds_text else "numeric"
    missing = numbers.missing if kind == "numeric" else np.array([not one for one in texts])[codes]
    present = [texts[code] for code in np.unique(codes[~missing]).tolist()]
    examples = list(map(unguard, present[:_EXAMPLES]))
    n_missing, task = int(missing.sum()), _likely_task(kind, present, len(codes))
    return ColumnSummary(name, kind if present else None, len(present), n_missing, examples, task)


def _likely_task(kind: Kind, distinct: list[str], n_rows: int) -> TaskName:
    """A few whole numbers that repeat are classes, and other numbers are quantities."""
    if kind == "categorical":
        return "ranking" if all(map(_RANKING.fullmatch, distinct)) else "classification"
    few = len(distinct) <= 2 or are_few(len(distinct), n_rows)
    return "classification" if few and not any(map(_FRACTION.search, distinct)) else "regression"


def _classes(file: TableFile, limits: Limits) -> tuple[Label, ...]:
    rows = FileRows(file, Expected(SampleShape()), limits)
    _, labels = read_labels(rows.y(), rows, SampleShape(), None, ())
    limits.check_classes(len(labels))
    return order_classes(Schema("classification"), labels)
