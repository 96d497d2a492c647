"""Known distributions that are given by the law of x, and that of y given x."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from statpredict.bayes.covariance import Covariance, check_covariance, root_of
from statpredict.bayes.laws.law import LARGEST, LARGEST_VARIANCE
from statpredict.bayes.laws.logistic import LogisticLaw
from statpredict.bayes.laws.regression import LinearGaussianLaw, PolynomialLaw
from statpredict.bayes.specification import (
    KnownDistribution,
    Number,
    Point,
    require_at_most,
    require_length,
    require_range,
)
from statpredict.core.arrays import Indices
from statpredict.tables.labels import ClassLabel, require_distinct
from statpredict.tables.table import Label

MOST_COEFFICIENTS = 101

NoiseVariance = Annotated[float, Field(ge=0, le=LARGEST_VARIANCE)]


class Regression(KnownDistribution):
    noise_variance: NoiseVariance
    """The variance of y about its mean, which is the Bayes loss."""

    @property
    def task(self) -> Literal["regression"]:
        return "regression"

    @property
    def labels(self) -> tuple[Label, ...]:
        return ()


class LinearInGaussians(KnownDistribution):
    coefficients: Point
    intercept: Number = 0.0
    mean: Point | None = None
    """The features' mean; zero by default."""
    covariance: Covariance = 1.0
    """One variance for every feature, a list of variances, or a positive definite matrix."""

    @property
    def n_features(self) -> int:
        return len(self.coefficients)

    def _line(self, noise_variance: float) -> LinearGaussianLaw:
        mean = np.zeros(self.n_features) if self.mean is None else np.array(self.mean)
        root = np.atleast_2d(root_of(self.covariance, self.n_features))
        coefficients = np.array(self.coefficients)
        return LinearGaussianLaw(coefficients, noise_variance, self.intercept, mean, root)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.mean is not None:
            require_length(self.mean, self.n_features, "the mean")
        check_covariance(self.covariance, self.n_features, "the covariance")
        return self


class LinearGaussianDistribution(LinearInGaussians, Regression):
    """y = coefficients·x + intercept + Gaussian noise, where x is Gaussian too."""

    kind: Literal["linear_gaussian"]

    def law(self) -> LinearGaussianLaw:
        return self._line(self.noise_variance)


class LogisticDistribution(LinearInGaussians):
    """x is Gaussian, and the second class's log-odds is coefficients·x + intercept. Logistic
    regression is right here, and Gaussian classes are not."""

    kind: Literal["logistic"]
    classes: list[ClassLabel] = Field(min_length=2, max_length=2)

    @property
    def task(self) -> Literal["classification"]:
        return "classification"

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self.classes)

    def law(self) -> LogisticLaw:
        return LogisticLaw.of(self._line(0.0))

    def reordered(self, order: Indices) -> Self:
        """The same distribution, with its classes listed in another order."""
        if order[0] == 0:
            return self
        opposite = {
            "classes": self.classes[::-1],
            "coefficients": [-value for value in self.coefficients],
            "intercept": -self.intercept,
        }
        return self.model_copy(update=opposite)

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        require_distinct(self.labels)
        self.law()  # Refuses log-odds so one-sided that a class never occurs.
        return self


class PolynomialDistribution(Regression):
    """y = a polynomial in x + Gaussian noise, where x is one feature, uniform on a range."""

    kind: Literal["polynomial"]
    coefficients: Point
    """The constant term first: [0, 1, -2] is x − 2x²."""
    low: Number
    high: Number

    @property
    def n_features(self) -> int:
        return 1

    def law(self) -> PolynomialLaw:
        return PolynomialLaw(np.array(self.coefficients), self.noise_variance, self.low, self.high)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_at_most(len(self.coefficients), MOST_COEFFICIENTS, "coefficients")
        require_range(self.low, self.high, "x")
        size, reach = 0.0, max(-self.low, self.high)
        for coefficient in reversed(self.coefficients):
            size = size * reach + abs(coefficient)
        if size > LARGEST**2:
            raise ValueError(f"the polynomial's terms must stay under {LARGEST**2:g} on its range")
        return self
