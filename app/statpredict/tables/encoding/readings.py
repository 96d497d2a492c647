"""The values of a problem's samples, read once for all of the families that are fitted to them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Mask, Matrix
from statpredict.core.limits import Limits
from statpredict.tables.encoding.blueprint import Blueprint, learn_blueprint
from statpredict.tables.encoding.training import Grouping
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples

_MOST_KEPT_BYTES = 2**28


class Split(NamedTuple):
    blueprint: Blueprint
    """As learned from the training samples alone."""
    parts: list[tuple[Samples, Matrix]]
    """The training samples and the tested ones, each with their values."""


class Readings:
    """A cache of the values that were learned from text. The others are quick to read again."""

    def __init__(
        self, samples: Samples, blueprint: Blueprint, schema: Schema, limits: Limits
    ) -> None:
        self._samples, self._blueprint = samples, blueprint
        self._schema, self._limits = schema, limits
        self._whole: Matrix | None = None
        self._splits: dict[tuple[bool, bytes], Split] = {}

    def whole(self, grouping: Callable[[], Grouping]) -> Matrix:
        if (values := self._whole) is None:
            values = self._blueprint.read_training(self._samples, grouping)
            self._whole = values if self._blueprint.has_scores else None
        return values

    def split(
        self, training: Mask, tested: Mask, grouping: Callable[[], Grouping], same_columns: bool
    ) -> Split:
        """`grouping` is that of the training samples. The same columns still get new scores."""
        key = same_columns, np.packbits([training, tested]).tobytes()
        if key in self._splits:
            return self._splits[key]
        inside, outside = self._samples.take(training), self._samples.take(tested)
        if same_columns:
            blueprint = self._blueprint.rescored(inside)
        else:
            blueprint, _ = learn_blueprint(inside, self._schema, self._limits, like=self._blueprint)
        values = blueprint.read_training(inside, grouping), blueprint.read(outside.x, "impute")[0]
        split = Split(blueprint, list(zip((inside, outside), values, strict=True)))
        size = self._samples.x.values.nbytes + sum(part.nbytes for part in values)
        if blueprint.has_scores and size * (len(self._splits) + 1) <= _MOST_KEPT_BYTES:
            self._splits[key] = split
        return split
