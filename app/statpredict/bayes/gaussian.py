"""One Gaussian, kept diagonal where it can be."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from statpredict.bayes.estimate import EPSILON
from statpredict.core.arrays import Matrix, Vector

Array = NDArray[np.float64]
Square = Vector | Matrix
"""A square matrix, or its diagonal where the rest is zero."""

REACH = 40
"""Beyond this many deviations, a normal has no mass in float64."""


@dataclass(frozen=True)
class Gaussian:
    """The law of mean + root·z, for a standard normal z. Points are rows."""

    mean: Vector
    root: Square
    """The covariance's lower Cholesky factor."""

    @property
    def is_diagonal(self) -> bool:
        return self.root.ndim == 1

    @property
    def rounding(self) -> float:
        """The relative error of whitening, which grows as the features near dependence."""
        if self.is_diagonal:
            return 4 * EPSILON * float(np.sqrt(len(self.mean)))
        deviations = np.linalg.norm(self.root, axis=1)
        return 4 * EPSILON * float(np.sum((deviations * feature_steps(self.root)) ** 2))

    def whiten(self, x: Array) -> Array:
        return solve(self.root, x - self.mean)

    def colour(self, z: Array) -> Array:
        return self.mean + times(z, self.root.T)

    def pull_back(self, slopes: Matrix) -> Matrix:
        """Rewrite linear functions of z as linear functions of x − mean."""
        if self.is_diagonal:
            return slopes / self.root
        solved: Matrix = scipy.linalg.solve_triangular(self.root, slopes.T, trans="T", lower=True)
        return np.ascontiguousarray(solved.T)

    def box_masses(self, low: Matrix, high: Matrix) -> Vector:
        """The probability of each box. The covariance must be diagonal."""
        masses: Vector = normal_mass(self.whiten(low), self.whiten(high)).prod(axis=1)
        return masses


def dense(square: Square) -> Matrix:
    return np.diag(square) if square.ndim == 1 else square


def diagonal(square: Square) -> Vector:
    return square if square.ndim == 1 else square.diagonal()


def times(rows: Array, square: Square) -> Array:
    return rows * square if square.ndim == 1 else rows @ square


def solve(root: Square, rows: Array) -> Array:
    """root⁻¹ applied to each row."""
    if root.ndim == 1:
        return rows / root
    solved: Array = scipy.linalg.solve_triangular(root, rows.T, lower=True, check_finite=False)
    return solved.T


def feature_steps(root: Square) -> Vector:
    """How many deviations a point moves when each feature changes by 1."""
    if root.ndim == 1:
        return 1 / root
    steps: Vector = np.linalg.norm(solve(root, np.eye(len(root))), axis=1)
    return steps


def normal_mass(low: Array, high: Array) -> Array:
    """P(low < z ≤ high), taken in the lower tail, where small masses keep their digits."""
    side = np.where(low > 0, -1.0, 1.0)
    masses: Array = np.abs(scipy.special.ndtr(side * high) - scipy.special.ndtr(side * low))
    return masses


def normal_density(z: Array) -> Array:
    densities: Array = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return densities


def normal_scores(unit: Array) -> Array:
    """Standard normal values from uniform ones in [0, 1)."""
    scores: Array = scipy.special.ndtri(np.maximum(unit, EPSILON))
    return scores


def all_within(values: Array, largest: float) -> bool:
    """Whether no value is larger in size than `largest`, or NaN."""
    return bool(np.all(np.abs(values) <= largest))
