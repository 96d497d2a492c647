"""L-BFGS-B, for a smooth function of a matrix of weights plus an l1 penalty by column."""

from collections.abc import Callable

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.linear.solver import Solution

_MOST_STEPS = 1500
_TYPICAL_CURVATURE = 0.1


def step_units(squares: Vector, l2: Vector, n_outputs: int) -> Vector:
    """Units that give a classifier's weights like curvatures, from the columns' mean squares."""
    curvature = _TYPICAL_CURVATURE / n_outputs * squares + 2 * l2
    return 1 / np.sqrt(np.where(curvature, curvature, 1))


def descend(
    smooth: Callable[[Matrix], tuple[float, Matrix]],
    start: Matrix,
    l1: Vector,
    units: Vector,
    tolerance: float,
) -> Solution:
    """`smooth` gives a value and its gradient, which in `units` ends under `tolerance`.

    Under an l1 penalty each weight is the difference of two that are not negative.
    """
    from scipy.optimize import Bounds, minimize

    sparse = bool(l1.any())
    signs = np.array([1.0, -1.0] if sparse else [1.0])[:, None, None]

    def weights_of(flat: Vector) -> Matrix:
        return np.asarray((signs * flat.reshape(-1, *start.shape)).sum(axis=0) * units)

    def value_and_gradient(flat: Vector) -> tuple[float, Vector]:
        value, gradient = smooth(weights_of(flat))
        penalty = np.sum(flat.reshape(-1, len(units)) @ (l1 * units))
        return value + penalty, ((signs * gradient + l1) * units).ravel()

    result = minimize(
        value_and_gradient,
        np.maximum(signs * start / units, 0 if sparse else -np.inf).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf) if sparse else None,
        options={"gtol": tolerance, "ftol": 1e-15, "maxiter": _MOST_STEPS},
    )
    return Solution(weights_of(result.x), result.nit < _MOST_STEPS)
