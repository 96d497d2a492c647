"""Class counts, and how k-NN and trees smooth them into probabilities."""

from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import Indices, OutMatrix, Vector, freeze
from statpredict.core.kernels import kernel
from statpredict.core.packing import require
from statpredict.models.families.family import Design

LARGEST_TOTAL = 1e280
"""The most that stored counts or weights may sum to, which leaves room to multiply by votes."""


@dataclass(frozen=True)
class CsrMatrix:
    """A sparse matrix: row r holds `amounts` in `columns`, from starts[r] up to starts[r + 1]."""

    starts: Indices
    columns: Indices
    amounts: Vector

    def __post_init__(self) -> None:
        require(len(self.columns) == len(self.amounts), "a column for each amount")
        require(divides(self.starts, len(self.amounts)), "rows that divide the amounts in order")
        freeze(self)

    @classmethod
    def of(cls, rows: Indices, columns: Indices, amounts: Vector, n_rows: int) -> "CsrMatrix":
        """Add up the amounts that fall in each cell."""
        width = int(columns.max(initial=0)) + 1
        cells, cell = np.unique(rows * width + columns, return_inverse=True)
        sums = np.bincount(cell, amounts).astype(np.float64)
        return cls(np.searchsorted(cells, np.arange(n_rows + 1) * width), cells % width, sums)


def divides(starts: Indices, total: int) -> bool:
    """Whether `starts` cuts the range from 0 to `total` into consecutive runs."""
    ordered = (starts[1:] >= starts[:-1]).all()
    return bool(len(starts) and starts[0] == 0 and starts[-1] == total and ordered)


def are_counts(values: Vector) -> bool:
    return bool(((values > 0) & (values <= LARGEST_TOTAL / max(len(values), 1))).all())


def prior_votes(design: Design, smoothing: float) -> Vector:
    """The m·πₖ votes that each class starts with; empty for a regression."""
    if not design.classes:
        return np.empty(0)
    return np.maximum(smoothing * design.class_shares, np.finfo(np.float64).tiny)


@kernel
def smooth(counts: OutMatrix, prior_votes: Vector) -> None:
    """Turn counts nₖ into ln(nₖ + m·πₖ): the log of (nₖ + m·πₖ) / (n + m), up to a constant."""
    for row in range(len(counts)):
        for column in range(len(prior_votes)):
            counts[row, column] = np.log(counts[row, column] + prior_votes[column])
