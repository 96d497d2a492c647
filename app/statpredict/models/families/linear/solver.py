"""What the two solvers have in common."""

from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.linear.basis import EPSILON, Basis

_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Solution:
    weights: Matrix
    """(outputs, terms), on the columns of the basis."""
    converged: bool = True
    separable: bool = False
    redundant: int = 0
    """How many columns an unpenalised fit found to depend on the others."""


def triangle(rows: Matrix) -> Matrix:
    """R of a QR factorisation."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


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
            rows = triangle(rows)
    return rows


def truncated_svd(matrix: Matrix, rounding: Vector) -> tuple[Matrix, Vector, Matrix]:
    """U, s and Vᵀ, without the directions that rounding, here or in the columns, could explain."""
    left, values, right = _svd(matrix)
    own_error = EPSILON * max(100, *matrix.shape) * values.max()
    real = values > own_error + np.sqrt(np.square(right) @ np.square(rounding))
    return left[:, real], values[real], right[real]


def _svd(matrix: Matrix) -> tuple[Matrix, Vector, Matrix]:
    # Many columns usually leave the rows far from dependent. Their products with each other then
    # give the same factors to ten digits, for a fraction of the work.
    if len(matrix) < matrix.shape[1]:
        squares, left = np.linalg.eigh(matrix @ matrix.T)
        if squares[0] > 1e-6 * squares[-1]:
            values = np.sqrt(squares)
            return left, values, (left / values).T @ matrix
    return np.linalg.svd(matrix, full_matrices=False)
