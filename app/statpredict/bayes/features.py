"""Matching a distribution's features to a model's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.bayes.distributions import Distribution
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
from statpredict.tables.text import name_key


def names_in(model: Model, distribution: Distribution) -> tuple[str, ...]:
    """The model's name for each of the distribution's features."""
    blueprint = model.blueprint
    return match_names(distribution, blueprint.inputs, blueprint.names, blueprint.positional)


def match_names(
    distribution: Distribution, inputs: tuple[str, ...], used: tuple[str, ...], has_order: bool
) -> tuple[str, ...]:
    """Which of the `inputs` each of the distribution's features is. They must cover the `used`.

    Names decide. Position serves only where one side has no names of its own, and no name says
    otherwise. `has_order` says that the inputs came from a list or a header, not JSON keys.
    """
    known = {name_key(name): name for name in inputs}
    found = [known.get(name_key(name)) for name in distribution.names]
    matched = tuple(name for name in found if name is not None)
    if len(matched) == len(found) and set(used) <= set(matched):
        return matched
    placed = inputs if len(found) == len(inputs) else used
    if len(found) != len(placed):
        raise Invalid(
            f"The distribution has {len(found)} features; "
            f"the model takes {len(used)}: {listed(used)}."
        )
    agree = all(name in (None, place) for name, place in zip(found, placed, strict=True))
    is_numbered = inputs == Columns.numbered(len(inputs)).names
    if distribution.features is None:
        by_position = is_numbered or (agree and (has_order or len(placed) == 1))
    else:
        by_position = is_numbered and agree
    if by_position:
        return placed
    raise Invalid(
        f"The distribution's features are {listed(distribution.names)}, and the model's are "
        f"{listed(placed)}. Give the model's names in the distribution's `features`, in the order "
        "of its values."
    )


def predictor_for(model: Model, law: Law, names: tuple[str, ...]) -> Predictor:
    """The model's predictor, as a function of the law's features, which it knows by `names`."""
    blueprint = model.blueprint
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
    """A predictor behind its blueprint, which picks its features and encodes their codes."""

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
        """With the last axis in the distribution's order, and a place for each dropped feature."""
        wide = np.full((*values.shape[:-1], self.n_columns), fill)
        wide[..., list(map(self.names.index, self.blueprint.names))] = values
        return wide
