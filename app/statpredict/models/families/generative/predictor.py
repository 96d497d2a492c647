"""A fitted generative model: ln πₖ + ln gₖ(x) for each class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.core.arrays import Mask, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.families.generative.moments import Moments, is_diagonal, scatter_shape
from statpredict.models.families.generative.quadratic import QuadraticDiscriminant
from statpredict.models.families.linear.predictor import LinearPredictor, readable
from statpredict.models.predictor import MOST_SHOWN_NUMBERS, Contrast, Predictor, Quadric
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label


@dataclass(frozen=True)
class GenerativePredictor(Predictor, kind="generative"):
    moments: Moments
    priors: Vector
    shrinkage: float
    varying: Mask
    """Which of the numeric columns are used."""
    rule: LinearPredictor | QuadraticDiscriminant
    """Linear where the classes share a covariance, so that its square terms cancel exactly."""

    def check(self) -> None:
        require(self.moments.means.shape == (self.n_outputs, self.n_columns), "a mean a class")
        require((self.moments.counts > 0).all(), "samples in every class")
        require(len(self.priors) == self.n_outputs > 1, "a prior for each of several classes")
        require(((self.priors > 0) & (self.priors <= 1)).all(), "priors between 0 and 1")
        require(0 <= self.shrinkage <= 1, "a shrinkage between 0 and 1")
        require(len(self.varying) == self.moments.numeric.sum(), "a flag for each numeric column")

    @property
    def polynomial_degree(self) -> int | None:
        return self.rule.polynomial_degree

    @property
    def n_columns(self) -> int:
        return self.rule.n_columns

    @property
    def n_outputs(self) -> int:
        return self.rule.n_outputs

    @property
    def row_cost(self) -> float:
        return self.rule.row_cost

    def outputs(self, x: Matrix) -> Matrix:
        return self.rule.outputs(x)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        """Covariances are as estimated and shrunk, before any repair, over `numeric_columns`.

        There is one for each class, or one in all where it is pooled; a diagonal is a list.
        """
        moments = self.moments
        shape = scatter_shape(moments.form, self.n_outputs, len(self.varying))
        covariances = None
        with np.errstate(all="ignore"):
            if math.prod(shape) <= MOST_SHOWN_NUMBERS:
                shrunk = moments.covariances(self.shrinkage, self.varying)
                covariances = readable(shrunk[:, 0] if is_diagonal(moments.form) else shrunk)
            means = moments.origin + moments.means
        return {
            **self.rule.parameters(columns),
            "priors": self.priors,
            "means": readable(means),
            "numeric_columns": [columns.names[j] for j in np.flatnonzero(moments.numeric)],
            "covariances": covariances,
        }

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        return self.rule.explain(x, columns, classes, contrast)

    def geometry(self) -> Quadric | None:
        return self.rule.geometry()
