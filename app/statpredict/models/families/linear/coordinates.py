"""The columns in which a classifier's solver converges fastest."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.linear.basis import Basis
from statpredict.models.families.linear.solver import compress, truncated_svd

MAX_WHITENED_COLUMNS = 1000


class Coordinates(NamedTuple):
    columns: Matrix
    """(columns, rows)."""
    l1_scales: Vector
    l2_scales: Vector
    """Each column's factor in a penalty."""
    axes: Matrix | None = None
    """Each column as a mix of those of the basis, where they are not the same."""

    @classmethod
    def of(cls, basis: Basis, penalties: Sequence[tuple[float, float]]) -> Self:
        """Coordinates that serve each (l1, l2)."""
        l1s, l2s = zip(*penalties, strict=True)
        # An l1 penalty is tied to the columns as they are.
        if any(l1s) or not basis.used.any() or len(basis.used) > MAX_WHITENED_COLUMNS:
            return cls(basis.values.T.copy(), basis.penalty_scales, basis.penalty_scales**2)
        axes, l2_scales = _whitening(basis, min(filter(None, l2s), default=0.0))
        return cls(axes @ basis.values.T, np.zeros(len(axes)), l2_scales, axes)

    def on_basis(self, weights: Matrix) -> Matrix:
        return weights if self.axes is None else weights @ self.axes


def _whitening(basis: Basis, l2: float) -> tuple[Matrix, Vector]:
    """Axes along which the columns are uncorrelated and the ridge penalty is still a plain sum.

    Also gives each axis's factor in that sum. Neither solver then feels correlation or offsets.
    """
    penalties = np.diag(np.sqrt(l2) * basis.penalty_scales)
    sizes = np.maximum(np.hypot(basis.used, penalties.diagonal()), 1)
    squares, turn = np.linalg.eigh(basis.gram() / sizes / sizes[:, None] + (penalties / sizes) ** 2)
    values, right = np.sqrt(squares.clip(0)), turn.T
    # Squaring hides the weakest directions, so only a factorisation can tell which are real.
    if values[0] < 1e-4 * values[-1] + np.linalg.norm(basis.rounding):
        stacked = np.vstack([compress(basis), penalties])
        _, values, right = truncated_svd(stacked / sizes, basis.rounding / sizes)
    axes = right / values[:, None] / sizes
    if not l2:
        return axes, np.zeros(len(axes))
    turn, penalised, _ = np.linalg.svd(axes @ penalties, full_matrices=False)
    return turn.T @ axes, penalised**2 / l2
