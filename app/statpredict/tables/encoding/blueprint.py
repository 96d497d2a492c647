"""How a model turns a table into a matrix. It is learned at the fit and stored with the model.

Each feature reads its cells as values, and the layout makes of those the columns that the model's
family takes. Both readers go through these two steps.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from statpredict.core.arrays import Mask, Matrix
from statpredict.core.budget import charge
from statpredict.core.kernels import kernel
from statpredict.core.limits import Limits
from statpredict.core.packing import require
from statpredict.core.turns import as_list, taking_turns
from statpredict.errors import Invalid
from statpredict.tables.cells import LARGEST, as_text
from statpredict.tables.encoding.columns import Columns, Style
from statpredict.tables.encoding.embeddings.scoring import cross_fit, rescored
from statpredict.tables.encoding.feature import Feature
from statpredict.tables.encoding.feature_inference import AnyFeature, choose_features
from statpredict.tables.encoding.layout import Layout
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.encoding.training import Grouping, Training
from statpredict.tables.labels import listed
from statpredict.tables.schema import Schema, Slot
from statpredict.tables.table import Samples, Table
from statpredict.tables.text import name_key, quoted

Unknown = Literal["impute", "refuse"] | None

_BYTES_A_FLAG = 144

_IMPUTE_HINT = ' Add "unknown": "impute" to have it filled in.'
# More odd cells than one in this many suggest the wrong file, and not a slip.
_ROWS_AN_ODD_CELL = 20


class Flagged(NamedTuple):
    """The cells that a reply draws attention to, each as (row, feature), by row."""

    imputed: Sequence[tuple[int, str]] = ()
    unusual: Sequence[tuple[int, str]] = ()


NOTHING_FLAGGED = Flagged()


@dataclass(frozen=True)
class Blueprint:
    inputs: tuple[str, ...]
    """All of the session's features."""
    features: tuple[AnyFeature, ...]
    """Those that the model uses, in the same order."""
    positional: bool = True
    """Whether rows may be arrays."""
    style: Style = field(default_factory=Style)
    id_column: str | None = None
    """The column in which the session's files had their ids."""

    def __post_init__(self) -> None:
        require(self.features, "at least one feature")
        require(len(set(map(name_key, self.inputs))) == len(self.inputs), "distinct inputs")
        used = set(self.names)
        in_order = tuple(name for name in self.inputs if name in used)
        require(self.names == in_order, "features that are inputs, in the inputs' order")

    @classmethod
    def numeric(cls, names: Sequence[str]) -> "Blueprint":
        return cls(tuple(names), tuple(NumberFeature(name=name) for name in names))

    def in_style(self, style: Style) -> "Blueprint":
        return self if style == self.style else replace(self, style=style)

    def rescored(self, samples: Samples) -> "Blueprint":
        """The same columns, with all that rests on labels learned from these samples alone."""
        if not self.has_scores:
            return self
        return replace(self, features=rescored(Training(samples), self.features))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def all_numeric(self) -> bool:
        return all(isinstance(feature, NumberFeature) for feature in self.features)

    @cached_property
    def has_scores(self) -> bool:
        return any(feature.embedding for feature in self.features)

    @cached_property
    def parses_text(self) -> bool:
        """Whether it reads texts or dates, which takes far longer than numbers and codes."""
        return self.starts[-1] > len(self.features) or self.has_scores

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(feature.slot for feature in self.features)

    @cached_property
    def starts(self) -> list[int]:
        """Where each feature's values start, and where the last one's end."""
        return list(accumulate((feature.width for feature in self.features), initial=0))

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.features, self.style)

    @cached_property
    def columns(self) -> Columns:
        return self.layout.columns

    @cached_property
    def usual_ranges(self) -> Matrix:
        """The least usual number for each value, and below them the greatest."""
        ranges = np.repeat([[-LARGEST], [LARGEST]], self.starts[-1], axis=1)
        ranges[:, self.starts[:-1]] = np.transpose([one.usual_range for one in self.features])
        return ranges

    def encode(self, table: Table, unknown: Unknown) -> tuple[Matrix, Flagged]:
        values, flagged = self.read(table, unknown)
        return self.matrix(values), flagged

    def matrix(self, values: Matrix) -> Matrix:
        if self.layout.keeps_values and self.all_numeric and not np.isnan(values.sum()):
            return values
        return self.layout.matrix(values)

    def read(self, table: Table, unknown: Unknown) -> tuple[Matrix, Flagged]:
        """The table's values, which are the same in any style.

        By default, gaps pass where training had some too, new categories where there is a pool, and
        others while they are few. "impute" lets all of them pass, and "refuse" none.
        """
        plain = self.all_numeric and table.names == self.names and not table.levels
        if plain and not np.isnan(table.values.sum()):
            values = np.ascontiguousarray(table.values)
            return values, self.flag_outliers(values)
        values = np.empty((len(table.values), self.starts[-1]))
        imputed, unusual = np.zeros((2, len(values), len(self.features)), np.bool_)
        for at, (feature, position) in enumerate(
            zip(self.features, self._find(table), strict=True)
        ):
            cells, levels = table.values[:, position], table.levels.get(position, ())
            own, unusual[:, at] = feature.read(cells, levels)
            values[:, self.starts[at] : self.starts[at + 1]] = own
            imputed[:, at] = np.isnan(cells) | np.isnan(own[:, 0])
            if unknown != "impute":
                _refuse_odd_cells(feature, table, position, imputed[:, at], unusual[:, at], unknown)
        return values, Flagged(self._cells(imputed), self._cells(unusual | self._outliers(values)))

    def read_training(self, samples: Samples, grouping: Callable[[], Grouping]) -> Matrix:
        """The values to fit on, of samples with positive weights. No score saw its row's label."""
        values, _ = self.read(samples.x, "impute")
        if self.has_scores:
            cross_fit(Training(samples, grouping), self.features, values)
        return values

    def flag_outliers(self, values: Matrix) -> Flagged:
        if are_within(values, self.usual_ranges):
            return NOTHING_FLAGGED
        return Flagged(unusual=self._cells(self._outliers(values)))

    def _outliers(self, values: Matrix) -> Mask:
        low, high = self.usual_ranges
        outside: Mask = ((values < low) | (values > high))[:, self.starts[:-1]]
        return outside

    def _cells(self, marked: Mask) -> list[tuple[int, str]]:
        charge(_BYTES_A_FLAG * int(np.count_nonzero(marked)), "Listing the odd cells")
        rows, places = np.nonzero(marked)
        names = map(self.names.__getitem__, taking_turns(as_list(places)))
        return list(zip(as_list(rows), names, strict=True))

    def _find(self, table: Table) -> list[int]:
        positions = {name_key(name): position for position, name in enumerate(table.names)}
        if absent := [name for name in self.names if name_key(name) not in positions]:
            raise Invalid(f"The rows lack the model's feature {listed(absent)}.")
        return [positions[name_key(name)] for name in self.names]


def learn_blueprint(
    samples: Samples,
    schema: Schema,
    limits: Limits,
    *,
    like: Blueprint | None = None,
    grouping: Callable[[], Grouping] | None = None,
) -> tuple[Blueprint, tuple[str, ...]]:
    """Learn from these samples alone, and note the features that are left out.

    A fold passes the whole fit's blueprint as `like`, and so keeps its style and its choice of
    features. Categories, fills and scores are still the fold's own.
    """
    training = Training(samples, grouping)
    notes: tuple[str, ...] = ()
    if like is None:
        features, notes = choose_features(training, schema)
        blueprint = Blueprint(
            samples.x.names, features, schema.positional, id_column=schema.id_column
        )
    else:
        features = rescored(training, [feature.relearn(training) for feature in like.features])
        blueprint = replace(like, features=features)
    ((widest, _),) = Counter(blueprint.columns.features).most_common(1)
    width = len(blueprint.columns.names)
    work = f"Encoding the features, of which {quoted(widest)} is the widest,"
    limits.check_columns(width, work)
    limits.check_memory(8 * width * len(samples.x.values), work)
    return blueprint, notes


def _refuse_odd_cells(
    feature: Feature, table: Table, position: int, filled: Mask, new: Mask, unknown: Unknown
) -> None:
    gaps = filled & ~new
    if unknown is None:
        gaps, new = gaps & (not feature.had_missing), new & (not feature.takes_unknown_cells)
    count = np.count_nonzero(gaps | new)
    if not count or (unknown is None and count * _ROWS_AN_ODD_CELL <= len(gaps)):
        return
    row = int(np.argmax(gaps | new))
    if gaps[row]:
        fault = f"no value for feature {quoted(feature.name)}."
        fault += "" if unknown else " None was missing in training."
    else:
        cell, levels = table.values[row, position].item(), table.levels.get(position)
        fault = feature.unknown_cell(levels[int(cell)] if levels else as_text(cell)) + "."
    if count > 1:
        fault += f" {count:,} of the {len(gaps):,} rows have such a cell."
    raise Invalid(f"{table.place(row)} has {fault}{'' if unknown else _IMPUTE_HINT}")


@kernel
def are_within(values: Matrix, ranges: Matrix) -> bool:
    """Whether every value lies in its column's range, as NaN does not."""
    within = 0
    for row in range(len(values)):
        for at in range(values.shape[1]):
            within += int(values[row, at] >= ranges[0, at]) & int(values[row, at] <= ranges[1, at])
    return within == values.size
