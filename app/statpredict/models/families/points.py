"""Numbering and sampling rows by their values, so that their order never changes a fit."""

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.distinct import row_ranks


def number_points(x: Matrix) -> Indices:
    """A number from 0 for each distinct row, in a shuffle that depends on their values alone."""
    ranks = row_ranks(x)
    return np.random.default_rng(0).permutation(int(ranks.max()) + 1)[ranks]


def some_rows(z: Matrix, weights: Vector, count: int) -> tuple[Mask, Vector]:
    """About `count` distinct rows, and weights under which they resemble all of the rows.

    This is priority sampling: a row that is heavy, or often repeated, is sure to be kept. Rows are
    told apart by length, which no order of the columns changes.
    """
    lengths = np.einsum("ij,ij->i", z, z).astype(np.float32)
    point = number_points(lengths.astype(np.float64)[:, None])
    totals = np.bincount(point, weights)
    if len(totals) <= count:
        return np.ones(len(z), np.bool_), weights
    priorities = totals * (len(totals) / np.arange(1, len(totals) + 1))
    threshold = np.partition(priorities, -count)[-count]
    kept = priorities[point] >= threshold
    factors = np.maximum(threshold / totals[point[kept]], 1) * (count / len(totals))
    return kept, weights[kept] * factors


def central_values(x: Matrix) -> Vector:
    """For each column, one of its values near the median, which no outlier can move."""
    some = x[:: len(x) // 128 + 1]
    return np.array(np.sort(some, axis=0)[len(some) // 2])
