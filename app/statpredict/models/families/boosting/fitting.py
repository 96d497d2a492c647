"""One boosted model: fitted on some rows, and stopped by its loss on others."""

import time
from dataclasses import dataclass, replace

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.models.families.bagging import Member
from statpredict.models.families.boosting.arrays import Words
from statpredict.models.families.boosting.binning import Binned
from statpredict.models.families.boosting.booster import Booster
from statpredict.models.families.boosting.diagonals import Diagonals
from statpredict.models.families.boosting.objectives import (
    Logistic,
    Objective,
    Softmax,
    SquaredError,
)
from statpredict.models.families.boosting.options import BoostingOptions
from statpredict.models.families.boosting.plan import Plan
from statpredict.models.families.boosting.predictor import BoostingPredictor, as_outputs
from statpredict.models.families.boosting.stopping import EarlyStopping
from statpredict.models.families.family import Design, Size
from statpredict.tables.encoding.columns import Columns

_ABSENT_CLASS_WEIGHT = 0.5


def boost(
    train: Design, held_out: Design, options: BoostingOptions, seconds: float | None
) -> Member[BoostingOptions]:
    deadline = time.monotonic() + (np.inf if seconds is None else seconds)
    binned, diagonals = _binned(train, held_out, options)
    keys = binned.row_keys()[: len(train.x)]
    target = _Target.of(train, held_out, keys)
    objective, classifies = target.objective, len(train.classes) > 1
    plan = Plan.of(Size(len(train.x), len(binned.sizes), len(train.classes) or 1), options)
    seed = int(np.unique(keys).sum())  # Each fold's member makes its own draws.
    booster = Booster(binned, keys, objective, plan, 1 / train.weights.mean(), seed)
    stopping = EarlyStopping(objective, held_out, plan) if options.automatic else None

    for trees in range(1, plan.trees + 1):
        booster.add_tree()
        if (stopping and stopping.is_due(trees)) or time.monotonic() > deadline:
            break
    trees, state = stopping.outcome() if stopping else (trees, objective.held_out_state)

    forest = booster.forest(trees)
    forest = replace(forest, values=target.restored(forest.values).astype(np.float32, order="C"))
    base, scores = (
        target.center + target.scale * target.restored(one)
        for one in (objective.base[None], objective.scores_of(state))
    )
    rate = options.learning_rate or plan.mean_rate(trees)
    return Member(
        BoostingPredictor(train.x.shape[1], classifies, base[0], target.scale, forest, diagonals),
        as_outputs(np.ascontiguousarray(scores), classifies),
        options.having(trees=max(trees, 1), learning_rate=rate),
    )


def _binned(train: Design, held_out: Design, options: BoostingOptions) -> tuple[Binned, Diagonals]:
    """Both sets of rows are binned together, which gives the members of all folds the same cuts."""
    weights, width = np.concatenate([train.weights, held_out.weights]), train.x.shape[1]
    binned = Binned.of([train.x, held_out.x], weights, train.columns)
    diagonals = Diagonals.of(binned) if options.diagonals else Diagonals.none()
    if len(diagonals):
        parts = [diagonals.appended_to(one.x)[:, width:] for one in (train, held_out)]
        binned = binned.beside(Binned.of(parts, weights, Columns.numbered(len(diagonals))), width)
    return binned, diagonals


@dataclass(frozen=True)
class _Target:
    """Labels in a form that their names and units do not affect: standardised, or renumbered."""

    objective: Objective
    center: float = 0.0
    scale: float = 1.0
    numbers: Indices | None = None
    """The objective's number for each class."""

    @classmethod
    def of(cls, train: Design, held_out: Design, keys: Words) -> "_Target":
        y: Vector = np.concatenate([train.y, held_out.y]).astype(np.float64)
        weights = train.weights / train.weights.mean()
        if len(train.classes) < 2:  # A lone class has one constant output, like a regression.
            center, scale = _center_and_scale(y[: len(weights)], weights / len(weights))
            return cls(SquaredError((y - center) / scale, weights), center, scale)
        codes, n_classes = y.astype(np.int64), len(train.classes)
        counts = np.bincount(codes[: len(keys)], train.weights, n_classes)
        # Classes are numbered by which rows they have, so that random draws ignore their names.
        whereabouts = np.bincount(codes[: len(keys)], weights * (keys / 2**64), n_classes)
        order = whereabouts.argsort(kind="stable")
        numbers = order.argsort()
        shares = np.where(counts, counts, _ABSENT_CLASS_WEIGHT * train.weights.min())[order]
        kind = Logistic if n_classes == 2 else Softmax
        return cls(
            kind(numbers[codes].astype(np.float64), weights, shares / shares.sum()), numbers=numbers
        )

    def restored(self, scores: np.ndarray) -> np.ndarray:
        """The objective's scores in the order of the design's classes."""
        if self.numbers is None:
            return scores
        if len(self.numbers) == 2:
            return -scores if self.numbers[0] else scores
        return scores[:, self.numbers]


def _center_and_scale(y: Vector, shares: Vector) -> tuple[float, float]:
    center = float(y.min() + shares @ (y - y.min()))
    largest = float(np.abs(y - center).max())
    if not largest:
        return center, 1.0
    return center, largest * float(np.sqrt(shares @ np.square((y - center) / largest))) or largest
