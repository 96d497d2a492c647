"""The losses that boosting lowers.

Each keeps the rows' current predictions. A classifier's are odds or probabilities, which a tree
multiplies, so that no row needs an exponential. Gradients here point downhill: they are the truth
less the prediction.
"""

from abc import ABC, abstractmethod

import numpy as np

from statpredict.core.arrays import Matrix, OutMatrix, OutVector, Vector
from statpredict.core.kernels import reordering_kernel
from statpredict.models.families.boosting.arrays import Shorts

# A row that is predicted with certainty still counts for something.
_LEAST_HESSIAN = 1e-6
_LEAST_ODDS = 1e-200


class Objective(ABC):
    """The predictions for rows whose labels are `y`. The first `len(weights)` are trained on."""

    largest_step = 5.0
    """Bounds a Newton step, which overshoots where the hessian vanishes."""
    base: Vector
    """The best constant scores, from which the trees start."""
    _state: Matrix

    def __init__(self, y: Vector, weights: Vector, n_scores: int) -> None:
        self._y, self._weights = y, weights
        self.stats = np.empty((len(weights), 2 * n_scores))
        """For each training row, its weighted gradients and then its weighted hessians."""

    @abstractmethod
    def differentiate(self) -> float:
        """Bring `stats` up to date, and return Σ weight·gradient²."""

    @abstractmethod
    def add(self, leaf_of: Shorts, values: Matrix) -> None:
        """Add a tree's leaf values to every row's scores."""

    @abstractmethod
    def held_out_losses(self) -> Vector: ...

    def scores_of(self, state: Matrix) -> Matrix:
        return np.log(state)

    @property
    def held_out_state(self) -> Matrix:
        return self._state[len(self._weights) :]

    @property
    def _held_out_y(self) -> Vector:
        return self._y[len(self._weights) :]

    def sums(self, leaf_of: Shorts, n_leaves: int) -> tuple[Matrix, Matrix, Vector]:
        """Each leaf's gradients, hessians and weight, over all the training rows."""
        width = self.stats.shape[1]
        sums, weights = np.zeros((n_leaves, width)), np.zeros(n_leaves)
        _sum_by_leaf(leaf_of, self.stats, self._weights, sums, weights)
        return sums[:, : width // 2], sums[:, width // 2 :], weights


class SquaredError(Objective):
    """For targets whose mean is 0."""

    largest_step = np.inf

    def __init__(self, y: Vector, weights: Vector) -> None:
        super().__init__(y, weights, 1)
        self.base, self._state = np.zeros(1), np.zeros((len(y), 1))

    def differentiate(self) -> float:
        return _squared_error(self._state, self._y, self._weights, self.stats)

    def add(self, leaf_of: Shorts, values: Matrix) -> None:
        _add(leaf_of, values, self._state)

    def held_out_losses(self) -> Vector:
        return np.square(self.held_out_state[:, 0] - self._held_out_y)

    def scores_of(self, state: Matrix) -> Matrix:
        return state


class Logistic(Objective):
    """The one score is the log-odds of class 1."""

    def __init__(self, y: Vector, weights: Vector, shares: Vector) -> None:
        super().__init__(y, weights, 1)
        self.base = np.diff(np.log(shares))
        self._state = np.full((len(y), 1), np.exp(self.base[0]))

    def differentiate(self) -> float:
        return _logistic(self._state, self._y, self._weights, self.stats)

    def add(self, leaf_of: Shorts, values: Matrix) -> None:
        _multiply_odds(leaf_of, np.exp(values), self._state)

    def held_out_losses(self) -> Vector:
        odds = self.held_out_state[:, 0]
        return np.log1p(np.where(self._held_out_y, 1 / odds, odds))


class Softmax(Objective):
    """Each class has a score, its log-probability up to a constant."""

    def __init__(self, y: Vector, weights: Vector, shares: Vector) -> None:
        super().__init__(y, weights, len(shares))
        self.base, self._state = np.log(shares), np.tile(shares / shares.sum(), (len(y), 1))
        truth = self._held_out_y.astype(np.int64)
        self._true_cells = np.arange(len(truth)) * len(shares) + truth

    def differentiate(self) -> float:
        return _softmax(self._state, self._y, self._weights, self.stats)

    def add(self, leaf_of: Shorts, values: Matrix) -> None:
        _multiply_probabilities(leaf_of, np.exp(values), self._state)

    def held_out_losses(self) -> Vector:
        return -np.log(self.held_out_state.take(self._true_cells))


@reordering_kernel
def _squared_error(means: Matrix, y: Vector, weights: Vector, stats: OutMatrix) -> float:
    squares = 0.0
    for row in range(len(weights)):
        gradient = y[row] - means[row, 0]
        stats[row, 0], stats[row, 1] = weights[row] * gradient, weights[row]
        squares += weights[row] * gradient**2
    return squares


@reordering_kernel
def _logistic(odds: Matrix, y: Vector, weights: Vector, stats: OutMatrix) -> float:
    squares = 0.0
    for row in range(len(weights)):
        p = odds[row, 0] / (1 + odds[row, 0])
        stats[row, 0] = weights[row] * (y[row] - p)
        stats[row, 1] = weights[row] * max(p * (1 - p), _LEAST_HESSIAN)
        squares += weights[row] * (y[row] - p) ** 2
    return squares


@reordering_kernel
def _softmax(probabilities: Matrix, y: Vector, weights: Vector, stats: OutMatrix) -> float:
    n_classes, squares = probabilities.shape[1], 0.0
    for row in range(len(weights)):
        weight, truth, own = weights[row], int(y[row]), 0.0
        for k in range(n_classes):
            p = probabilities[row, k]
            stats[row, k] = -weight * p
            stats[row, np.uint64(n_classes + k)] = weight * max(p * (1 - p), _LEAST_HESSIAN)
            own += p * p
        stats[row, truth] += weight
        squares += weight * (own + 1 - 2 * probabilities[row, truth])
    return squares


@reordering_kernel
def _sum_by_leaf(
    leaf_of: Shorts, stats: Matrix, weights: Vector, sums: OutMatrix, leaf_weights: OutVector
) -> None:
    for row in range(len(stats)):
        leaf = leaf_of[row]
        leaf_weights[leaf] += weights[row]
        sums[leaf, 0] += stats[row, 0]
        sums[leaf, 1] += stats[row, 1]
        for lane in range(2, stats.shape[1]):
            sums[leaf, lane] += stats[row, lane]


@reordering_kernel
def _add(leaf_of: Shorts, values: Matrix, means: OutMatrix) -> None:
    for row in range(len(means)):
        means[row, 0] += values[leaf_of[row], 0]


@reordering_kernel
def _multiply_odds(leaf_of: Shorts, factors: Matrix, odds: OutMatrix) -> None:
    for row in range(len(odds)):
        product = odds[row, 0] * factors[leaf_of[row], 0]
        odds[row, 0] = min(max(product, _LEAST_ODDS), 1 / _LEAST_ODDS)


@reordering_kernel
def _multiply_probabilities(leaf_of: Shorts, factors: Matrix, probabilities: OutMatrix) -> None:
    for row in range(len(probabilities)):
        leaf, total = leaf_of[row], 0.0
        for k in range(factors.shape[1]):
            total += probabilities[row, k] * factors[leaf, k]
        scale = 1 / total
        for k in range(factors.shape[1]):
            product = probabilities[row, k] * factors[leaf, k] * scale
            probabilities[row, k] = max(product, _LEAST_ODDS)
