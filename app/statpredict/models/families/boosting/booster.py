"""Adding trees one at a time, each a Newton step on the loss of those before it."""

from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.families.boosting.arrays import Bytes, Children, SingleMatrix, Words
from statpredict.models.families.boosting.binning import BINS, GAP, Binned
from statpredict.models.families.boosting.forest import NUMERIC, Forest
from statpredict.models.families.boosting.growing import grow
from statpredict.models.families.boosting.objectives import Objective
from statpredict.models.families.boosting.plan import Plan
from statpredict.models.families.boosting.sampling import draw_rows, draw_slots
from statpredict.models.families.boosting.workspace import NARROW, WIDE, Rules, Tree, Workspace


class _Grown(NamedTuple):
    columns: Indices
    goes_left: Bytes
    """One bit for each bin."""
    children: Children
    values: SingleMatrix
    weights: Vector


class Booster:
    """Grows trees on the leading rows of `binned`, which have `keys`, and applies them to all.

    `unit` is the weight that the objective gives to one sample.
    """

    def __init__(
        self, binned: Binned, keys: Words, objective: Objective, plan: Plan, unit: float, seed: int
    ) -> None:
        self._binned, self._keys, self._objective = binned, keys, objective
        self._plan, self._unit, self._rng = plan, unit, np.random.default_rng(seed)
        self._trees: list[_Grown] = []
        self._rates = plan.schedule(plan.trees)
        n_rows, width = binned.bins.shape
        self._width = min(width, plan.columns)
        self._lanes = NARROW if len(objective.base) == 1 else WIDE
        self._rows, self._leaf_of = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint16)
        self._slots = np.empty(self._width * BINS, np.uint32)
        self._starts = np.empty(self._width + 1, np.int64)
        slots = np.where(binned.categorical, binned.sizes, np.minimum(binned.sizes, plan.slots)) + 2
        most_slots = np.sort(slots)[::-1][: self._width].sum()
        self._work = Workspace.of(plan.leaves, most_slots, self._lanes, n_rows)
        self._tree = Tree.of(plan.leaves)

    def add_tree(self) -> None:
        objective, plan = self._objective, self._plan
        n_leaves = self._grow(objective.differentiate())
        # The rows that were not drawn count here, which tempers a split that chance has chosen.
        gradients, hessians, weights = objective.sums(self._leaf_of, n_leaves)
        steps = gradients / (hessians + plan.leaf_penalty * self._unit)
        steps = np.minimum(np.maximum(steps, -objective.largest_step), objective.largest_step)
        values = self._rates[len(self._trees)] * steps
        objective.add(self._leaf_of, values)
        columns, goes_left, children = self._tree
        n_splits = n_leaves - 1
        bits = np.packbits(goes_left[:n_splits], axis=1, bitorder="little")
        self._trees.append(
            _Grown(
                columns[:n_splits].copy(),
                bits,
                children[:n_splits].copy(),
                values.astype(np.float32),
                weights,
            )
        )

    def forest(self, n_trees: int) -> Forest:
        """The first trees, with their splits in the design's own columns and units."""
        binned, trees = self._binned, self._trees[: max(n_trees, 1)]
        starts = np.cumsum([0, *(len(tree.columns) for tree in trees[:n_trees])])
        columns, goes_left, children, values, weights = map(
            np.concatenate, zip(*trees, strict=True)
        )
        n_splits = starts[-1]
        columns, goes_left = columns[:n_splits], goes_left[:n_splits]
        gap_left, categorical = goes_left[:, -1] >> 7, binned.categorical[columns]
        last_left = np.bitwise_count(goes_left).sum(axis=1, dtype=np.int64) - gap_left - 1
        # With no bin on the left, the split sets the gaps apart from every number.
        cuts = np.where(last_left < 0, -np.inf, binned.cuts[columns, last_left % GAP])
        shares = weights[: n_splits + n_trees] / trees[0].weights.sum()
        return Forest(
            starts=starts,
            column=binned.sources[columns].astype(np.int32),
            threshold=np.where(categorical, 0.0, cuts),
            gap_left=gap_left.astype(np.bool_),
            subset=np.where(categorical, np.cumsum(categorical) - 1, NUMERIC).astype(np.int32),
            subsets=goes_left[categorical],
            children=children[:n_splits],
            values=values[: n_splits + n_trees],
            weight=np.maximum(shares, 1e-30).astype(np.float32),
        )

    def _grow(self, squares: float) -> int:
        binned, plan, rng, unit = self._binned, self._plan, self._rng, self._unit
        stats = self._objective.stats if self._lanes == NARROW else self._sketch()
        salt = int(rng.integers(2**62))
        n_drawn = draw_rows(self._keys, salt, plan.row_share, self._rows, self._work.spare_rows)
        columns = np.sort(rng.permutation(len(binned.sizes))[: self._width])
        draws = rng.random((2 * plan.leaves + 1, self._width))
        layout = self._slots, self._starts
        draw_slots(columns, binned.sizes, binned.categorical, plan.slots, draws[-1], *layout)
        # The gain that one degree of freedom has by chance alone.
        dispersion = unit * squares / stats[:, -1].sum() / max(len(self._objective.base) - 1, 1)
        rules = Rules(
            plan.split_penalty * unit,
            plan.least_hessian * unit,
            plan.category_cost * dispersion,
            plan.category_smoothing * unit,
            plan.node_share,
            plan.tries,
        )
        view = binned.bins, binned.sizes, binned.categorical, columns, *layout
        return grow(
            stats.ravel(),
            self._rows,
            n_drawn,
            view,
            rules,
            draws,
            self._work,
            self._tree,
            self._leaf_of,
            self._lanes,
        )

    def _sketch(self) -> Matrix:
        """The classes' gradients along a few random directions, and their summed hessians.

        One tree serves all classes, and a sketch ranks its splits nearly as the whole gradient
        does (Iosipoi and Vakhrushev, SketchBoost, 2022). Up to WIDE classes it spans them all.
        """
        n_classes = len(self._objective.base)
        rank = min(n_classes - 1, WIDE - 1)
        directions = self._rng.normal(size=(n_classes, rank))
        basis = np.linalg.qr(directions - directions.mean(axis=0)).Q
        projection = np.zeros((2 * n_classes, WIDE))
        projection[:n_classes, :-1] = (
            basis[:, np.arange(WIDE - 1) % rank] * (rank / (WIDE - 1)) ** 0.5
        )
        projection[n_classes:, -1] = 0.5
        return self._objective.stats @ projection
