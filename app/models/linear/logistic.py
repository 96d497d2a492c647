"""Logistic and softmax regression: Newton's method where a Hessian is cheap, else L-BFGS."""

from dataclasses import replace

import numpy as np

from app.core.arrays import Indices, Matrix, Vector
from app.models.linear.basis import Basis
from app.models.linear.likelihood import Objective, Point
from app.models.linear.predictor import each_class
from app.models.linear.quadratic import minimise_quadratic
from app.models.linear.solver import Solution, compress, truncated_svd

MAX_NEWTON_WEIGHTS = 600
MAX_WHITENED_COLUMNS = 1000
_NEWTON_STEPS = 200
_LBFGS_STEPS = 1500
_LBFGS_TOLERANCE = 1e-8
_THINNING = 8
_TYPICAL_CURVATURE = 0.1


class Logistic:
    """Solves for one penalty after another, each from the last solution."""

    def __init__(
        self, basis: Basis, y: Indices, n_classes: int, sparse: bool, least_l2: float
    ) -> None:
        """`sparse` says that some l1 will be positive, and `least_l2` bounds every l2."""
        self._l1_scales = basis.penalty_scales
        self._l2_scales = basis.penalty_scales**2
        self._axes: Matrix | None = None
        # An l1 penalty is tied to the columns as they are.
        if sparse or not basis.used.any() or len(basis.used) > MAX_WHITENED_COLUMNS:
            columns = basis.values.T.copy()
        else:
            self._axes, self._l2_scales = _whitening(basis, least_l2)
            self._l1_scales = np.zeros(len(self._axes))
            columns = self._axes @ basis.values.T
        self._objective = Objective(columns, y, basis.shares, self._l1_scales, self._l2_scales)
        self._last = np.zeros((1 if n_classes == 2 else n_classes, len(columns)))

    def solve(self, l1: float, l2: float) -> Solution:
        objective = replace(self._objective, l1=l1 * self._l1_scales, l2=l2 * self._l2_scales)
        minimise = _newton if self._last.size <= MAX_NEWTON_WEIGHTS else _lbfgs
        found = minimise(objective, self._last)
        self._last = found.weights
        weights = found.weights if self._axes is None else found.weights @ self._axes
        return Solution(each_class(weights), found.converged, found.separable and not (l1 or l2))


def _whitening(basis: Basis, l2: float) -> tuple[Matrix, Vector]:
    """Axes along which the columns are uncorrelated and the ridge penalty is still a plain sum.

    Also gives each axis's factor in that sum. Neither solver then feels correlation or offsets.
    """
    penalties = np.diag(np.sqrt(l2) * basis.penalty_scales)
    stacked = np.vstack([compress(basis), penalties])
    sizes = np.maximum(np.linalg.norm(stacked, axis=0), 1)
    _, values, right = truncated_svd(stacked / sizes, basis.rounding / sizes)
    axes = right / values[:, None] / sizes
    if not l2:
        return axes, np.zeros(len(axes))
    turn, penalised, _ = np.linalg.svd(axes @ penalties, full_matrices=False)
    return turn.T @ axes, penalised**2 / l2


def _newton(objective: Objective, start: Matrix) -> Solution:
    """Proximal Newton steps, keeping a Hessian for as long as it gives quick convergence."""
    point = objective.at(start)
    if not start.any() and len(objective.y) > _THINNING * max(1000, 10 * start.size):
        rough = objective.at(_newton(objective.thinned(_THINNING), start).weights)
        point = min(point, rough, key=lambda candidate: candidate.value)
    hessian, fresh, last_gain = objective.hessian(point), True, np.inf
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
        point, fresh, last_gain = better, False, gain
        if not settled:
            break
    return Solution(point.weights, converged=False)


def _newton_step(objective: Objective, point: Point, hessian: Matrix) -> tuple[Matrix, float, bool]:
    """The step, the fall in the objective that its slope promises, and whether it is exact."""
    weights, gradient = point.weights.ravel(), point.gradient.ravel()
    l1 = np.tile(objective.l1, len(point.weights))
    target, settled = minimise_quadratic(hessian, gradient, weights, l1, typical_loss=1.0)
    gain = gradient @ (weights - target) + l1 @ (np.abs(weights) - np.abs(target))
    return (target - weights).reshape(point.weights.shape), abs(float(gain)), settled


def _line_search(objective: Objective, point: Point, step: Matrix, gain: float) -> Point | None:
    rounding = 1e-14 * (1 + point.value)
    for length in 0.5 ** np.arange(60):
        trial = objective.at(point.weights + length * step)
        if trial.value <= point.value - 1e-4 * length * gain + rounding:
            return trial
    return None


def _lbfgs(objective: Objective, start: Matrix) -> Solution:
    """L-BFGS-B. Under an l1 penalty each weight is the difference of two that are not negative."""
    from scipy.optimize import Bounds, minimize

    sparse = bool(objective.l1.any())
    signs = np.array([1.0, -1.0] if sparse else [1.0])[:, None, None]
    squares = np.einsum("ji,ji,i->j", objective.columns, objective.columns, objective.shares)
    curvature = _TYPICAL_CURVATURE / len(start) * squares + 2 * objective.l2
    units = 1 / np.sqrt(np.where(curvature, curvature, 1))
    smooth = replace(objective, l1=np.zeros_like(objective.l1))

    def weights_of(flat: Vector) -> Matrix:
        return np.asarray((signs * flat.reshape(-1, *start.shape)).sum(axis=0) * units)

    nearly_flat: list[Point] = []

    def value_and_gradient(flat: Vector) -> tuple[float, Vector]:
        point = smooth.at(weights_of(flat))
        penalty = np.sum(flat.reshape(-1, len(units)) @ (objective.l1 * units))
        gradient = ((signs * point.gradient + objective.l1) * units).ravel()
        if not nearly_flat and np.abs(gradient).max() < 100 * _LBFGS_TOLERANCE:
            nearly_flat.append(point)
        return point.value + penalty, gradient

    result = minimize(
        value_and_gradient,
        np.maximum(signs * start / units, 0 if sparse else -np.inf).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf) if sparse else None,
        options={"gtol": _LBFGS_TOLERANCE, "ftol": 1e-15, "maxiter": _LBFGS_STEPS},
    )
    weights = weights_of(result.x)
    runs_away = any(objective.runs_away(point, weights - point.weights) for point in nearly_flat)
    return Solution(weights, result.nit < _LBFGS_STEPS, runs_away)
