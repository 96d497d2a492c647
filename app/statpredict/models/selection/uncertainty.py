"""How far an expected loss may lie from a cross-validated one.

A mean plus or minus two standard errors is too narrow where the loss comes from rare events: a
sample that happens to lack them has a low mean and a low standard error as well. So each bound here
is taken as if the sample had held one more draw, as bad as a draw can plausibly be.
"""

import math
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.core.distinct import renumbered
from statpredict.models.averages import loss_interval, mean_loss, relative, standard_error

Bounds = tuple[float, float]

# The loss of a fitted model varies with the luck of its training samples, which a sample's own
# variance does not show. These multiply that variance: for a model that overfits nothing, and at
# the most, as for a memoriser of rows that repeat. Both were set by simulation.
_STEADY, _UNSTEADY = 1.32, 2.4
# The unseen draw is where a Pareto tail, fitted to the largest losses, is this many times as rare
# as the largest one.
_RARER = 3.0
_LEAST_TAIL = 3


class Draws(NamedTuple):
    """Independent losses: one for each group, or for each block of time."""

    losses: Vector
    weights: Vector

    @classmethod
    def of(cls, losses: Vector, weights: Vector, groups: Indices) -> "Draws":
        owners, weights = renumbered(groups), relative(weights)
        totals = np.asarray(np.bincount(owners, weights), dtype=np.float64)
        return cls(
            np.bincount(owners, losses * (weights / totals[owners])).astype(np.float64), totals
        )

    @property
    def mean(self) -> float:
        return mean_loss(*self)

    @property
    def error(self) -> float:
        return standard_error(*self)

    @property
    def student(self) -> float:
        """How many standard errors hold 95%. Unequal weights count as fewer draws."""
        from scipy.special import stdtrit

        count = self.weights.sum() ** 2 / (self.weights @ self.weights)
        return float(stdtrit(max(count - 1, 1), 0.975))

    def plus(self, loss: float) -> "Draws":
        return Draws(np.append(self.losses, loss), np.append(self.weights, self.weights.mean()))


def expected_loss_interval(draws: Draws, bounds: Bounds | None, overfit: float = 0) -> Bounds:
    """Holds the expected loss 95% of the time.

    `bounds` are those of a draw, where it has any. `overfit` is the share of the loss that the
    model does not have on its own samples.
    """
    low, high = loss_interval(*draws, bounds)
    if bounds is None:
        high = max(high, loss_interval(*draws.plus(_next_record(draws.losses)), None)[1])
    mean, stretch = draws.mean, math.sqrt(min(_STEADY + 2 * overfit, _UNSTEADY))
    return mean - stretch * (mean - low), mean + stretch * (high - mean)


def next_period_interval(periods: Draws, sampling_error: float) -> Bounds:
    """Where the loss of a later block of time may lie, given how the past blocks differed.

    `sampling_error` is the standard error that their mean would have if time did not matter.
    """
    # What the blocks' variance has beyond sampling is drift: in their mean, and in the next one.
    # So few blocks measure it roughly, and only half of the sampling variance is taken off.
    explained = min(sampling_error / periods.error / math.sqrt(2), 1) ** 2 if periods.error else 1
    drift = periods.error * math.sqrt((1 - explained) * (len(periods.losses) + 1))
    reach = periods.student * math.hypot(drift, sampling_error)
    return periods.mean - reach, periods.mean + reach


def may_be_chance(gaps: Draws, worst_reversal: float | None = None) -> bool:
    """Whether paired differences may have a mean of zero or less.

    `worst_reversal` is the most that one unseen draw could go the other way.
    """
    if worst_reversal is not None:
        gaps = gaps.plus(-worst_reversal)
    return gaps.mean <= gaps.student * gaps.error


def _next_record(losses: Vector) -> float:
    """A loss beyond the largest, the further the heavier their tail is by Hill's estimate."""
    positive = np.sort(losses[losses > 0])
    if len(positive) < 2:
        return float(losses.max())
    logs = np.log(positive[-1 - max(math.isqrt(len(positive)), _LEAST_TAIL) :])
    heaviness = min(float(logs[1:].mean() - logs[0]), 2.0)
    return float(min(positive[-1], 1e305) * _RARER**heaviness)
