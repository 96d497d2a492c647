"""Forward-backward and Viterbi, for many chains whose rows stand one after another.

A labelling's log-score is the sum of its emissions (rows, classes) and transitions
(classes + 1, classes). Transitions lead from the row's class to the column's, and their last row
scores a chain's first label.
"""

import math
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, OutMatrix, OutVector, Vector
from statpredict.core.kernels import inlined, kernel, reordering_kernel

LARGEST_TRANSITION = 100.0
"""Within ± this, what the neighbours say of a class can neither vanish nor overflow, so the
recursions need no logs however far off a row is."""


class Messages(NamedTuple):
    """Each (rows, classes). The product of the first three is p(class | the whole chain)."""

    before: Matrix
    """What the earlier rows say."""
    own: Matrix
    """What the row says, scaled so that before·own sums to 1."""
    after: Matrix
    log_scales: Vector
    """One a row; a chain's sum to the log of the summed scores of all its labellings."""

    @classmethod
    def of(cls, emissions: Matrix, transitions: Matrix, lengths: Indices) -> "Messages":
        own, tops = _relative_odds(emissions)
        before, after = np.empty_like(own), np.ones_like(own)
        scales = _forward_backward(own, np.exp(transitions), lengths, before, after)
        return cls(before, own, after, tops + np.log(scales))


def log_marginals(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Matrix:
    """For each row, ln p(class | the whole chain) up to a constant."""
    own, _ = _relative_odds(emissions)
    context = np.empty_like(own)
    _forward_backward(own, np.exp(transitions), lengths, context, context)
    np.log(context, out=context)
    context += emissions
    return context


def decoding_cost(n_classes: int) -> float:
    """Roughly the nanoseconds that one row takes."""
    return 100.0 + n_classes * (20 + n_classes)


def _relative_odds(emissions: Matrix) -> tuple[Matrix, Vector]:
    """Each row's odds against its best class, and that class's emission."""
    relative, tops = np.empty(emissions.shape), np.empty(len(emissions))
    _below_top(emissions, relative, tops)
    return np.exp(relative, out=relative), tops  # NumPy's is vectorised, and a kernel's is not.


@kernel
def _below_top(emissions: Matrix, relative: OutMatrix, tops: OutVector) -> None:
    """Each row less its greatest value, and those values."""
    for row in range(len(emissions)):
        top = -math.inf
        for k in range(emissions.shape[1]):
            top = max(top, emissions[row, k])
        for k in range(emissions.shape[1]):
            relative[row, k] = emissions[row, k] - top
        tops[row] = top


@inlined
def _pass_on(belief: Vector, steps: Matrix, messages: OutMatrix, row: int) -> None:
    for k in range(len(belief)):
        total = 0.0
        for j in range(len(belief)):
            total += steps[k, j] * belief[j]
        messages[row, k] = total


@reordering_kernel
def _forward_backward(
    own: OutMatrix, steps: Matrix, lengths: Indices, before: OutMatrix, after: OutMatrix
) -> Vector:
    """Divide each row of `own` by its scale, and give the scales.

    It fills `before` and then multiplies into `after`, so one array can take their product.
    """
    n_rows, size = own.shape
    scales, later = np.empty(n_rows), np.empty((1, size))
    arriving, belief = steps[:size].T.copy(), np.empty(size)
    stop = 0
    for length in lengths:
        start, stop = stop, stop + length
        for k in range(size):
            before[start, k], later[0, k] = steps[size, k], 1.0
        for row in range(start, stop):
            if row > start:
                _pass_on(belief, arriving, before, row)
            total = 0.0
            for k in range(size):
                total += own[row, k] * before[row, k]
            scales[row], share = total, 1 / total
            for k in range(size):
                own[row, k] *= share
                belief[k] = own[row, k] * before[row, k]
        for row in range(stop - 1, start, -1):
            for k in range(size):
                belief[k] = own[row, k] * later[0, k]
            _pass_on(belief, steps, later, 0)
            for k in range(size):
                after[row - 1, k] *= later[0, k]
    return scales


@kernel
def viterbi(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Indices:
    """Each row's class in its chain's likeliest labelling; a tie goes to the later class."""
    n_rows, size = emissions.shape
    path, scores = np.empty(n_rows, np.int64), np.empty((n_rows, size))
    reach = np.empty(size)
    stop = 0
    for length in lengths:
        start, stop = stop, stop + length
        for k in range(size):
            reach[k] = transitions[size, k]
        for row in range(start, stop):
            top = -math.inf
            for k in range(size):
                top = max(top, emissions[row, k] + reach[k])
            # Measured from the best, so that a far-off row does not swamp those after it.
            for k in range(size):
                scores[row, k] = emissions[row, k] - top + reach[k]
                reach[k] = -math.inf
            for previous in range(size):
                score = scores[row, previous]
                for k in range(size):
                    reach[k] = max(reach[k], score + transitions[previous, k])
        for row in range(stop - 1, start - 1, -1):
            top, path[row] = -math.inf, 0
            for k in range(size):
                score = scores[row, k] + (transitions[k, path[row + 1]] if row < stop - 1 else 0.0)
                if score >= top:
                    top, path[row] = score, k
    return path


@inlined
def _pass_best(
    emissions: Matrix, steps: Matrix, row: int, reach: Vector, own: Vector, scores: OutMatrix
) -> None:
    """Add to a row's scores the best ways to `reach` it, and carry those on to its neighbour."""
    top = -math.inf
    for k in range(len(reach)):
        scores[row, k] += reach[k]
        top = max(top, emissions[row, k] + reach[k])
    for k in range(len(reach)):
        own[k], reach[k] = emissions[row, k] - top + reach[k], -math.inf
    for here in range(len(reach)):
        for k in range(len(reach)):
            reach[k] = max(reach[k], own[here] + steps[here, k])


@kernel
def max_marginals(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Matrix:
    """For each row and class, the log-score of the best labelling with it, up to a constant."""
    size = emissions.shape[1]
    scores, reach, own = emissions.copy(), np.empty(size), np.empty(size)
    backward = transitions[:size].T.copy()
    stop = 0
    for length in lengths:
        start, stop = stop, stop + length
        for k in range(size):
            reach[k] = transitions[size, k]
        for row in range(start, stop):
            _pass_best(emissions, transitions, row, reach, own, scores)
        reach.fill(0.0)
        for row in range(stop - 1, start - 1, -1):
            _pass_best(emissions, backward, row, reach, own, scores)
    return scores
