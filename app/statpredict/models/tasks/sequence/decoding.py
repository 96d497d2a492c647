"""Forward-backward and Viterbi, for many chains whose rows stand one after another.

A labelling's log-score is the sum of its emissions (rows, classes) and transitions
(classes + 1, classes). Transitions lead from the row's class to the column's, and their last row
scores a chain's first label.
"""

import math
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, OutIndices, OutMatrix, OutVector, Vector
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
        scales = _forward_backward(own, transitions, lengths, before, after)
        return cls(before, own, after, tops + np.log(scales))


def log_marginals(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Matrix:
    """For each row, ln p(class | the whole chain) up to a constant."""
    own, _ = _relative_odds(emissions)
    context = np.empty_like(own)
    _forward_backward(own, transitions, lengths, context, context)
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


def _forward_backward(
    own: OutMatrix, transitions: Matrix, lengths: Indices, before: OutMatrix, after: OutMatrix
) -> Vector:
    """Divide each row of `own` by its scale, and give the scales.

    It fills `before` and then multiplies into `after`, so one array can take their product.
    """
    steps, scales, belief = np.exp(transitions), np.empty(len(own)), np.empty(own.shape[1])
    _sum_paths(
        own, steps, steps[:-1].T.copy(), lengths, before, after, scales, belief, belief.copy()
    )
    return scales


@inlined
def _weighed(steps: Matrix, k: int, belief: Vector) -> float:
    total = 0.0
    for j in range(len(belief)):
        total += steps[k, j] * belief[j]
    return total


@reordering_kernel
def _sum_paths(
    own: OutMatrix,
    steps: Matrix,
    arriving: Matrix,
    lengths: Indices,
    before: OutMatrix,
    after: OutMatrix,
    scales: OutVector,
    belief: OutVector,
    later: OutVector,
) -> None:
    size, stop = len(belief), 0
    for chain in range(len(lengths)):
        start, stop = stop, stop + lengths[chain]
        for row in range(start, stop):
            total = 0.0
            for k in range(size):
                before[row, k] = _weighed(arriving, k, belief) if row > start else steps[size, k]
                total += own[row, k] * before[row, k]
            scales[row], share = total, 1 / total
            for k in range(size):
                own[row, k] *= share
                belief[k], later[k] = own[row, k] * before[row, k], 1.0
        for row in range(stop - 1, start, -1):
            for k in range(size):
                belief[k] = own[row, k] * later[k]
            for k in range(size):
                later[k] = _weighed(steps, k, belief)
                after[row - 1, k] *= later[k]


def viterbi(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Indices:
    """Each row's class in its chain's likeliest labelling; a tie goes to the later class."""
    path = np.empty(len(emissions), np.int64)
    _trace_back(_best_scores(emissions, transitions, lengths, 1), transitions, lengths, path)
    return path


def max_marginals(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Matrix:
    """For each row and class, the log-score of the best labelling with it, up to a constant."""
    reversed_steps = np.zeros_like(transitions)
    reversed_steps[:-1] = transitions[:-1].T
    scores = _best_scores(emissions, transitions, lengths, 1)
    scores -= emissions  # Both directions count them.
    scores += _best_scores(emissions, reversed_steps, lengths, -1)
    return scores


def _best_scores(emissions: Matrix, steps: Matrix, lengths: Indices, direction: int) -> Matrix:
    """For each row and class, the log-score of the best path to it, up to a constant. Paths come
    from the chain's first row if `direction` is 1, and from its last if it is −1."""
    scores = np.empty(emissions.shape)
    _max_paths(emissions, steps, lengths, direction, np.empty(emissions.shape[1]), scores)
    return scores


@kernel
def _max_paths(
    emissions: Matrix,
    steps: Matrix,
    lengths: Indices,
    direction: int,
    reach: OutVector,
    scores: OutMatrix,
) -> None:
    size, stop = len(reach), 0
    for chain in range(len(lengths)):
        start, stop = stop, stop + lengths[chain]
        for k in range(size):
            reach[k] = steps[size, k]
        for passed in range(stop - start):
            row, top = start + passed if direction > 0 else stop - 1 - passed, -math.inf
            for k in range(size):
                top = max(top, emissions[row, k] + reach[k])
            # Measured from the best, so that a far-off row does not swamp those after it.
            for k in range(size):
                scores[row, k] = emissions[row, k] - top + reach[k]
                reach[k] = -math.inf
            for previous in range(size):
                score = scores[row, previous]
                for k in range(size):
                    reach[k] = max(reach[k], score + steps[previous, k])


@kernel
def _trace_back(scores: Matrix, transitions: Matrix, lengths: Indices, path: OutIndices) -> None:
    stop = 0
    for chain in range(len(lengths)):
        start, stop = stop, stop + lengths[chain]
        for row in range(stop - 1, start - 1, -1):
            top, path[row] = -math.inf, 0
            for k in range(scores.shape[1]):
                score = scores[row, k] + (transitions[k, path[row + 1]] if row < stop - 1 else 0.0)
                if score >= top:
                    top, path[row] = score, k
