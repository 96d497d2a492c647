"""Which samples must be held out together, and which came before which."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.distinct import row_ranks
from statpredict.errors import Invalid
from statpredict.models.selection.splitting.repeats import Cells, independent_draws
from statpredict.models.selection.splitting.roles import (
    Roles,
    comparable,
    comparable_matrix,
    of_samples,
    times_of,
)
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples, first_rows
from statpredict.tables.text import quoted

_ROWS_OF_A_CHAIN = 5


@dataclass(frozen=True)
class Grouping:
    groups: Indices
    """Each sample's group: its value of the session's `group`, or else itself with its copies.
    The numbers are a seeded shuffle that does not depend on the order of the rows."""
    times: Indices | None = None
    """Each sample's rank in time, which samples of one instant share."""
    named: bool = False
    """Whether a column gave the groups. Only such groups can span time."""
    copies: int = 0
    """How many samples are copies of others."""
    points: Indices | None = None
    """Samples whose features are equal share a number. None where a column gave the groups."""

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    def take(self, chosen: Indices | Mask) -> "Grouping":
        """The grouping of some samples, numbered afresh in the same order."""
        times = None if self.times is None else _ranks(self.times[chosen])
        points = None if self.points is None else self.points[chosen]
        return Grouping(_ranks(self.groups[chosen]), times, self.named, points=points)

    def in_time(self) -> "Grouping":
        """With no time column, the order of arrival serves. A copy is as old as its original."""
        if self.times is not None:
            return self
        if self.named:
            return replace(self, times=np.arange(len(self.groups)))
        first_seen = np.unique(self.groups, return_index=True)[1]
        return replace(self, times=_ranks(first_seen)[self.groups])


def group_samples(
    samples: Samples, schema: Schema, roles: Roles, seed: int, may_be_copies: bool = True
) -> Grouping:
    ids = np.full(len(samples), np.nan) if roles.group is None else _ids(samples, roles.group)
    groups, copies, points = np.empty(len(samples), np.int64), 0, None
    has_id = ~np.isnan(ids)
    groups[has_id] = _ranks(ids[has_id])
    if not has_id.all():
        others = samples.take(~has_id) if has_id.any() else samples
        draws, points = _draws(others, schema, roles.identifying(samples, schema), may_be_copies)
        groups[~has_id] = draws + groups[has_id].max(initial=-1) + 1
        copies = len(draws) - int(draws.max()) - 1
    shuffle = np.random.default_rng(seed).permutation(int(groups.max()) + 1)
    # Samples with no time rank last, so that they can tell no other sample its future.
    times = None if roles.time is None else _ranks(times_of(samples, roles.time))
    named = roles.group is not None
    return Grouping(shuffle[groups], times, named, copies, None if named else points)


def _ids(samples: Samples, position: int) -> Vector:
    column = comparable(samples.x, position)
    ids = of_samples(column, samples)
    if not np.array_equal(ids[samples.row_owners], column, equal_nan=True):
        raise Invalid(
            f"`group` names {quoted(samples.x.names[position])}, which changes within a chain; "
            "all of a chain's rows must be of one group."
        )
    return ids


def _draws(
    samples: Samples, schema: Schema, positions: list[int], may_be_copies: bool
) -> tuple[Indices, Indices]:
    """Each sample's number among the independent draws, which its copies share, and its point."""
    x = _ranks(comparable(samples.x, positions[0]))
    if samples.lengths is None and x.max() + 1 == len(x):  # One measurement tells them apart.
        return x, x
    features = comparable_matrix(samples.x, positions)
    x = _sample_ranks(features, samples.lengths)
    if x.max() + 1 == len(x):
        return x, x
    labels = samples.codes if samples.targets is None else samples.targets[:, None]
    assert labels is not None
    y = _sample_ranks(labels, samples.lengths)
    # Equal rows are ordered by where their label's samples lie, which its name cannot change.
    order = np.lexsort((samples.weights, y, np.bincount(y, x)[y], x))
    starts = np.flatnonzero(np.diff((x * len(x) + y)[order], prepend=-1))
    counts, first = np.diff(starts, append=len(x)), order[starts]
    has_classes = not (schema.shape.numeric or schema.shape.is_structured)
    cells = Cells(counts, x[first], y[first] if has_classes else np.zeros_like(first))
    draws = counts
    if may_be_copies:
        distinct = np.unique(x, return_index=True)[1]
        draws = independent_draws(cells, _points(features, samples, distinct))

    cell = np.repeat(np.arange(len(counts)), counts)
    within = (np.arange(len(x)) - starts[cell]) % draws[cell]
    numbers = np.empty_like(x)
    numbers[order] = (draws.cumsum() - draws)[cell] + within
    return numbers, x


def _points(features: Matrix, samples: Samples, chosen: Indices) -> Matrix:
    """Some samples' features. A chain is known by its length and by a few rows along it."""
    if samples.lengths is None:
        return features[chosen]
    lengths, starts = samples.lengths[chosen], first_rows(samples.lengths)[chosen]
    rows = starts[:, None] + np.linspace(0, lengths - 1, _ROWS_OF_A_CHAIN, axis=1).astype(np.int64)
    return np.column_stack([lengths, features[rows].reshape(len(chosen), -1)])


def _ranks(values: NDArray[Any]) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _sample_ranks(values: NDArray[Any], lengths: Indices | None) -> Indices:
    """Each sample's place in dictionary order; equal samples share one."""
    ranks = row_ranks(values)
    if lengths is None:
        return ranks
    ordered = ranks.astype(">i8")
    chains = [ordered[start:stop].tobytes() for start, stop in pairwise([0, *lengths.cumsum()])]
    return _ranks(np.array(chains, dtype=object))
