"""Cost-complexity pruning: the smallest subtree that minimises mean impurity + prune·leaves."""

import numpy as np

from statpredict.core.arrays import Indices, OutVector, Vector
from statpredict.core.kernels import kernel
from statpredict.models.families.tree.growing import Grown, extremes
from statpredict.models.families.tree.nodes import LEAF, ancestors_among, subtree_ends
from statpredict.models.families.tree.predictor import TreePredictor
from statpredict.models.families.votes import CsrMatrix


class Pruner:
    """Measures a grown tree once; each pruning then takes one pass over its nodes."""

    def __init__(self, grown: Grown, width: int, prior_votes: Vector) -> None:
        self._grown, self._width, self._prior_votes = grown, width, prior_votes
        self._ends = subtree_ends(grown.column)
        size = len(grown.column)
        self._splits = np.flatnonzero(grown.column != LEAF)
        self._weight = np.bincount(grown.leaf, grown.weights, size).astype(np.float64)
        # Measured from the leaf's least target, a pure leaf's mean is exact.
        y = grown.y.astype(np.float64)
        low, high = extremes(y, grown.leaf, size)
        excess = (y - low[grown.leaf]) * (grown.weights / self._weight[grown.leaf])
        self._mean = low + np.bincount(grown.leaf, excess, size)
        _gather(self._splits, self._ends, self._weight, self._mean, low, high)
        self._mixed = low < high
        self._gain = self._gains()

    def pruned(self, prune: float) -> TreePredictor:
        grown = self._grown
        # Rounding can make the grower split a pure node, which even prune = 0 undoes.
        stays_split = self._mixed & (grown.column != LEAF)
        if prune > 0:
            worth = np.zeros(len(stays_split))
            _appraise(self._splits, self._ends, self._gain - prune, worth)
            stays_split &= worth > 0
        kept = ancestors_among(np.flatnonzero(~stays_split), self._ends) == 0
        new_node = np.cumsum(kept) - 1
        counted = slice(None if len(self._prior_votes) else 0)
        return TreePredictor(
            width=self._width,
            column=np.where(stays_split, grown.column, LEAF)[kept],
            threshold=np.where(stays_split, grown.threshold, 0.0)[kept],
            weight=self._weight[kept],
            mean=np.empty(0) if len(self._prior_votes) else self._mean[kept],
            leaf_counts=CsrMatrix.of(
                new_node[grown.leaf[counted]],
                grown.y[counted].astype(np.int64),
                grown.weights[counted],
                int(new_node[-1]) + 1,
            ),
            prior_votes=self._prior_votes,
        )

    def _gains(self) -> Vector:
        """The fall in the whole sample's mean impurity that each split brings."""
        node, left = self._splits, self._splits + 1
        right = self._ends[left]
        share = self._weight / self._weight[0]
        if len(self._prior_votes):
            risk = share * self._grown.impurity
            return np.asarray(risk[node] - risk[left] - risk[right])
        gap = self._mean[left] - self._mean[right]
        return np.asarray(share[left] * (self._weight[right] / self._weight[node]) * gap**2)


@kernel
def _gather(
    splits: Indices,
    ends: Indices,
    weight: OutVector,
    mean: OutVector,
    low: OutVector,
    high: OutVector,
) -> None:
    """Fill in each split's weight and its mean, least and greatest target from the leaves'."""
    for node in splits[::-1]:
        left, right = node + 1, ends[node + 1]
        weight[node] = weight[left] + weight[right]
        mean[node] = mean[left] + (mean[right] - mean[left]) * (weight[right] / weight[node])
        low[node] = min(low[left], low[right])
        high[node] = max(high[left], high[right])


@kernel
def _appraise(splits: Indices, ends: Indices, profit: Vector, worth: OutVector) -> None:
    """Find how much the best subtree at each node saves over a leaf, given each split's profit."""
    for position in range(len(splits) - 1, -1, -1):
        node = splits[position]
        worth[node] = max(0.0, profit[position] + worth[node + 1] + worth[ends[node + 1]])
