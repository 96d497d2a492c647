"""Learning a regression's `Intervals` from its held-out residuals."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.distinct import stable_order
from statpredict.models.averages import relative
from statpredict.models.selection.calibration.intervals import Intervals
from statpredict.models.selection.calibration.smoothing import (
    Curve,
    Smooth,
    Smoother,
    effective_size,
    quantiles,
)
from statpredict.tables.schema import Range

# The curves are learned from at most this many samples; the quantiles come from all of them.
_MOST_ROWS = 10_000
_LEAST_ROWS = 40
_COLUMNS_TRIED, _MOST_COLUMNS = 12, 4
_ROUNDS, _SETTLED = 5, 0.02
# What a degree of freedom must gain in χ². A column pays more, as it is the best of many.
_PRICE = 2.5
_HUBER = 1.5
_TAIL = 0.2
_OPTIMISM = 1.5
_MOST_QUANTILES = 400


class Residuals(NamedTuple):
    """One entry a held-out sample."""

    residuals: Vector
    prediction: Vector
    weights: Vector
    groups: Indices
    periods: Indices | None
    rows: Indices
    """Each one's row in the matrix of columns."""

    def take(self, chosen: Indices) -> "Residuals":
        return Residuals._make(None if field is None else field[chosen] for field in self)


def learn_intervals(held_out: Residuals, x: Matrix, limits: Range) -> Intervals:
    order = stable_order(held_out.residuals)
    order = order[stable_order(held_out.groups[order])]
    held_out = held_out._replace(weights=relative(held_out.weights)).take(order)
    some = held_out.take(np.arange(0, len(order), math.ceil(len(order) / _MOST_ROWS)))
    fit = _LocationScale(some, x[some.rows])
    if len(order) >= _LEAST_ROWS and some.residuals.any():
        fit.learn()
    shift, below, above, by_column = fit.curves()

    centred = held_out.residuals - shift(held_out.prediction)
    log_scale = np.where(centred > 0, above(held_out.prediction), below(held_out.prediction))
    for column, curve in by_column.items():
        log_scale += curve(x[held_out.rows, column])
    scores, shares = _quantiles(fit.optimism * centred / np.exp(log_scale), held_out)
    curves = [shift, below, above, *by_column.values()]
    return Intervals(
        knots=np.concatenate([curve.knots for curve in curves]),
        heights=np.concatenate([curve.heights for curve in curves]),
        edges=np.cumsum([0, *(len(curve.knots) for curve in curves)]),
        columns=np.array(list(by_column), dtype=np.int64),
        scores=scores,
        shares=shares,
        n_rows=len(order),
        limits=limits,
    )


class _LocationScale:
    """Backfitting: each curve in turn takes a Newton step on what the others leave."""

    def __init__(self, held_out: Residuals, x: Matrix) -> None:
        self._x, self._weights = x, held_out.weights / held_out.weights.sum()
        shared = np.bincount(held_out.groups).max() > 1
        self._clusterings = [held_out.groups if shared else None]
        self._clusterings += [] if held_out.periods is None else [held_out.periods]
        self._unit = float(self._weights @ np.abs(held_out.residuals)) or 1.0
        self._residuals = held_out.residuals / self._unit
        self._along = Smoother(held_out.prediction, self._weights)
        self._shift, self._scale, self._below, self._above = [self._along.flat] * 4
        self._columns: dict[int, tuple[Smoother, Smooth]] = {}

    def learn(self) -> None:
        self._settle()
        tried = {
            column: Smoother(self._x[:, column], self._weights) for column in self._promising()
        }
        price = _PRICE + 2 * math.log(self._x.shape[1]) + 2
        while tried and len(self._columns) < _MOST_COLUMNS:
            step = self._scale_step(np.abs(self._scores()), 0)
            gains = {column: smoother.fit(*step, price).gain for column, smoother in tried.items()}
            if not gains[best := max(gains, key=gains.__getitem__)]:
                break
            smoother = tried.pop(best)
            self._columns[best] = smoother, smoother.flat
            self._settle()
        # What is left is skew that changes with the prediction, and it shows in the tails.
        for _ in self._rounds():
            self._below = self._rescaled(self._along, self._below, -self._scores(), 1 - _TAIL)
            self._above = self._rescaled(self._along, self._above, self._scores(), 1 - _TAIL)

    def curves(self) -> tuple[Curve, Curve, Curve, dict[int, Curve]]:
        """The shift, the log scales below and above it, and each column's term in both."""
        knots, log_scale = self._along.knots, self._scale.heights + math.log(self._unit)
        return (
            Curve(knots, self._shift.heights * self._unit),
            Curve(knots, log_scale + self._below.heights),
            Curve(knots, log_scale + self._above.heights),
            {at: Curve(one.knots, term.heights) for at, (one, term) in self._columns.items()},
        )

    @property
    def optimism(self) -> float:
        """How much larger new scores are than those that the curves were fitted to."""
        terms = [self._shift, self._scale, self._below, self._above]
        terms += [term for _, term in self._columns.values()]
        size = effective_size(np.abs(self._scores()), self._weights, self._clusterings[:1])
        return 1 + _OPTIMISM * sum(term.freedom for term in terms) / size

    def _rounds(self) -> Iterator[None]:
        """Until a round barely moves the scores."""
        before = self._scores()
        for _ in range(_ROUNDS):
            yield
            after = self._scores()
            if self._weights @ np.abs(after - before) < _SETTLED:
                return
            before = after

    def _settle(self) -> None:
        for _ in self._rounds():
            for column, (smoother, term) in self._columns.items():
                rescaled = self._rescaled(smoother, term, np.abs(self._scores()), 0)
                self._columns[column] = smoother, rescaled
            self._scale = self._rescaled(self._along, self._scale, np.abs(self._scores()), 0)
            self._recentre()

    def _log_scale(self) -> Vector:
        terms = (smoother.at_values(term) for smoother, term in self._columns.values())
        log_scale: Vector = sum(terms, self._along.at_values(self._scale))
        return log_scale

    def _scores(self) -> Vector:
        along = self._along.at_values
        centred = self._residuals - along(self._shift)
        sided = np.where(centred > 0, along(self._above), along(self._below))
        scores: Vector = centred / np.exp(self._log_scale() + sided)
        return scores

    def _recentre(self) -> None:
        """Toward Huber's centre, which a long tail does not drag away."""
        scores, scale = self._scores(), np.exp(self._log_scale())
        slope = max(float(self._weights @ (np.abs(scores) < _HUBER)), 0.5)
        steps = np.clip(scores, -_HUBER, _HUBER) / slope
        responses = self._along.at_values(self._shift) + scale * steps
        self._shift = self._along.fit(responses, self._precisions(steps) / scale**2, _PRICE)

    def _rescaled(self, smoother: Smoother, term: Smooth, sizes: Vector, share: float) -> Smooth:
        steps, precisions = self._scale_step(sizes, share)
        fitted = smoother.fit(smoother.at_values(term) + steps, precisions, _PRICE)
        # Newton's method overshoots where the scale was far too small, and never ends at zero.
        heights = fitted.heights.clip(term.heights - 1, term.heights + 1).clip(-7, 7)
        return fitted._replace(heights=heights)

    def _scale_step(self, sizes: Vector, share: float) -> tuple[Vector, Vector]:
        """Steps in log scale that even out the excess of `sizes` over their quantile at `share`."""
        threshold, cap = quantiles(sizes, (share, 0.995), self._weights)
        threshold = max(threshold, 0) if share else 0
        sizes = np.minimum(sizes, cap)
        excess = np.maximum(sizes - threshold, 0)
        if not (slope := float(self._weights @ (sizes * (excess > 0)))) > 1e-12:
            return np.zeros(len(sizes)), np.zeros(len(sizes))
        # The whole scale also keeps the mean size at 1, which Huber's threshold is in units of.
        steps = (excess - self._weights @ excess) / slope + (0 if share else math.log(slope))
        return steps, self._precisions(steps)

    def _precisions(self, steps: Vector) -> Vector:
        variance = float(self._weights @ (steps - self._weights @ steps) ** 2)
        size = effective_size(steps, self._weights, self._clusterings)
        return np.asarray(self._weights * size / max(variance, 1e-12))

    def _promising(self) -> list[int]:
        """The columns whose values, or whose distances from the median, go most with the sizes."""
        steps, _ = self._scale_step(np.abs(self._scores()), 0)
        strengths = []
        for column in self._x.T:
            ranks = np.unique(column, return_inverse=True)[1].astype(np.float64)
            shapes = np.array([ranks, np.abs(ranks - self._weights @ ranks)])
            shapes -= (shapes @ self._weights)[:, None]
            spreads = np.sqrt(shapes**2 @ self._weights) + 1e-9
            strengths.append((np.abs(shapes @ (self._weights * steps)) / spreads).max())
        return [int(at) for at in np.argsort(strengths)[::-1][:_COLUMNS_TRIED]]


def _quantiles(scores: Vector, held_out: Residuals) -> tuple[Vector, Vector]:
    """Some sorted scores, and the chance that a new score is below each."""
    size = effective_size(np.sign(scores), held_out.weights, [held_out.groups])
    order = stable_order(scores)
    scores, weights = scores[order], held_out.weights[order]
    # The i-th of n independent scores has i / (n + 1) of new ones below it, on average.
    shares = ((weights.cumsum() - weights / 2) / weights.sum() * size + 0.5) / (size + 1)
    if len(scores) > _MOST_QUANTILES:  # Even steps in log-odds keep the tails' detail.
        odds = np.linspace(-1, 1, _MOST_QUANTILES) * math.log(len(scores))
        kept = np.unique(np.rint((len(scores) - 1) / (1 + np.exp(-odds))).astype(np.int64))
        kept = np.union1d(kept, [0, len(scores) - 1])
        scores, shares = scores[kept], shares[kept]
    beyond = (scores[-1] - scores[0]) / 4
    return np.r_[scores[0] - beyond, scores, scores[-1] + beyond], np.r_[0, shares, 1]
