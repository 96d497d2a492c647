"""Classes that are Gaussians, or mixtures of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from statpredict.bayes.estimate import EPSILON
from statpredict.bayes.gaussian import (
    Gaussian,
    Square,
    all_within,
    dense,
    diagonal,
    feature_steps,
    normal_scores,
    solve,
    times,
)
from statpredict.bayes.laws.law import LARGEST, SMALLEST, ClassLaw, pick
from statpredict.bayes.quadratic_forms import QuadraticForms
from statpredict.core.arrays import Cube, Indices, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.families.linear.predictor import boundary_rows, readable
from statpredict.models.predictor import Quadric
from statpredict.tables.encoding.columns import Columns

# Means this many deviations apart can share an origin and keep ten digits of their log-odds.
_NEAR = 1e3
# Points are drawn in to this distance, whose square is still a float.
_FAR = 1e140
_MOST_CONDITION = 1e6
_HARMLESS_DRAW_ERROR = 1e-6
_MOST_DENSE_VALUES = 2**24
_BATCH_VALUES = 2**20


@dataclass(frozen=True)
class MixtureLaw(ClassLaw, kind="gaussian_classes"):
    """Components stand class by class, and those with one covariance share its root."""

    owners: Indices
    """Each component's class."""
    weights: Vector
    """Each component's share of its class."""
    means: Matrix
    shapes: Indices
    """Each component's root, counted through `diagonal_roots` and then `full_roots`."""
    diagonal_roots: Matrix
    full_roots: Cube

    @classmethod
    def of(
        cls, priors: Vector, owners: Indices, weights: Vector, components: Sequence[Gaussian]
    ) -> Self:
        width = len(components[0].mean)
        keys = [(each.root.ndim, each.root.tobytes()) for each in components]
        roots = {key: each.root for key, each in zip(keys, components, strict=True)}
        places = {key: place for place, key in enumerate(sorted(roots))}
        return cls(
            priors,
            owners,
            weights,
            np.array([each.mean for each in components]),
            np.array([places[key] for key in keys]),
            np.array([roots[key] for key in places if key[0] == 1]).reshape(-1, width),
            np.array([roots[key] for key in places if key[0] == 2]).reshape(-1, width, width),
        )

    def check(self) -> None:
        super().check()
        count, width = self.means.shape
        require(width and all_within(self.means, _FAR), "finite means")
        require(
            len(self.owners) == len(self.weights) == len(self.shapes) == count, "whole components"
        )
        require(np.all(np.diff(self.owners) >= 0), "components in class order")
        require(np.array_equal(np.unique(self.owners), range(self.n_outputs)), "no empty class")
        require(np.all((self.weights > 0) & (self.weights <= 1)), "weights between 0 and 1")
        require(self.diagonal_roots.shape[1] == width, f"diagonal roots of {width} values")
        require(self.full_roots.shape[1:] == (width, width), f"roots of {width} rows and columns")
        require(np.array_equal(np.unique(self.shapes), range(len(self._roots))), "a root each")
        for root in self._roots:
            require(all_within(root, LARGEST**3), "finite roots")
            require(np.all(diagonal(root) >= SMALLEST**3), "roots with positive diagonals")
            require(root.ndim == 1 or not np.triu(root, 1).any(), "lower triangular roots")

    @property
    def n_columns(self) -> int:
        return int(self.means.shape[1])

    @property
    def row_cost(self) -> float:
        whitening = sum(4 * self.n_columns + frame.root.size / 10 for frame, _ in self._neighbours)
        return whitening + len(self.means) * (10 + self.n_columns / 10)

    @property
    def is_diagonal(self) -> bool:
        return not len(self.full_roots)

    def has_terms_for(self, other: "MixtureLaw") -> bool:
        """Whether `terms` fits in memory, in the frame of any of another law's components."""
        diagonal_terms = len(self._roots) == 1 or (self.is_diagonal and other.is_diagonal)
        return diagonal_terms or len(self.means) * self.n_columns**2 <= _MOST_DENSE_VALUES

    @cached_property
    def components(self) -> list[Gaussian]:
        pairs = zip(self.means, self.shapes, strict=True)
        return [Gaussian(mean, self._roots[shape]) for mean, shape in pairs]

    @cached_property
    def rounding(self) -> float:
        return max(Gaussian(self.means[0], root).rounding for root in self._roots)

    @cached_property
    def draw_errors(self) -> Vector:
        steps = np.array([feature_steps(root) for root in self._roots])[self.shapes]
        errors: Vector = EPSILON * self.by_class(np.abs(self.means) * steps).sum(axis=1)
        return errors

    def by_class(self, rows: Matrix) -> Matrix:
        """Average a row for each component into a row for each class."""
        return np.add.reduceat(self.weights[:, None] * rows, self._starts)

    def outputs(self, x: Matrix) -> Matrix:
        outputs, batch = np.empty((len(x), self.n_outputs)), _BATCH_VALUES // len(self.means) + 1
        for start in range(0, len(x), batch):
            rows = slice(start, start + batch)
            outputs[rows] = self._log_joints(np.clip(x[rows], -_FAR, _FAR)).T
        return outputs

    # Only a file that no distribution gave can overflow, and the decision rule refuses that.
    @np.errstate(over="ignore", invalid="ignore")
    def _log_joints(self, x: Matrix) -> Matrix:
        """ln p(class, x) up to a constant for each point, (classes, points)."""
        logs = np.empty((len(self.means), len(x)))
        squares = np.empty((len(self._neighbours), len(x)))
        for square, (frame, members) in zip(squares, self._neighbours, strict=True):
            z, means = np.clip(frame.whiten(x), -_FAR, _FAR), frame.whiten(self.means[members])
            np.einsum("ij,ij->i", z, z, out=square)
            heights = self._offsets[members] - np.log(diagonal(frame.root)).sum()
            logs[members] = means @ z.T + (heights - (means**2).sum(axis=1) / 2)[:, None]
        # Far from every class, the square that neighbours share would drown their differences.
        squares -= squares.min(axis=0)
        for square, (_, members) in zip(squares, self._neighbours, strict=True):
            logs[members] -= square / 2
        if len(logs) > self.n_outputs:
            tops = np.maximum.reduceat(logs, self._starts)
            logs = tops + np.log(np.add.reduceat(np.exp(logs - tops[self.owners]), self._starts))
        return logs

    def draw(self, unit: Matrix, shares: Vector) -> tuple[Matrix, Indices]:
        chosen = pick(shares[self.owners] * self.weights, unit[:, 0])
        z, shapes = normal_scores(unit[:, 1:]), self.shapes[chosen]
        for shape, root in enumerate(self._roots):
            rows = shapes == shape if len(self._roots) > 1 else slice(None)
            z[rows] = times(z[rows], root.T)
        return self.means[chosen] + z, self.owners[chosen]

    def terms(self, frame: Gaussian) -> QuadraticForms:
        """Each component's log density less the frame's, at x = frame.colour(z)."""
        slope, constant = np.empty_like(self.means), np.empty(len(self.means))
        curvatures = []
        for shape, root in enumerate(self._roots):
            members = self.shapes == shape
            stretch, curvature, log_volume = _compare(frame.root, root)
            steps = solve(root, self.means[members] - frame.mean)
            slope[members] = times(steps, stretch)
            constant[members] = log_volume - (steps**2).sum(axis=1) / 2
            curvatures.append(curvature)
        if len(curvatures) == 1:
            curvatures = [np.zeros(self.n_columns)]  # What all terms share decides nothing.
        elif any(curvature.ndim == 2 for curvature in curvatures):
            curvatures = [dense(curvature) for curvature in curvatures]
        stacked = np.array(curvatures)[self.shapes]
        return QuadraticForms(
            stacked, slope, constant, self._offsets, self.owners, np.zeros(len(slope))
        )

    def simplified(self, most_features: int) -> Self:
        """A law with the same Bayes loss that is better to sample: with fewer features, or
        nearer the origin, unless its draws would lose more to rounding."""
        centred = replace(self, means=self.means - self.means[0])
        return min(
            (self._reduced(most_features), centred, self),
            key=lambda law: max(np.minimum(law.draw_errors, 1).sum(), _HARMLESS_DRAW_ERROR),
        )

    def _reduced(self, most: int) -> Self:
        """The law of the few directions in which the components differ, where they are few."""
        frame = self.components[0]
        most = min(most, self.n_columns - 1)
        found = self.has_terms_for(self) and self.terms(frame).directions(most)
        if not found or not len(found[0]):
            return self
        means, factors = self.projected(frame, found[0])
        # Unlike the Cholesky factor of factor·factorᵀ, this does not square the condition.
        triangles = np.linalg.qr(factors.mT).R.mT
        roots = triangles * np.sign(triangles.diagonal(axis1=1, axis2=2))[:, None, :]
        if np.any(np.linalg.cond(roots) > _MOST_CONDITION):
            return self
        if len(roots) == 1:
            roots = np.ones((1, len(found[0])))
        components = [Gaussian(*pair) for pair in zip(means, roots[self.shapes], strict=True)]
        return self.of(self.priors, self.owners, self.weights, components)

    def projected(self, frame: Gaussian, directions: Matrix) -> tuple[Matrix, Cube]:
        """For y = directions·frame.whiten(x): each component's mean, and for each shape a factor
        F of its covariance F·Fᵀ."""
        mapping = frame.pull_back(directions)
        factors = np.array([times(mapping, root) for root in self._roots])
        return (self.means - frame.mean) @ mapping.T, factors

    def geometry(self) -> Quadric | None:
        count, width = self.means.shape
        curved = len(self._roots) > 1
        if count > self.n_outputs or (curved and count * width**2 > _MOST_DENSE_VALUES):
            return None
        frame = self.components[0]
        terms = self.terms(frame)
        quadratic = None
        if curved:
            halves = (frame.pull_back(dense(curvature)) for curvature in terms.curvature)
            quadratic = np.array([frame.pull_back(half.T) for half in halves])
        linear = frame.pull_back(terms.slope)
        return Quadric(frame.mean, quadratic, linear, terms.constant + terms.offset)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        covariances = [root**2 if root.ndim == 1 else root @ root.T for root in self._roots]
        described = {
            "columns": columns.names,
            "priors": self.priors,
            "means": self.means,
            "covariances": [covariances[shape] for shape in self.shapes],
        }
        if len(self.means) > self.n_outputs:
            return described | {"component_classes": self.owners, "weights": self.weights}
        if len(self._roots) == 1 and (boundary := self.geometry()):
            # Outputs are measured from the first class, so with two, the second is the score.
            rows = slice(int(self.n_outputs == 2), None)
            constant = boundary.constant - boundary.constant[0]
            described["coefficients"] = boundary.linear[rows]
            described["intercept"] = (constant - boundary.linear @ boundary.center)[rows]
        elif self.means.size * self.n_columns <= _MOST_DENSE_VALUES:
            described |= self._quadratic_boundary()
        return described

    @np.errstate(all="ignore")
    def _quadratic_boundary(self) -> dict[str, Any]:
        """xᵀ·quadratic·x + coefficients·x + intercept, laid out as a fitted QDA shows it."""
        whitening = np.array(
            [solve(part.root, np.eye(self.n_columns)).T for part in self.components]
        )
        white_means = np.einsum("kij,kj->ki", whitening, self.means)
        log_scales = np.log(whitening.diagonal(0, 1, 2)).sum(axis=1)
        terms = {
            "coefficients": np.einsum("kij,ki->kj", whitening, white_means),
            "intercept": self._offsets + log_scales - (white_means**2).sum(axis=1) / 2,
            "quadratic": -(whitening.mT @ whitening) / 2,
        }
        return {name: readable(boundary_rows(rows)) for name, rows in terms.items()}

    @cached_property
    def _roots(self) -> list[Square]:
        return [*self.diagonal_roots, *self.full_roots]

    @cached_property
    def _starts(self) -> Indices:
        return np.searchsorted(self.owners, np.arange(self.n_outputs))

    @cached_property
    def _offsets(self) -> Vector:
        offsets: Vector = np.log(self.priors[self.owners]) + np.log(self.weights)
        return offsets

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def _neighbours(self) -> list[tuple[Gaussian, Indices]]:
        """Groups of components that one whitening serves."""
        groups = []
        for shape in range(len(self._roots)):
            (left,) = np.nonzero(self.shapes == shape)
            while len(left):
                frame = self.components[left[0]]
                near = np.linalg.norm(frame.whiten(self.means[left]), axis=1) <= _NEAR
                groups.append((frame, left[near]))
                left = left[~near]
        return groups


def _compare(frame: Square, root: Square) -> tuple[Square, Square, float]:
    """B = root⁻¹·frame, (I − BᵀB)/2 and ln det B.

    All come from B − I, so that they keep their digits where the two roots nearly agree.
    """
    if np.array_equal(frame, root):
        return np.ones(len(root)), np.zeros(len(root)), 0.0
    if frame.ndim == root.ndim == 1:
        change, stretch = (frame - root) / root, frame / root
        curvature = -change - change**2 / 2
    else:
        change = solve(root, (dense(frame) - dense(root)).T).T
        stretch = change + np.eye(len(root))
        curvature = -(change + change.T + change.T @ change) / 2
    growth = diagonal(change)
    logs = np.log(diagonal(frame) / diagonal(root))
    np.log1p(growth, out=logs, where=growth > -0.5)
    return stretch, curvature, float(logs.sum())
