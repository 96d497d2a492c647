"""Rows as they were sent, before any check."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix
from statpredict.formats import FileFormat

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class TableFile:
    """A file that holds a table, and the names of its columns that are not features."""

    content: bytes
    target: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    """Neighbouring rows that agree in this column are one chain."""
    charset: str = "utf-8"
    decimal: DecimalMark | None = None
    """Needed only where the file's numbers do not show it."""
    format: FileFormat = "csv"
    sheet: str | None = None
    header: bool = True
    """Without one, columns are named by their number from 1, and features go by their order."""
    keep: tuple[str, ...] = ()
    """Columns to repeat in a CSV reply."""


@dataclass(frozen=True)
class Chains:
    """Chains of numbers, with their rows one after another."""

    rows: Matrix
    lengths: Indices

    def tolist(self) -> list[Any]:
        return [chain.tolist() for chain in np.split(self.rows, self.lengths.cumsum()[:-1])]


class Batch(NamedTuple):
    x: object
    """Decoded JSON, a float64 matrix, `Chains`, or a `TableFile` or `Rows`, with the rest."""
    y: object = None
    weights: object = None
    ids: object = None
