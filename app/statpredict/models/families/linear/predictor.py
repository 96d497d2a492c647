"""A polynomial for each output, in centred features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.families.linear.polynomial import (
    Monomials,
    count_products,
    evaluate,
    expand,
)
from statpredict.models.predictor import Contrast, Predictor, Quadric
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label


@dataclass(frozen=True)
class LinearPredictor(Predictor, kind="linear"):
    frame: Matrix
    """Two rows: the terms are products of z = (x − frame[0])·frame[1]."""
    degree: int
    weights: Matrix
    """(outputs, terms), the constant term first."""

    @classmethod
    def given(cls, coefficients: Matrix, intercept: Vector, classifies: bool) -> "LinearPredictor":
        """From one row of coefficients for a regression or for two classes, else one a class."""
        width = coefficients.shape[1]
        weights = np.column_stack([intercept, coefficients])
        frame = np.array([np.zeros(width), np.ones(width)])
        return cls(
            frame, 1, np.array(each_class(weights) if classifies else weights, float, order="C")
        )

    def check(self) -> None:
        require(len(self.frame) == 2, "a centre and a scale for each column")
        require(self.degree >= 1, "a positive degree")
        n_terms = count_products(self.n_columns, self.degree) + 1
        require(self.n_outputs and self.weights.shape[1] == n_terms, "a weight for each term")
        require(np.isfinite(self.frame).all() and np.isfinite(self.weights).all(), "finite values")

    @property
    def polynomial_degree(self) -> int | None:
        return self.degree

    @property
    def n_columns(self) -> int:
        return int(self.frame.shape[1])

    @property
    def n_outputs(self) -> int:
        return len(self.weights)

    @property
    def row_cost(self) -> float:
        return 10 + 0.3 * self.weights.size

    @cached_property
    def _terms(self) -> Monomials:
        return Monomials(self.n_columns, self.degree)

    def outputs(self, x: Matrix) -> Matrix:
        return evaluate(x, self.frame, self.weights)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        center, scales = self.frame
        with np.errstate(all="ignore"):
            shifted = self._terms.shifted(boundary_rows(self.weights), -center * scales)
            raw = self._terms.rescaled(shifted, scales)
        return {
            "columns": self._terms.names(columns.names),
            "coefficients": readable(raw[:, 1:]),
            "intercept": readable(raw[:, 0]),
        }

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        """The base is the value at the centre, and each feature adds the effect of leaving it."""
        weights = self.weights
        if contrast is not None:
            weights = weights[contrast.favoured] - weights[contrast.other]
        with np.errstate(all="ignore"):
            values = expand(x, self.frame, weights.shape[1]) * weights
            return reasons(values[:, 0], self._terms.share_among_columns(values), columns)

    def geometry(self) -> Quadric | None:
        center, scales = self.frame
        width = self.n_columns
        with np.errstate(all="ignore"):
            weights = self._terms.rescaled(self.weights, scales)
        if self.degree > 2 or not np.isfinite(weights).all():
            return None
        quadratic = None
        if self.degree == 2:
            upper = np.zeros((self.n_outputs, width, width))
            upper[:, *np.triu_indices(width)] = weights[:, width + 1 :]
            quadratic = (upper + upper.mT) / 2
        return Quadric(center, quadratic, weights[:, 1 : width + 1].copy(), weights[:, 0].copy())


def each_class(rows: Matrix) -> Matrix:
    """A row for each class, where a single row is the second class's log-odds."""
    return np.vstack([np.zeros_like(rows), rows]) if len(rows) == 1 else rows


def boundary_rows(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The reverse of `each_class`."""
    return rows[1:] - rows[:1] if len(rows) == 2 else rows


def readable(values: NDArray[np.float64]) -> object:
    """Values for a reply, with null for any that float64 cannot hold in the user's units."""
    finite = np.isfinite(values)
    if finite.all():
        return np.ascontiguousarray(values)
    return np.where(finite, values, np.array(None)).tolist()


def reasons(base: Vector, by_column: Matrix, columns: Columns) -> list[dict[str, Any]]:
    """Each row's explanation, with the contributions of a feature's columns summed."""
    features = {name: index for index, name in enumerate(dict.fromkeys(columns.features))}
    by_feature = np.zeros((len(base), len(features)))
    np.add.at(by_feature.T, [features[name] for name in columns.features], by_column.T)
    return [
        {"base": start, "contributions": dict(zip(features, row, strict=True))}
        for start, row in zip(base.tolist(), by_feature.tolist(), strict=True)
    ]
