"""A frozen sum of trees."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.families.boosting.diagonals import Diagonals
from statpredict.models.families.boosting.forest import Forest
from statpredict.models.families.boosting.masks import MaskTable
from statpredict.models.families.boosting.walking import attribute, walk
from statpredict.models.families.linear.predictor import reasons
from statpredict.models.predictor import Contrast, Predictor
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label

_NANOSECONDS_A_TEST, _NANOSECONDS_A_TREE, _NANOSECONDS_A_WALK = 2.0, 1.0, 40.0


@dataclass(frozen=True)
class BoostingPredictor(Predictor, kind="boosting"):
    """A row's scores are base + scale · (the sum of its leaves' values).

    They are a regression's mean, the log-odds of the second of two classes, or else one logit for
    each class.
    """

    width: int
    classifies: bool
    base: Vector
    scale: float
    forest: Forest
    diagonals: Diagonals
    """The forest numbers them as columns, from `width` on."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self._table, self.row_cost  # Derived now, so that no request waits for them.

    def check(self) -> None:
        column, values = self.forest.column, self.forest.values
        require(0 < self.width < 2**31, "a positive width")
        terms, n_known = self.diagonals.columns, self.width + len(self.diagonals)
        require(((column >= 0) & (column < n_known)).all(), "known columns")
        require(((terms >= 0) & (terms < self.width)).all(), "diagonals of known columns")
        require(len(self.base) == values.shape[1] > 0, "a base and a leaf value for each score")
        require(self.classifies or len(self.base) == 1, "one score in a regression")
        reach = abs(self.scale) * float(np.abs(values).max(initial=0)) * self.forest.n_trees
        require(np.isfinite(float(np.abs(self.base).max()) + reach), "finite scores")

    @classmethod
    def average(cls, members: Sequence["BoostingPredictor"]) -> "BoostingPredictor":
        """The predictor whose scores are the mean of the members'."""
        scale, count = max(one.scale for one in members), len(members)
        width = members[0].width
        diagonals, places = Diagonals.union([one.diagonals for one in members])
        forests = [
            one.forest.adapted(one.scale / scale, np.append(np.arange(width), width + own))
            for one, own in zip(members, places, strict=True)
        ]
        base = np.sum([one.base / count for one in members], axis=0)
        return cls(
            width, members[0].classifies, base, scale / count, Forest.joined(forests), diagonals
        )

    @property
    def n_columns(self) -> int:
        return self.width

    @cached_property
    def n_outputs(self) -> int:
        return max(len(self.base), 1 + self.classifies)

    @cached_property
    def row_cost(self) -> float:
        a_tree = _NANOSECONDS_A_TREE * (1 + len(self.base) / 8)
        walking = _NANOSECONDS_A_WALK * len(self._table.left_out)
        return (
            20 + _NANOSECONDS_A_TEST * self._table.n_tests + a_tree * self.forest.n_trees + walking
        )

    @cached_property
    def _table(self) -> MaskTable:
        return MaskTable(self.forest)

    @cached_property
    def _base_outputs(self) -> Vector:
        return as_outputs(self.base[None], self.classifies).ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers pass predictors to each other without the table, which is quick to derive."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def outputs(self, x: Matrix) -> Matrix:
        table, x = self._table, self.diagonals.appended_to(x)
        outputs = table.outputs(x, self._base_outputs, self.scale)
        if len(table.left_out):
            sums = np.zeros((len(x), len(self.base)))
            walk(x, self.forest.splits, self.forest.values, table.left_out, sums)
            outputs += as_outputs(self.scale * sums, self.classifies)
        return outputs

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {"trees": self.forest.n_trees, "leaves": len(self.forest.values)}

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        """The base is the mean over the training rows, and each split on a row's paths moves it."""
        x = self.diagonals.appended_to(x)
        forest, base, by_column = self.forest, np.empty(len(x)), np.empty(x.shape)
        pairs = np.zeros((len(x), 2), np.int64)
        if contrast is not None:
            pairs = np.column_stack([contrast.favoured, contrast.other])
        distinct, pair_of = np.unique(pairs, axis=0, return_inverse=True)
        means, totals = np.empty((2, len(forest.column)))
        for number, (favoured, other) in enumerate(distinct.tolist()):
            rows = np.flatnonzero(pair_of == number)
            start, values = (
                self._evidence(scores, favoured, other)
                for scores in (self.base[None], forest.values)
            )
            moves = np.zeros((len(rows), x.shape[1]))
            mean = attribute(x[rows], forest.splits, values, forest.weight, means, totals, moves)
            base[rows], by_column[rows] = start + self.scale * mean, self.scale * moves
        own, slanted = by_column[:, : self.width], by_column[:, self.width :]
        np.add.at(own.T, self.diagonals.columns, slanted.T[:, None] / 2)
        return reasons(base, own, columns)

    def _evidence(self, scores: Any, favoured: int, other: int) -> Vector:
        """What each row of scores says for one class against another, or of a regression's mean."""
        if scores.shape[1] > 1:
            evidence: Vector = np.subtract(scores[:, favoured], scores[:, other], dtype=np.float64)
        else:
            evidence = np.multiply(scores[:, 0], favoured - other or 1, dtype=np.float64)
        return evidence


def as_outputs(scores: Matrix, classifies: bool) -> Matrix:
    """Scores as a predictor's outputs, which have a column for each of two classes."""
    if not classifies or scores.shape[1] > 1:
        return scores
    outputs = np.zeros((len(scores), 2))
    outputs[:, 1:] = scores
    return outputs
