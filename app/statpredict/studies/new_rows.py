"""Rows that a fitted version is put to, with their groups and with what the version saw of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from statpredict.core.arrays import Indices, Mask
from statpredict.core.limits import Limits
from statpredict.models.model import Model
from statpredict.models.seen import copies_among, seen_among
from statpredict.models.selection.problem import counted
from statpredict.models.selection.splitting.roles import comparable, of_samples
from statpredict.tables.batch import Batch
from statpredict.tables.reading import open_query, read_query
from statpredict.tables.rows import Rows
from statpredict.tables.schema import Slot
from statpredict.tables.selecting import with_features
from statpredict.tables.shapes import TaskName
from statpredict.tables.table import Samples, Table
from statpredict.tables.text import name_key

History = Callable[[], tuple[Samples, Samples]]
"""Loads the samples that a version was fitted on, and those that its session has had since."""


@dataclass(frozen=True)
class NewRows:
    samples: Samples
    """With the model's features alone."""
    task: TaskName
    groups: Indices | None = None
    """Each sample's group, if the model has a group column and the rows came with it."""
    skipped: int = 0
    """The rows of a file that had no target."""

    @classmethod
    def read(cls, model: Model, batch: Batch, limits: Limits) -> Self:
        how = (model.blueprint, model.task, model.classes, limits)
        rows = open_query(batch, *how)
        samples = read_query(Batch(rows), *how)
        groups = _groups(model, samples, _group_column(model, rows))
        return cls(samples, model.task, groups, rows.skipped)

    @classmethod
    def of_session(cls, model: Model, samples: Samples) -> Self:
        groups = _groups(model, samples, samples.x)
        return cls(with_features(samples, model.blueprint.names), model.task, groups)

    @property
    def labelled(self) -> bool:
        return self.samples.targets is not None or self.samples.codes is not None

    def take(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        groups = None if self.groups is None else self.groups[chosen]
        return replace(self, samples=self.samples.take(chosen), groups=groups)

    def counted(self) -> Self:
        """Those of positive weight."""
        kept = self.take(self.samples.weights > 0)
        return replace(kept, samples=counted(kept.samples))

    def clusters(self) -> Indices:
        """What counts as one draw: a group, or else a sample with its copies."""
        return copies_among(self.samples, self.task) if self.groups is None else self.groups

    def seen_in(self, history: History) -> Mask:
        return seen_among(history()[0], self.samples, self.task)


def _group_column(model: Model, rows: Rows) -> Table | None:
    """It is seldom a feature, so reading the features passes over it."""
    if model.profile is None or (name := model.profile.group) is None:
        return None
    inputs = model.blueprint.inputs
    sent = list(map(name_key, rows.names or (inputs if rows.width == len(inputs) else ())))
    if name_key(name) not in sent:
        return None
    column = rows.column(sent.index(name_key(name)), Slot(name, verbatim=True))
    return Table((name,), column.values[:, None], {0: column.levels} if column.levels else {})


def _groups(model: Model, samples: Samples, table: Table | None) -> Indices | None:
    if table is None or model.profile is None or model.profile.group not in table.names:
        return None
    ids = of_samples(comparable(table, table.names.index(model.profile.group)), samples)
    if np.isnan(ids).all():
        return None
    return np.unique(ids, return_inverse=True, equal_nan=False)[1]
