"""Finding each class's Gaussian components, by splitting them and running EM.

Nothing is random: a component is split along its most bimodal direction. So the result depends on
neither a seed nor the features' units, and on the order of rows or columns only where cuts tie.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Cube, Indices, Matrix, Vector
from statpredict.models.families.family import Design
from statpredict.models.families.generative.bisection import bisect
from statpredict.models.families.generative.moments import (
    Form,
    Moments,
    is_diagonal,
    is_pooled,
    require_finite_squares,
)
from statpredict.models.families.generative.quadratic import precision_times
from statpredict.models.families.points import some_rows

LADDER = (1, 2, 3, 4, 6, 8, 12, 16)
"""The numbers of components that "auto" tries. Each mixture starts from the one before it."""
PATIENCE = 4
"""The steps up the ladder that may fail to improve the criterion before the search stops."""
MOST_ROWS = 3_000
"""EM runs on about this many rows of a class. The last estimates use them all."""
MOST_ITERATIONS = 30
TOLERANCE = 2e-3
"""EM stops once the log-likelihood of a sample rises by less."""
VARIANCE_FLOOR = 1e-4
"""The share of a feature's variance that every component has at least, so that none collapses."""
LEAST_MEMBERSHIP = 1e-3


class _Mixtures(NamedTuple):
    """All classes' components, in scaled units and in class order."""

    owners: Indices
    counts: Vector
    means: Matrix
    roots: Cube
    """Whitening matrices, laid out like a scatter."""
    log_scales: Vector


class _Stage(NamedTuple):
    mixtures: _Mixtures
    memberships: list[Matrix]
    """For each class, (components, rows): each row's weight, shared among the components."""
    log_likelihood: float


class Clustering:
    """The mixtures of one design, with any number of components a class."""

    def __init__(self, design: Design, whole: Moments) -> None:
        """`whole` holds the moments of the undivided classes."""
        self._design, self._form = design, whole.form
        means = whole.means[:, whole.numeric]
        self._variances = (
            whole.pooled_variances + whole.shares @ (means - whole.shares @ means) ** 2
        )
        x = (design.x - whole.origin)[:, whole.numeric]
        varying = (np.ptp(x, axis=0) > 0) & (self._variances > 0)
        variances = self._variances[varying]
        if self._form == "spherical" and varying.any():
            variances = np.full_like(variances, variances.mean())
        z = (x - whole.shares @ means)[:, varying] / np.sqrt(variances)
        self._members = [np.flatnonzero(design.y == k) for k in range(len(design.classes))]
        self._all_z = [z[rows] for rows in self._members]
        self._z, self._weights = zip(*map(self._subsample, range(len(self._members))), strict=True)
        self._total = sum(weights.sum() for weights in self._weights)
        self._pooled = sum(map(self._products, self._z, self._weights))
        self._stages: dict[int, _Stage] = {}

    def best_count(self) -> int:
        """The number of components a class with the best Hannan–Quinn criterion.

        Its penalty is milder than BIC's, since a spare component does less harm than a missed one.
        """
        price = max(math.log(math.log(self._total + math.e)), 1.5)
        scores: list[float] = []
        for count in LADDER if self._z[0].size else LADDER[:1]:
            stage = self._stage(count)
            penalty = price * self._n_parameters(len(stage.mixtures.owners))
            scores.append(stage.log_likelihood - penalty)
            if len(scores) - int(np.argmax(scores)) > PATIENCE:
                break
        return LADDER[int(np.argmax(scores))]

    def moments(self, count: int) -> tuple[Moments, Indices]:
        """The moments of up to `count` components a class, and each one's class."""
        design, mixtures = self._design, self._stage(count if self._z[0].size else 1).mixtures
        rows, components, weights = [], [], []
        for k, members in enumerate(self._members):
            shares, _ = self._shares(mixtures, k, self._all_z[k])
            shares *= shares >= min(LEAST_MEMBERSHIP, 1 / len(shares))
            component, row = np.nonzero(shares)
            rows.append(members[row])
            components.append(np.searchsorted(mixtures.owners, k) + component)
            weights.append((shares / shares.sum(axis=0) * design.weights[members])[component, row])
        used, y = np.unique(np.concatenate(components), return_inverse=True)
        x, names = design.x[np.concatenate(rows)], tuple(range(len(used)))
        divided = Design(x, y, np.concatenate(weights), names, design.columns)
        moments = Moments.empty(self._form, divided).adding(divided)
        floor = VARIANCE_FLOOR * self._variances
        covariances = _steadied(moments.dense_scatter(), moments.counts, floor, self._form)
        sizes = moments.counts.sum() if is_pooled(self._form) else moments.counts[:, None, None]
        with np.errstate(over="ignore"):
            require_finite_squares(scatter := covariances * sizes)
        return replace(moments, scatter=scatter, factored=False), mixtures.owners[used]

    def _subsample(self, k: int) -> tuple[Matrix, Vector]:
        z, weights = self._all_z[k], self._design.weights[self._members[k]]
        if len(z) <= MOST_ROWS or not z.size:
            return z, weights
        kept, weights = some_rows(z, weights, MOST_ROWS)
        return z[kept], weights

    def _stage(self, count: int) -> _Stage:
        if count not in self._stages:
            if count == 1:
                memberships = [weights[None] for weights in self._weights]
            else:
                before = self._stage(max(step for step in LADDER if step < count)).memberships
                memberships = [bisect(*pair, count) for pair in zip(self._z, before, strict=True)]
            self._stages[count] = self._converge(memberships)
        return self._stages[count]

    def _converge(self, memberships: list[Matrix]) -> _Stage:
        likelihood = -np.inf
        for _ in range(MOST_ITERATIONS):
            mixtures, previous = self._maximise(memberships), likelihood
            # The squares that components with one covariance share are left out of their logs.
            likelihood = -self._shared_squares(mixtures) / 2
            memberships = []
            for k, (z, weights) in enumerate(zip(self._z, self._weights, strict=True)):
                shares, logs = self._shares(mixtures, k, z)
                likelihood += float(logs @ weights)
                shares *= weights
                memberships.append(shares[shares.sum(axis=1) > 1e-9 * weights.min()])
            if likelihood - previous < TOLERANCE * self._total:
                break
        return _Stage(mixtures, memberships, likelihood)

    def _maximise(self, memberships: list[Matrix]) -> _Mixtures:
        pairs = list(zip(self._z, memberships, strict=True))
        owners = np.repeat(np.arange(len(pairs)), [len(shares) for shares in memberships])
        counts = np.concatenate([shares.sum(axis=1) for shares in memberships])
        means = np.vstack([shares @ z for z, shares in pairs]) / counts[:, None]
        if is_pooled(self._form):
            scatter = (self._pooled - self._products(means, counts))[None]
        else:
            rows = [(z, weights) for z, shares in pairs for weights in shares]
            scatter = np.array(
                [
                    self._products(z - mean, weights)
                    for mean, (z, weights) in zip(means, rows, strict=True)
                ]
            )
        floor = np.full(means.shape[1], VARIANCE_FLOOR)
        covariances = _steadied(scatter, counts, floor, self._form)
        if self._form == "spherical" and covariances.size:
            covariances[:] = covariances.mean()
        if is_diagonal(self._form):
            roots = covariances**-0.5
            return _Mixtures(owners, counts, means, roots, np.log(roots[:, 0]).sum(axis=1))
        roots = np.linalg.inv(np.linalg.cholesky(covariances)).astype(np.float64)
        return _Mixtures(owners, counts, means, roots, np.log(roots.diagonal(0, 1, 2)).sum(axis=1))

    def _shares(self, mixtures: _Mixtures, k: int, z: Matrix) -> tuple[Matrix, Vector]:
        """For rows of class k: each component's probability, and each row's log-density."""
        own = np.flatnonzero(mixtures.owners == k)
        means, counts = mixtures.means[own], mixtures.counts[own]
        if is_pooled(self._form):
            root = mixtures.roots[0]
            pulls = precision_times(root, is_diagonal(self._form), means)
            logs = pulls @ z.T
            logs += (mixtures.log_scales[0] - (pulls * means).sum(axis=1) / 2)[:, None]
        else:
            logs = np.empty((len(own), len(z)))
            for log, mean, place in zip(logs, means, own, strict=True):
                root = mixtures.roots[place]
                white = (z - mean) * root if is_diagonal(self._form) else (z - mean) @ root.T
                log[:] = mixtures.log_scales[place] - np.einsum("ij,ij->i", white, white) / 2
        logs += np.log(counts / counts.sum())[:, None]
        top = logs.max(axis=0)
        # Far below the top a share is nothing, and exp is slow where it underflows.
        shares = np.exp(np.maximum(logs - top, -60.0))
        total = shares.sum(axis=0)
        return shares / total, top + np.log(total)

    def _shared_squares(self, mixtures: _Mixtures) -> float:
        if not is_pooled(self._form):
            return 0.0
        root = mixtures.roots[0]
        return float(np.vdot(root**2 if is_diagonal(self._form) else root.T @ root, self._pooled))

    def _products(self, rows: Matrix, weights: Vector) -> Matrix:
        return (weights @ rows**2)[None] if is_diagonal(self._form) else (rows.T * weights) @ rows

    def _n_parameters(self, n_components: int) -> float:
        width = self._z[0].shape[1]
        own_covariance = {"full": width * (width + 1) / 2, "diagonal": width}.get(self._form, 0)
        return float(n_components * (1 + width + own_covariance))


def _steadied(scatter: Cube, counts: Vector, floor: Vector, form: Form) -> Cube:
    """The covariances of a scatter, with a floor. A component's own covariance also borrows a few
    samples' worth of the pooled one, since it could otherwise close in on a handful of rows."""
    covariances = scatter.sum(axis=0, keepdims=True) / counts.sum()
    if not is_pooled(form):
        borrowed = scatter.shape[1] + 2.0
        covariances = (scatter + borrowed * covariances) / (counts[:, None, None] + borrowed)
    return np.asarray(covariances + (floor if is_diagonal(form) else np.diag(floor)))
