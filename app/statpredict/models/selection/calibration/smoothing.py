"""Smooth curves through noisy points, which stay flat unless the points insist."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.models.averages import standard_error

# Knots lie at the quantiles of evenly spaced normal scores. A curve with equal steps from knot to
# knot is then a line of a Gaussian variable, and a line of the log of a log-normal one.
_KNOT_SHARES = (0.002, 0.01, 0.04, 0.1, 0.2, 0.34, 0.5, 0.66, 0.8, 0.9, 0.96, 0.99, 0.998)
_STIFFNESSES = 4.0 ** np.arange(3, -7, -1)


class Curve(NamedTuple):
    """Linear between its knots, flat beyond them, and zero where a value is missing."""

    knots: Vector
    heights: Vector

    def __call__(self, values: Vector) -> Vector:
        return np.nan_to_num(np.interp(values, self.knots, self.heights))


class Smooth(NamedTuple):
    heights: Vector
    """At the smoother's knots."""
    gain: float = 0.0
    """In χ² over the best constant, less the price of its freedom."""
    freedom: float = 0.0
    """Its degrees of freedom beyond a constant's."""


class Smoother:
    """Penalised linear splines (P-splines) of one variable."""

    def __init__(self, values: Vector, weights: Vector) -> None:
        known = ~np.isnan(values)
        self.knots = np.zeros(1)
        if known.any():
            self.knots = np.unique(quantiles(values[known], _KNOT_SHARES, weights[known]))
        size = len(self.knots)
        places = np.interp(values, self.knots, np.arange(size, dtype=np.float64))
        places[~known] = 0
        # A known value is shared between the knots on either side of it.
        self._lower = places.astype(np.int64)
        self._to_upper = places - self._lower
        self._to_lower = known - self._to_upper
        self._counts = np.maximum(self._totals(np.ones(len(values))), 1e-9)
        self.flat = Smooth(np.zeros(size))

    def at_values(self, curve: Smooth) -> Vector:
        lower, upper = curve.heights[self._lower], np.append(curve.heights[1:], 0)[self._lower]
        return np.asarray(lower * self._to_lower + upper * self._to_upper)

    def _totals(self, amounts: Vector) -> Vector:
        """Each knot's share of the amounts, which are one a value."""
        size = len(self.knots)
        totals = np.bincount(self._lower, amounts * self._to_lower, size).astype(np.float64)
        totals[1:] += np.bincount(self._lower, amounts * self._to_upper, size)[:-1]
        return totals

    def fit(self, responses: Vector, precisions: Vector, price: float) -> Smooth:
        """A response has variance 1 / precision. Each degree of freedom must gain `price` in χ²."""
        mass, moments = self._totals(precisions), self._totals(precisions * responses)
        size = len(self.knots)
        # A value's shares of two neighbouring knots sum to 1, so the Gram matrix is a band.
        shared = np.bincount(self._lower, self._to_lower * self._to_upper * precisions, size)[:-1]
        steps = np.diff(np.eye(size), axis=0)
        gram = np.diag(mass) - (steps.T * shared) @ steps
        if not mass.sum() > 0:
            return self.flat
        constant = moments.sum() / mass.sum()
        moments -= constant * mass
        # The penalty follows the local precision, so that it is as mild where responses are noisy.
        local = mass / self._counts * len(responses) / size
        bends = np.diff(steps, axis=0) * np.sqrt(local[1:-1, None])
        ridge = np.diag(1e-6 * mass + 1e-12 * mass.sum())
        inverses = np.linalg.inv(gram + ridge + _STIFFNESSES[:, None, None] * (bends.T @ bends))
        heights = inverses @ moments
        freedom = np.maximum((inverses * gram).sum(axis=(1, 2)) - 1, 1)
        gains = (heights * (2 * moments - heights @ gram)).sum(axis=1) - price * freedom
        if not gains[best := gains.argmax()] > 0:
            return Smooth(np.full(size, constant))
        return Smooth(heights[best] + constant, gains[best], freedom[best])


def quantiles(values: Vector, shares: Sequence[float], weights: Vector) -> Vector:
    """For each share, the least value with so much of the weight at or below it."""
    if weights.min() == weights.max():
        ordered, totals = np.sort(values), weights.cumsum()
    else:
        order = values.argsort()
        ordered, totals = values[order], weights[order].cumsum()
    return np.asarray(ordered[(totals / totals[-1]).searchsorted(shares)])


def effective_size(values: Vector, weights: Vector, clusterings: Sequence[Indices | None]) -> float:
    """The number of independent samples whose mean would be as certain as that of these values.

    The least certain of the clusterings counts. In None, each sample stands alone.
    """
    shares = weights / weights.sum()
    size = 1 / float(shares @ shares)
    error = max(standard_error(values, weights, clusters) for clusters in clusterings)
    spread = float(shares @ (values - shares @ values) ** 2)
    return min(spread / error**2, size) if error > 0 and spread > 0 else size
