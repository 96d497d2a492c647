"""Each value as one byte: a number's rank among its column's cuts, or a category's code."""

from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.models.families.boosting.arrays import Bytes, Words
from statpredict.tables.encoding.columns import Columns

GAP = 255
"""The bin of a missing value. The other bins count from 0."""
BINS = GAP + 1

# Keeps the quantiles off whole numbers of rows, where rounding would decide a cut.
_QUANTILE_OFFSET = 2**-0.5


@dataclass(frozen=True)
class Binned:
    """The columns that vary, in the order of their names, so that a table's own order is moot."""

    bins: Bytes
    """(rows, columns)."""
    sources: Indices
    """Each column's position in the design."""
    sizes: Indices
    """Each column's number of bins, besides GAP."""
    categorical: Mask
    cuts: Matrix
    """Bin b of a numeric column holds the values up to cuts[column, b]."""

    @classmethod
    def of(cls, parts: list[Matrix], weights: Vector, columns: Columns) -> "Binned":
        """Bin the rows of all the parts together. No label is used."""
        width, weights = len(columns.names), weights / weights.max()
        cardinalities = np.array(columns.cardinalities or [0] * width, np.int64)
        bins = np.full((width, len(weights)), GAP, np.uint8)
        cuts, sizes = np.full((width, GAP), np.inf), cardinalities.copy()
        for column in range(width):
            values = np.concatenate([part[:, column] for part in parts])
            known = ~np.isnan(values)
            if cardinalities[column]:
                bins[column, known] = values[known]
                continue
            distinct, ranks = np.unique(values[known], return_inverse=True)
            found = _cuts(distinct, np.bincount(ranks, weights[known]).astype(np.float64))
            bins[column, known] = np.searchsorted(found, distinct)[ranks]
            cuts[column, : len(found)], sizes[column] = found, len(found) + 1
        varying = np.flatnonzero(np.ptp(bins, axis=1)).tolist()
        kept = np.array(sorted(varying, key=lambda j: columns.names[j].casefold()), np.int64)
        return cls(bins[kept].T.copy(), kept, sizes[kept], cardinalities[kept] > 0, cuts[kept])

    def beside(self, other: "Binned", offset: int) -> "Binned":
        """With the columns of `other`, whose sources come `offset` places later."""
        return Binned(
            np.hstack([self.bins, other.bins]),
            np.concatenate([self.sources, other.sources + offset]),
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.categorical, other.categorical]),
            np.concatenate([self.cuts, other.cuts]),
        )

    def row_keys(self) -> Words:
        """A hash of each row's bins. Rows are sampled by it, so that their order is moot."""
        codes = np.random.default_rng(0).integers(2**64, size=(len(self.sizes), BINS), dtype="u8")
        keys = np.ones(len(self.bins), np.uint64)
        for column, code in enumerate(codes):
            keys += code[self.bins[:, column]]
        return keys


def _cuts(distinct: Vector, weights: Vector) -> Vector:
    """Midpoints between the values, at most GAP − 1 of them, that share the weight out evenly."""
    below = np.arange(len(distinct) - 1)
    if len(distinct) > GAP:
        # A very common value counts for two bins: it gets a cut on each side, and no more.
        for _ in range(8):
            weights = np.minimum(weights, 2 * weights.sum() / GAP)
        totals = np.cumsum(weights)
        quantiles = (np.arange(GAP - 1) + _QUANTILE_OFFSET) / GAP * totals[-1]
        nearest = np.searchsorted(totals - weights / 2, quantiles) - 1
        below = np.unique(nearest.clip(0, len(distinct) - 2))
    low, high = distinct[below], distinct[below + 1]
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)
