"""Which equal samples are copies of one another, and which met by chance.

A copy must be held out with its original, or the model is tested on what it has learned. Samples
that are equal by chance must not be: new samples will meet old ones just as often.

A cell is a set of samples with the same features and label. Each cell's count is tested against
the count that the frequencies of its values would lead one to expect.
"""

from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector

_FALSE_DISCOVERY_RATE = 0.1
_ROUNDS = 6
# Fewer cells than this may all have an even count by chance or by design.
_LEAST_CELLS_POSTED = 30
# A cell is a default row if it holds a fold's share of the table, or if it holds the smaller share
# and is this many times as large as its class's median cell.
_FOLD_SHARE, _DEFAULT_SHARE, _DEFAULT_RATIO = 0.2, 0.02, 10
_COARSE_SHARE = 2 / 3
# How many rows' worth of weight a value's overall frequency has beside its frequency in context.
_PRIOR_ROWS = 2.0


class Cells(NamedTuple):
    """One entry a cell."""

    counts: Indices
    points: Indices
    """Cells with the same features share a number, which is their row in the matrix of points."""
    strata: Indices
    """The class, or zeros. A class that was oversampled is judged apart from the others."""


def independent_draws(cells: Cells, points: Matrix) -> Indices:
    """How many of each cell's samples are independent. The others are copies of those.

    `points` holds the distinct rows of features.
    """
    from scipy.special import gammainc

    counts = -(-cells.counts // _postings(cells.counts))
    tested = (counts > 1) & ~_are_defaults(counts, cells.strata)
    if not tested.any() or _are_coarse(cells.points):
        return counts
    at_point = np.bincount(cells.points, counts).astype(np.int64)
    chance = _chances(points, at_point, np.unique(cells.points[tested]))
    tested &= ~_recur(counts, cells.points, tested, counts.sum() * chance)

    draws = counts
    for _ in range(_ROUNDS):  # Copies swell the table, so each one found lowers what is expected.
        share = draws / np.bincount(cells.points, draws)[cells.points]
        expected = np.maximum(draws.sum() * chance[cells.points] * share, 1e-12)
        # The Poisson chance of so many samples, given that there is one.
        p_values = np.where(tested, gammainc(counts, expected) / -np.expm1(-expected), 1.0)
        copied = _discoveries(p_values, cells.strata)
        draws = np.where(copied, np.clip(expected.astype(np.int64), 1, counts), counts)
    return draws


def _postings(counts: Indices) -> int:
    """How often the table was posted. Chance makes at most half of the counts multiples of k."""
    if len(counts) < _LEAST_CELLS_POSTED:
        return 1
    values, cells = np.unique(counts, return_counts=True)
    beyond_chance = len(counts) / 2 + 1.5 * np.sqrt(len(counts))  # Three standard deviations.
    factors = np.union1d(np.gcd.outer(values, values[cells.argmax()]), [1, 2])
    return int(max(k for k in factors if cells[values % k == 0].sum() > beyond_chance))


def _are_defaults(counts: Indices, strata: Indices) -> Mask:
    """Cells so large, such as a form left blank, that many new samples will fall in them too."""
    sizes = np.bincount(strata)
    ordered = counts[np.lexsort((counts, strata))]
    medians = np.where(sizes > 1, ordered[sizes.cumsum() - sizes // 2 - 1], 1)
    shares = counts / counts.sum()
    stand_out = (shares >= _DEFAULT_SHARE) & (counts > _DEFAULT_RATIO * medians[strata])
    defaults: Mask = stand_out | (shares > _FOLD_SHARE)
    return defaults


def _are_coarse(points: Indices) -> bool:
    """Whether most cells share their features with another label, which no copy does.

    Samples then meet all the time, however much more often than their values' frequencies suggest.
    """
    return bool(np.mean(np.bincount(points)[points] > 1) > _COARSE_SHARE)


def _chances(points: Matrix, counts: Indices, wanted: Indices) -> Vector:
    """The chance that a sample falls on each of the wanted points, judged by all other points.

    It is a product over the features, by the chain rule. A factor is the greatest of three
    estimates, so that features which depend on each other do not make a row look unlikely.
    """
    chances, total = np.ones(len(points)), counts.sum()
    context, in_context = np.zeros(len(points), np.int64), total - counts
    for column in points.T:
        values, codes = np.unique(column, return_inverse=True)
        overall = (np.bincount(codes, counts)[codes] - counts) / np.maximum(total - counts, 1)
        overall = np.maximum(overall, _grid_chance(values))
        if in_context[wanted].any():
            context = np.unique(context * len(values) + codes, return_inverse=True)[1]
            agreeing = np.bincount(context, counts)[context] - counts
            given = (agreeing + _PRIOR_ROWS * overall) / (in_context + _PRIOR_ROWS)
            overall, in_context = np.maximum(overall, given), agreeing
        chances *= overall
        if chances[wanted].max() * total < 1e-9:
            break
    return chances


def _grid_chance(values: Vector) -> float:
    """The chance of one value, were all as likely on the finest grid that the sorted ones show."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 0.5
    step = np.diff(values).min()
    return float(step / (values[-1] - values[0] + step))


def _recur(counts: Indices, points: Indices, tested: Mask, expected: Vector) -> Mask:
    """Cells whose features also come with other labels, far more often than was expected.

    A copy keeps its label, so such features recur by their nature, as a dose or a product does.
    Where many do, the cells whose labels happen to agree are taken to be of the same kind.
    """
    others = np.bincount(points, counts)[points] - counts
    recur: Mask = tested & (others > 10 * expected[points])
    return tested if recur.sum() >= max(3, 0.1 * tested.sum()) else recur


def _discoveries(p_values: Vector, strata: Indices) -> Mask:
    """The Benjamini–Hochberg procedure, within each stratum."""
    order, sizes = np.lexsort((p_values, strata)), np.bincount(strata)
    ordered, owners = p_values[order], strata[order]
    ranks = np.arange(1, len(order) + 1) - (sizes.cumsum() - sizes)[owners]
    passed = ordered <= _FALSE_DISCOVERY_RATE * ranks / sizes[owners]
    limits = np.full(len(sizes), -1.0)
    np.maximum.at(limits, owners[passed], ordered[passed])
    return p_values <= limits[strata]
