"""Growing a full tree, and measuring its nodes."""

from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Matrix, OutMatrix, OutVector, Vector
from statpredict.core.kernels import kernel
from statpredict.models.averages import relative
from statpredict.models.families.family import Design
from statpredict.models.families.tree import splitting
from statpredict.models.families.tree.nodes import LEAF, subtree_ends
from statpredict.models.families.tree.options import TreeOptions
from statpredict.models.families.tree.sorting import sorted_entries

EPSILON = float(np.finfo(np.float64).eps)
LEAST_WEIGHT = 2.0**-36
"""Relative to the largest: a lighter row would vanish from the search's running sums."""
CRITERIA = {"gini": splitting.GINI, "entropy": splitting.ENTROPY}


@dataclass(frozen=True)
class Grown:
    """Arrays with an entry for each node, depth first."""

    column: Indices
    threshold: Vector
    ends: Indices
    weight: Vector
    mean: Matrix
    """The mean target in one column, or each class's share."""
    leaf: Indices
    """For each row of the design, the node that it ends in."""


def grow(design: Design, options: TreeOptions, class_weights: Vector) -> Grown:
    # Ties go to the first column, so the columns are taken in the order of their names.
    by_name = np.array(sorted(range(design.x.shape[1]), key=design.columns.names.__getitem__))
    values = np.ascontiguousarray(design.x.T[by_name])
    lists = sorted_entries(values)

    weights = design.weights
    if design.classes:
        weights = weights * class_weights[design.y.astype(np.int64)]
    weights = relative(weights, LEAST_WEIGHT)
    weights /= weights.min()
    criterion = CRITERIA[options.criterion] if design.classes else splitting.SQUARED_ERROR
    least_leaf = options.min_samples_leaf * (1 - 1e-12) if options.min_samples_leaf > 1 else 0.0
    table = _n_log_n_table(weights) if criterion == splitting.ENTROPY else np.empty(0)
    samples = design.y.astype(np.float64), weights, design.weights
    max_depth = options.max_depth or len(weights)
    rules = splitting.Rules(criterion, max_depth, least_leaf, options.min_share or 0.0, table)
    nodes, leaf = splitting.split_all(lists, samples, rules, len(design.classes))

    column = np.where(nodes[:, 0] == LEAF, LEAF, by_name[nodes[:, 0]])
    ends = subtree_ends(column)
    weight, mean = _measure_leaves(design, leaf, len(column))
    _measure_splits(column, ends, weight, mean)
    threshold = np.zeros(len(column))
    _place_thresholds(nodes, values, threshold)
    return Grown(column, threshold, ends, weight, mean, leaf)


def _n_log_n_table(weights: Vector) -> Vector:
    """n·ln n for every total that the weights can have, if they are small whole numbers."""
    if weights.mean() > 16 or (weights % 1).any():
        return np.empty(0)
    n = np.arange(weights.sum() + 1)
    return np.asarray(n * np.log(np.maximum(n, 1)))


def _measure_leaves(design: Design, leaf: Indices, n_nodes: int) -> tuple[Vector, Matrix]:
    weight = np.bincount(leaf, design.weights, n_nodes).astype(np.float64)
    shares = design.weights / weight[leaf]
    if width := len(design.classes):
        mean = np.bincount(leaf * width + design.y, shares, n_nodes * width)
    else:
        # Measured from the leaf's least target, a pure leaf's mean is exact.
        mean = np.full(n_nodes, np.inf)
        np.minimum.at(mean, leaf, design.y)
        mean += np.bincount(leaf, (design.y - mean[leaf]) * shares, n_nodes)
    return weight, np.asarray(mean, np.float64).reshape(n_nodes, -1)


@kernel
def _measure_splits(column: Indices, ends: Indices, weight: OutVector, mean: OutMatrix) -> None:
    for node in range(len(column) - 1, -1, -1):
        if column[node] != LEAF:
            left, right = node + 1, ends[node + 1]
            weight[node] = weight[left] + weight[right]
            share = weight[right] / weight[node]
            for k in range(mean.shape[1]):
                mean[node, k] = mean[left, k] + (mean[right, k] - mean[left, k]) * share


@kernel
def _place_thresholds(nodes: IndexMatrix, values: Matrix, thresholds: OutVector) -> None:
    """Midway between the values on either side of each cut. `values` are the sorted columns."""
    for node in range(len(nodes)):
        column, low, high = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if column == LEAF:
            continue
        below, above = values[column, low], values[column, high]
        middle = below / 2 + above / 2
        threshold = middle if below <= middle < above else below
        # A value such as 0.4 between 0.1 and 0.7 goes left, however the midpoint rounds.
        reach = threshold + min(4 * EPSILON * max(abs(below), abs(above)), (above - below) / 8)
        while high - low > 1:
            half = (low + high) // 2
            within = values[column, half] <= reach and values[column, half] < above
            low, high = (half, high) if within else (low, half)
        thresholds[node] = max(threshold, values[column, low])
