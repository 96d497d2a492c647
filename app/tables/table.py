"""Rows and labelled samples, as read and as stored."""

from dataclasses import dataclass
from typing import Literal

from app.core.arrays import IndexMatrix, Indices, Matrix, Vector

TaskName = Literal["regression", "classification", "ranking", "sequence"]
Label = bool | int | str
SampleId = int | str


@dataclass(frozen=True)
class Table:
    """Rows whose features stand in a known order."""

    names: tuple[str, ...]
    values: Matrix
    """(rows, features). NaN is missing, and a text cell is an index into its column's levels."""
    levels: dict[int, tuple[str, ...]]
    """The texts of each categorical column, by its position."""


@dataclass(frozen=True)
class Samples:
    """A table with what is known of each sample. A sample is a row, or a chain of rows."""

    x: Table
    weights: Vector
    """One a sample."""
    targets: Vector | None = None
    """The y of a regression."""
    codes: IndexMatrix | None = None
    """The y of any other task, as indices into `labels`: (rows, 1), or (rows, objects) ranked."""
    labels: tuple[Label, ...] = ()
    ids: tuple[SampleId | None, ...] | None = None
    lengths: Indices | None = None
    """The number of rows in each chain of a sequence task."""

    def __len__(self) -> int:
        return len(self.weights)
