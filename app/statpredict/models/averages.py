"""A mean loss, and how sure it is."""

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.core.distinct import renumbered
from statpredict.errors import Invalid

_TAIL = 0.025


def relative(weights: Vector, least: float = 1e-100) -> Vector:
    """Weights scaled to under 1 by a power of two, which is exact, and kept from vanishing."""
    scaled: Vector = np.ldexp(weights, -np.frexp(weights.max())[1])
    return np.maximum(scaled, least)


def mean_loss(losses: Vector, weights: Vector) -> float:
    # Dividing last keeps 43 errors in 200 at exactly 0.215.
    scaled = relative(weights, least=0)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(losses @ scaled / scaled.sum())
    if not np.isfinite(mean):
        raise Invalid("The loss overflows: some predictions or targets are too large.")
    return mean


def standard_error(losses: Vector, weights: Vector, groups: Indices | None = None) -> float:
    """Of the weighted mean. The samples of a group count as one draw."""
    deviations = (losses - mean_loss(losses, weights)) * (weights / weights.sum())
    if groups is not None:
        deviations = np.bincount(renumbered(groups), deviations)
    draws = len(deviations)
    unit = np.abs(deviations).max(initial=0.0) or 1.0  # So that no square overflows.
    return float(unit * np.linalg.norm(deviations / unit) * np.sqrt(draws / max(draws - 1, 1)))


def loss_interval(
    losses: Vector, weights: Vector, bounds: tuple[float, float] | None
) -> tuple[float, float]:
    """Bounds the expected loss at 95%, given the least and greatest possible loss if any."""
    shares = weights / weights.sum()
    draws = 1 / float(shares @ shares)
    if bounds is None:
        return _chi_square_interval(losses, weights, draws)
    low, high = bounds
    scaled = (losses - low) / (high - low)
    return (
        high - (high - low) * _upper_bound(1 - scaled, shares, draws),
        low + (high - low) * _upper_bound(scaled, shares, draws),
    )


def _upper_bound(losses: Vector, shares: Vector, draws: float) -> float:
    """For losses in [0, 1]: a beta with the moments of the sample plus one worst case.

    For zero-one loss this is the Clopper–Pearson bound. Under costs it allows for a costly
    mistake that the sample happened not to hold.
    """
    from scipy.special import betaincinv

    values, shares = np.append(losses, 1.0), np.append(shares * draws, 1.0) / (draws + 1)
    mean = float(values @ shares)
    variance = float((values - mean) ** 2 @ shares) / (draws + 2)
    if variance < 1e-24 or mean > 1 - 1e-12:  # Rounding would leave the beta undefined.
        return 1.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, 1 - _TAIL))


def _chi_square_interval(losses: Vector, weights: Vector, draws: float) -> tuple[float, float]:
    """Exact for Gaussian residuals, and wider where the sample's tails are heavier."""
    from scipy.special import chdtri

    mean, error = mean_loss(losses, weights), standard_error(losses, weights)
    freedom = draws if error == 0 else min(draws, 2 * (mean / error) ** 2)
    low, high = mean * freedom / chdtri(freedom, [_TAIL, 1 - _TAIL])
    return float(low), float(high)
