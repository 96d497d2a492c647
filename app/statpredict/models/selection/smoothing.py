"""Smooth curves through noisy points, which stay flat unless the points insist."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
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
            at = np.quantile(
                values[known], _KNOT_SHARES, weights=weights[known], method="inverted_cdf"
            )
            self.knots = np.unique(at)
        size = len(self.knots)
        places = np.interp(values, self.knots, np.arange(size, dtype=np.float64))
        self.basis: Matrix = np.nan_to_num(
            np.maximum(1 - np.abs(places[:, None] - np.arange(size)), 0)
        )
        self.basis[~known] = 0
        self.flat = Smooth(np.zeros(size))

    def fit(self, responses: Vector, precisions: Vector, price: float) -> Smooth:
        """A response has variance 1 / precision. Each degree of freedom must gain `price` in χ²."""
        weighted = self.basis.T * precisions
        gram, moments = weighted @ self.basis, weighted @ responses
        mass, size = gram.sum(axis=1), len(self.knots)
        if not mass.sum() > 0:
            return self.flat
        constant = moments.sum() / mass.sum()
        moments -= constant * mass
        # The penalty follows the local precision, so that it is as mild where responses are noisy.
        local = mass / np.maximum(self.basis.sum(axis=0), 1e-9) * len(responses) / size
        bends = np.diff(np.eye(size), 2, axis=0) * np.sqrt(local[1:-1, None])
        ridge = np.diag(1e-6 * mass + 1e-12 * mass.sum())
        inverses = np.linalg.inv(gram + ridge + _STIFFNESSES[:, None, None] * (bends.T @ bends))
        heights = inverses @ moments
        freedom = np.maximum((inverses * gram).sum(axis=(1, 2)) - 1, 1)
        gains = (heights * (2 * moments - heights @ gram)).sum(axis=1) - price * freedom
        if not gains[best := gains.argmax()] > 0:
            return Smooth(np.full(size, constant))
        return Smooth(heights[best] + constant, gains[best], freedom[best])


def effective_size(values: Vector, weights: Vector, clusterings: Sequence[Indices | None]) -> float:
    """The number of independent samples whose mean would be as certain as that of these values.

    The least certain of the clusterings counts. In None, each sample stands alone.
    """
    shares = weights / weights.sum()
    size = 1 / float(shares @ shares)
    error = max(standard_error(values, weights, clusters) for clusters in clusterings)
    spread = float(shares @ (values - shares @ values) ** 2)
    return min(spread / error**2, size) if error > 0 and spread > 0 else size
