"""Forward-backward and Viterbi, for many chains whose rows stand one after another.

A labelling's log-score is the sum of its emissions (rows, classes) and transitions
(classes + 1, classes). Transitions lead from the row's class to the column's, and their last row
scores a chain's first label.
"""

import math
from typing import NamedTuple

import numpy as np

from app.core.arrays import Indices, Matrix, OutVector, Vector
from app.core.kernels import inlined, kernel, reordering_kernel

LARGEST_TRANSITION = 100.0
"""Within ± this, what the neighbours say of a class can neither vanish nor overflow, so the
recursions need no logs however far off a row is."""

_FEWEST_FOR_BLAS = 10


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
        return cls(*_forward_backward(emissions, np.exp(transitions), lengths))


def log_marginals(emissions: Matrix, transitions: Matrix, lengths: Indices) -> Matrix:
    """For each row, ln p(class | the whole chain) up to a constant."""
    context, _, after, _ = _forward_backward(emissions, np.exp(transitions), lengths)
    context *= after
    np.log(context, out=context)
    context += emissions
    return context


def decoding_cost(n_classes: int) -> float:
    """Roughly the nanoseconds that one row takes."""
    return 100.0 + n_classes * (20 + n_classes)


@inlined
def _multiply(matrix: Matrix, vector: Vector, product: OutVector) -> None:
    if len(vector) >= _FEWEST_FOR_BLAS:
        np.dot(matrix, vector, product)
    else:
        for i in range(len(vector)):
            total = 0.0
            for j in range(len(vector)):
                total += matrix[i, j] * vector[j]
            product[i] = total


@reordering_kernel
def _forward_backward(
    emissions: Matrix, steps: Matrix, lengths: Indices
) -> tuple[Matrix, Matrix, Matrix, Vector]:
    n_rows, size = emissions.shape
    before, own = np.empty((n_rows, size)), np.empty((n_rows, size))
    after, log_scales = np.empty((n_rows, size)), np.empty(n_rows)
    leaving, arriving = steps[:size], steps[:size].T.copy()
    belief, message = np.empty(size), np.empty(size)
    stop = 0
    for length in lengths:
        start, stop = stop, stop + length
        for k in range(size):
            message[k] = steps[size, k]
        for row in range(start, stop):
            top, total = -math.inf, 0.0
            for k in range(size):
                top = max(top, emissions[row, k])
            for k in range(size):
                own[row, k] = math.exp(emissions[row, k] - top)
                total += own[row, k] * message[k]
            log_scales[row] = top + math.log(total)
            for k in range(size):
                before[row, k] = message[k]
                own[row, k] /= total
                belief[k] = own[row, k] * message[k]
            _multiply(arriving, belief, message)
        for k in range(size):
            message[k] = 1.0
        for row in range(stop - 1, start - 1, -1):
            for k in range(size):
                after[row, k] = message[k]
                belief[k] = own[row, k] * message[k]
            _multiply(leaving, belief, message)
    return before, own, after, log_scales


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
