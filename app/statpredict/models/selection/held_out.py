"""What held-out samples show of a model: its loss, how sure that is, and whether another ties."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.models.averages import mean_loss, standard_error
from statpredict.models.selection.folds import Folds
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.scheme import Scheme
from statpredict.models.tasks.task import Trial

STANDARD_ERRORS = 2.0
"""A difference within this many standard errors may well be chance."""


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

    @classmethod
    def of(cls, problem: Problem, folds: Folds, trials: list[Trial]) -> "Validation":
        """From one trial a split, each on that split's test samples in the problem's order."""
        samples = folds.tested
        scores = [trial.nonconformity for trial in trials if trial.nonconformity is not None]
        return cls(
            np.concatenate([trial.losses for trial in trials]),
            problem.task.loss_weights(problem.samples, problem.spec.loss)[samples],
            problem.grouping.groups[samples],
            samples,
            np.concatenate(scores) if scores else None,
            None if folds.periods is None else folds.periods[samples],
            problem.scheme(folds),
        )

    @property
    def loss(self) -> float:
        return mean_loss(self.losses, self.weights)

    @property
    def standard_error(self) -> float:
        """Over groups, or over blocks of time if those differ more."""
        return max(standard_error(self.losses, self.weights, one) for one in self._clusterings)

    def having(self, losses: Vector) -> "Validation":
        """Another model's losses on the same samples."""
        return replace(self, losses=losses, nonconformity=None)

    def behind(self, other: "Validation") -> Difference:
        gap = self.having(self.losses - other.losses)
        return Difference(gap.loss, gap.standard_error)

    def ties_with(self, best: "Validation") -> bool:
        """Whether chance may explain all that this model loses beyond `best`."""
        gap = self.behind(best)
        return gap.mean <= STANDARD_ERRORS * gap.error

    @property
    def _clusterings(self) -> list[Indices]:
        return [self.groups] if self.periods is None else [self.groups, self.periods]
