"""Trees as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from statpredict.core.arrays import Indices, Mask, Vector, freeze
from statpredict.core.packing import require
from statpredict.models.families.boosting.arrays import Bytes, Children, Ints, SingleMatrix, Singles
from statpredict.models.families.boosting.binning import BINS
from statpredict.models.families.votes import divides

NUMERIC = -1

Splits = tuple[Indices, Ints, Vector, Mask, Ints, Bytes, Children]
"""The fields of a `Forest` that route a row, as kernels take them."""


@dataclass(frozen=True)
class Forest:
    """Tree t has the splits from starts[t] up to starts[t + 1], its root first, and one more leaf
    than splits: those from starts[t] + t."""

    starts: Indices
    column: Ints
    threshold: Vector
    """A number goes left if it is at most this."""
    gap_left: Mask
    """Whether a missing value goes left."""
    subset: Ints
    """NUMERIC, or the row of `subsets` by which a category goes left."""
    subsets: Bytes
    """One bit for each category's code, lowest bit first."""
    children: Children
    """Left and right, counted within the tree: a later split, or ~leaf."""
    values: SingleMatrix
    """(leaves, scores)."""
    weight: Singles
    """Each leaf's share of the training rows."""

    def __post_init__(self) -> None:
        size = len(self.column)
        require(divides(self.starts, size), "trees that divide the splits in order")
        by_split = (self.threshold, self.gap_left, self.subset)
        require(all(len(one) == size for one in by_split), "a rule for each split")
        require(self.children.shape == (size, 2), "two children for each split")
        require(len(self.values) == len(self.weight) == size + self.n_trees, "each leaf's value")
        require(self.subsets.shape[1] == BINS // 8, "a bit for each category")
        require(((self.subset >= NUMERIC) & (self.subset < len(self.subsets))).all(), "known sets")
        require(not np.isnan(self.threshold).any(), "thresholds that are numbers")
        require(np.isfinite(self.values).all(), "finite values")
        require((np.isfinite(self.weight) & (self.weight > 0)).all(), "positive, finite weights")
        require(self._are_trees(), "splits that form trees")
        numeric = self.subset == NUMERIC
        mixed = np.intersect1d(self.column[numeric], self.column[~numeric])
        require(not len(mixed), "columns that hold either numbers or categories")
        freeze(self)

    def _are_trees(self) -> bool:
        """Whether every node but the roots is the child of just one earlier split of its tree."""
        sizes = np.diff(self.starts)
        tree = np.repeat(np.arange(self.n_trees), sizes)[:, None]
        first, size, children = self.starts[tree], sizes[tree], self.children.astype(np.int64)
        own, is_leaf = np.arange(len(tree))[:, None] - first, children < 0
        if not np.where(is_leaf, ~children <= size, (own < children) & (children < size)).all():
            return False
        # There are as many children as such nodes, so it is enough that none repeats.
        nodes = 2 * first + tree + np.where(is_leaf, size + ~children, children)
        return bool(np.bincount(nodes.ravel()).max(initial=0) <= 1)

    @classmethod
    def joined(cls, forests: Sequence["Forest"]) -> "Forest":
        """All the trees of the forests, in order."""
        sizes = np.concatenate([[0], *(np.diff(one.starts) for one in forests)])
        offsets = np.cumsum([0, *(len(one.subsets) for one in forests)]).tolist()
        subset = [
            np.where(one.subset == NUMERIC, NUMERIC, one.subset + offset)
            for one, offset in zip(forests, offsets, strict=False)
        ]
        plain = ("column", "threshold", "gap_left", "subsets", "children", "values", "weight")
        return cls(
            starts=np.cumsum(sizes),
            subset=np.concatenate(subset),
            **{name: np.concatenate([getattr(one, name) for one in forests]) for name in plain},
        )

    def adapted(self, factor: float, columns: Indices) -> "Forest":
        """With its values multiplied, and each column c numbered columns[c]."""
        values = (self.values * np.float64(factor)).astype(np.float32)
        return replace(self, values=values, column=columns[self.column].astype(np.int32))

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def splits(self) -> Splits:
        return (
            self.starts,
            self.column,
            self.threshold,
            self.gap_left,
            self.subset,
            self.subsets,
            self.children,
        )
