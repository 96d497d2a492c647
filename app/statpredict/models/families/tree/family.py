"""Fitting a tree, and the levels of pruning and shrinkage that are worth comparing."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.models.families.family import Design, Family, Fitted, Size, Tags
from statpredict.models.families.tree.impurity import root_impurity
from statpredict.models.families.tree.options import TreeOptions

MOST_OCTAVES = 24
SHRINKAGE_A_SAMPLE = 8.0
"""Noise calls for both pruning and shrinkage, so they are tuned as one. This is the shrinkage for
each sample's worth of the root's impurity that a leaf must save."""
RARE_SHARE = 0.1
"""Left to itself, a tree cuts off the densest part of a class this rare, and leaves the rest in
one large leaf where no cost can reach it."""
MARGIN_SHARE = 0.1
"""A cut at a rare class's last sample misses those just beyond it. Closing in on the class by
steps leaves a margin of leaves around it, whose shrunk probabilities are low but not nil."""
MOST_SHRUNK_CELLS = 2**24
"""Rows times classes. Shrunk leaves store every class, so a larger tree is not shrunk unasked."""
_GROWTH = attrgetter(*(TreeOptions.model_fields.keys() - {"prune", "shrinkage"}))


class TreeFamily(Family[TreeOptions]):
    options_type = TreeOptions
    title, noun = "Tree", "a tree"
    fitting_modules = ("statpredict.models.families.tree.pruning",)
    tags = Tags(pictures=("tree",))

    def fit(self, design: Design, options: TreeOptions) -> Fitted[TreeOptions]:
        from statpredict.models.families.tree.pruning import Pruner

        resolved = options.having(
            shrinkage=options.shrinkage or 0.0,
            balanced=bool(options.balanced and design.classes),
            min_share=options.min_share or 0.0,
        )
        return Fitted(Pruner(design, options).predictor(options), resolved)

    def memory(self, size: Size, options: TreeOptions) -> float:
        leaves = _most_leaves(size, options)
        return size.rows * (32.0 * size.columns + 160) + 2 * leaves * (32.0 * size.outputs + 100)

    def model_bytes(self, size: Size, options: TreeOptions) -> float:
        shrunk = options.shrinkage or (options.prune == "auto" and _affords_shrinkage(size))
        return (128.0 + (32 * size.outputs if shrunk else 0)) * _most_leaves(size, options)

    def candidates(self, design: Design, options: TreeOptions) -> list[TreeOptions]:
        """From the root's impurity, which leaves one leaf, down to a fraction of one sample's."""
        if options.prune != "auto":
            return [options]
        if options.balanced is None:
            is_rare = len(design.classes) == 2 and design.class_shares.min() < RARE_SHARE
            options = options.having(balanced=bool(is_rare and options.max_depth is None))
        if options.min_share is None and options.balanced:
            options = options.having(min_share=MARGIN_SHARE)
        total, root = float(design.weights.sum()), root_impurity(design, options)
        # Half steps keep the levels off simple fractions, where rounding would decide a split.
        shares = 2 ** -np.arange(-0.5, np.clip(np.log2(2 * total), 1, MOST_OCTAVES))
        size = Size(len(design.x), design.x.shape[1], len(design.classes) or 1)
        rate = SHRINKAGE_A_SAMPLE * min(total, 1e98) if _affords_shrinkage(size) else 0.0
        return [
            options.having(
                prune=share * root,
                shrinkage=share * rate if options.shrinkage is None else options.shrinkage,
            )
            for share in [*shares[shares * root > 0].tolist(), 0.0]
        ]

    def sweep(
        self, design: Design, candidates: Sequence[TreeOptions], x: Matrix
    ) -> Iterator[Matrix]:
        """Neighbouring candidates that differ only in pruning and shrinkage share one tree."""
        from statpredict.models.families.tree.pruning import Pruner

        for _, (first, *others) in groupby(candidates, _GROWTH):
            yield from Pruner(design, first).sweep([first, *others], x)


def _most_leaves(size: Size, options: TreeOptions) -> int:
    return min(size.rows, 1 << min(options.max_depth or 62, 62))


def _affords_shrinkage(size: Size) -> bool:
    return size.rows * size.outputs <= MOST_SHRUNK_CELLS
