"""What every distribution can do, once it is arrays."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from statpredict.bayes.estimate import EPSILON
from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.predictor import Predictor

# Within these bounds, the square of any ratio of variances is still a float.
LARGEST = 1e30
SMALLEST = 1e-30
LARGEST_VARIANCE = 1e60
SMALLEST_VARIANCE = 1e-60


@dataclass(frozen=True)
class ClassLaw(Predictor):
    """Classes with known densities. The outputs are the true ln p(class | x)."""

    priors: Vector

    def check(self) -> None:
        require(len(self.priors) >= 2, "two classes or more")
        require(np.all((self.priors > 0) & (self.priors <= 1)), "priors between 0 and 1")

    @property
    def n_outputs(self) -> int:
        return len(self.priors)

    @property
    def rounding(self) -> float:
        """The relative error of working with the densities."""
        return 4 * EPSILON

    @property
    @abstractmethod
    def draw_errors(self) -> Vector:
        """For each class, how far rounding can move a drawn point, as a share of its spread."""

    def drawable(self, shares: Vector) -> Vector:
        """The shares nearest to these in which `draw` can give the classes."""
        return shares

    @abstractmethod
    def draw(self, unit: Matrix, shares: Vector) -> tuple[Matrix, Indices]:
        """Points and their classes, which come in the given shares.

        Each is made from a row of uniform numbers: one to pick the class, then one a feature.
        """


@dataclass(frozen=True)
class RegressionLaw(Predictor):
    """A known mean plus Gaussian noise. The output is the true mean."""

    coefficients: Vector
    noise_variance: float

    def check(self) -> None:
        require(len(self.coefficients) and np.isfinite(self.coefficients).all(), "coefficients")
        require(0 <= self.noise_variance <= LARGEST_VARIANCE, "a noise variance")

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def row_cost(self) -> float:
        return 5.0 * len(self.coefficients)

    @property
    @abstractmethod
    def degree(self) -> int:
        """The mean's degree as a polynomial."""

    @property
    def polynomial_degree(self) -> int:
        return self.degree

    @abstractmethod
    def slack(self, x: Matrix) -> Vector:
        """How far rounding can move the mean at each point."""

    @abstractmethod
    def draw(self, unit: Matrix) -> Matrix:
        """Points made from rows of uniform numbers, one a feature."""

    @abstractmethod
    def cubature(self, degree: int) -> tuple[Matrix, Vector] | None:
        """Points and weights that average the square of a polynomial of this degree exactly.

        None where that takes too many points.
        """


Law = ClassLaw | RegressionLaw


def pick(shares: Vector, unit: Vector) -> Indices:
    """Turn uniform numbers into indices that come in the given shares."""
    bounds = np.cumsum(shares)
    return np.searchsorted(bounds / bounds[-1], unit, side="right")
