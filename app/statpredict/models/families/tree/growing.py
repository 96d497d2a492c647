"""Growing a full tree with scikit-learn, on input that it cannot round away.

Its grower casts features to float32, skips small gaps, and breaks ties by position and by rounding.
So it is given ranks, in an order of rows, columns and classes that follows from the data alone.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Indices, Layout, Matrix, OutIndices, OutMatrix, Vector
from statpredict.core.kernels import kernel
from statpredict.models.averages import relative
from statpredict.models.families.family import Design
from statpredict.models.families.tree.nodes import LEAF, ancestors_among, subtree_ends
from statpredict.models.families.tree.options import TreeOptions
from statpredict.models.families.votes import number_points

Ranks = Annotated[NDArray[np.float32], Layout(np.float32, 2)]

EPSILON = float(np.finfo(np.float64).eps)
TARGET_STEPS = 2.0**32
"""Targets are rounded to this many steps of their range, so that sums of them are exact."""
TARGET_RANGE = 2.0**-4
"""Small enough for the rounding in a pure node's variance to stay under the grower's epsilon."""
NARROW = 2.0**-7
"""The share of the targets' range under which a subtree may be grown again as a whole."""
LEAST_WEIGHT = 2.0**-36
"""Relative to the largest: a lighter row would vanish from the grower's running sums."""


@dataclass(frozen=True)
class NodeSamples:
    """Distinct samples in a canonical order, each with the summed weight of its copies."""

    x: Matrix
    ranks: Ranks
    y: NDArray[Any]
    weights: Vector

    def __getitem__(self, chosen: Indices) -> "NodeSamples":
        return NodeSamples(self.x[chosen], self.ranks[chosen], self.y[chosen], self.weights[chosen])


@dataclass(frozen=True)
class Grown:
    """A tree's nodes, depth first, and its samples."""

    column: Indices
    threshold: Vector
    impurity: Vector
    """Each node's Gini index or entropy in bits; a regression does not use it."""
    leaf: Indices
    """The node that each sample ends in."""
    y: NDArray[Any]
    weights: Vector


def grow(design: Design, options: TreeOptions) -> Grown:
    by_name = np.array(sorted(range(design.x.shape[1]), key=design.columns.names.__getitem__))
    rows, classes = _canonical_rows(design, by_name)
    column, cut, impurity = _split(rows, options)
    leaf, neighbours = _route(rows, column, cut)
    return Grown(
        column=np.where(column == LEAF, LEAF, by_name[column]),
        threshold=_thresholds(rows.x, column, neighbours),
        impurity=impurity,
        leaf=leaf,
        y=classes[rows.y] if design.classes else rows.y,
        weights=rows.weights,
    )


def extremes(y: Vector, leaf: Indices, n_nodes: int) -> tuple[Vector, Vector]:
    """The least and greatest target of each leaf; infinite for a split."""
    low, high = np.full(n_nodes, np.inf), np.full(n_nodes, -np.inf)
    np.minimum.at(low, leaf, y)
    np.maximum.at(high, leaf, y)
    return low, high


def _canonical_rows(design: Design, by_name: Indices) -> tuple[NodeSamples, Indices]:
    """The rows, with classes renumbered, and the design's class for each new number."""
    ranks = np.empty(design.x.shape)
    for position, column in enumerate(by_name):
        ranks[:, position] = np.unique(design.x[:, column], return_inverse=True)[1]
    point = number_points(ranks)
    y: NDArray[Any] = design.y
    classes = np.arange(len(design.classes))
    if design.classes:
        # Entropy is summed over classes, so order them by where they lie rather than by name.
        classes = np.argsort(np.bincount(y, design.weights * np.sqrt(point + np.pi)), kind="stable")
        y = np.argsort(classes)[y]
    order = np.lexsort((design.weights, y, point))
    point, y = point[order], y[order]
    starts = np.flatnonzero(np.r_[True, (point[1:] != point[:-1]) | (y[1:] != y[:-1])])
    kept = order[starts]
    # Consecutive float32 values from 2²³ up are at least 1 apart, and do not run out at 2²⁴.
    codes = ranks[kept].astype(np.int32) + np.float32(2**23).view(np.int32)
    x = design.x[kept].take(by_name, axis=1)
    weights = np.add.reduceat(design.weights[order], starts)
    return NodeSamples(x, codes.view(np.float32), y[starts], weights), classes


def _split(rows: NodeSamples, options: TreeOptions, depth: int = 0) -> list[NDArray[Any]]:
    """Each node's column, cut between ranks and impurity, for a subtree that starts at `depth`."""
    least_leaf = options.min_samples_leaf * (1 - 1e-12) if options.min_samples_leaf > 1 else 0.0
    if depth == options.max_depth or rows.weights.sum() < 2 * least_leaf or np.ptp(rows.y) == 0:
        return [np.array([LEAF]), np.zeros(1), np.zeros(1)]
    regression = rows.y.dtype == np.float64
    tree = _fit_grower(
        replace(rows, y=_scaled(rows.y)) if regression else rows,
        criterion="squared_error" if regression else options.criterion,
        max_depth=options.max_depth and options.max_depth - depth,
        least_share=least_leaf / rows.weights.sum(),
    )
    nodes = [np.maximum(tree.feature, LEAF, dtype=np.int64), tree.threshold, tree.impurity]
    if regression and tree.node_count > 1:
        nodes = _regrow(nodes, tree, rows, options, depth)
    return [np.array(field) for field in nodes]


def _regrow(
    nodes: list[NDArray[Any]], tree: Any, rows: NodeSamples, options: TreeOptions, depth: int
) -> list[NDArray[Any]]:
    """Grow again, at their own scale, the subtrees whose leaves only look pure in the whole."""
    leaf, ends = tree.apply(rows.ranks), subtree_ends(nodes[0])
    low, high = extremes(rows.y, leaf, tree.node_count + 1)
    unfinished = (low < high)[:-1] & (tree.impurity <= EPSILON)
    if not unfinished.any():
        return nodes
    # Starting from a narrow ancestor finishes many leaves in one call of the grower.
    subtrees = np.c_[np.arange(len(ends)), ends].ravel()
    spread = np.maximum.reduceat(high, subtrees)[::2] - np.minimum.reduceat(low, subtrees)[::2]
    before = np.r_[0, np.cumsum(unfinished)]
    again = np.flatnonzero(
        unfinished | (spread <= NARROW * spread[0]) & (before[ends] > before[:-1])
    )
    order = np.argsort(leaf, kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(leaf))]
    depths = depth + tree.compute_node_depths() - 1
    pieces, done = [], 0
    for node in again[ancestors_among(again, ends)[again] == 0]:
        pieces.append([field[done:node] for field in nodes])
        done = ends[node]
        pieces.append(_split(rows[order[starts[node] : starts[done]]], options, int(depths[node])))
    pieces.append([field[done:] for field in nodes])
    return [np.concatenate(field) for field in zip(*pieces, strict=True)]


def _scaled(y: Vector) -> Vector:
    steps: Vector = np.rint((y - y.min()) / np.ptp(y) * TARGET_STEPS)
    return steps * (TARGET_RANGE / TARGET_STEPS)


def _fit_grower(
    rows: NodeSamples, criterion: str, max_depth: int | None, least_share: float
) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    grower = kind(
        criterion=criterion,
        max_depth=max_depth,
        min_weight_fraction_leaf=least_share,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        grower.fit(
            np.asfortranarray(rows.ranks),
            rows.y,
            sample_weight=relative(rows.weights, LEAST_WEIGHT),
            check_input=False,
        )
    return grower.tree_


def _route(rows: NodeSamples, column: Indices, cut: Vector) -> tuple[Indices, Matrix]:
    """Each row's leaf, and the nearest values on the two sides of each split."""
    leaf = np.empty(len(rows.x), np.int64)
    neighbours = np.where((column == LEAF)[:, None], 0.0, [-np.inf, np.inf])
    _descend(rows.x, rows.ranks, column, cut, subtree_ends(column), leaf, neighbours)
    return leaf, neighbours


def _thresholds(x: Matrix, column: Indices, neighbours: Matrix) -> Vector:
    below, above = neighbours.T
    middle = below / 2 + above / 2
    threshold: Vector = np.where((below <= middle) & (middle < above), middle, below)
    # A value such as 0.4 between 0.1 and 0.7 goes left in any units, however the midpoint rounds.
    reach = threshold + np.minimum(
        4 * EPSILON * np.abs(neighbours).max(axis=1), (above - below) / 8
    )
    for position in np.unique(column[column != LEAF]):
        splits = np.flatnonzero((column == position) & (reach < above))
        values = np.sort(x[:, position])
        nearest = values[np.searchsorted(values, reach[splits], side="right") - 1]
        threshold[splits] = np.maximum(threshold[splits], nearest)
    return threshold


@kernel
def _descend(
    x: Matrix,
    ranks: Ranks,
    column: Indices,
    cut: Vector,
    ends: Indices,
    leaf: OutIndices,
    neighbours: OutMatrix,
) -> None:
    for row in range(len(x)):
        node = 0
        while column[node] != LEAF:
            value = x[row, column[node]]
            if ranks[row, column[node]] <= cut[node]:
                neighbours[node, 0] = max(neighbours[node, 0], value)
                node += 1
            else:
                neighbours[node, 1] = min(neighbours[node, 1], value)
                node = ends[node + 1]
        leaf[row] = node
