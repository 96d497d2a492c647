"""Which features the label depends on, even where it depends on several only jointly.

Parity or a checkerboard among noise features shows nothing one feature at a time, so greedy models
never start on it. Here each column becomes a few cosines of its rank, and every set of up to six
columns that there is time for gets a χ² test of the products of its cosines against the label.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.averages import relative
from statpredict.models.selection.problem import Problem

Floats = NDArray[np.float32]

# The columns in a set, and the cosines of each: few find broad shapes, and more find fine ones.
_MAIN_EFFECTS = (1, 3, 8)
_INTERACTIONS = ((2, 1), (2, 3), (2, 8), (3, 1), (3, 3), (4, 1), (5, 1), (6, 1))
# The chance that one kind of test names a set that has no bearing. It is low because the features
# are chosen on the samples that then validate them, so a lucky one would flatter its model. Beside
# a sure main effect others are let in readily: a feature too many costs less than one too few.
_STRICT, _LENIENT = 0.003, 0.1
_MOST_ROWS, _LEAST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 5_000, 300, 300, 8
# The multiplications that one kind of test may take for each cell of the table.
_WORK_A_CELL = 4_000


def relevant_features(problem: Problem) -> tuple[str, ...]:
    """In the table's order. A table too wide to search has none."""
    rows, groups = problem.rows, problem.grouping.groups
    if not 1 < rows.x.shape[1] <= _MOST_COLUMNS:
        return ()
    # The tests need independent rows, so one speaks for each group. They come in a random order.
    chosen = np.unique(groups, return_index=True)[1][:_MOST_ROWS]
    weights = np.bincount(groups, relative(rows.weights))[: len(chosen)]
    labels = _indicators(rows.truth[chosen]) if rows.classes else _scores(rows.targets[chosen])
    labels = (labels - np.average(labels, 0, weights)) * weights[:, None]
    cosines = np.stack([_cosines(column) for column in rows.x[chosen].T])

    found = _main_effects(cosines, labels, _STRICT)
    if found:
        # With the strong effects taken out, weaker ones and interactions stand out.
        terms = cosines[sorted(found), : _MAIN_EFFECTS[1]].reshape(-1, len(chosen)).T
        labels = labels - terms @ np.linalg.lstsq(terms, labels)[0]
        found |= _main_effects(cosines, labels, _LENIENT)
    for order, count in _INTERACTIONS:
        found |= _significant(cosines[:, :count], labels, order, _STRICT)
    return tuple(dict.fromkeys(rows.columns.features[column] for column in sorted(found)))


def _main_effects(cosines: Floats, labels: Matrix, chance: float) -> set[int]:
    tests = (_significant(cosines[:, :n], labels, 1, chance) for n in _MAIN_EFFECTS)
    return set().union(*tests)


def _significant(cosines: Floats, labels: Matrix, order: int, chance: float) -> set[int]:
    """The columns of the sets that pass, by Bonferroni's rule. A large search takes fewer rows."""
    from scipy.special import chdtri

    width, count, n_rows = cosines.shape
    n_sets = math.comb(width, order)
    work_a_row = max(n_sets, 1) * count**order * labels.shape[1]
    affordable = _WORK_A_CELL * n_rows * width // work_a_row
    if not n_sets or affordable < min(n_rows, _LEAST_ROWS):
        return set()
    cosines, whitened = cosines[..., :affordable], _orthonormal(labels[:affordable])
    if not len(whitened):
        return set()
    freedom = cosines.any(axis=2).sum(axis=1)
    found = set()
    for heads, tails, statistics in _statistics(cosines, whitened, order):
        degrees = np.outer(freedom[heads].prod(axis=1), freedom[tails].prod(axis=1))
        limits = chdtri(len(whitened) * np.arange(1, count**order + 1), chance / n_sets)
        at_head, at_tail = np.nonzero(statistics > np.append(np.inf, limits)[degrees])
        found |= {*heads[at_head].ravel().tolist(), *tails[at_tail].ravel().tolist()}
    return found


def _statistics(
    cosines: Floats, labels: Floats, order: int
) -> Iterator[tuple[Indices, Indices, Floats]]:
    """χ² for each set of columns, as matrices of the sets' first halves by their second halves."""
    width, _, n_rows = cosines.shape
    head_size = (order + 1) // 2
    starts, tails = (_sets(width, size) for size in (head_size - 1, order - head_size))
    start_terms, tail_terms = _products(cosines, starts), _products(cosines, tails)
    for last in range(head_size - 1, width - tails.shape[1]):
        before, after = (starts < last).all(axis=1), np.count_nonzero((tails <= last).any(axis=1))
        heads = np.column_stack([starts[before], np.full(before.sum(), last)])
        weighted = (cosines[last][:, None] * labels).reshape(-1, n_rows)
        head_terms = (start_terms[before][:, :, None] * weighted).reshape(-1, n_rows)
        later = tail_terms[after:].reshape(-1, n_rows).T
        # A term that is large where the labels vary most has a variance above the usual 1.
        variances = np.maximum(np.square(head_terms) @ np.square(later), 1)
        squares = np.square(head_terms @ later) / variances
        squares = squares.reshape(len(heads), -1, len(tails) - after, tail_terms.shape[1])
        yield heads, tails[after:], squares.sum(axis=(1, 3))


def _sets(width: int, size: int) -> Indices:
    return np.array(list(combinations(range(width), size)), np.int64)


def _products(cosines: Floats, sets: Indices) -> Floats:
    """(sets, terms, rows): every product of one cosine from each of a set's columns."""
    n_rows = cosines.shape[2]
    terms = np.ones((len(sets), 1, n_rows), np.float32)
    for columns in sets.T:
        terms = (terms[:, :, None] * cosines[columns][:, None]).reshape(len(sets), -1, n_rows)
    return terms


def _cosines(column: Vector) -> Floats:
    """Uncorrelated, with mean 0 and variance 1. A column of few values has zeros for the rest."""
    ranks, n_values = _ranks(column)
    count = min(n_values - 1, _MAIN_EFFECTS[-1])
    waves = np.cos(np.pi * np.outer(ranks, np.arange(count + 1)))
    cosines = np.zeros((_MAIN_EFFECTS[-1], len(column)), np.float32)
    cosines[:count] = np.linalg.qr(waves)[0].T[1:] * math.sqrt(len(column))
    return cosines


def _ranks(values: Vector) -> tuple[Vector, int]:
    """Between 0 and 1, and the number of distinct values."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[inverse] / len(values), len(counts)


def _scores(targets: Vector) -> Matrix:
    """Normal scores, on which neither the targets' scale nor an outlier tells."""
    from scipy.special import ndtri

    return np.asarray(ndtri(_ranks(targets)[0])[:, None])


def _indicators(classes: Indices) -> Matrix:
    """Of the commonest classes but one, which the others imply."""
    counts = np.bincount(classes)
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_CLASSES)]
    return np.asarray(classes[:, None] == commonest[: max(len(commonest) - 1, 1)], np.float64)


def _orthonormal(labels: Matrix) -> Floats:
    """Rows that span the labels' columns, so that each adds one degree of freedom."""
    vectors, sizes, _ = np.linalg.svd(labels, full_matrices=False)
    return np.asarray(vectors.T[sizes > 1e-6], np.float32)
