"""Logistic and softmax regression: Newton's method where a Hessian is cheap, else L-BFGS."""

from dataclasses import replace

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.families.linear.coordinates import Coordinates
from statpredict.models.families.linear.lbfgs import descend, step_units
from statpredict.models.families.linear.likelihood import Objective, Point
from statpredict.models.families.linear.predictor import each_class
from statpredict.models.families.linear.solver import Solution

MAX_NEWTON_WEIGHTS = 600
_NEWTON_STEPS = 200
_LBFGS_TOLERANCE = 1e-8
_THINNING = 8
# Up to this many rows × weights², a new Hessian costs less than the extra steps with an old one.
_SMALL_HESSIAN_WORK = 1e7


class Logistic:
    """Solves for one penalty after another, each from the last solution."""

    def __init__(
        self, coordinates: Coordinates, y: Indices, shares: Vector, n_classes: int
    ) -> None:
        columns, self._l1_scales, self._l2_scales, _ = self._coordinates = coordinates
        self._objective = Objective(columns, y, shares, self._l1_scales, self._l2_scales)
        self._last = np.zeros((1 if n_classes == 2 else n_classes, len(columns)))

    def solve(self, l1: float, l2: float) -> Solution:
        objective = replace(self._objective, l1=l1 * self._l1_scales, l2=l2 * self._l2_scales)
        minimise = _newton if self._last.size <= MAX_NEWTON_WEIGHTS else _lbfgs
        found = minimise(objective, self._last)
        self._last = found.weights
        weights = self._coordinates.on_basis(found.weights)
        return Solution(each_class(weights), found.converged, found.separable and not (l1 or l2))


def _newton(objective: Objective, start: Matrix) -> Solution:
    """Proximal Newton steps, keeping a Hessian for as long as it gives quick convergence."""
    point = objective.at(start)
    if not start.any() and len(objective.y) > _THINNING * max(1000, 10 * start.size):
        rough = objective.at(_newton(objective.thinned(_THINNING), start).weights)
        point = min(point, rough, key=lambda candidate: candidate.value)
    hessian, fresh, last_gain = objective.hessian(point), True, np.inf
    is_small = len(objective.y) * start.size**2 <= _SMALL_HESSIAN_WORK
    for _ in range(_NEWTON_STEPS):
        step, gain, settled = _newton_step(objective, point, hessian)
        if not fresh and gain > last_gain / 50:
            hessian, fresh = objective.hessian(point), True
            step, gain, settled = _newton_step(objective, point, hessian)
        # A fresh Hessian squares the error in the last step, so it can stop sooner.
        if gain < (1e-12 if fresh else 1e-20):
            runs_away = objective.runs_away(point, step)
            return Solution(point.weights + step * (not runs_away), separable=runs_away)
        better = _line_search(objective, point, step, gain)
        if better is None:
            break
        point, fresh, last_gain = better, is_small, gain
        if not settled:
            break
        if is_small:
            hessian = objective.hessian(point)
    return Solution(point.weights, converged=False)


def _newton_step(objective: Objective, point: Point, hessian: Matrix) -> tuple[Matrix, float, bool]:
    """The step, the fall in the objective that its slope promises, and whether it is exact."""
    from statpredict.models.families.linear.quadratic import minimise_quadratic

    weights, gradient = point.weights.ravel(), point.gradient.ravel()
    l1 = np.concatenate([objective.l1] * len(point.weights))
    target, settled = minimise_quadratic(hessian, gradient, weights, l1, typical_loss=1.0)
    gain = gradient @ (weights - target) + l1 @ (np.abs(weights) - np.abs(target))
    return (target - weights).reshape(point.weights.shape), abs(float(gain)), settled


def _line_search(objective: Objective, point: Point, step: Matrix, gain: float) -> Point | None:
    rounding = 1e-14 * (1 + point.value)
    for length in (0.5**halvings for halvings in range(60)):
        trial = objective.at(point.weights + length * step)
        if trial.value <= point.value - 1e-4 * length * gain + rounding:
            return trial
    return None


def _lbfgs(objective: Objective, start: Matrix) -> Solution:
    squares = np.einsum("ji,ji,i->j", objective.columns, objective.columns, objective.shares)
    units = step_units(squares, objective.l2, len(start))
    smooth = replace(objective, l1=np.zeros_like(objective.l1))
    nearly_flat: list[Point] = []

    def value_and_gradient(weights: Matrix) -> tuple[float, Matrix]:
        point = smooth.at(weights)
        if not nearly_flat and np.abs(point.gradient * units).max() < 100 * _LBFGS_TOLERANCE:
            nearly_flat.append(point)
        return point.value, point.gradient

    found = descend(value_and_gradient, start, objective.l1, units, _LBFGS_TOLERANCE)
    runs_away = any(objective.runs_away(at, found.weights - at.weights) for at in nearly_flat)
    return replace(found, separable=runs_away)
