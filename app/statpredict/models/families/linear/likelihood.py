"""The objective of logistic and softmax regression, with its derivatives."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.families.linear.predictor import each_class

_BLOCK_ROWS = 2048
_FEW_CLASSES = 4


@dataclass(frozen=True)
class Point:
    """Weights, with the objective there."""

    weights: Matrix
    value: float
    gradient: Matrix
    """Of all but the l1 penalty."""
    probabilities: Matrix
    """(classes, rows)."""


@dataclass(frozen=True)
class Objective:
    """The mean negative log-likelihood + Σ l1·|w| + Σ l2·w², with penalties by column.

    The weights are one row of log-odds for two classes, and otherwise a row for each class.
    """

    columns: Matrix
    """(columns, rows): with rows last, sums over classes are sums of long vectors."""
    y: Indices
    shares: Vector
    l1: Vector
    l2: Vector

    def at(self, weights: Matrix) -> Point:
        truth = self.y * len(self.y) + np.arange(len(self.y))
        logits = each_class(weights @ self.columns)
        logits -= logits.max(axis=0)
        own = logits.take(truth)
        probabilities = np.exp(logits, out=logits)
        totals = probabilities.sum(axis=0)
        probabilities /= totals
        residuals = probabilities * self.shares
        residuals.ravel()[truth] -= self.shares
        ridge = self.l2 * weights
        penalty = np.vdot(ridge, weights) + sum(np.abs(weights) @ self.l1)
        gradient = residuals[-len(weights) :] @ self.columns.T + 2 * ridge
        value = float(self.shares @ (np.log(totals) - own) + penalty)
        return Point(weights, value, gradient, probabilities)

    def hessian(self, point: Point) -> Matrix:
        """Of the flattened weights."""
        outputs, width = point.weights.shape
        probabilities = point.probabilities
        if outputs == 1:
            hessian = self._gram(np.sqrt(self.shares * probabilities.prod(axis=0))[None])
        else:
            hessian = -self._between_classes(probabilities)
            blocks, own = hessian.reshape(outputs, width, outputs, width), np.arange(outputs)
            # p·(1 − p) as p times the sum of the others, which stays exact as p nears 1.
            blocks[own, :, own] = 0
            blocks[own, :, own] = -blocks.sum(axis=2)
            # Moving all classes alike changes no probability. Curvature that way holds them still.
            stiffness = np.einsum("kjkj->j", blocks) * (self.l1 == 0) / outputs**2
            np.einsum("kjlj->klj", blocks)[:] += stiffness
        np.einsum("kjkj->kj", hessian.reshape(2 * point.weights.shape))[:] += 2 * self.l2
        return hessian

    def _between_classes(self, probabilities: Matrix) -> Matrix:
        """For each two classes, the block of Σ share·p·p′·x·xᵀ."""
        count, width = len(probabilities), len(self.columns)
        if count > _FEW_CLASSES:
            return self._gram(np.sqrt(self.shares) * probabilities)
        # Each block is symmetric in itself, which more than halves the work of a few.
        blocks = np.zeros((count, width, count, width))
        for one, other in combinations(range(count), 2):
            roots = np.sqrt(self.shares * probabilities[one] * probabilities[other])
            blocks[one, :, other] = blocks[other, :, one] = self._gram(roots[None])
        return blocks.reshape(count * width, -1)

    def _gram(self, factors: Matrix) -> Matrix:
        """The Gram matrix of every product of a row of `factors` and a column."""
        size = len(factors) * len(self.columns)
        gram = np.zeros((size, size))
        for start in range(0, len(self.y), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            products = (factors[:, None, block] * self.columns[:, block]).reshape(size, -1)
            gram += products @ products.T
        return gram

    def thinned(self, step: int) -> Self:
        """A likeness on every `step`-th row, with enough penalty to have a minimum of its own."""
        shares = self.shares[::step]
        return replace(
            self,
            columns=self.columns[:, ::step].copy(),
            y=self.y[::step],
            shares=shares / shares.sum(),
            l2=np.maximum(self.l2, 0.01 / len(shares)),
        )

    def runs_away(self, point: Point, step: Matrix) -> bool:
        """Whether a step that no longer lowers the loss still drives some probability down.

        That is the mark of separable classes: each Newton step then takes about 1 from the log.
        Probabilities too small to weigh on the fit, such as an outlier's, say nothing.
        """
        moves = each_class(step @ self.columns)
        moves -= np.einsum("ki,ki->i", moves, point.probabilities)
        return bool(((moves < -0.5) & (point.probabilities > 1e-30)).any())
