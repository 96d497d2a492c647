"""Reading a tryout: losses on its held-out samples, and how they fall as samples are added."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.parallel import Sealed
from statpredict.models.averages import mean_loss
from statpredict.models.families import FAMILIES, Options
from statpredict.models.scores import class_stakes
from statpredict.models.selection.held_out import STANDARD_ERRORS, Difference, Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.tasks.task import Trial
from statpredict.studies.blend import blended
from statpredict.studies.tryout import HeldOut, Run

# The fall over two doublings of the samples, in multiples of the last one's. It is 2.4 where the
# excess loss shrinks as 1/√n, and 3 where it shrinks as 1/n.
_TWO_DOUBLINGS = 2.7
_ROUNDING = 1e-12


def falls_left(options: Options) -> float:
    """What endless samples would gain, in multiples of the last doubling's fall.

    A model of fixed form loses its excess about as 1/n, which gives 1. One that grows with the
    samples loses it about as the power −2/3 of their number, which gives 1.7.
    """
    return 1.7 if FAMILIES[options.kind].unregularised(options.plain()) is None else 1.1


class Curve(NamedTuple):
    """A model on a quarter, on half and on all of the training samples."""

    quarter: HeldOut
    half: HeldOut
    whole: HeldOut


class Trend(NamedTuple):
    """What a curve shows in its smooth losses."""

    fall: Difference
    """What the last doubling of the samples gained, as a share of the avoidable loss left."""
    signal: Difference
    """By how much the whole model beats a constant."""


class Scorer:
    """Every vector has one entry for each sample that the folds test, in the problem's order."""

    def __init__(self, problem: Problem) -> None:
        self.problem, folds = problem, problem.folds()
        tested, order = np.zeros(len(problem.samples), np.bool_), folds.tested.argsort()
        tested[folds.tested] = True
        self.rows = problem.grouped_rows.take(tested)
        layout = Validation.of(problem, folds, [Trial(np.zeros(len(order)))])
        self.layout = replace(
            layout,
            weights=layout.weights[order],
            groups=layout.groups[order],
            samples=folds.tested[order],
            periods=None if layout.periods is None else layout.periods[order],
        )
        self.costs = problem.spec.loss.matrix(problem.classes) if problem.classes else None
        self.baseline = problem.task.baseline(self.rows, problem.spec.loss)
        self.unavoidable = 0.0
        """What right answers cost."""
        if self.costs is not None:
            self.unavoidable = self.mean(self.costs.diagonal()[self.rows.truth])

    def held_out(self, run: Run) -> HeldOut:
        return run.held_out(self.problem.samples.weights)

    def curve(self, runs: Sequence[Run]) -> Curve:
        return Curve._make(map(self.held_out, runs))

    def mean(self, losses: Vector) -> float:
        return mean_loss(losses, self.layout.weights)

    def measured(self, losses: Vector) -> Difference:
        """The mean of some losses, or of their differences, with its standard error."""
        validation = self.layout.having(losses)
        return Difference(validation.loss, validation.standard_error)

    def losses(self, outputs: Matrix) -> Vector:
        return self.problem.task.trial(outputs, self.rows, self.problem.spec.loss).losses

    def cleaned(self, loss: float) -> float:
        """Zero for a loss, or a difference of losses, that is no more than rounding."""
        return loss if abs(loss) > _ROUNDING * (self.baseline - self.unavoidable) else 0.0

    def constant(self) -> Matrix:
        """The outputs of the best constant prediction."""
        rows = self.rows
        if rows.classes:
            totals = np.bincount(rows.truth, rows.weights, len(rows.classes))
            return np.tile(np.log(np.maximum(totals, np.finfo(float).tiny)), (len(rows.x), 1))
        return np.full((len(rows.x), 1), self.mean(rows.targets))

    def smooth_losses(self, outputs: Matrix) -> Vector:
        """Squared errors, or Brier scores with the classes weighted by what they cost.

        Once outputs are calibrated these move in proportion to the loss, with far less noise.
        """
        calibrated = blended([outputs], self.rows)
        if self.costs is None:
            return self.losses(calibrated)
        stakes, truth = class_stakes(self.costs), self.rows.truth
        errors = np.exp(calibrated) * stakes
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(truth)), truth] -= 1
        return np.asarray(stakes[truth] * np.square(errors).sum(axis=1))

    def trend(self, curve: Curve) -> Trend:
        quarter, half, whole = (self.smooth_losses(point.outputs) for point in curve)
        signal = self.measured(self.smooth_losses(self.constant()) - whole)
        left, fall = self.mean(whole), self.last_fall(quarter, half, whole)
        if not (self.cleaned(left) if self.costs is None else left):
            return Trend(Difference(0.0, 0.0), signal)
        return Trend(Difference(fall.mean / left, fall.error / left), signal)

    def last_fall(self, quarter: Vector, half: Vector, whole: Vector) -> Difference:
        """The doubling before steadies it, unless the curve has flattened sharply since."""
        last = self.measured(half - whole)
        pooled = self.measured(((half - whole) + (quarter - whole) / _TWO_DOUBLINGS) / 2)
        return Difference(min(pooled.mean, last.mean + last.error), pooled.error)


def leader_of(problem: Sealed[Problem], runs: Sequence[Run]) -> int:
    """The place of the best by the proper score, unless another's loss is clearly lower."""
    scorer = Scorer(problem.open())
    tried = [scorer.held_out(run) for run in runs]
    by_score = int(np.argmin([scorer.mean(one.scores) for one in tried]))
    by_loss = int(np.argmin([scorer.mean(one.losses) for one in tried]))
    gap = scorer.measured(tried[by_score].losses - tried[by_loss].losses)
    return by_loss if gap.mean > STANDARD_ERRORS * gap.error else by_score
