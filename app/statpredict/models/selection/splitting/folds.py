"""Dealing samples into folds: at random, by group, forward in time, or by group and time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask
from statpredict.errors import Invalid
from statpredict.models.selection.splitting.grouping import Grouping

FoldChoice = int | Literal["time"] | None
Parts = frozenset[int]

DEFAULT_FOLDS = 5
_TUNE_ONCE_ABOVE = 5_000
_HOLD_OUT_ABOVE = 100_000
_HOLD_OUT_SIZE = 40_000
_RAREST_IN_HOLD_OUT = 1_000
_PANELS = 4
_FEW_EQUAL = 5


class Split(NamedTuple):
    train: Parts
    test: Parts


@dataclass(frozen=True)
class Folds:
    """Samples dealt into parts. A fold is a set of parts, so that tuning can split it further."""

    parts: Indices
    splits: list[Split]
    """No two have the same training parts, and no sample is tested twice."""

    def members(self, parts: Parts) -> Mask:
        return np.isin(self.parts, list(parts))

    @cached_property
    def tested(self) -> Indices:
        """The samples that are tested, split after split."""
        return np.concatenate([np.flatnonzero(self.members(test)) for _, test in self.splits])

    @property
    def periods(self) -> Indices | None:
        """Each sample's block of time, where the folds follow time."""
        return None

    def within(self, train: Parts) -> list[Split]:
        """The splits that tune a model which may see only `train`; none if it is one part."""
        if len(train) < 2:
            return []
        splits = _rotations(sorted(train), min(len(train), DEFAULT_FOLDS))
        if len(self.parts) <= _TUNE_ONCE_ABOVE:
            return splits
        # With this many samples one inner fold is enough for tuning. Folds are paired (0 with 1,
        # 2 with 3), so one fit without both serves them both.
        partner = min(set(range(len(train) + 1)) - train) ^ 1
        return [next((split for split in splits if partner in split.test), splits[0])]


@dataclass(frozen=True)
class TimeFolds(Folds):
    """Each block of time is tested on the blocks before it.

    Where there are groups too, they are dealt into panels, and one panel's part of a block is
    tested on the earlier blocks of the other panels. Part p is panel p % panels of block
    p // panels.
    """

    panels: int = 1

    @property
    def periods(self) -> Indices:
        return self.parts // self.panels

    def within(self, train: Parts) -> list[Split]:
        present = {part % self.panels for part in train}
        # Panels are paired as large folds are, so that two of them share their inner fits.
        partner = min(set(range(self.panels)) - present, default=1) ^ 1
        tested = partner if partner in present else min(present)
        tests = [part for part in sorted(train) if part % self.panels == tested]
        return _forecasts(train, tests, self.panels)


def draw_folds(grouping: Grouping, strata: Indices | None, choice: FoldChoice) -> Folds:
    """`strata` are balanced among folds that do not follow time."""
    if choice == "time":
        return _time_folds(grouping.in_time(), None)
    if grouping.times is not None:
        return _time_folds(grouping, choice)
    groups, n_groups = grouping.groups, grouping.n_groups
    strata = np.zeros_like(groups) if strata is None else strata
    # A few groups are a small sample, however many rows they have.
    if choice is None and n_groups > _HOLD_OUT_ABOVE:
        most = int(np.bincount(strata).min()) // _RAREST_IN_HOLD_OUT
        if most >= DEFAULT_FOLDS:
            count = min(most, max(DEFAULT_FOLDS, n_groups // _HOLD_OUT_SIZE))
            return Folds(_deal(grouping, strata, count), _rotations(list(range(count)), count)[:1])
    if max(choice or 0, 2) > n_groups:
        units = "groups" if grouping.named else "distinct samples"
        raise Invalid(f"{choice or 2} folds need as many {units}; there are {n_groups}.")
    count = choice or min(DEFAULT_FOLDS, n_groups)
    # With few folds, each is dealt in halves, so that tuning has more than one part to learn from.
    n_parts = count if count >= 4 else min(2 * count, n_groups)
    return Folds(_deal(grouping, strata, n_parts), _rotations(list(range(n_parts)), count))


def _deal(grouping: Grouping, strata: Indices, n_parts: int) -> Indices:
    """Deal the groups out like cards, one stratum after another."""
    groups, numbers = grouping.groups, np.arange(grouping.n_groups)
    stratum = np.empty_like(numbers)
    stratum[groups] = strata
    stratum[groups[stratum[groups] != strata]] = -1  # Groups of mixed labels form their own.
    if grouping.points is not None and grouping.points.max() + 1 < len(groups):
        # A few equal rows go to different folds, whatever their labels. A tested row is then new
        # to its fold just when it is alone, which is how often a new row is new (Good–Turing).
        point = np.empty_like(numbers)
        point[groups] = grouping.points
        few = np.isin(np.bincount(point)[point], range(2, _FEW_EQUAL + 1))
        stratum[few] = -2 - point[few]
    # Strata go in the order of their first groups, so that their names do not matter.
    _, first, inverse = np.unique(stratum, return_index=True, return_inverse=True)
    turn: Indices = first[inverse].argsort(kind="stable").argsort()
    return turn[groups] % n_parts


def _time_folds(grouping: Grouping, count: int | None) -> TimeFolds:
    """Blocks of about equal size, which never divide an instant."""
    assert grouping.times is not None
    sizes = np.bincount(grouping.times)
    if (count or 1) >= len(sizes):
        raise Invalid(
            f"Validating {count or 1} block{'s' * bool(count)} on earlier rows needs "
            f"{(count or 1) + 1} distinct times; there {'are' if sizes[1:].size else 'is'} "
            f"{len(sizes)}."
        )
    n_blocks = min((count or DEFAULT_FOLDS) + 1, len(sizes))
    # The first block is cut in two, so that even the first forecast can be tuned on its past.
    halves = (2 * sizes.cumsum() - sizes - 1) * n_blocks // sizes.sum()
    halves[0], halves[-1] = 0, 2 * n_blocks - 1
    blocks = np.where(halves == 0, 0, halves // 2 + 1)[grouping.times]
    spans_blocks = len(np.unique(grouping.groups * (n_blocks + 1) + blocks)) > grouping.n_groups
    panels = min(_PANELS, grouping.n_groups) if spans_blocks else 1
    parts = blocks * panels + grouping.groups % panels
    present = np.unique(parts).tolist()
    splits = _forecasts(frozenset(present), [p for p in present if p >= 2 * panels], panels)
    if not splits:
        raise Invalid("No row comes later than a row of another group, so none can be validated.")
    return TimeFolds(parts, splits, panels)


def _rotations(parts: list[int], count: int) -> list[Split]:
    tests = [frozenset(parts[start::count]) for start in range(count)]
    return [Split(frozenset(parts) - test, test) for test in tests]


def _forecasts(parts: Parts, tests: list[int], panels: int) -> list[Split]:
    """Each of the test parts that has a past among `parts`, with that past."""
    splits: dict[Parts, Parts] = {}
    for test in tests:
        block, panel = divmod(test, panels)
        past = frozenset(
            part
            for part in parts
            if part // panels < block and (panels == 1 or part % panels != panel)
        )
        if past:
            splits[past] = splits.get(past, frozenset()) | {test}
    return list(map(Split, splits, splits.values()))
