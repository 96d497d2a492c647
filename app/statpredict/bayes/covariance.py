"""Covariances as users write them: a variance, a list of variances, or a matrix."""

import numpy as np

from statpredict.bayes.gaussian import Square, diagonal
from statpredict.bayes.laws.law import LARGEST_VARIANCE, SMALLEST_VARIANCE
from statpredict.errors import TooLarge

Covariance = float | list[float] | list[list[float]]

# Checking a matrix takes cubic time, and happens while a request waits.
MOST_MATRIX_ROWS = 2_000
# Both apply to the correlation matrix, so that the features' units play no part.
_LEAST_EIGENVALUE = 1e-13
_MOST_ASYMMETRY = 1e-8


def check_covariance(covariance: Covariance, n_features: int, name: str) -> None:
    if isinstance(covariance, list):
        _check_shape(covariance, n_features, name)
    values = np.atleast_1d(covariance)
    variances = diagonal(values)
    if variances.min() <= 0:
        raise ValueError(
            f"{name} is not positive definite: it has a variance of {variances.min():g}"
        )
    if variances.min() < SMALLEST_VARIANCE or np.abs(values).max() > LARGEST_VARIANCE:
        raise ValueError(
            f"{name} must have variances from {SMALLEST_VARIANCE:g} to {LARGEST_VARIANCE:g}"
        )
    if values.ndim == 1:
        return
    correlations = values / np.sqrt(np.outer(variances, variances))
    asymmetry = np.abs(correlations - correlations.T)
    if asymmetry.max() > _MOST_ASYMMETRY:
        row, column = divmod(int(asymmetry.argmax()), n_features)
        raise ValueError(
            f"{name} is not symmetric: [{row}][{column}] differs from [{column}][{row}]"
        )
    if np.linalg.eigvalsh(correlations + correlations.T)[0] / 2 < _LEAST_EIGENVALUE * n_features:
        raise ValueError(
            f"{name} is not positive definite: some combination of the features has a variance "
            "that is negative, zero or lost in rounding"
        )


def root_of(covariance: Covariance, n_features: int) -> Square:
    """The lower Cholesky factor, as its diagonal where the rest is zero."""
    values = np.array(covariance, dtype=np.float64)
    if values.ndim == 0:
        values = np.full(n_features, values)
    if np.count_nonzero(values) == n_features:
        return np.sqrt(diagonal(values))
    return np.linalg.cholesky((values + values.T) / 2).astype(np.float64, copy=False)


def _check_shape(rows: list[float] | list[list[float]], n_features: int, name: str) -> None:
    widths = {len(row) for row in rows if isinstance(row, list)}
    if len(rows) != n_features or widths - {n_features}:
        raise ValueError(
            f"{name} must be one variance, {n_features} variances or a "
            f"{n_features} by {n_features} matrix, to match the {n_features} features"
        )
    if widths and n_features > MOST_MATRIX_ROWS:
        raise TooLarge(
            f"A covariance matrix has {n_features:,} rows; the limit is {MOST_MATRIX_ROWS:,}. "
            "A list of variances may be longer."
        )
