"""The least of a quadratic plus an l1 penalty: the lasso, and each Newton step of a classifier."""

import numpy as np
from scipy.linalg import lapack

from statpredict.core.arrays import Matrix, OutVector, Vector
from statpredict.core.kernels import kernel

_MAX_ROUNDS = 200
_ROUND_FLOPS = 10**10


def minimise_quadratic(
    hessian: Matrix, gradient: Vector, start: Vector, l1: Vector, typical_loss: float
) -> tuple[Vector, bool]:
    """Minimise gradient·d + ½·dᵀ·hessian·d + l1·|w| over w = start + d, and say if that converged.

    Coordinate descent finds which weights are zero, and a linear solve finds the others, which
    descent alone would take without end to do on correlated columns. Gains that would be lost
    in rounding beside `typical_loss` are not pursued.
    """
    if not l1.any():
        return start - _solve(hessian, gradient), True
    weights, gradient, total = start.copy(), gradient.copy(), 0.0
    for _ in range(_MAX_ROUNDS):
        before, gradient_before = weights.copy(), gradient.copy()
        _descend(hessian, l1, 10 + int(np.count_nonzero(weights)) // 10, weights, gradient)
        _solve_nonzero(hessian, l1, weights, gradient)
        gain = (before - weights) @ (gradient_before + gradient) / 2
        gain += l1 @ (np.abs(before) - np.abs(weights))
        total += float(gain)
        if gain <= 1e-14 * total + 1e-17 * typical_loss:
            return weights, True
    return weights, False


@kernel
def _descend(
    hessian: Matrix, l1: Vector, sweeps: int, weights: OutVector, gradient: OutVector
) -> None:
    for _ in range(sweeps):
        for j in range(len(weights)):
            curvature = hessian[j, j]
            pull = curvature * weights[j] - gradient[j]
            best = 0.0
            if abs(pull) > l1[j] and curvature > 0:
                best = (pull - l1[j] if pull > 0 else pull + l1[j]) / curvature
            change = best - weights[j]
            if change != 0:
                weights[j] = best
                for i in range(len(weights)):
                    gradient[i] += change * hessian[j, i]


def _solve_nonzero(hessian: Matrix, l1: Vector, weights: Vector, gradient: Vector) -> None:
    """Move to the best weights with the present signs, dropping each that reaches 0 on the way."""
    flops = 0
    while flops < _ROUND_FLOPS:
        free = np.flatnonzero((weights != 0) | (l1 == 0))
        now = weights[free]
        step = -_solve(hessian[np.ix_(free, free)], gradient[free] + l1[free] * np.sign(now))
        crossing = np.flatnonzero((np.sign(now + step) != np.sign(now)) & (l1[free] > 0))
        if crossing.size:
            reached = -now[crossing] / step[crossing]
            step *= reached.min()
            first = crossing[reached.argmin()]
            step[first] = -now[first]
        weights[free] += step
        gradient += step @ hessian[free]
        if not crossing.size:
            return
        flops += len(free) ** 3


def _solve(hessian: Matrix, gradient: Vector) -> Vector:
    # A diagonal raised by little more than its rounding bounds the step along flat directions.
    diagonal, raised = hessian.diagonal(), hessian.copy()
    np.fill_diagonal(raised, diagonal + np.where(diagonal > 0, 1e-14 * diagonal, 1))
    if len(gradient):
        _, step, failed = lapack.dposv(raised.T, gradient)
        if not failed:  # Cholesky's method is the quicker, but rounding may defeat it.
            return np.asarray(step, np.float64)
    return np.asarray(np.linalg.solve(raised, gradient), np.float64)
