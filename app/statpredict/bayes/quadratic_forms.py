"""A predictor's outputs as functions of a standard normal vector."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from statpredict.bayes.estimate import EPSILON
from statpredict.bayes.gaussian import Array, Gaussian, all_within, times
from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.predictor import Quadric

# A direction that moves boundaries by fewer deviations than this is taken for rounding noise.
_NEGLIGIBLE = 1e-9
_LARGEST = 1e140


@dataclass(frozen=True)
class QuadraticForms:
    """Term j is zᵀ·curvature[j]·z + slope[j]·z + constant[j] + offset[j].

    Output k is the log of the summed exponentials of the terms that it owns.
    """

    curvature: Array
    """Symmetric matrices, (terms, features, features), or their diagonals, (terms, features)."""
    slope: Matrix
    constant: Vector
    offset: Vector
    """Log priors and weights, kept apart so that they do not round away a tiny constant."""
    owners: Indices
    slack: Vector
    """How far cancellation may have moved each term."""

    @classmethod
    def of(cls, quadric: Quadric, frame: Gaussian) -> Self:
        """A quadric's outputs at x = frame.colour(z)."""
        step, slope = frame.mean - quadric.center, quadric.linear
        constant = quadric.constant + slope @ step
        size = np.abs(quadric.constant) + np.abs(slope) @ np.abs(step)
        curvature = np.zeros_like(slope)
        if quadric.quadratic is not None:
            quadratic = (quadric.quadratic + quadric.quadratic.mT) / 2
            curvature = times(times(quadratic, frame.root).mT, frame.root)
            slope = slope + 2 * quadratic @ step
            constant = constant + quadratic @ step @ step
            size = size + np.abs(quadratic) @ np.abs(step) @ np.abs(step)
        n_terms = len(constant)
        slope = times(slope, frame.root)
        return cls(
            curvature, slope, constant, np.zeros(n_terms), np.arange(n_terms), 4 * EPSILON * size
        )

    @property
    def is_diagonal(self) -> bool:
        return self.curvature.ndim == 2

    @property
    def means(self) -> Vector:
        """Each term's expected value."""
        traces = np.einsum("ji->j" if self.is_diagonal else "jii->j", self.curvature)
        means: Vector = traces + self.constant + self.offset
        return means

    @property
    def deviations(self) -> Vector:
        """Each term's standard deviation."""
        parts = np.hstack([self.slope, self.curvature.reshape(len(self.slope), -1)])
        parts[:, self.slope.shape[1] :] *= np.sqrt(2)
        # Scaled first, since a tiny slope decides like any other though its square underflows.
        sizes = np.maximum(parts.max(axis=1), -parts.min(axis=1)) + sys.float_info.min
        parts /= sizes[:, None]
        deviations: Vector = sizes * np.sqrt(np.vecdot(parts, parts))
        return deviations

    @property
    def steepness(self) -> Vector:
        """Roughly each term's slope at a boundary: near a sharp peak, the root of its curvature."""
        deviations = self.deviations
        return np.minimum(deviations, np.sqrt(deviations))

    @property
    def is_bounded(self) -> bool:
        """Whether the coefficients can be squared without overflow."""
        parts = self.curvature, self.slope, self.constant, self.slack
        return all(all_within(part, _LARGEST) for part in parts)

    def shifted(self, shift: Vector) -> Self:
        """With `shift[k]` added to output k."""
        return replace(self, offset=self.offset + shift[self.owners])

    def less(self, term: int) -> Self:
        """With one term taken from all, which changes no decision."""
        return replace(
            self,
            curvature=self.curvature - self.curvature[term],
            slope=self.slope - self.slope[term],
            constant=self.constant - self.constant[term],
            offset=self.offset - self.offset[term],
            slack=self.slack + self.slack[term],
        )

    def directions(self, most: int) -> tuple[Matrix, float] | None:
        """Orthonormal rows that span all that the terms depend on, if `most` rows will do.

        With them comes how far all that lies outside their span can move a boundary.
        """
        steepness = self.steepness[:, None]
        scale = np.where(steepness > 0, steepness, 1.0)
        n_features = self.slope.shape[1]
        if self.is_diagonal:
            bends = np.abs(self.curvature / scale).max(axis=0)
            (axes,) = np.nonzero(bends > _NEGLIGIBLE)
            if len(axes) > most:
                return None
            bent = (axes[:, None] == np.arange(n_features)).astype(np.float64)
            outside = float(bends[bends <= _NEGLIGIBLE].sum())
        else:
            bent, outside = (self.curvature / scale[:, None]).reshape(-1, n_features), 0.0
        _, sizes, rows = np.linalg.svd(np.vstack([self.slope / scale, bent]), full_matrices=False)
        rank = int(np.sum(sizes > _NEGLIGIBLE))
        return None if rank > most else (rows[:rank], outside + float(sizes[rank:].sum()))

    def along(self, directions: Matrix) -> Self:
        """The terms as functions of y, where z = y·directions."""
        half = (
            directions * self.curvature[:, None]
            if self.is_diagonal
            else directions @ self.curvature
        )
        return replace(self, curvature=half @ directions.T, slope=self.slope @ directions.T)


TermsIn = Callable[[Gaussian], QuadraticForms]
"""A rule's terms, at the points of the given Gaussian."""
