"""A summary of a model's training rows, as it is stored with the model.

It holds shares of rows and no cell of any row: a cut lies between two values, as a tree's
threshold does, and a category goes by the model's own code for it.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import isfinite

from statpredict.core.packing import require


@dataclass(frozen=True)
class Histogram:
    """Of the rows that have a value."""

    shares: tuple[float, ...]
    """The share at or below each cut; with no cuts, the share of each category."""
    cuts: tuple[float, ...] | None = None
    mean: float = 0.0
    magnitude: float = 0.0
    """The geometric mean of the sizes other than zero, which a change of units multiplies."""

    def __post_init__(self) -> None:
        _require_shares(*self.shares)
        require(all(map(isfinite, (self.mean, self.magnitude, *(self.cuts or ())))), "finite cuts")
        if self.cuts is not None:
            require(len(self.cuts) == len(self.shares), "one share a cut")
            require(all(low <= high for low, high in pairwise(self.cuts)), "cuts in order")


@dataclass(frozen=True)
class ColumnProfile:
    histograms: dict[str, Histogram]
    """One for each of the column's measures, such as its value or the length of its text."""
    missing: float
    unusual: float
    """The share of unusual cells to expect of new rows that are like the training rows."""
    draws: float
    """How many independent rows the training rows were worth."""
    within_group: float
    """The correlation between two rows of one group."""
    within_period: float
    """The correlation between two rows of one period, where the rows follow time."""

    def __post_init__(self) -> None:
        _require_shares(self.missing, self.unusual, self.within_group, self.within_period)
        require(0 < self.draws < 1e18, "a positive number of draws")


@dataclass(frozen=True)
class Profile:
    features: tuple[ColumnProfile, ...]
    """In the order of the blueprint's."""
    predictions: ColumnProfile
    group: str | None = None
    time: str | None = None
    group_size: float = 1.0
    """How many rows the average row's group had, where a column gave the groups."""
    period_size: float = 1.0

    def __post_init__(self) -> None:
        require(all(0 < size < 1e18 for size in (self.group_size, self.period_size)), "sizes")


def _require_shares(*shares: float) -> None:
    require(all(0 <= share <= 1 for share in shares), "shares between 0 and 1")
