"""The quadratic rule of classes that each have a covariance of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.core.arrays import Cube, Matrix, Vector
from statpredict.core.kernels import reordering_kernel
from statpredict.core.packing import require
from statpredict.models.families.linear.predictor import boundary_rows, readable, reasons
from statpredict.models.predictor import Contrast, Predictor, Quadric
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label

_BLOCK_ROWS = 256

# The rows of a class's slice of `bells`. They share an array because each argument of a kernel
# costs about as much as a small model's arithmetic.
CENTER, SLOPES, ROOT = range(3)


@reordering_kernel
def _log_densities(x: Matrix, bells: Cube, constants: Vector) -> Matrix:
    rows, width = x.shape
    outputs = np.empty((rows, len(bells)))
    block = min(rows, _BLOCK_ROWS)
    deviations, whitened = np.empty((block, width)), np.empty((block, bells.shape[1] - ROOT))
    for start in range(0, rows, _BLOCK_ROWS):
        count = min(block, rows - start)
        for k in range(len(bells)):
            for i in range(count):
                total = constants[k]
                for j in range(width):
                    deviations[i, j] = x[start + i, j] - bells[k, CENTER, j]
                    total += deviations[i, j] * bells[k, SLOPES, j]
                outputs[start + i, k] = total
            np.dot(deviations[:count], bells[k, ROOT:].T, whitened[:count])
            for i in range(count):
                total = 0.0
                for j in range(whitened.shape[1]):
                    total += whitened[i, j] * whitened[i, j]
                outputs[start + i, k] -= total / 2
    return outputs


@reordering_kernel
def _diagonal_log_densities(x: Matrix, bells: Cube, constants: Vector) -> Matrix:
    outputs = np.empty((len(x), len(bells)))
    for i in range(len(x)):
        for k in range(len(bells)):
            total = constants[k]
            for j in range(x.shape[1]):
                deviation = x[i, j] - bells[k, CENTER, j]
                total += deviation * bells[k, SLOPES, j] - (deviation * bells[k, ROOT, j]) ** 2 / 2
            outputs[i, k] = total
    return outputs


def precision_times(root: Matrix, diagonal: bool, deviations: Matrix) -> Matrix:
    """Each row times the inverse covariance, rootᵀ·root."""
    return deviations * root**2 if diagonal else deviations @ root.T @ root


@dataclass(frozen=True)
class QuadraticDiscriminant(Predictor):
    """Output k is constants[k] + slopes·d − ½·‖root·d‖², where d = x − center."""

    bells: Cube
    """Each class's Gaussian, as rows: its center, its slopes, and then the rows of its root."""
    constants: Vector
    diagonal: bool
    """Whether each root is a diagonal, kept as one row."""

    def check(self) -> None:
        n_classes, depth, _ = self.bells.shape
        require(n_classes == len(self.constants) > 0, "a constant for each class")
        require(depth == ROOT + 1 if self.diagonal else depth > ROOT, "a root for each class")
        finite = np.isfinite(self.bells).all() and np.isfinite(self.constants).all()
        require(finite, "finite values")

    @property
    def polynomial_degree(self) -> int | None:
        return 2

    @property
    def n_columns(self) -> int:
        return int(self.bells.shape[2])

    @property
    def n_outputs(self) -> int:
        return len(self.bells)

    @property
    def row_cost(self) -> float:
        return 10 + 0.2 * self.bells.size

    def outputs(self, x: Matrix) -> Matrix:
        densities = _diagonal_log_densities if self.diagonal else _log_densities
        return densities(x, self.bells, self.constants)

    def _precision_times(self, k: int, deviations: Matrix) -> Matrix:
        return precision_times(self.bells[k, ROOT:], self.diagonal, deviations)

    def _about(self, center: Vector) -> tuple[Matrix, Vector]:
        """Each output's gradient and value at a point."""
        deviations = center - self.bells[:, CENTER]
        pulls = np.vstack([self._precision_times(k, row) for k, row in enumerate(deviations)])
        return self.bells[:, SLOPES] - pulls, self.outputs(center[None])[0]

    def _quadratic(self) -> Cube:
        roots = self.bells[:, ROOT:]
        return -(roots**2 if self.diagonal else roots.mT @ roots) / 2

    def parameters(self, columns: Columns) -> dict[str, Any]:
        """The boundary xᵀ·quadratic·x + coefficients·x + intercept; a diagonal is one row."""
        with np.errstate(all="ignore"):
            coefficients, intercept = self._about(np.zeros(self.n_columns))
            quadratic = self._quadratic()[:, 0] if self.diagonal else self._quadratic()
            return {
                "columns": list(columns.names),
                "coefficients": readable(boundary_rows(coefficients)),
                "intercept": readable(boundary_rows(intercept)),
                "quadratic": readable(boundary_rows(quadratic)),
            }

    @np.errstate(all="ignore")
    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        """A feature contributes its part of how much nearer the row is to one class's mean."""
        assert contrast is not None
        by_column = np.zeros_like(x)
        for sign, chosen in ((1, contrast.favoured), (-1, contrast.other)):
            for k in np.unique(chosen):
                rows = chosen == k
                deviations = x[rows] - self.bells[k, CENTER]
                slopes = self.bells[k, SLOPES] - self._precision_times(k, deviations) / 2
                by_column[rows] += sign * deviations * slopes
        base = self.constants[contrast.favoured] - self.constants[contrast.other]
        return reasons(base, by_column, columns)

    def geometry(self) -> Quadric:
        center = self.bells[:, CENTER].mean(axis=0)
        quadratic = self._quadratic() * (np.eye(self.n_columns) if self.diagonal else 1)
        return Quadric(center, quadratic, *self._about(center))
