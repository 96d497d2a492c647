"""How a model turns a table into a matrix. It is learned at the fit and stored with the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.limits import Limits
from statpredict.core.packing import require
from statpredict.errors import Invalid
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.encoding.feature import Feature
from statpredict.tables.encoding.feature_inference import choose_features, relearn_features
from statpredict.tables.encoding.one_hot import one_hot
from statpredict.tables.labels import listed
from statpredict.tables.schema import Schema, Slot
from statpredict.tables.table import Samples, Table, recode
from statpredict.tables.text import category_key, name_key, quoted

Unknown = Literal["impute", "refuse"] | None

_NEW = -1
_IMPUTE_HINT = ' Send "unknown": "impute" to have it filled in.'


@dataclass(frozen=True)
class Blueprint:
    inputs: tuple[str, ...]
    """All of the session's features."""
    features: tuple[Feature, ...]
    """Those that the model uses, in the same order."""
    positional: bool = True
    """Whether rows may be arrays."""

    def __post_init__(self) -> None:
        require(self.features, "at least one feature")
        require(len(set(map(name_key, self.inputs))) == len(self.inputs), "distinct inputs")
        used = set(self.names)
        in_order = tuple(name for name in self.inputs if name in used)
        require(self.names == in_order, "features that are inputs, in the inputs' order")

    @classmethod
    def numeric(cls, names: Sequence[str]) -> "Blueprint":
        return cls(tuple(names), tuple(map(Feature, names)))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def all_numeric(self) -> bool:
        return all(feature.categories is None for feature in self.features)

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(
            Slot(feature.name, "categorical" if feature.categories else "numeric", feature.declared)
            for feature in self.features
        )

    @cached_property
    def columns(self) -> Columns:
        return Columns(
            names=tuple(name for feature in self.features for name in feature.column_names),
            features=tuple(feature.name for feature in self.features for _ in feature.column_names),
            blocks=tuple(
                span
                for feature, span in zip(self.features, pairwise(self.edges.tolist()), strict=True)
                if feature.categories
            ),
        )

    @cached_property
    def edges(self) -> Indices:
        """Where each feature's columns start, and where the last one's end."""
        return np.cumsum([0, *(len(feature.column_names) for feature in self.features)])

    def encode(self, table: Table, unknown: Unknown) -> tuple[Matrix, list[tuple[int, str]]]:
        """The model's matrix, and each (row, feature) that was filled in, by row.

        By default a missing value is filled where training had some too, and a new category goes
        to the pool. "impute" fills in all the others, and "refuse" lets none of them pass.
        """
        plain = self.all_numeric and table.names == self.names and not table.levels
        if plain and not np.isnan(table.values.sum()):
            return np.ascontiguousarray(table.values), []
        complete = np.empty((len(table.values), len(self.features)))
        filled: list[tuple[int, str]] = []
        for j, (feature, position) in enumerate(zip(self.features, self._find(table), strict=True)):
            complete[:, j], gaps = _complete(feature, table, position, unknown)
            filled += [(row, feature.name) for row in np.flatnonzero(gaps).tolist()]
        matrix = complete if self.all_numeric else one_hot(complete, self.edges)
        return matrix, sorted(filled, key=lambda cell: cell[0])

    def _find(self, table: Table) -> list[int]:
        positions = {name_key(name): position for position, name in enumerate(table.names)}
        if absent := [name for name in self.names if name_key(name) not in positions]:
            raise Invalid(f"The rows lack the model's feature {listed(absent)}.")
        return [positions[name_key(name)] for name in self.names]


def learn_blueprint(
    samples: Samples, schema: Schema, limits: Limits, *, like: Blueprint | None = None
) -> tuple[Blueprint, tuple[str, ...]]:
    """Learn from these samples alone, and note the features that are left out.

    A fold passes the whole fit's blueprint as `like`, and so keeps its choice of features.
    Categories and fills are still the fold's own.
    """
    if like is None:
        features, notes = choose_features(samples, schema)
    else:
        features, notes = relearn_features(samples, like.features), ()
    widest = max(features, key=lambda feature: len(feature.column_names))
    width = sum(len(feature.column_names) for feature in features)
    work = f"Encoding the features, of which {quoted(widest.name)} is the widest,"
    limits.check_columns(width, work)
    limits.check_memory(8 * width * len(samples.x.values), work)
    return Blueprint(samples.x.names, features, schema.positional), notes


def _complete(
    feature: Feature, table: Table, position: int, unknown: Unknown
) -> tuple[Vector, Mask]:
    """A feature's numbers or category codes with no gaps, and where the gaps were."""
    values, levels = table.values[:, position], table.levels.get(position)
    gaps = np.isnan(values)
    if bool(levels) != bool(feature.categories) and not gaps.all():
        expected = "categories" if feature.categories else "numbers"
        raise Invalid(f"The model takes {expected} for feature {quoted(feature.name)}.")
    if (unknown == "refuse" or not (unknown or feature.had_missing)) and gaps.any():
        hint = "" if unknown else " None was missing in training." + _IMPUTE_HINT
        raise Invalid(
            f"{table.place(int(np.argmax(gaps)))} has no value for feature "
            f"{quoted(feature.name)}.{hint}"
        )
    if feature.categories is None:
        return np.where(gaps, feature.fill, values), gaps
    levels = levels or ()
    known = [feature.codes.get(category_key(text), _NEW) for text in levels]
    codes = recode(values, np.array(known, dtype=np.int64))
    new = codes == _NEW
    if feature.pool and unknown != "refuse":
        codes[new] = len(feature.categories)
    elif unknown == "impute":
        gaps |= new
    elif new.any():
        row = int(np.argmax(new))
        raise Invalid(
            f"{table.place(row)} has the new category {quoted(levels[int(values[row])])} for "
            f"feature {quoted(feature.name)}; the model knows {listed(feature.categories)}."
            + ("" if unknown else _IMPUTE_HINT)
        )
    codes[gaps] = feature.codes[category_key(str(feature.fill))]
    return codes, gaps
