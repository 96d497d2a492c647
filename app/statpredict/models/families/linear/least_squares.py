"""Least squares, ridge, lasso and elastic net."""

from functools import cached_property

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.linear.basis import Basis
from statpredict.models.families.linear.solver import Solution, compress, triangle, truncated_svd


class LeastSquares:
    """Solves for one penalty after another, sharing factorisations and starting from the last."""

    def __init__(self, basis: Basis, y: Vector) -> None:
        self._basis = basis
        self._mean = y[0] + basis.shares @ (y - y[0]) if basis.used[0] else 0.0
        self._y = y - self._mean
        self._last = np.zeros(basis.values.shape[1])

    def solve(self, l1: float, l2: float) -> Solution:
        converged, redundant = True, 0
        if l1:
            weights, converged = self._lasso(l1, l2)
        else:
            weights = self._ridge(l2)
            redundant = 0 if l2 else int(self._basis.used.sum()) - len(self._diagonalised[0])
        self._last = weights.copy()
        weights[0] += self._mean
        return Solution(weights[None], converged, redundant=redundant)

    @cached_property
    def _diagonalised(self) -> tuple[Vector, Matrix, Vector]:
        """s, Vᵀ and c such that the mean loss is ‖s·Vᵀw − c‖² plus a constant."""
        compressed = compress(self._basis, self._y)
        left, values, right = truncated_svd(compressed[:, :-1], self._basis.rounding)
        return values, right, compressed[:, -1] @ left

    def _ridge(self, l2: float) -> Vector:
        values, right, target = self._diagonalised
        scales = self._basis.penalty_scales
        if not l2 or (scales[1:] == 1).all():
            return (target * values / (values**2 + l2)) @ right
        # Unequal penalties become extra rows. The intercept's weight is 0 at any penalty, as y
        # is centred. Largest rows first keeps the factorisation accurate for the smallest.
        penalties = np.diag(np.sqrt(l2) * np.where(scales, scales, 1))
        rows = np.block(
            [[values[:, None] * right, target[:, None]], [penalties, np.zeros((len(scales), 1))]]
        )
        upper = triangle(rows[np.argsort(-np.abs(rows[:, :-1]).max(axis=1))])[: len(scales)]
        return np.asarray(np.linalg.solve(upper[:, :-1], upper[:, -1]), np.float64)

    @cached_property
    def _derivatives(self) -> tuple[Matrix, Vector]:
        """The mean loss's Hessian, and its gradient at 0."""
        basis = self._basis
        return 2 * basis.gram(), -2 * (basis.shares * self._y) @ basis.values

    def _lasso(self, l1: float, l2: float) -> tuple[Vector, bool]:
        from statpredict.models.families.linear.quadratic import minimise_quadratic

        hessian, gradient = self._derivatives
        scales = self._basis.penalty_scales
        hessian = hessian + np.diag(2 * l2 * scales**2)
        gradient = gradient + hessian @ self._last
        null_loss = float(self._basis.shares @ self._y**2)
        return minimise_quadratic(hessian, gradient, self._last, l1 * scales, null_loss)
