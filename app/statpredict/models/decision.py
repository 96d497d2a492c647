"""The one decision rule: from any classifier's log-probabilities to its answers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, OutIndices, OutMatrix, Vector
from statpredict.core.kernels import inlined, kernel
from statpredict.errors import Invalid
from statpredict.models.losses import Loss, NamedLoss, Priors
from statpredict.models.row_costs import RowCosts
from statpredict.tables.table import Label, row_place

# Below this, a sum of probabilities is near underflow and is taken again in logs.
_SMALLEST_SUM = 1e-280
_LARGEST_OUTPUT = 1e307

_INDEX = np.dtype(np.int64)
_NO_COSTS = np.empty((0, 0))
_NO_TRUTH = np.empty(0, np.int64)


class Decisions(NamedTuple):
    """One entry a row. f(a, b) is the evidence for class a over class b, in log-odds."""

    choice: Indices
    """The class of least risk; a tie goes to the later class."""
    runner_up: Indices
    probabilities: Matrix
    confidence: Vector
    """f(choice, runner-up)."""
    score: Vector
    """f(second class, first class)."""
    risk: Vector
    """The choice's expected cost."""
    margin: Vector
    """f(truth, the best other class); unset where no truth was given."""


class Rule(NamedTuple):
    costs: Matrix | None
    """The truth in rows; None is zero-one loss."""
    shift: Vector
    """Added to the log-probabilities, to move them to other priors."""

    @classmethod
    def of(
        cls,
        loss: Loss,
        classes: Sequence[Label],
        trained_priors: Vector | None = None,
        priors: Priors | None = None,
    ) -> "Rule":
        kind, costs = cls, None
        if type(loss) is RowCosts:
            kind, costs = RowRule, loss.by_row(classes)
        elif type(loss) is not NamedLoss:
            costs = loss.matrix(classes)
        if priors is None:
            return kind(costs, np.zeros(len(classes)))
        if trained_priors is None:
            raise Invalid("This model has no priors of its own for new priors to replace.")
        return kind(costs, np.log(priors.vector(classes)) - np.log(trained_priors))

    def decide(self, outputs: Matrix, truth: Indices | None = None) -> Decisions:
        # NumPy allocates more cheaply than a kernel, for one row and for many.
        n_rows, probabilities = len(outputs), np.empty(outputs.shape)
        choice, runner_up = np.empty(n_rows, _INDEX), np.empty(n_rows, _INDEX)
        measures = np.empty((4, n_rows))
        costs = _NO_COSTS if self.costs is None else self.costs
        truth = _NO_TRUTH if truth is None else truth
        row = _decide(outputs, self.shift, costs, truth, choice, runner_up, probabilities, measures)
        if row >= 0:
            raise overflow(row)
        return Decisions(
            choice, runner_up, probabilities, measures[0], measures[1], measures[2], measures[3]
        )

    def choose(self, outputs: Matrix) -> Indices:
        """The choices alone, which under zero-one loss need no probabilities."""
        outputs = np.ascontiguousarray(outputs)
        if self.costs is not None:
            return self.decide(outputs).choice
        require_moderate(outputs)
        return _likeliest(outputs, self.shift)


class RowRule(Rule):
    """For two classes. Its `costs` has a row for each row decided: each class's cost of a miss."""

    def decide(self, outputs: Matrix, truth: Indices | None = None) -> Decisions:
        assert self.costs is not None
        # Weighing each class's probability by the cost of missing it leaves a zero-one decision.
        zero_one = Rule(None, self.shift)
        weighed = zero_one.decide(np.add(outputs, np.log(self.costs), order="C"), truth)
        probabilities = zero_one.decide(outputs).probabilities
        risk = (probabilities * self.costs)[np.arange(len(outputs)), weighed.runner_up]
        return weighed._replace(probabilities=probabilities, risk=risk)


def log_probabilities(outputs: Matrix) -> Matrix:
    """Outputs normalised to sum to one, still in logs."""
    # NumPy reduces along a short last axis slowly, so the classes go on the first.
    relative = np.array(outputs.T, order="C")
    relative -= relative.max(axis=0)
    relative -= np.log(np.exp(relative).sum(axis=0))
    return np.ascontiguousarray(relative.T)


def overflow(row: int, lengths: Indices | None = None) -> Invalid:
    place = row_place(row, lengths)
    return Invalid(f"{place} has values so large that the model's answer overflows.")


def require_moderate(
    outputs: Matrix, largest: float = _LARGEST_OUTPUT, lengths: Indices | None = None
) -> None:
    """Refuse the first row with an output that is too large to work with, or not a number."""
    if (row := _first_beyond(outputs, largest)) >= 0:
        raise overflow(row, lengths)


@kernel
def _first_beyond(outputs: Matrix, largest: float) -> int:
    for row in range(len(outputs)):
        for column in range(outputs.shape[1]):
            if not abs(outputs[row, column]) < largest:
                return row
    return -1


@inlined
def _log_regret(log_p: Vector, costs: Matrix, taken: int, other: int) -> float:
    """ln Σₖ pₖ·max(costs[k][taken] − costs[k][other], 0), up to the constant in `log_p`."""
    top = -math.inf
    for k in range(len(log_p)):
        if costs[k, taken] > costs[k, other]:
            top = max(top, log_p[k])
    total = 0.0
    for k in range(len(log_p)):
        if costs[k, taken] > costs[k, other]:
            total += math.exp(log_p[k] - top) * (costs[k, taken] - costs[k, other])
    return top + math.log(total)


@inlined
def _evidence_under_costs(log_p: Vector, p: Vector, costs: Matrix, a: int, b: int) -> float:
    for_a = for_b = 0.0
    for k in range(len(p)):
        saved = costs[k, b] - costs[k, a]
        for_a += p[k] * max(saved, 0.0)
        for_b += p[k] * max(-saved, 0.0)
    if min(for_a, for_b) > _SMALLEST_SUM * max(for_a, for_b, 1.0):
        return math.log(for_a / for_b)
    return _log_regret(log_p, costs, b, a) - _log_regret(log_p, costs, a, b)


@inlined
def _evidence(log_p: Vector, p: Vector, costs: Matrix, a: int, b: int) -> float:
    if len(costs):
        return _evidence_under_costs(log_p, p, costs, a, b)
    return float(log_p[a] - log_p[b])


@inlined
def _best_two(log_p: Vector, p: Vector, costs: Matrix) -> tuple[int, int]:
    best = second = 0
    if not len(costs):  # In arithmetic, since the order of the classes cannot be foreseen.
        top, next_top = log_p[0], -math.inf
        for k in range(1, len(p)):
            wins, places = int(log_p[k] >= top), int(log_p[k] >= next_top)
            second += places * (k - second) + wins * (best - k)
            best += wins * (k - best)
            top, next_top = max(top, log_p[k]), max(next_top, min(top, log_p[k]))
        return best, second
    # Risks round to ties far from the data, so classes are compared by evidence.
    for k in range(1, len(p)):
        wins = _evidence(log_p, p, costs, k, best) >= 0
        places = k == 1 or _evidence(log_p, p, costs, k, second) >= 0
        second = best if wins else k if places else second
        best = k if wins else best
    return best, second


@kernel
def _decide(
    outputs: Matrix,
    shift: Vector,
    costs: Matrix,
    truth: Indices,
    choice: OutIndices,
    runner_up: OutIndices,
    probabilities: OutMatrix,
    measures: OutMatrix,
) -> int:
    """Fill in the last four, and give the first row that overflows, or -1."""
    n_rows, n_classes = outputs.shape
    room = np.empty((2, n_classes))
    log_p, p = room[0], room[1]
    for row in range(n_rows):
        top = -math.inf
        for k in range(n_classes):
            log_p[k] = outputs[row, k] + shift[k]
            if not abs(log_p[k]) < _LARGEST_OUTPUT:
                return row
            top = max(top, log_p[k])
        total = 0.0
        for k in range(n_classes):
            p[k] = math.exp(log_p[k] - top)
            total += p[k]
        best, second = _best_two(log_p, p, costs)
        risk, share = 0.0, 1 / total
        for k in range(n_classes):
            probabilities[row, k] = p[k] * share
            risk += p[k] * (costs[k, best] if len(costs) else k != best)
        choice[row], runner_up[row] = best, second
        measures[0, row] = abs(_evidence(log_p, p, costs, best, second))
        measures[1, row] = _evidence(log_p, p, costs, 1, 0)
        measures[2, row] = risk * share
        if len(truth):
            rival = second if truth[row] == best else best
            measures[3, row] = _evidence(log_p, p, costs, truth[row], rival)
    return -1


@kernel
def _likeliest(outputs: Matrix, shift: Vector) -> Indices:
    choice, log_p, no_costs = np.empty(len(outputs), np.int64), np.empty(len(shift)), outputs[:0]
    for row in range(len(outputs)):
        for k in range(len(shift)):
            log_p[k] = outputs[row, k] + shift[k]
        choice[row], _ = _best_two(log_p, log_p, no_costs)
    return choice
