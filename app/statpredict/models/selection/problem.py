"""A learning problem: samples made ready for any model to be fitted on them or on a part."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from statpredict.core.arrays import Indices, Mask
from statpredict.core.limits import Limits
from statpredict.errors import Conflict
from statpredict.models.encoded import Encoded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Size
from statpredict.models.losses import Loss
from statpredict.models.selection.splitting.counts import is_table_of_counts, pieces_of
from statpredict.models.selection.splitting.folds import FoldChoice, Folds, draw_folds
from statpredict.models.selection.splitting.grouping import Grouping, group_samples
from statpredict.models.selection.splitting.roles import Roles
from statpredict.models.selection.splitting.scheme import Scheme
from statpredict.models.tasks import TASKS, Task
from statpredict.tables.encoding.blueprint import Blueprint, learn_blueprint
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.readings import Readings
from statpredict.tables.schema import Schema
from statpredict.tables.table import Label, Samples

_DISTINCT_SHARE = 0.9


@dataclass(frozen=True)
class ProblemSpec:
    """All that defines a problem apart from its samples."""

    schema: Schema
    loss: Loss
    seed: int = 0
    limits: Limits = field(default_factory=Limits)


class Problem:
    def __init__(
        self,
        samples: Samples,
        spec: ProblemSpec,
        classes: tuple[Label, ...] | None = None,
        blueprint: Blueprint | None = None,
    ) -> None:
        """The classes and the encoding are learned from the samples, unless they are given.

        Samples that come with their classes are part of another problem, and are taken as they are.
        """
        self.spec = spec
        self.task: Task = TASKS[spec.schema.task]
        self.samples = counted(samples)
        self.n_given = len(self.samples)
        self.origins: Indices = np.arange(self.n_given)
        """Each sample's place among those given. The pieces of a row of counts share one."""
        if not len(self.samples):
            raise Conflict("There is nothing to fit: every sample has weight 0.")
        self.classes = classes or self.task.classes(spec.schema, self.samples)
        spec.limits.check_classes(len(self.classes))
        self.notes: tuple[str, ...] = ()
        if blueprint is None:
            blueprint, notes = learn_blueprint(
                self.samples, self.schema, spec.limits, grouping=lambda: self.grouping
            )
            self.notes = (*self.roles.notes, *notes)
        is_whole_classification = classes is None and spec.schema.task == "classification"
        if is_whole_classification and is_table_of_counts(self.samples, blueprint.names):
            self._cut_counts()
        self.blueprint = blueprint
        self._restyled: dict[Style, Self] = {}
        self._readings = Readings(self.samples, blueprint, spec.schema, spec.limits)

    def _cut_counts(self) -> None:
        pieces = pieces_of(self.samples)
        self.origins = self.origins.repeat(pieces)
        shared = replace(self.samples, weights=self.samples.weights / pieces)
        self.samples = shared.take(self.origins)
        vars(self).pop("grouping", None)

    def for_family(self, options: Options) -> Self:
        """The same problem in the columns that this family takes. Nothing is learned again."""
        tags = FAMILIES[options.kind].tags
        style = Style(tags.native_categories, tags.native_gaps)
        if style == self.blueprint.style:
            return self
        if style not in self._restyled:
            other = self._restyled[style] = copy(self)
            other.blueprint, other._restyled = self.blueprint.in_style(style), {}
            for cached in ("rows", "grouped_rows"):
                vars(other).pop(cached, None)
        return self._restyled[style]

    def check(self, options: Options) -> None:
        """Refuse a fit that does not apply or is too large, before any row is encoded."""
        self.task.check_options(options)
        self.task.check_size(self.for_family(options).size, options, self.spec.limits)

    @property
    def size(self) -> Size:
        width, outputs = len(self.blueprint.columns.names), self.task.n_outputs(self.classes)
        return Size(len(self.samples.x.values), width, outputs, self.task.n_fits(self.classes))

    @cached_property
    def rows(self) -> Encoded:
        x = self.blueprint.matrix(self._readings.whole(lambda: self.grouping))
        return Encoded.of(
            x, self.blueprint.columns, self.samples, self.classes, self.spec.schema.range
        )

    @cached_property
    def grouped_rows(self) -> Encoded:
        """The rows with their groups and times, for a family that holds some out by itself."""
        return self.rows.grouped(self.grouping.groups, self.grouping.times)

    @cached_property
    def roles(self) -> Roles:
        return Roles.of(self.samples, self.spec.schema)

    @cached_property
    def schema(self) -> Schema:
        """The session's, with the group and any row counter among the ignored features."""
        return self.roles.hidden_in(self.spec.schema, self.samples.x.names)

    @cached_property
    def grouping(self) -> Grouping:
        is_uncut = len(self.samples) == self.n_given
        return group_samples(self.samples, self.spec.schema, self.roles, self.spec.seed, is_uncut)

    @cached_property
    def scores_share_labels(self) -> bool:
        """Whether a feature is scored by the labels of other rows that have the very same value.

        A tree can then read a held-out row's label from the scores of the rows that it learns from.
        """
        table = self.samples.x
        scored = (table.names.index(one.name) for one in self.blueprint.features if one.embedding)
        columns = (column[~np.isnan(column)] for column in (table.values[:, at] for at in scored))
        return any(len(np.unique(one)) < _DISTINCT_SHARE * len(one) for one in columns)

    def folds(self, choice: FoldChoice = None) -> Folds:
        """The same for every model, so that their losses can be compared sample by sample."""
        return draw_folds(self.grouping, self.task.strata(self.rows), choice)

    def scheme(self, folds: Folds) -> Scheme:
        names = self.samples.x.names
        group, time = (
            None if at is None else names[at] for at in (self.roles.group, self.roles.time)
        )
        if folds.periods is not None:
            return Scheme("time", time, len(np.unique(folds.periods[folds.tested])), group)
        return Scheme("random" if group is None else "group", group, len(folds.splits))

    def hold_out(
        self, training: Mask, tested: Mask | None = None, same_columns: bool = False
    ) -> tuple[Encoded, Encoded]:
        """The training samples and the tested ones, by default all of the others.

        Both are encoded by what the training samples alone show. With `same_columns`, only what
        rests on labels is learned again, so that models of several folds can be averaged.
        """
        tested = ~training if tested is None else tested
        learned, parts = self._readings.split(
            training, tested, lambda: self.grouping.take(training), same_columns
        )
        blueprint = learned.in_style(self.blueprint.style)
        inside, outside = (
            Encoded.of(
                blueprint.matrix(values),
                blueprint.columns,
                samples,
                self.classes,
                self.spec.schema.range,
            )
            for samples, values in parts
        )
        groups, times = self.grouping.groups, self.grouping.times
        return inside.grouped(groups[training], None if times is None else times[training]), outside


def counted(samples: Samples) -> Samples:
    """The samples of positive weight, their mean weight raised to 1 if it is lower.

    Weights that sum to 1 would otherwise drown the data in the prior.
    """
    if not samples.weights.all():
        samples = samples.take(np.flatnonzero(samples.weights))
    if len(samples) and (mean := samples.weights.mean()) < 1:
        return replace(samples, weights=samples.weights / mean)
    return samples
