"""A regression's prediction intervals, which follow the local spread and skew of its errors.

A residual is modelled as `shift + scale · score`. The shift is a curve of the prediction. The log
of the scale is a sum of curves of the prediction and of a few columns, and differs by the side of
the score. The scores of the held-out samples then have much the same distribution everywhere, and
an interval is a pair of their quantiles.
"""

import math
from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector, freeze
from statpredict.core.kernels import inlined, kernel
from statpredict.core.packing import require
from statpredict.models.selection.calibration.conformal import require_rows
from statpredict.tables.schema import Range

# The first curves are of the prediction. Each later one is of a column, and adds to both scales.
SHIFT, LOG_SCALE_BELOW, LOG_SCALE_ABOVE = range(3)
_OF_PREDICTION = 3


@dataclass(frozen=True)
class Intervals:
    knots: Vector
    """Of all the curves, one after another. A curve is linear between knots and flat beyond."""
    heights: Vector
    edges: Indices
    """Where each curve's knots start, and where the last one's end."""
    columns: Indices
    scores: Vector
    """Sorted."""
    shares: Vector
    """The chance that a new sample's score is below each of `scores`, from 0 to 1."""
    n_rows: int
    """How many held-out samples the scores sum up."""
    limits: Range = (None, None)
    """No interval reaches beyond these."""

    def __post_init__(self) -> None:
        edges, shares = self.edges, self.shares
        require(len(edges) == _OF_PREDICTION + len(self.columns) + 1, "a curve for each column")
        require(edges[0] == 0 and np.all(edges[1:] > edges[:-1]), "a knot or more in each curve")
        require(edges[-1] == len(self.knots) == len(self.heights), "a height for each knot")
        require(np.all(self.columns >= 0), "columns of the model")
        require(len(self.scores) == len(shares) >= 2, "a share for each score")
        for values in (self.knots, self.heights, self.scores):
            require(np.all(np.abs(values) < 1e300), "finite curves and scores")
        require(np.all(np.diff(self.scores) >= 0), "sorted scores")
        require(shares[0] == 0 and shares[-1] == 1 and np.all(np.diff(shares) >= 0), "shares")
        freeze(self)

    def at(self, level: float, x: Matrix, prediction: Vector) -> Matrix:
        """Each row's low and high end."""
        require_rows(level, self.n_rows)
        low, high = self.limits
        return _intervals(
            x,
            prediction,
            level,
            (self.knots, self.heights, self.edges),
            self.columns,
            (self.shares, self.scores),
            (-math.inf if low is None else low, math.inf if high is None else high),
        )


@inlined
def _interpolate(at: float, knots: Vector, heights: Vector, start: int, stop: int) -> float:
    low, high = start, stop - 1
    if at <= knots[low]:
        return float(heights[low])
    if at >= knots[high]:
        return float(heights[high])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] <= at else (low, middle)
    along = (at - knots[low]) / (knots[high] - knots[low])
    return float(heights[low] + along * (heights[high] - heights[low]))


@inlined
def _height(at: float, knots: Vector, heights: Vector, edges: Indices, curve: int) -> float:
    """Zero where the value is missing."""
    if math.isnan(at):
        return 0.0
    return _interpolate(at, knots, heights, edges[curve], edges[curve + 1])


@kernel
def _intervals(
    x: Matrix,
    prediction: Vector,
    level: float,
    curves: tuple[Vector, Vector, Indices],
    columns: Indices,
    quantiles: tuple[Vector, Vector],
    limits: tuple[float, float],
) -> Matrix:
    (knots, heights, edges), (shares, scores), (floor, ceiling) = curves, quantiles, limits
    ends, tail, size = np.empty((len(x), 2)), (1 - level) / 2, len(scores)
    usual_low = _interpolate(tail, shares, scores, 0, size)
    usual_high = _interpolate(1 - tail, shares, scores, 0, size)
    for row in range(len(x)):
        mean, shared = prediction[row], 0.0
        for place, column in enumerate(columns):
            shared += _height(x[row, column], knots, heights, edges, _OF_PREDICTION + place)
        centre = mean + _height(mean, knots, heights, edges, SHIFT)
        below = math.exp(shared + _height(mean, knots, heights, edges, LOG_SCALE_BELOW))
        above = math.exp(shared + _height(mean, knots, heights, edges, LOG_SCALE_ABOVE))

        # Where the model is so biased that equal tails would leave its own prediction out, the
        # interval ends at the prediction, and the other tail takes the rest of the misses.
        mean = min(max(mean, floor), ceiling)
        own = (mean - centre) / (above if mean > centre else below)
        low, high = usual_low, usual_high
        if not (low <= own <= high and floor < mean < ceiling):
            share = _interpolate(own, scores, shares, 0, size)
            share = 0.0 if mean == floor else 1.0 if mean == ceiling else share
            start = min(share, max(tail, share - level))
            low = _interpolate(start, shares, scores, 0, size)
            high = _interpolate(start + level, shares, scores, 0, size)
        ends[row, 0] = max(min(centre + low * (above if low > 0 else below), mean), floor)
        ends[row, 1] = min(max(centre + high * (above if high > 0 else below), mean), ceiling)
    return ends
