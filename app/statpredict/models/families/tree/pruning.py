"""From one grown tree to any of its pruned and shrunk forms.

Pruning is by cost-complexity: the smallest subtree that minimises mean impurity + prune·leaves.
Shrinkage is hierarchical: a node's estimate is its parent's, plus the share n / (n + shrinkage) of
the step between their means, where n is the parent's weight.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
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
        leaf = _leaves_reached(x, self._grown.column, self._grown.threshold, self._grown.ends)
        for options in candidates:
            _, _, place, outputs = self._cut_back(options)
            yield outputs.take(place[leaf], axis=0)

    def _cut_back(self, options: TreeOptions) -> tuple[Indices, Mask, Indices, Matrix]:
        """The nodes that are kept, whether each still splits, the place among them of every grown
        node or of the leaf that replaces it, and their outputs."""
        grown = self._grown
        stays_split = _worth_splitting(grown.column, grown.ends, self._gain, float(options.prune))
        kept, place = _survivors(stays_split, grown.ends)
        stays_split, shrinkage = stays_split[kept], options.shrinkage or 0.0
        outputs = _estimates(
            kept, stays_split, place, grown.ends, grown.weight, grown.mean, shrinkage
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
def _worth_splitting(column: Indices, ends: Indices, gain: Vector, prune: float) -> Mask:
    """Whether the best subtree at each node saves more impurity than its leaves cost."""
    if prune == 0:
        return np.not_equal(column, LEAF)
    worth = np.zeros(len(column))
    for node in range(len(column) - 1, -1, -1):
        if column[node] != LEAF:
            worth[node] = max(0.0, gain[node] - prune + worth[node + 1] + worth[ends[node + 1]])
    return worth > 0


@kernel
def _survivors(stays_split: Mask, ends: Indices) -> tuple[Indices, Indices]:
    kept, place = np.empty_like(ends), np.empty_like(ends)
    node = count = 0
    while node < len(ends):
        following = node + 1 if stays_split[node] else ends[node]
        for replaced in range(node, following):
            place[replaced] = count
        kept[count] = node
        node, count = following, count + 1
    return kept[:count], place


@kernel
def _estimates(
    kept: Indices,
    stays_split: Mask,
    place: Indices,
    ends: Indices,
    weight: Vector,
    mean: Matrix,
    shrinkage: float,
) -> Matrix:
    """Each kept node's mean, shrunk toward those of the nodes above it."""
    # What is added to each node's own mean. Without shrinkage it stays exactly 0.
    estimates = np.zeros((len(kept), mean.shape[1]))
    for at, node in enumerate(kept):
        if stays_split[at]:
            withheld = shrinkage / (weight[node] + shrinkage)
            for child in (node + 1, ends[node + 1]):
                for k in range(mean.shape[1]):
                    step = mean[child, k] - mean[node, k]
                    estimates[place[child], k] = estimates[at, k] - withheld * step
        for k in range(mean.shape[1]):
            estimates[at, k] += mean[node, k]
    return estimates


@kernel
def _leaves_reached(x: Matrix, column: Indices, threshold: Vector, ends: Indices) -> Indices:
    leaves = np.empty(len(x), np.int64)
    for row in range(len(x)):
        node = 0
        while column[node] != LEAF:
            node = node + 1 if x[row, column[node]] <= threshold[node] else ends[node + 1]
        leaves[row] = node
    return leaves
