"""Fitting a tree, and the pruning levels that are worth comparing."""

from collections.abc import Iterator, Sequence

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.models.families.family import Design, Family, Fitted, Size, Tags
from statpredict.models.families.tree.growing import grow
from statpredict.models.families.tree.options import TreeOptions
from statpredict.models.families.tree.pruning import Pruner
from statpredict.models.families.votes import prior_votes

LEVELS_AN_OCTAVE = 2
MOST_OCTAVES = 24


class TreeFamily(Family[TreeOptions]):
    options_type = TreeOptions
    title, noun = "Tree", "a tree"
    fitting_modules = ("sklearn.tree",)
    tags = Tags(pictures=("tree",))

    def fit(self, design: Design, options: TreeOptions) -> Fitted[TreeOptions]:
        return Fitted(_pruner(design, options).pruned(float(options.prune)), options)

    def memory(self, size: Size, options: TreeOptions) -> float:
        leaves = _most_leaves(size, options)
        # The grower keeps every class's count at every node, in arrays that grow by doubling.
        return size.rows * (48.0 * size.columns + 160) + 2 * leaves * (16.0 * size.outputs + 300)

    def model_bytes(self, size: Size, options: TreeOptions) -> float:
        return 128.0 * _most_leaves(size, options)

    def candidates(self, design: Design, options: TreeOptions) -> list[TreeOptions]:
        """From the root's impurity, which leaves one leaf, down to a fraction of one sample's."""
        if options.prune != "auto":
            return [options]
        octaves = np.clip(np.log2(2 * design.weights.sum()), 1, MOST_OCTAVES)
        # Half steps keep the levels off simple fractions, where rounding would decide a split.
        steps = np.arange(-0.5, octaves * LEVELS_AN_OCTAVE)
        levels = _root_impurity(design, options) * 2 ** (-steps / LEVELS_AN_OCTAVE)
        return [options.having(prune=level) for level in [*levels[levels > 0].tolist(), 0.0]]

    def sweep(
        self, design: Design, candidates: Sequence[TreeOptions], x: Matrix
    ) -> Iterator[Matrix]:
        """Grow one tree for all the candidates, which differ in `prune` alone."""
        pruner = _pruner(design, candidates[0])
        for options in candidates:
            yield pruner.pruned(float(options.prune)).outputs(x)


def _most_leaves(size: Size, options: TreeOptions) -> int:
    return min(size.rows, 1 << min(options.max_depth or 62, 62))


def _pruner(design: Design, options: TreeOptions) -> Pruner:
    return Pruner(grow(design, options), design.x.shape[1], prior_votes(design, options.smoothing))


def _root_impurity(design: Design, options: TreeOptions) -> float:
    if not design.classes:
        shares = design.weights / design.weights.sum()
        y = design.y - design.y.min()
        return float(shares @ (y - shares @ y) ** 2)
    shares = design.class_shares[design.class_shares > 0]
    return float(shares @ (1 - shares if options.criterion == "gini" else -np.log2(shares)))
