"""Matching a distribution's features to a model's, by position."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.bayes.gaussian import Array
from statpredict.bayes.laws.law import Law
from statpredict.bayes.laws.piecewise import DiscreteLaw
from statpredict.core.arrays import Matrix
from statpredict.errors import Invalid
from statpredict.models.model import Model
from statpredict.models.predictor import Boxes, Predictor, Quadric
from statpredict.tables.cells import as_text
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.labels import listed
from statpredict.tables.table import Table


def predictor_for(model: Model, law: Law) -> Predictor:
    """The model's predictor, as a function of the distribution's features.

    The distribution may describe all of the session's features, or just those that the model uses.
    """
    blueprint = model.blueprint
    names = blueprint.inputs if law.n_columns == len(blueprint.inputs) else blueprint.names
    if law.n_columns != len(names):
        raise Invalid(
            f"The distribution has {law.n_columns} features; "
            f"the model takes {len(names)}: {listed(names)}."
        )
    if blueprint.all_numeric and blueprint.layout.keeps_values and names == blueprint.names:
        return model.predictor
    categorical = tuple(
        feature.name for feature in blueprint.features if not isinstance(feature, NumberFeature)
    )
    if categorical and not isinstance(law, DiscreteLaw):
        raise Invalid(
            f"The model takes categories for {listed(categorical)}, "
            "which only a discrete distribution of their codes can describe."
        )
    return _Encoding(model.predictor, blueprint, names, categorical)


@dataclass(frozen=True)
class _Encoding(Predictor):
    """A predictor behind its blueprint, which drops some features or encodes their codes."""

    inner: Predictor
    blueprint: Blueprint
    names: tuple[str, ...]
    categorical: tuple[str, ...]

    def check(self) -> None:
        """It is never read from a file."""

    @property
    def n_columns(self) -> int:
        return len(self.names)

    @property
    def n_outputs(self) -> int:
        return self.inner.n_outputs

    @property
    def row_cost(self) -> float:
        return self.inner.row_cost + 10 * self.n_columns

    def outputs(self, x: Matrix) -> Matrix:
        values, levels = x.copy(), {}
        for position in map(self.names.index, self.categorical):
            codes, values[:, position] = np.unique(x[:, position], return_inverse=True)
            levels[position] = tuple(map(as_text, codes.tolist()))
        return self.inner.outputs(self.blueprint.encode(Table(self.names, values, levels), None)[0])

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return self.inner.parameters(columns)

    def geometry(self) -> Quadric | Boxes | None:
        unchanged = self.blueprint.all_numeric and self.blueprint.layout.keeps_values
        match self.inner.geometry() if unchanged else None:
            case Boxes(low, high, outputs):
                return Boxes(self._widen(low, -np.inf), self._widen(high, np.inf), outputs)
            case Quadric(center, quadratic, linear, constant):
                if quadratic is not None:
                    quadratic = self._widen(self._widen(quadratic).mT).mT
                return Quadric(self._widen(center), quadratic, self._widen(linear), constant)
        return None

    def _widen(self, values: Array, fill: float = 0.0) -> Array:
        """With a place on the last axis for each feature that the model drops."""
        wide = np.full((*values.shape[:-1], self.n_columns), fill)
        wide[..., np.isin(self.names, self.blueprint.names)] = values
        return wide
