"""From one grown tree to any of its pruned and shrunk forms.

Pruning is by cost-complexity: the smallest subtree that minimises mean impurity + prune·leaves.
Shrinkage is hierarchical: a node's estimate is its parent's, plus the share n / (n + shrinkage) of
the step between their means, where n is the parent's weight.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, OutIndices, OutMatrix, OutVector, Vector
from statpredict.core.kernels import kernel
from statpredict.models.families.family import Design
from statpredict.models.families.tree.growing import grow
from statpredict.models.families.tree.impurity import class_weights, impurity
from statpredict.models.families.tree.nodes import LEAF
from statpredict.models.families.tree.options import TreeOptions
from statpredict.models.families.tree.predictor import TreePredictor
from statpredict.models.families.votes import CsrMatrix, prior_votes, smooth


class Pruner:
    """Grows a tree once; each level of pruning and shrinkage then takes a pass over its nodes."""

    def __init__(self, design: Design, options: TreeOptions) -> None:
        self._design, self._prior_votes = design, prior_votes(design, options.smoothing)
        self._class_weights = class_weights(design, options)
        self._grown = grow(design, options, self._class_weights)
        self._gain = self._gains(options)

    def predictor(self, options: TreeOptions) -> TreePredictor:
        design, grown = self._design, self._grown
        kept, stays_split, place, outputs = self._cut_back(options)
        counted = slice(None if design.classes else 0)
        return TreePredictor(
            width=design.x.shape[1],
            column=np.where(stays_split, grown.column[kept], LEAF),
            threshold=np.where(stays_split, grown.threshold[kept], 0.0),
            weight=grown.weight[kept],
            mean=np.empty(0) if design.classes else grown.mean[kept, 0],
            leaf_counts=CsrMatrix.of(
                place[grown.leaf[counted]],
                design.y[counted].astype(np.int64),
                design.weights[counted],
                len(kept),
            ),
            prior_votes=self._prior_votes,
            shrunk_outputs=outputs if options.shrinkage else None,
        )

    def sweep(self, candidates: Iterable[TreeOptions], x: Matrix) -> Iterator[Matrix]:
        """Each candidate's outputs. The rows walk the full tree once, for all of them."""
        grown, leaf = self._grown, np.empty(len(x), np.int64)
        _find_leaves(x, grown.column, grown.threshold, grown.ends, leaf)
        for options in candidates:
            _, _, place, outputs = self._cut_back(options)
            yield outputs.take(place[leaf], axis=0)

    def _cut_back(self, options: TreeOptions) -> tuple[Indices, Mask, Indices, Matrix]:
        """The nodes that are kept, whether each still splits, the place among them of every grown
        node or of the leaf that replaces it, and their outputs."""
        grown = self._grown
        worth = np.zeros(len(grown.column))
        kept, place = np.empty_like(grown.column), np.empty_like(grown.column)
        # Without pruning, even a split that gains nothing stays.
        cost = float(options.prune) or -np.inf
        kept = kept[: _prune(grown.column, grown.ends, self._gain, cost, worth, kept, place)]
        stays_split, outputs = worth[kept] > 0, np.zeros((len(kept), grown.mean.shape[1]))
        shrinkage = options.shrinkage or 0.0
        _estimate(
            kept, stays_split, place, grown.ends, grown.weight, grown.mean, shrinkage, outputs
        )
        if len(self._prior_votes):
            outputs *= grown.weight[kept, None]
            smooth(np.maximum(outputs, 0, out=outputs), self._prior_votes)
        return kept, stays_split, place, outputs

    def _gains(self, options: TreeOptions) -> Vector:
        """The fall in the whole sample's mean impurity that each split brings."""
        grown = self._grown
        node = np.flatnonzero(grown.column != LEAF)
        left, right = node + 1, grown.ends[node + 1]
        share, gain = grown.weight / grown.weight[0], np.zeros(len(grown.column))
        if self._design.classes:
            risk = impurity(share[:, None] * grown.mean * self._class_weights, options)
            gain[node] = risk[node] - risk[left] - risk[right]
        else:
            gap = grown.mean[left, 0] - grown.mean[right, 0]
            gain[node] = share[left] * (grown.weight[right] / grown.weight[node]) * gap**2
        return gain


@kernel
def _prune(
    column: Indices,
    ends: Indices,
    gain: Vector,
    cost: float,
    worth: OutVector,
    kept: OutIndices,
    place: OutIndices,
) -> int:
    """List the nodes that are kept, and give their number.

    A node's `worth` is the impurity that its best subtree saves, less the cost of its splits.
    """
    for node in range(len(column) - 1, -1, -1):
        if column[node] != LEAF:
            worth[node] = max(0.0, gain[node] - cost + worth[node + 1] + worth[ends[node + 1]])
    count = following = 0
    for node in range(len(column)):
        if node == following:
            kept[count], following = node, node + 1 if worth[node] > 0 else ends[node]
            count += 1
        place[node] = count - 1
    return count


@kernel
def _estimate(
    kept: Indices,
    stays_split: Mask,
    place: Indices,
    ends: Indices,
    weight: Vector,
    mean: Matrix,
    shrinkage: float,
    estimates: OutMatrix,
) -> None:
    """Each kept node's mean, shrunk toward those of the nodes above it. `estimates` start at 0."""
    for at in range(len(kept)):
        node = kept[at]
        withheld = shrinkage / (weight[node] + shrinkage)
        # A child is first given what shrinkage adds to its own mean, which may be exactly 0.
        for side in range(2 * stays_split[at]):
            child = ends[node + 1] if side else node + 1
            for k in range(mean.shape[1]):
                step = mean[child, k] - mean[node, k]
                estimates[place[child], k] = estimates[at, k] - withheld * step
        for k in range(mean.shape[1]):
            estimates[at, k] += mean[node, k]


@kernel
def _find_leaves(
    x: Matrix, column: Indices, threshold: Vector, ends: Indices, leaves: OutIndices
) -> None:
    for row in range(len(x)):
        node = 0
        while column[node] != LEAF:
            node = node + 1 if x[row, column[node]] <= threshold[node] else ends[node + 1]
        leaves[row] = node
