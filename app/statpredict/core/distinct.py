"""Telling the rows of a matrix apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Indices

Hashes = NDArray[np.uint64]


def row_ranks(rows: NDArray[Any]) -> Indices:
    """Each row's place among the distinct rows, in dictionary order. None may hold NaN."""
    if rows.shape[1]:  # Among measurements, the first column tends to tell rows apart.
        distinct, ranks = np.unique(rows[:, 0].astype(np.float64), return_inverse=True)
        example = np.empty(len(distinct), np.int64)
        example[ranks] = np.arange(len(rows))
        others = np.flatnonzero(example[ranks] != np.arange(len(rows)))
        if 2 * len(others) <= len(rows) and (rows[others] == rows[example[ranks[others]]]).all():
            return ranks
    # These bytes sort as their floats do, and are far quicker to compare than rows of floats.
    # Adding zero makes −0.0 and 0.0 the same.
    bits = np.add(rows, 0.0, dtype=np.float64, order="C").view(np.int64)
    bits ^= (bits >> 63) | np.iinfo(np.int64).min
    keys = bits.astype(">i8").view(f"S{8 * bits.shape[1]}").ravel()
    return np.unique(keys, return_inverse=True)[1]


def renumbered(numbers: Indices) -> Indices:
    """Numbers such as those of groups, in the same order but from 0 with none left out."""
    return np.asarray((np.bincount(numbers) > 0).cumsum()[numbers] - 1)


def stable_order(values: NDArray[Any]) -> Indices:
    """A stable `argsort`. The unstable one is several times as quick, and serves without ties."""
    order = values.argsort()
    ordered = values[order]
    return order if (ordered[1:] > ordered[:-1]).all() else values.argsort(kind="stable")


def joined_hash(first: Hashes, second: Hashes) -> Hashes:
    """One hash of two, mixed as in SplitMix64."""
    mixed = first * np.uint64(0x9E3779B97F4A7C15) + second + np.uint64(1)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed
