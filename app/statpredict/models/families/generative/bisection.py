"""Splitting a mixture's components in two, where their samples look most like two clusters."""

import math
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Matrix, Vector

LEAST_TO_SPLIT = 6.0
"""The weight of samples that a component needs."""
GAUSSIAN_REMAINDER = 1 - 2 / math.pi
"""The share of a Gaussian's variance that is left within its two halves."""
POWER_STEPS = 8


class _Cut(NamedTuple):
    gain: float
    """Roughly the rise in log-likelihood, beyond what halving a true Gaussian seems to give."""
    halves: Matrix


def bisect(z: Matrix, memberships: Matrix, count: int) -> Matrix:
    """Split the most promising components until there are `count`, or none can be split.

    `memberships` is (components, rows): each row's weight, shared among the components.
    """
    parts, totals = list(memberships), memberships.sum(axis=0)
    cuts = [_best_cut(z, part, totals) for part in parts]
    while len(parts) < count and any(cuts):
        place = int(np.argmax([cut.gain if cut else -np.inf for cut in cuts]))
        cut = cuts.pop(place)
        assert cut is not None
        parts[place:] = *parts[place + 1 :], *cut.halves
        if len(parts) < count:
            cuts += [_best_cut(z, half, totals) for half in cut.halves]
    return np.array(parts)


def _best_cut(z: Matrix, membership: Vector, totals: Vector) -> _Cut | None:
    """The best cut of a component across any one feature, or across its longest axis."""
    rows = np.flatnonzero(membership > 0.05 * totals)
    weights = membership[rows]
    if len(rows) < 2 or (size := weights.sum()) < LEAST_TO_SPLIT:
        return None
    center = weights @ z[rows] / size
    deviations = z[rows] - center
    axis = _longest_axis(deviations, weights)
    places = np.vstack([deviations @ axis, deviations.T])
    squares = places**2 @ weights
    order = places.argsort(axis=1)
    places, weights = np.take_along_axis(places, order, axis=1), weights[order]
    # Two-means in one dimension: the sum of squares that a cut after each row explains.
    left, sums = weights.cumsum(axis=1)[:, :-1], (weights * places).cumsum(axis=1)[:, :-1]
    explained = sums**2 * size / (left * np.maximum(size - left, 1e-9 * size))
    shares = np.where(squares > 1e-12 * size, explained.max(axis=1), 0) / np.maximum(
        squares, 1e-300
    )
    best = int(shares.argmax())
    if shares[best] == 0:
        return None
    last = explained[best].argmax()
    along = (z - center) @ axis if best == 0 else z[:, best - 1] - center[best - 1]
    beyond = along > (places[best, last] + places[best, last + 1]) / 2
    gain = size / 2 * math.log(GAUSSIAN_REMAINDER / max(1 - shares[best], 1e-3))
    return _Cut(gain, membership * np.array([~beyond, beyond]))


def _longest_axis(deviations: Matrix, weights: Vector) -> Vector:
    """Nearly the first principal axis, by power iteration from the farthest row."""
    axis: Vector = deviations[np.einsum("ij,ij->i", deviations, deviations).argmax()]
    for _ in range(POWER_STEPS):
        axis = (weights * (deviations @ axis)) @ deviations
        axis /= np.linalg.norm(axis) or 1.0
    return axis
