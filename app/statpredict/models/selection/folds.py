"""Which samples are held out together, and in what turns. The order of rows plays no part."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Indices, Mask
from statpredict.core.distinct import row_ranks
from statpredict.errors import Invalid
from statpredict.models.encoded import Encoded

FoldChoice = int | Literal["time"] | None
Parts = frozenset[int]

DEFAULT_FOLDS = 5
_TUNE_ONCE_ABOVE = 25_000
_HOLD_OUT_ABOVE = 100_000
_HOLD_OUT_SIZE = 40_000
_RAREST_IN_HOLD_OUT = 1_000

# Repeated rows are copies if so many repeat their label, unless the features are few and discrete.
_COPIES_AGREEMENT = 0.9
_COPIES_DISTINCT_SHARE = 0.2
_MANY_VALUES = 30


class Grouping(NamedTuple):
    groups: Indices
    """Each sample's group, numbered by a seeded shuffle. Copies of a row share one."""
    copies: int


class Split(NamedTuple):
    train: Parts
    test: Parts


@dataclass(frozen=True)
class Folds:
    """Samples dealt into parts. A fold is a set of parts, so that tuning can split it further."""

    parts: Indices
    splits: list[Split]
    in_time: bool = False

    def members(self, parts: Parts) -> Mask:
        return np.isin(self.parts, list(parts))

    def within(self, train: Parts) -> list[Split]:
        """The splits that tune a model which may see only `train`."""
        if self.in_time:
            return _forecasts(len(train), first=1)
        count = min(len(train), DEFAULT_FOLDS)
        splits = _rotations(sorted(train), count)
        if len(self.parts) <= _TUNE_ONCE_ABOVE:
            return splits
        # One part is then enough to tune on. Folds take each other's in pairs, and so share a fit.
        partner = min(set(range(len(train) + 1)) - train) ^ 1
        return [next((split for split in splits if partner in split.test), splits[0])]


def group_samples(rows: Encoded, seed: int) -> Grouping:
    samples = rows.samples
    by_name = sorted(range(rows.x.shape[1]), key=lambda j: rows.columns.names[j].casefold())
    x = _sample_ranks(rows.x[:, by_name], samples.lengths)
    labels = rows.targets[:, None] if rows.codes is None else rows.codes
    y = _sample_ranks(labels, samples.lengths)
    distinct = int(x.max()) + 1
    repeats = len(x) - distinct
    disagreements = len(np.unique(x * len(x) + y)) - distinct
    labels_repeat = repeats - disagreements >= _COPIES_AGREEMENT * repeats
    are_copies = labels_repeat and not _repeat_by_chance(rows, x)
    # Equal rows are ordered by where their label's samples lie, which its name cannot change.
    whereabouts = np.bincount(y, x)[y]
    ranks = x if are_copies else np.lexsort((samples.weights, y, whereabouts, x)).argsort()
    shuffle = np.random.default_rng(seed).permutation(int(ranks.max()) + 1)
    return Grouping(shuffle[ranks], repeats if are_copies else 0)


def _repeat_by_chance(rows: Encoded, ranks: Indices) -> bool:
    """Whether the samples look like draws of a few discrete features, and not like copies."""
    counts = np.bincount(ranks)
    # A file that was posted many times counts once.
    postings = int(np.gcd.reduce(counts)) if len(counts) >= _MANY_VALUES else 1
    if len(counts) * postings >= _COPIES_DISTINCT_SHARE * len(ranks):
        return False
    # Measurements do not repeat by chance, however unevenly they were copied.
    is_first = np.zeros(len(ranks), np.bool_)
    is_first[np.unique(ranks, return_index=True)[1]] = True
    fractions = np.sort(rows.x[is_first[rows.samples.row_owners]] % 1, axis=0)
    return bool((np.count_nonzero(np.diff(fractions, axis=0), axis=0) + 1 < _MANY_VALUES).all())


def draw_folds(groups: Indices, strata: Indices | None, choice: FoldChoice) -> Folds:
    if choice == "time":
        return _time_folds(groups)
    n_groups = int(groups.max()) + 1
    strata = np.zeros_like(groups) if strata is None else strata
    if choice is None and len(groups) > _HOLD_OUT_ABOVE:
        most = int(np.bincount(strata).min()) // _RAREST_IN_HOLD_OUT
        if most >= DEFAULT_FOLDS:
            count = min(most, max(DEFAULT_FOLDS, len(groups) // _HOLD_OUT_SIZE))
            return Folds(_deal(groups, strata, count), _rotations(list(range(count)), count)[:1])
    if choice is not None and choice > n_groups:
        raise Invalid(f"{choice} folds need as many distinct samples; there are {n_groups}.")
    count = choice or min(DEFAULT_FOLDS, n_groups)
    # With few folds, each is dealt in halves, so that tuning has more than one part to learn from.
    n_parts = count if count >= 4 else min(2 * count, n_groups)
    return Folds(_deal(groups, strata, n_parts), _rotations(list(range(n_parts)), count))


def _deal(groups: Indices, strata: Indices, n_parts: int) -> Indices:
    """Deal the groups out like cards, one stratum after another."""
    stratum = np.empty(int(groups.max()) + 1, np.int64)
    stratum[groups] = strata
    stratum[groups[stratum[groups] != strata]] = -1  # Groups of mixed labels form their own.
    # Strata go in the order of their first groups, so that their names do not matter.
    _, first, inverse = np.unique(stratum, return_index=True, return_inverse=True)
    turn: Indices = first[inverse].argsort(kind="stable").argsort()
    return turn[groups] % n_parts


def _time_folds(groups: Indices) -> Folds:
    """Blocks in the order of arrival, with a copy in its original's block."""
    _, first_seen = np.unique(groups, return_index=True)
    arrival = first_seen.argsort().argsort()
    n_blocks = min(DEFAULT_FOLDS + 1, len(arrival))
    # The first block is two parts, so that even the first forecast can be tuned on its past.
    halves = arrival * 2 * n_blocks // len(arrival)
    parts = np.where(halves == 0, 0, halves // 2 + 1)
    return Folds(parts[groups], _forecasts(n_blocks + 1, first=2), in_time=True)


def _rotations(parts: list[int], count: int) -> list[Split]:
    tests = [frozenset(parts[start::count]) for start in range(count)]
    return [Split(frozenset(parts) - test, test) for test in tests]


def _forecasts(n_parts: int, first: int) -> list[Split]:
    return [Split(frozenset(range(part)), frozenset([part])) for part in range(first, n_parts)]


def _sample_ranks(values: NDArray[Any], lengths: Indices | None) -> Indices:
    """Each sample's place in dictionary order; equal samples share one."""
    ranks = row_ranks(values)
    if lengths is None:
        return ranks
    ordered = ranks.astype(">i8")
    chains = [ordered[start:stop].tobytes() for start, stop in pairwise([0, *lengths.cumsum()])]
    return np.unique(np.array(chains, dtype=object), return_inverse=True)[1]
