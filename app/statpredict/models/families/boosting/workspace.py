"""What the grower is given besides the rows: its rules, and the arrays that it writes to."""

from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import OutIndexMatrix, OutIndices, OutMatrix, OutVector
from statpredict.models.families.boosting.arrays import (
    OutBytes,
    OutChildren,
    OutRows,
)
from statpredict.models.families.boosting.binning import BINS

NARROW, WIDE = 2, 8
"""The number of statistics that a row has: with one score, and with more."""

_RECORD_FIELDS = 9


class Rules(NamedTuple):
    penalty: float
    """Added to a hessian, as by an L2 penalty on the leaves' values."""
    least_hessian: float
    category_cost: float
    """Taken from a split's gain for each category past two that it orders."""
    category_smoothing: float
    node_share: float
    tries: int


class Workspace(NamedTuple):
    """Allocated once for all the trees. The first three have an entry for each leaf."""

    histograms: OutMatrix
    records: OutIndexMatrix
    gains: OutVector
    category_totals: OutVector
    category_keys: OutVector
    category_order: OutIndices
    spare_rows: OutRows

    @classmethod
    def of(cls, leaves: int, slots: int, lanes: int, n_rows: int) -> "Workspace":
        return cls(
            histograms=np.empty((leaves, slots * lanes)),
            records=np.empty((leaves, _RECORD_FIELDS), np.int64),
            gains=np.empty(leaves),
            category_totals=np.empty((BINS + 1) * lanes),
            category_keys=np.empty(BINS),
            category_order=np.empty(BINS, np.int64),
            spare_rows=np.empty(n_rows, np.uint32),
        )


class Tree(NamedTuple):
    """Each has an entry for each split."""

    columns: OutIndices
    goes_left: OutBytes
    """For each bin."""
    children: OutChildren
    """A split, or ~leaf."""

    @classmethod
    def of(cls, leaves: int) -> "Tree":
        return cls(
            np.empty(leaves, np.int64),
            np.empty((leaves, BINS), np.uint8),
            np.empty((leaves, 2), np.int16),
        )
