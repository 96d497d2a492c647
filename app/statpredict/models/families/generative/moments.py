"""Each class's count, mean and scatter: all that a generative model needs of its samples."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from statpredict.core.arrays import Cube, Indices, Mask, Matrix, Vector, freeze
from statpredict.core.packing import require
from statpredict.errors import Invalid
from statpredict.models.families.family import Design
from statpredict.models.families.points import central_values

Form = Literal["shared", "spherical", "diagonal", "full"]

# Below this many columns a whole scatter is small, however few the rows.
_LEAST_TO_FACTOR = 256


def is_pooled(form: Form) -> bool:
    return form in ("shared", "spherical")


def is_diagonal(form: Form) -> bool:
    return form in ("spherical", "diagonal")


def scatter_shape(form: Form, n_classes: int, width: int) -> tuple[int, int, int]:
    """One scatter in all or one a class, each a matrix or just its diagonal as a row."""
    return 1 if is_pooled(form) else n_classes, 1 if is_diagonal(form) else width, width


def require_finite_squares(*squares: Matrix) -> None:
    if not all(np.isfinite(some).all() for some in squares):
        raise Invalid("A feature's values are too large to be squared; use larger units.")


@dataclass(frozen=True)
class Moments:
    form: Form
    numeric: Mask
    """The columns that are not indicators of a category."""
    origin: Vector
    """A point among the samples, and 0 for indicators. Means measured from it keep their digits."""
    counts: Vector
    means: Matrix
    scatter: Cube
    """Sums of products of the numeric columns' deviations from their class means."""
    factored: bool = False
    """The scatter is instead kept as rows R, with RᵀR the sums, because those rows are few."""

    def __post_init__(self) -> None:
        n_classes, width = self.means.shape
        require(len(self.numeric) == len(self.origin) == width, "a mean for each column")
        require(len(self.counts) == n_classes and (self.counts >= 0).all(), "a count a class")
        shape = scatter_shape(self.form, n_classes, int(self.numeric.sum()))
        if self.factored:
            require(self.form == "shared", "a shared covariance")
            shape = (1, self.scatter.shape[1], shape[2])
        require(self.scatter.shape == shape, f"the scatter of a {self.form} covariance")
        arrays = self.origin, self.counts, self.means, self.scatter
        require(all(np.isfinite(array).all() for array in arrays), "finite values")
        freeze(self)

    @classmethod
    def empty(cls, form: Form, design: Design) -> Self:
        """The moments of no rows, ready for those of `design`."""
        n_classes, width = len(design.classes), design.x.shape[1]
        numeric = np.ones(width, bool)
        for start, stop in design.columns.blocks:
            numeric[start:stop] = False
        scatters, depth, n_numeric = scatter_shape(form, n_classes, int(numeric.sum()))
        factored = form == "shared" and n_numeric >= _LEAST_TO_FACTOR
        scatter = np.zeros((scatters, 0 if factored else depth, n_numeric))
        counts, means = np.zeros(n_classes), np.zeros((n_classes, width))
        origin = central_values(design.x) * numeric
        return cls(form, numeric, origin, counts, means, scatter, factored)

    def among(self, positions: Indices, n_classes: int) -> Self:
        """The same, with each class moved to its position among more classes."""

        def moved(array: Matrix) -> Matrix:
            wider = np.zeros((n_classes, *array.shape[1:]))
            wider[positions] = array
            return wider

        scatter = self.scatter if is_pooled(self.form) else moved(self.scatter)
        return replace(self, counts=moved(self.counts), means=moved(self.means), scatter=scatter)

    @np.errstate(over="ignore", invalid="ignore")
    def adding(self, design: Design) -> Self:
        """The moments with more rows, merged by the formula of Chan, Golub and LeVeque."""
        counts, means = self.counts.copy(), self.means.copy()
        deviations: dict[int, list[Matrix]] = defaultdict(list)
        for k in np.unique(design.y).astype(int):
            members = np.flatnonzero(design.y == k)
            rows, weights = design.x.take(members, axis=0), design.weights[members]
            added = weights.sum()
            # From one of the class's own rows, a feature with no spread has exactly none.
            first = rows[0].copy()
            rows -= first
            mean = weights @ rows / added
            rows -= mean
            rows *= np.sqrt(weights)[:, None]
            gap = first - self.origin + mean - means[k]
            share = added / (counts[k] + added)
            merging = gap[None] * np.sqrt(counts[k] * share)
            deviations[0 if is_pooled(self.form) else k] += [rows, merging]
            means[k] += share * gap
            counts[k] += added
        _, depth, width = self.scatter.shape
        factored = self.factored and depth + sum(map(len, deviations.get(0, ()))) < width
        if factored:
            added_rows = [part.compress(self.numeric, axis=1) for part in deviations[0]]
            scatter = np.vstack([self.scatter[0], *added_rows])[None]
            squares = np.einsum("kij,kij->j", scatter, scatter)
        else:
            squares = scatter = self.dense_scatter()
            for k, parts in deviations.items():
                scatter[k] += self._products(np.vstack(parts))
        require_finite_squares(squares, means**2)
        return replace(self, counts=counts, means=means, scatter=scatter, factored=factored)

    def dense_scatter(self) -> Cube:
        """A copy of the sums of products."""
        if self.factored:
            return np.asarray(self.scatter[0].T @ self.scatter[0])[None]
        return self.scatter.copy()

    def _products(self, rows: Matrix) -> Matrix:
        if not self.numeric.all():
            rows = rows.compress(self.numeric, axis=1)
        return np.einsum("ij,ij->j", rows, rows) if is_diagonal(self.form) else rows.T @ rows

    @property
    def shares(self) -> Vector:
        return self.counts / float(self.counts.sum())

    @property
    def pooled_variances(self) -> Vector:
        """Of the numeric columns, within classes, with divisor N."""
        if self.factored:
            rows = self.scatter[0]
            return np.asarray(np.einsum("ij,ij->j", rows, rows) / self.counts.sum())
        diagonals = self.scatter[:, 0] if is_diagonal(self.form) else self.scatter.diagonal(0, 1, 2)
        return np.asarray(diagonals.sum(axis=0) / self.counts.sum())

    def covariances(self, shrinkage: float, varying: Mask) -> Cube:
        """The maximum-likelihood estimates, shrunk, laid out like the scatter.

        A spherical variance is the mean over the `varying` numeric columns alone.
        """
        divisors = self.counts.sum() if is_pooled(self.form) else self.counts[:, None, None]
        estimates, pooled = self.dense_scatter(), self.pooled_variances
        estimates /= divisors
        if self.form == "spherical" and varying.any():
            estimates[:] = pooled[varying].mean()
        if not shrinkage:
            return estimates
        target = pooled if is_diagonal(self.form) else np.diag(pooled)
        return np.asarray((1 - shrinkage) * estimates + shrinkage * target)
