"""Inverting the covariances, and mending just those that have no inverse.

Every test and repair is relative to the features' own spreads, so units never matter.
"""

from dataclasses import dataclass, field

import numpy as np

from statpredict.core.arrays import Cube, Mask, Matrix, Vector
from statpredict.models.families.generative.moments import Moments, is_diagonal, is_pooled

_EPSILON = float(np.finfo(np.float64).eps)
_SINGULAR = 1e-12
"""A direction's variance is none if it is under this share of the variances that it mixes."""
_FLOOR = 1e-6
"""The share of the variance between classes that stands in where there is none within them."""


@dataclass
class Repairs:
    constant: Mask
    """Numeric columns that never vary, which are left out."""
    dependent: bool = False
    """Some combination of columns never varies, and is left out."""
    decisive: bool = False
    """Some direction varies between classes but not within them."""
    borrowers: list[int] = field(default_factory=list)
    """The classes that took the pooled variance in some direction."""


class Gaussians:
    """The classes' densities over the numeric columns that vary.

    With d = x − mean, class k's log-density is log_scales[k] − ½·‖roots[k]·d‖² up to a constant.
    A diagonal root is kept as one row, and a pooled covariance has one root for all classes.
    """

    def __init__(self, moments: Moments, shrinkage: float) -> None:
        means = moments.means[:, moments.numeric]
        # Variances no larger than the rounding of the values themselves count as none.
        rounding = (_EPSILON * (np.abs(moments.origin[moments.numeric]) + np.abs(means))) ** 2
        gaps = means - means[0]
        gaps -= moments.shares @ gaps
        within, between = moments.pooled_variances, moments.shares @ gaps**2
        pooled_rounding = np.maximum(moments.shares @ rounding, 1e-290)
        varying = within + between > pooled_rounding

        self.repairs = Repairs(constant=~varying)
        self.columns = np.flatnonzero(moments.numeric)[varying]
        self._shares, self._gaps = moments.shares, gaps[:, varying]
        self._rounding = pooled_rounding[varying]
        self._variances = np.where(within > pooled_rounding, within, _FLOOR * between)[varying]
        self._spreadless = (within <= pooled_rounding)[varying]
        self._scales = np.where(self._spreadless, 0, self._variances**-0.5)

        self.roots: Cube
        self.log_scales: Vector = np.zeros(1)
        if moments.factored and not shrinkage and moments.scatter.shape[1] < varying.sum():
            factor = moments.scatter[0][:, varying] / np.sqrt(moments.counts.sum())
            self.roots = self._singular_root((factor * self._scales).T)[None]
            return
        covariances = moments.covariances(shrinkage, varying)[..., varying]
        own_rounding = np.maximum(rounding[:, varying], 1e-290)
        if is_pooled(moments.form):
            own_rounding = self._rounding[None]
        if is_diagonal(moments.form):
            self._invert_diagonals(covariances[:, 0], own_rounding)
        elif is_pooled(moments.form):
            self.roots = self._pooled_root(covariances[0, varying])[None]
        else:
            self._invert_each(covariances[:, varying], own_rounding)

    def _invert_diagonals(self, variances: Matrix, rounding: Matrix) -> None:
        none = variances <= rounding
        self.repairs.decisive = bool((none & self._spreadless).any())
        self.repairs.borrowers = np.flatnonzero((none & ~self._spreadless).any(axis=1)).tolist()
        roots = np.where(none, self._variances, variances) ** -0.5
        self.roots, self.log_scales = roots[:, None], np.log(roots).sum(axis=1)

    def _pooled_root(self, covariance: Matrix) -> Matrix:
        if (root := _regular_root(covariance, self._rounding)) is not None:
            return root
        return self._singular_root(_thin_factor(covariance * self._scales * self._scales[:, None]))

    def _singular_root(self, factor: Matrix) -> Matrix:
        """From F, where F·Fᵀ is the pooled covariance in units of the features' spreads."""
        spreads = np.sqrt(self._variances)
        variances, axes = _principal_axes(factor)
        diagonal = self._variances * ~self._spreadless
        spread = variances > _errors(variances, axes / spreads, diagonal, self._rounding)
        variances, axes = variances[spread], axes[spread]
        # Of the directions with no spread within classes, keep those where the classes differ.
        gaps = np.sqrt(self._shares)[:, None] * self._gaps / spreads
        for _ in range(2):  # The second pass removes what rounding left of the first.
            gaps -= gaps @ axes.T @ axes
        _, distances, flat = np.linalg.svd(gaps, full_matrices=False)
        errors = _errors(variances, flat / spreads, diagonal, self._rounding)
        telling = distances**2 > errors + _EPSILON * np.sum(distances**2)
        self.repairs.decisive = bool(telling.any())
        self.repairs.dependent = bool(len(axes) + telling.sum() < len(spreads))
        variances = np.concatenate([variances, _FLOOR * distances[telling] ** 2])
        return np.asarray(np.vstack([axes, flat[telling]]) / spreads / np.sqrt(variances)[:, None])

    def _invert_each(self, covariances: Cube, rounding: Matrix) -> None:
        pooled = self._pooled_root(np.tensordot(self._shares, covariances, 1))
        intact = not (self.repairs.dependent or self.repairs.decisive)
        pooled_scale = np.linalg.slogdet(pooled).logabsdet if intact else 0.0
        self.roots = np.empty((len(covariances), *pooled.shape))
        self.log_scales = np.empty(len(covariances))
        for k, covariance in enumerate(covariances):
            if intact and (root := _regular_root(covariance, rounding[k])) is not None:
                self.roots[k], self.log_scales[k] = root, np.log(root.diagonal()).sum()
                continue
            # Along these axes the pooled variance is 1.
            variances, turn = np.linalg.eigh(pooled @ covariance @ pooled.T)
            axes = turn.T @ pooled
            none = variances <= _errors(variances, axes, covariance.diagonal(), rounding[k])
            variances[none] = 1.0
            self.roots[k] = axes / np.sqrt(variances)[:, None]
            self.log_scales[k] = pooled_scale - np.log(variances).sum() / 2
            if none.any():
                self.repairs.borrowers.append(k)


def _regular_root(covariance: Matrix, rounding: Vector) -> Matrix | None:
    """The inverse of the Cholesky factor, unless the covariance is singular."""
    from scipy.linalg import lapack

    if not covariance.size:
        return covariance
    factor, failed = lapack.dpotrf(covariance, lower=True)
    if failed or (factor.diagonal() ** 2 <= rounding).any():
        return None
    root, _ = lapack.dtrtri(factor, lower=True)
    with np.errstate(over="ignore", invalid="ignore"):
        doubt = np.sum(root**2 @ (_SINGULAR * covariance.diagonal() + rounding))
    return np.asarray(root) if doubt < 1 else None


def _thin_factor(covariance: Matrix) -> Matrix:
    """F with F·Fᵀ the covariance and a column for each dimension of it, by pivoted Cholesky."""
    from scipy.linalg import lapack

    factor, pivots, rank, _ = lapack.dpstrf(covariance, lower=True)
    return np.asarray(np.tril(factor[:, :rank])[pivots.argsort()])


def _principal_axes(factor: Matrix) -> tuple[Vector, Matrix]:
    """The eigenvalues of F·Fᵀ, and its eigenvectors as rows. Some of value 0 are left out."""
    # Fᵀ·F gives them at half the cost, if each is either far above rounding or lost in it.
    variances, turn = np.linalg.eigh(factor.T @ factor)
    clear = variances > 1e-8 * (top := variances.max(initial=0))
    if (variances[~clear] <= _EPSILON * len(factor) * top).all():
        return variances[clear], (turn[:, clear] / np.sqrt(variances[clear])).T @ factor.T
    span, triangle = np.linalg.qr(factor)
    variances, turn = np.linalg.eigh(triangle @ triangle.T)
    return variances, (span @ turn).T


def _errors(variances: Vector, axes: Matrix, diagonal: Vector, rounding: Vector) -> Vector:
    """The variance along each axis that rounding could explain."""
    own = _EPSILON * len(diagonal) * variances.max(initial=0)
    return np.asarray(axes**2 @ (_SINGULAR * diagonal + rounding) + own)
