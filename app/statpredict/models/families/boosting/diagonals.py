"""Sums and differences of related columns, along which a tree can cut at a slant.

Where two measurements move together, what matters is often how far they part, and cuts on either
one alone need many leaves to trace that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Matrix, freeze
from statpredict.core.kernels import kernel
from statpredict.core.packing import require
from statpredict.models.families.boosting.binning import GAP, Binned

_MOST_PAIRS = 10
_LEAST_BINS = 6
_MOST_COLUMNS, _MOST_ROWS = 256, 20_000


@dataclass(frozen=True)
class Diagonals:
    """Diagonal d is the sum of (x[columns[d]] − centers[d]) · slopes[d]. Each has two terms."""

    columns: IndexMatrix
    centers: Matrix
    slopes: Matrix

    def __post_init__(self) -> None:
        shapes = {self.columns.shape, self.centers.shape, self.slopes.shape}
        require(shapes == {(len(self), 2)}, "two terms in each diagonal")
        require(np.isfinite([self.centers, self.slopes]).all(), "finite diagonals")
        freeze(self)

    def __len__(self) -> int:
        return len(self.columns)

    @classmethod
    def none(cls) -> "Diagonals":
        return cls(np.empty((0, 2), np.int64), np.empty((0, 2)), np.empty((0, 2)))

    @classmethod
    def of(cls, binned: Binned) -> "Diagonals":
        """Both diagonals of the pairs of numeric columns whose ranks are the most correlated."""
        usable = np.flatnonzero(~binned.categorical & (binned.sizes >= _LEAST_BINS))[:_MOST_COLUMNS]
        places = ((binned.sizes[usable] - 1) * np.array([[0.1], [0.5], [0.9]])).astype(np.int64)
        low, centers, high = binned.cuts[usable, places]
        with np.errstate(over="ignore"):
            slopes = np.minimum(1 / (high - low), np.finfo(np.float64).max)
        pairs = _most_correlated(binned, usable).repeat(2, axis=0)
        signs = np.tile([[1, 1], [1, -1]], (len(pairs) // 2, 1))
        return cls(binned.sources[usable][pairs], centers[pairs], signs * slopes[pairs])

    @classmethod
    def union(cls, parts: Sequence["Diagonals"]) -> tuple["Diagonals", list[Indices]]:
        """The distinct diagonals of all the parts, and where each part's are among them."""
        rows = np.vstack([np.hstack([one.columns, one.centers, one.slopes]) for one in parts])
        distinct, places = np.unique(rows, axis=0, return_inverse=True)
        columns, centers, slopes = (part.copy() for part in np.hsplit(distinct, 3))
        ends = np.cumsum([len(one) for one in parts])
        return cls(columns.astype(np.int64), centers, slopes), np.split(places, ends[:-1])

    def appended_to(self, x: Matrix) -> Matrix:
        """The rows with a further column for each diagonal. A gap in either term gives a gap."""
        return _append(x, self.columns, self.centers, self.slopes) if len(self.columns) else x


def _most_correlated(binned: Binned, usable: Indices) -> IndexMatrix:
    """Pairs of positions in `usable`. The sums are of whole numbers, so row order cannot tell."""
    drawn = binned.row_keys() / 2**64 <= _MOST_ROWS / len(binned.bins)
    bins = binned.bins[np.ix_(drawn, usable)]
    ranks = np.where(bins == GAP, binned.sizes[usable] // 2, bins).astype(np.float64)
    totals = ranks.sum(axis=0)
    products = len(ranks) * (ranks.T @ ranks) - np.outer(totals, totals)
    spreads = np.sqrt(np.maximum(products.diagonal(), 1))
    pairs = np.column_stack(np.triu_indices(len(usable), 1))
    strengths = np.abs(products[*pairs.T]) / spreads[pairs].prod(axis=1)
    # Columns in just the same order are most likely one measurement in two units.
    pairs, strengths = pairs[strengths < 0.9999], strengths[strengths < 0.9999]
    strongest = np.argsort(-strengths, kind="stable")[: min(len(usable), _MOST_PAIRS)]
    return np.take(pairs, strongest, axis=0)


@kernel
def _append(x: Matrix, columns: IndexMatrix, centers: Matrix, slopes: Matrix) -> Matrix:
    width = x.shape[1]
    wider = np.empty((len(x), width + len(columns)))
    for row in range(len(x)):
        for column in range(width):
            wider[row, column] = x[row, column]
        for d in range(len(columns)):
            first = (x[row, columns[d, 0]] - centers[d, 0]) * slopes[d, 0]
            wider[row, width + d] = first + (x[row, columns[d, 1]] - centers[d, 1]) * slopes[d, 1]
    return wider
