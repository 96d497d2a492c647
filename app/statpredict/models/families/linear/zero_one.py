"""Minimising the cost of a line's mistakes itself, for two classes.

No quick method is sure to find the minimum. This one descends from several starts on a sigmoid that
sharpens toward the step, then searches exactly along lines, and keeps the best that it meets. Its
work is bounded by counts and not by a clock, so its result is reproducible.
"""

from collections.abc import Iterator

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.family import Design
from statpredict.models.families.linear.basis import Basis
from statpredict.models.families.points import some_rows

TEMPERATURES = (0.5, 0.2, 0.06, 0.02)
"""The sigmoid's widths, in standard deviations of the score."""
STEPS_A_TEMPERATURE = 20
MOST_SMOOTHED_ROWS = 30_000
MOST_SEARCHED_ROWS = 2_000_000
"""Summed over the exact searches."""
MOST_SEARCHES = 1_000
MOST_PIVOTS = 30
MOST_AXES = 4
"""How many columns, the most promising first, give starts of their own."""


def minimise_cost(design: Design, basis: Basis, start: Vector) -> Vector:
    """From the weights of a log-odds to those of one whose decisions cost no more."""
    stakes = _stakes(design)
    threshold = float(np.log(stakes[0] / stakes[1]))
    signs = 2.0 * design.y - 1
    # The search decides at 0, so its constant term takes in the threshold.
    values = basis.values.copy()
    values[:, 0] = 1.0
    has_constant = bool(basis.used[0]) or threshold != 0
    costs = basis.shares * stakes[design.y.astype(np.int64)]
    search = _Search(values * signs[:, None], costs / costs.sum(), has_constant)
    first = start - threshold * _axis(len(start), 0)
    best = search.run(first)
    if basis.used[0] or not has_constant:
        scale = _calibrated_scale(values @ best * signs, threshold * signs, basis.shares)
    elif best[0] * threshold < 0:  # With no intercept, only one scale puts the boundary there.
        scale = -threshold / best[0]
    else:
        return start
    best = best * scale
    best[0] = best[0] + threshold if basis.used[0] else 0.0
    return best


def _stakes(design: Design) -> Vector:
    """What a mistake on each class costs, beyond the right answer."""
    if design.losses is None:
        return np.ones(2)
    rows = np.array([np.argmin(design.y), np.argmax(design.y)])
    right = 1e4 * np.eye(2)
    return design.losses(1e4 - right, rows) - design.losses(right, rows)


class _Search:
    def __init__(self, rows: Matrix, costs: Vector, has_constant: bool) -> None:
        """A row is right under some weights if its product with them, its margin, is positive."""
        rows[:, 0] *= has_constant
        self._rows, self._costs, self._has_constant = rows, costs, has_constant
        self._searches_left = min(max(MOST_SEARCHED_ROWS // len(rows), 12), MOST_SEARCHES)

    def cost(self, weights: Vector) -> float:
        return round(float(self._costs @ (self._rows @ weights <= 0)), 12)

    def run(self, first: Vector) -> Vector:
        some = self._subsample()
        axes = np.eye(len(first))[1:] if len(first) <= 100 else np.empty((0, len(first)))
        directions = [one for axis in (first, *axes) for one in (axis, -axis) if one[1:].any()]
        starts = [some._along(one, _axis(len(one), 0)) for one in directions]
        starts = starts[:1] + sorted(starts[1:], key=some.cost)[:MOST_AXES]
        smoothed = [some._anneal(one) for one in (first, *starts) if one[1:].any()]
        found = sorted([*smoothed, *starts, first], key=self.cost)
        return min((self._polish(one) for one in found[:3]), key=self.cost)

    def _subsample(self) -> "_Search":
        if len(self._rows) <= MOST_SMOOTHED_ROWS:
            return self
        kept, costs = some_rows(self._rows, self._costs, MOST_SMOOTHED_ROWS)
        return _Search(self._rows[kept], costs / costs.sum(), self._has_constant)

    def _anneal(self, weights: Vector) -> Vector:
        from scipy.optimize import minimize

        def smoothed(weights: Vector, temperature: float) -> tuple[float, Vector]:
            size = max(float(np.linalg.norm(weights[1:])), 1e-100)
            margins = self._rows @ (weights / (2 * size * temperature))
            step = np.tanh(margins)
            pull = self._costs * (step**2 - 1)
            gradient = pull @ self._rows / (2 * size * temperature)
            gradient[1:] -= (pull @ margins) * weights[1:] / size**2
            return -float(self._costs @ step), gradient

        met, options = [], {"maxiter": STEPS_A_TEMPERATURE, "maxfun": 2 * STEPS_A_TEMPERATURE}
        for temperature in TEMPERATURES:
            unit = weights / np.linalg.norm(weights[1:])
            weights = minimize(smoothed, unit, (temperature,), "L-BFGS-B", True, options=options).x
            met.append(weights)
        return min(met, key=self.cost)

    def _polish(self, weights: Vector) -> Vector:
        """Take the first exact search that gains, again and again, while there is one."""
        least, directions = self.cost(weights), self._directions(weights)
        while least > 0 and self._searches_left > 0:
            if (direction := next(directions, None)) is None:
                break
            self._searches_left -= 1
            if (cost := self.cost(moved := self._along(weights, direction))) < least:
                weights, least, directions = moved, cost, self._directions(moved)
        return weights

    def _directions(self, weights: Vector) -> Iterator[Vector]:
        """Each weight alone, the largest first; then turns about the rows nearest the boundary."""
        columns = 1 + np.argsort(-np.abs(weights[1:]), kind="stable")
        yield from (_axis(len(weights), column) for column in (0, *columns))
        if self._has_constant:
            # Rounded, since the rows on either side of a boundary are often equally near.
            distances = np.abs(margins := self._rows @ weights).astype(np.float32)
            for row in self._rows[np.lexsort((margins, distances))[:MOST_PIVOTS]]:
                for column in columns:
                    yield _axis(len(row), column) - row[column] / row[0] * _axis(len(row), 0)

    def _along(self, weights: Vector, direction: Vector) -> Vector:
        """The best weights on a line through these, midway between two rows."""
        slopes = self._rows @ direction
        moving = np.abs(slopes) > 1e-9
        if not moving.any():
            return weights
        slopes, margins = slopes[moving], (self._rows @ weights)[moving]
        order = np.argsort(crossings := -margins / slopes)
        crossings = crossings[order]
        saved = np.r_[0, np.cumsum((self._costs[moving] * np.sign(slopes))[order])]
        edges = np.r_[crossings[0] - 1, crossings, crossings[-1] + 1]
        saved[np.diff(edges) <= 1e-9 * (np.abs(edges[1:]) + np.abs(weights).max())] = -np.inf
        steps = (edges[:-1] + edges[1:])[saved >= saved.max() - 1e-13] / 2
        return np.asarray(weights + steps[np.abs(steps).argmin()] * direction)


def _axis(size: int, column: int) -> Vector:
    return np.eye(1, size, column).ravel()


def _calibrated_scale(margins: Vector, offsets: Vector, shares: Vector) -> float:
    """The factor that makes the best log-odds of some scores, and leaves their boundary alone."""
    from scipy.optimize import minimize_scalar

    unit = float(np.sqrt(shares @ margins**2)) or 1.0

    def log_loss(log_scale: float) -> float:
        return float(shares @ np.logaddexp(0, -offsets - margins * (np.exp(log_scale) / unit)))

    best = minimize_scalar(log_loss, bounds=(np.log(1e-3), np.log(30.0)), options={"xatol": 1e-4})
    return float(np.exp(best.x)) / unit
