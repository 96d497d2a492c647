"""The well-scaled columns that solvers work on, and the way back from them to a predictor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from statpredict.core.arrays import Mask, Matrix, Vector
from statpredict.errors import Invalid
from statpredict.models.families.linear.options import LinearOptions
from statpredict.models.families.linear.polynomial import Monomials, expand
from statpredict.models.families.linear.predictor import LinearPredictor

EPSILON = float(np.finfo(np.float64).eps)
_TINY = 1e-290
_LOG_RANGE = np.log(1e100)


@dataclass(frozen=True)
class Basis:
    """The terms of the training rows, each with a mean square of 1, or all zeros if of no use.

    With an intercept, column 0 is all ones, the others have mean 0, and products are of centred
    features, so that a feature's offset changes neither the conditioning nor the penalty.
    """

    values: Matrix
    """(rows, terms)."""
    shares: Vector
    """The rows' weights, summing to 1."""
    penalty_scales: Vector
    """Penalties apply to a column's weight times this; it is 0 for the intercept."""
    rounding: Vector
    """How much of each column may be the rounding of the features that it was made from."""
    frame: Matrix
    degree: int
    means: Vector
    scales: Vector
    """values = (terms − means)·scales."""

    @classmethod
    def of(cls, x: Matrix, weights: Vector, options: LinearOptions) -> Self:
        shares = weights / weights.sum()
        center = x[0] + shares @ (x - x[0]) if options.intercept else np.zeros(x.shape[1])
        # Dividing by the reach keeps every product within ±1, whatever the degree.
        reach = np.maximum(x.max(axis=0) - center, center - x.min(axis=0))
        reach[reach < _TINY] = 1.0
        frame = np.array([center, 1 / reach])
        terms = Monomials(x.shape[1], options.degree)
        values = expand(x, frame, len(terms.monomials))

        means = shares @ values
        means[0] = 0.0
        deviations = np.subtract(values, means, out=values if options.intercept else None)
        spreads = np.sqrt(np.einsum("i,ij,ij->j", shares, deviations, deviations))
        magnitudes = np.hypot(spreads, means)
        rounding = EPSILON * terms.sum_over_factors(np.abs(center) / reach + 1) * magnitudes
        varies = spreads > np.maximum(rounding, len(x) * EPSILON * np.abs(means))

        sizes = spreads * varies if options.intercept else magnitudes
        sizes[0] = options.intercept
        scales = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > _TINY)
        values *= scales

        penalty_scales = np.ones_like(scales)
        if not options.standardize:
            logs = np.log(np.where(scales, scales, 1)) - terms.sum_over_factors(np.log(reach))
            penalty_scales = np.exp(logs.clip(-_LOG_RANGE, _LOG_RANGE))
        elif not options.intercept:
            penalty_scales = np.where(varies, spreads * scales, 1)
        penalty_scales[0] = 0.0
        means *= options.intercept
        return cls(
            values, shares, penalty_scales, rounding * scales, frame, options.degree, means, scales
        )

    @property
    def used(self) -> Mask:
        return self.scales > 0

    def gram(self) -> Matrix:
        """The mean product of each two columns."""
        weighted = self.values * np.sqrt(self.shares)[:, None]
        return weighted.T @ weighted

    def predictor(self, weights: Matrix) -> LinearPredictor:
        """The predictor whose outputs on the training rows are `values @ weights.T`."""
        with np.errstate(all="ignore"):
            unscaled = np.multiply(weights, self.scales, order="C")
            unscaled[:, 0] -= unscaled @ self.means
        if not np.isfinite(unscaled).all():
            raise Invalid("The coefficients are too large to hold; lower the degree or rescale y.")
        return LinearPredictor(self.frame, self.degree, unscaled)
