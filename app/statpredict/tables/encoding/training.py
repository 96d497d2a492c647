"""The rows that an encoding is learned from.

Counts are sums of weights, so that weight 2 is the row given twice and weight 0 the row left out.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.core.distinct import renumbered
from statpredict.errors import Invalid
from statpredict.tables.table import Samples

# Anything that this many rows have in common is worth a column.
COMMON = 5


class Grouping(Protocol):
    @property
    def groups(self) -> Indices:
        """Samples that must be held out together share a number, and the numbers are shuffled."""

    @property
    def copies(self) -> int:
        """How many samples are copies of others."""


class Training:
    def __init__(self, samples: Samples, grouping: Callable[[], Grouping] | None = None) -> None:
        """`grouping` is asked only if it is needed. Without it, each sample stands alone."""
        self._grouping = grouping
        self._positive = positive = samples.weights > 0
        if not positive.any():
            raise Invalid("Every sample has weight 0, which leaves nothing to learn from.")
        self.samples = samples if positive.all() else samples.take(positive)
        self.table = self.samples.x
        weights = self.samples.weights
        self.weights: Vector = (weights / min(weights.mean(), 1))[self.samples.row_owners]
        """One a row."""
        self.total = float(self.weights.sum())
        self.positions = {name: position for position, name in enumerate(self.table.names)}

    def column(self, name: str) -> tuple[Vector, tuple[str, ...]]:
        """A feature's cells, and its levels if it holds text."""
        position = self.positions[name]
        return self.table.values[:, position], self.table.levels.get(position, ())

    @cached_property
    def groups(self) -> Indices:
        """Each row's group, numbered from 0 with none left out."""
        owners = self.samples.row_owners
        if self._grouping is None:
            return owners
        return renumbered(self._grouping().groups[self._positive])[owners]

    def with_copies_apart(self) -> "Training":
        """For a table of one category alone, in which equal rows are samples and not copies."""
        if self.original_share == 1:
            return self
        order = self.groups.argsort(kind="stable")
        apart = Training(self.samples)
        apart.groups = order.argsort()
        return apart

    @property
    def original_share(self) -> float:
        """The share of the samples that are no copies."""
        return 1 - self._grouping().copies / len(self._positive) if self._grouping else 1.0

    @cached_property
    def means(self) -> Vector:
        """Each column's weighted mean, in one pass over the table; NaN for a column with gaps."""
        return (self.weights / self.total) @ self.table.values

    @cached_property
    def extents(self) -> list[tuple[float, float]]:
        low, high = (end.reduce(self.table.values).tolist() for end in (np.fmin, np.fmax))
        return list(zip(low, high, strict=True))

    def mean(self, values: Vector) -> float:
        """The weighted mean without gaps, summed exactly so that the rows' order plays no part."""
        present = ~np.isnan(values)
        values, weights = values[present], self.weights[present]
        mean = math.fsum((values * weights).tolist()) / math.fsum(weights.tolist())
        return float(np.clip(mean, values.min(), values.max()))

    def often_missing(self, values: Vector) -> bool:
        missing = totals(np.isnan(values).astype(np.int64), self.weights, 2)[1]
        return bool(missing >= max(COMMON, self.total / 100))


def totals(codes: Indices, weights: Vector, size: int) -> Vector:
    """Each code's total weight, rounded to 32 bits so that the rows' order cannot break a tie."""
    fractions, exponents = np.frexp(np.bincount(codes, weights, size))
    return np.asarray(np.ldexp(np.round(fractions * 2**32), exponents - 32), dtype=np.float64)
