"""What the two solvers have in common."""

from dataclasses import dataclass

import numpy as np

from app.core.arrays import Matrix, Vector
from app.models.linear.basis import EPSILON, Basis

_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Solution:
    weights: Matrix
    """(outputs, terms), on the columns of the basis."""
    converged: bool = True
    separable: bool = False
    dependent: bool = False


def compress(basis: Basis, *extra: Vector) -> Matrix:
    """The weighted columns, then any extra ones, turned so that at most a square of them is left.

    This is R of a QR factorisation, taken a block of rows at a time so as to stay in the cache.
    """
    width = basis.values.shape[1] + len(extra)
    roots = np.sqrt(basis.shares)
    step = max(_BLOCK_ROWS, 4 * width)
    rows = np.empty((0, width))
    for start in range(0, len(roots), step):
        block = slice(start, start + step)
        new = np.column_stack([basis.values[block], *(column[block] for column in extra)])
        rows = np.vstack([rows, new * roots[block, None]])
        if len(rows) > width:
            rows = np.linalg.qr(rows, mode="r")
    return rows


def truncated_svd(matrix: Matrix, rounding: Vector) -> tuple[Matrix, Vector, Matrix]:
    """U, s and Vᵀ, without the directions that rounding, here or in the columns, could explain."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    own_error = EPSILON * max(100, *matrix.shape) * values[0]
    real = values > own_error + np.sqrt(np.square(right) @ np.square(rounding))
    return left[:, real], values[real], right[real]
