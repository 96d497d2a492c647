"""The settings that follow from a fit's options and its size."""

import math
from dataclasses import dataclass, replace

import numpy as np

from statpredict.core.arrays import Vector
from statpredict.models.families.boosting.binning import GAP
from statpredict.models.families.boosting.options import BoostingOptions
from statpredict.models.families.family import Size

_FEWEST_TREES, _MOST_TREES = 100, 800
_MOST_COLUMNS = 200
_MOST_DRAWN_ROWS = 200_000
_LARGEST_MEMBER = 24 * 2**20
_BYTES_A_SPLIT = 32


@dataclass(frozen=True)
class Plan:
    """Weights and hessians are counted in samples."""

    leaves: int
    trees: int
    """The most that are grown."""
    rates: tuple[float, float]
    """The learning rate rises from the first to the second, over half of the trees."""
    row_share: float
    columns: int
    """How many a tree draws."""
    slots: int
    """How many ranges a tree merges a numeric column's bins into."""
    tries: int
    """How many cuts a node tries in a column."""
    node_share: float
    """The share of its tree's columns that a node tries: half, but about two at the least."""
    split_penalty: float = 0.5
    leaf_penalty: float = 0.3
    least_hessian: float = 0.1
    category_smoothing: float = 20.0
    category_cost: float = 1.0
    """What ordering one more category must gain, in multiples of what chance would give."""

    @classmethod
    def of(cls, size: Size, options: BoostingOptions) -> "Plan":
        # More rows can place a cut more exactly, and make the search for it a smaller share.
        exactness = max(size.rows / 20_000, 1)
        plan = cls(
            leaves=options.leaves,
            trees=_MOST_TREES,
            rates=(0.0, 0.0),
            row_share=min(max(_MOST_DRAWN_ROWS / size.rows, 0.25), 0.7),
            columns=min(size.columns, max(_MOST_COLUMNS, size.columns // 10)),
            slots=GAP if options.cuts == "all" else min(round(64 * exactness), GAP),
            tries={"all": GAP, "some": min(round(6 * exactness), GAP), "one": 1}[options.cuts],
            node_share=max(0.5, 2 / max(size.columns, 2)),
        )
        affordable = plan._affordable_trees(size)
        # A rising rate suits any table: a noisy one stops while it is low, and a clean one does
        # not run out of trees. Where few trees can be afforded, each must do more.
        haste = math.sqrt(_MOST_TREES / affordable)
        # Many rows support larger steps, and a handful could not show what small ones gain.
        first = min(0.05 * (size.rows / 10_000) ** 0.25 + 5 / size.rows, 0.08) * haste
        plan = replace(plan, trees=affordable, rates=(first, min(0.18 * haste, 0.4)))
        if options.trees != "auto":
            steady = max(plan.mean_rate(options.trees), min(8 / options.trees, 0.5))
            plan = replace(plan, trees=options.trees, rates=(steady, steady))
        rate = options.learning_rate
        return plan if rate is None else replace(plan, rates=(rate, rate))

    def schedule(self, trees: int) -> Vector:
        """The learning rates of the first trees."""
        return np.interp(np.arange(trees), [0, self.trees / 2], self.rates)

    def mean_rate(self, trees: int) -> float:
        return float(f"{self.schedule(max(trees, 1)).mean():.2g}")

    def tree_bytes(self, size: Size) -> float:
        return min(self.leaves, size.rows) * (4.0 * _n_scores(size) + _BYTES_A_SPLIT)

    def _affordable_trees(self, size: Size) -> int:
        """As many as fit in a time that grows with the rows, by a count and not by a clock."""
        scores, leaves = _n_scores(size), min(self.leaves, size.rows)
        depth, lanes = math.log2(leaves), 1 if scores == 1 else 2.5
        histograms = 0.5 * self.row_share * size.rows * (1 + depth / 3) + 2.5 * leaves * self.slots
        nanoseconds = lanes * self.columns * histograms + size.rows * (4 + 1.5 * depth + 3 * scores)
        allowed = min(3e9 + 50e3 * size.rows, 30e9)
        trees = min(allowed / nanoseconds, _LARGEST_MEMBER / self.tree_bytes(size))
        return int(min(max(trees, _FEWEST_TREES), _MOST_TREES))


def _n_scores(size: Size) -> int:
    return size.outputs if size.outputs > 2 else 1
