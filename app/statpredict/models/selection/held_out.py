"""What held-out samples show of a model: its loss, how sure that is, and whether another ties."""

import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.models.averages import mean_loss, standard_error
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.splitting.folds import Folds
from statpredict.models.selection.splitting.scheme import Scheme
from statpredict.models.selection.uncertainty import (
    Bounds,
    Draws,
    expected_loss_interval,
    may_be_chance,
    next_period_interval,
)
from statpredict.models.tasks.task import LossRange, Trial

STANDARD_ERRORS = 2.0
"""A difference within this many standard errors may well be chance."""

# A model's gap between held-out and own loss closes by about this share of each relative gain in
# samples: by half for least squares, and by up to all of it for a memoriser of noiseless labels.
_GAP_CLOSED = 0.75


class Difference(NamedTuple):
    """A mean of paired differences between losses."""

    mean: float
    error: float
    """Its standard error."""

    @classmethod
    def of(cls, differences: Vector, weights: Vector, groups: Indices) -> "Difference":
        return cls(mean_loss(differences, weights), standard_error(differences, weights, groups))


@dataclass(frozen=True)
class Validation:
    """One entry a held-out sample, in an order that is the same for any model on the same folds."""

    losses: Vector
    weights: Vector
    groups: Indices
    samples: Indices | None = None
    """Each one's place in the problem."""
    nonconformity: Vector | None = None
    """What intervals and sets are calibrated on, where the task has them."""
    periods: Indices | None = None
    """Each one's block of time, where the folds follow time."""
    scheme: Scheme | None = None
    bounds: Bounds | None = None
    """The least and the greatest loss that a group can have, unless that is unbounded."""
    withheld: float = 0.0
    """The share of the samples that a fold's model did not learn from."""

    @classmethod
    def of(cls, problem: Problem, folds: Folds, trials: list[Trial]) -> "Validation":
        """From one trial a split, each on that split's test samples in the problem's order."""
        samples = folds.tested
        scores = [trial.nonconformity for trial in trials if trial.nonconformity is not None]
        weights = problem.task.loss_weights(problem.samples, problem.spec.loss)
        groups, sizes = problem.grouping.groups, np.bincount(folds.parts)
        learned = [sizes[list(train)].sum() for train, _ in folds.splits]
        possible = problem.task.loss_range(problem.rows, problem.spec.loss)
        bounds = _bounds(possible, weights, groups)
        if possible and bounds and len(samples) < len(groups):
            # In time only a group's later samples are tested, and they may be its costliest.
            tested = Draws.of(possible.greatest[samples], weights[samples], groups[samples])
            bounds = bounds[0], max(bounds[1], float(tested.losses.max()))
        return cls(
            np.concatenate([trial.losses for trial in trials]),
            weights[samples],
            groups[samples],
            samples,
            np.concatenate(scores) if scores else None,
            None if folds.periods is None else folds.periods[samples],
            problem.scheme(folds),
            bounds,
            1 - float(np.mean(learned)) / len(groups),
        )

    @classmethod
    def on_new(
        cls, losses: Vector, weights: Vector, possible: LossRange | None, groups: Indices
    ) -> "Validation":
        """From samples that a fitted model has never seen."""
        return cls(losses, weights, groups, bounds=_bounds(possible, weights, groups))

    @property
    def loss(self) -> float:
        return mean_loss(self.losses, self.weights)

    @property
    def standard_error(self) -> float:
        """Over groups, or over blocks of time if those differ more."""
        return max(standard_error(self.losses, self.weights, one) for one in self._clusterings)

    def interval(self, empirical_loss: float | None = None) -> Bounds:
        """Holds the expected loss 95% of the time.

        Given the loss of the final model on its own samples, it also allows for how much that
        model overfits, and for what it gains by having more samples than the folds' models.
        """
        draws = self._draws(self.groups)
        gap = 0.0 if empirical_loss is None else max(self.loss - empirical_loss, 0)
        low, high = expected_loss_interval(
            draws, self.bounds, gap / max(abs(self.loss), gap, 1e-300)
        )
        if self.periods is not None:
            later = next_period_interval(self._draws(self.periods), draws.error)
            low, high = min(low, later[0]), max(high, later[1])
        low -= _GAP_CLOSED * self.withheld * gap
        least, most = self.bounds or (0.0, sys.float_info.max)
        return min(max(low, least), self.loss), max(min(high, most), self.loss)

    def having(self, losses: Vector) -> "Validation":
        """Another model's losses on the same samples."""
        return replace(self, losses=losses, nonconformity=None)

    def behind(self, other: "Validation") -> Difference:
        gap = self.having(self.losses - other.losses)
        return Difference(gap.loss, gap.standard_error)

    def ties_with(self, best: "Validation") -> bool:
        """Whether chance may explain all that this model loses beyond `best`."""
        gap = self.having(self.losses - best.losses)
        gaps = gap._draws(self.groups)
        if self.bounds is None:
            reversal = min(best._draws(self.groups).losses.max(), np.abs(gaps.losses).max())
        else:
            reversal = self.bounds[1] - self.bounds[0]
        by_period = self.periods is not None and may_be_chance(gap._draws(self.periods))
        return by_period or may_be_chance(gaps, reversal)

    def _draws(self, clusters: Indices) -> Draws:
        return Draws.of(self.losses, self.weights, clusters)

    @property
    def _clusterings(self) -> list[Indices]:
        return [self.groups] if self.periods is None else [self.groups, self.periods]


def _bounds(possible: LossRange | None, weights: Vector, groups: Indices) -> Bounds | None:
    """A group can lose no more than its labels allow, and few groups hold only costly labels."""
    if possible is None:
        return None
    return possible.least, float(Draws.of(possible.greatest, weights, groups).losses.max())
