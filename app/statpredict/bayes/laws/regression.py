"""Regressions whose mean is known."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy

from statpredict.bayes.estimate import EPSILON
from statpredict.bayes.gaussian import Gaussian, all_within, diagonal, normal_scores
from statpredict.bayes.laws.law import LARGEST, RegressionLaw
from statpredict.core.arrays import Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.predictor import Quadric
from statpredict.tables.encoding.columns import Columns

_MOST_NODES = 2**18
_MOST_NODES_AN_AXIS = 2**10


@dataclass(frozen=True)
class LinearGaussianLaw(RegressionLaw, kind="linear_gaussian"):
    intercept: float
    mean: Vector
    root: Matrix
    """The features' Cholesky factor, or its diagonal as a single row."""

    def check(self) -> None:
        super().check()
        width = self.n_columns
        require(self.mean.shape == (width,), f"a mean of {width} values")
        require(self.root.shape in {(1, width), (width, width)}, f"a root of {width} columns")
        numbers = np.concatenate([[self.intercept], self.mean, self.root.ravel()])
        require(all_within(numbers, 2 * LARGEST), "finite numbers")
        require(np.all(diagonal(self.features.root) > 0), "a root with a positive diagonal")

    @property
    def n_columns(self) -> int:
        return len(self.coefficients)

    @property
    def degree(self) -> int:
        return 1

    @property
    def features(self) -> Gaussian:
        return Gaussian(self.mean, self.root[0] if len(self.root) == 1 else self.root)

    def outputs(self, x: Matrix) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            return (x @ self.coefficients + self.intercept)[:, None]

    def slack(self, x: Matrix) -> Vector:
        sizes: Vector = np.abs(x) @ np.abs(self.coefficients) + abs(self.intercept)
        return EPSILON * (self.n_columns + 2) * sizes

    def draw(self, unit: Matrix) -> Matrix:
        return self.features.colour(normal_scores(unit))

    def cubature(self, degree: int) -> tuple[Matrix, Vector] | None:
        if degree >= _MOST_NODES_AN_AXIS or (degree + 1) ** self.n_columns > _MOST_NODES:
            return None
        nodes, weights = scipy.special.roots_hermitenorm(degree + 1)
        places = np.indices([len(nodes)] * self.n_columns).reshape(self.n_columns, -1).T
        products = reduce(np.kron, [weights / weights.sum()] * self.n_columns)
        return np.ascontiguousarray(self.features.colour(nodes[places])), products

    def geometry(self) -> Quadric:
        origin = np.zeros(self.n_columns)
        return Quadric(origin, None, self.coefficients[None], np.array([self.intercept]))

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {
            "columns": columns.names,
            "coefficients": self.coefficients[None],
            "intercept": [self.intercept],
            "noise_variance": self.noise_variance,
        }


@dataclass(frozen=True)
class PolynomialLaw(RegressionLaw, kind="polynomial"):
    """One feature, uniform from `low` to `high`. The constant term is first."""

    low: float
    high: float

    def check(self) -> None:
        super().check()
        require(-LARGEST <= self.low < self.high <= LARGEST, "a finite range")

    @property
    def n_columns(self) -> int:
        return 1

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def outputs(self, x: Matrix) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.polynomial.polynomial.polyval(x, self.coefficients), np.float64)

    def slack(self, x: Matrix) -> Vector:
        sizes = np.polynomial.polynomial.polyval(np.abs(x[:, 0]), np.abs(self.coefficients))
        return 4 * EPSILON * len(self.coefficients) * np.asarray(sizes, np.float64)

    def draw(self, unit: Matrix) -> Matrix:
        return self.low + unit * (self.high - self.low)

    def cubature(self, degree: int) -> tuple[Matrix, Vector] | None:
        if degree >= _MOST_NODES_AN_AXIS:
            return None
        return self.pieces(degree, np.array([self.low]), np.array([self.high]))

    def pieces(self, degree: int, low: Vector, high: Vector) -> tuple[Matrix, Vector]:
        """The cubature of each interval in turn, with degree + 1 points for each."""
        nodes, weights = np.polynomial.legendre.leggauss(degree + 1)
        low, high = np.clip([low, high], self.low, self.high)[:, :, None]
        points = low + (high - low) * (nodes + 1) / 2
        return points.reshape(-1, 1), (weights / 2 * (high - low) / (self.high - self.low)).ravel()

    def parameters(self, columns: Columns) -> dict[str, Any]:
        (name,) = columns.names
        return {
            "columns": [name if n == 1 else f"{name}^{n}" for n in range(1, self.degree + 1)],
            "coefficients": self.coefficients[None, 1:],
            "intercept": self.coefficients[:1],
            "noise_variance": self.noise_variance,
        }
