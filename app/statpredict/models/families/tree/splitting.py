"""The exact search for splits, on columns that are sorted once.

A node owns the same stretch of every column's list of entries, and a split partitions the stretches
stably, so that they stay sorted. A level of the tree thus costs two passes over the table, and only
ranks are ever compared.

`& ROW_MASK` also shows the compiler that an index is not negative, which spares it a test.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import (
    IndexMatrix,
    Indices,
    Layout,
    OutIndexMatrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Vector,
)
from statpredict.core.kernels import inlined, kernel
from statpredict.models.families.tree.nodes import LEAF
from statpredict.models.families.tree.sorting import RANK_SHIFT, ROW_MASK, Entries

Sides = Annotated[NDArray[np.uint8], Layout(np.uint8, 1, writable=True)]
Samples = tuple[Vector, Vector, Vector]
"""Each row's target or class, its weight in the criterion, and its weight in the size of a leaf."""
Scratch = tuple[OutVector, OutIndices, OutIndices, OutMatrix]
"""Each row's deviation and its class's number within the node; each class's number and sums."""

SQUARED_ERROR, GINI, ENTROPY = 0, 1, 2

# A split must beat the best so far by more than rounding could, as a share of the node's sum of
# squares or of its weight. So ties go to the first column and the lowest cut, in any units.
SQUARES_TIE = 1e-9
WEIGHT_TIE = 1e-11


class Rules(NamedTuple):
    criterion: int
    max_depth: int
    least_leaf: float
    least_share: float
    n_log_n: OutVector
    """n·ln n for each n, if all weights are whole; otherwise empty."""


def split_all(
    lists: Entries, samples: Samples, rules: Rules, n_classes: int
) -> tuple[IndexMatrix, Indices]:
    """Grow a tree. Gives, depth first, each node's column and the ranks on either side of its cut;
    and each row's leaf."""
    n = len(samples[0])
    leaf, labels, spare = (np.empty(n, np.int64) for _ in range(3))
    scratch = np.empty(n), labels, np.full(n_classes, -1), np.empty((3, n_classes))
    nodes, waiting = np.empty((2 * n - 1, 3), np.int64), np.empty((n, 4), np.int64)
    sides, waiting[0] = np.empty(n, np.uint8), (0, n, 0, 0)
    n_nodes = _split_all(lists, samples, rules, scratch, sides, spare, waiting, nodes, leaf)
    return nodes[:n_nodes], leaf


@inlined
def _centre(entries: Indices, y: Vector, weights: Vector, amounts: Vector) -> tuple[float, float]:
    """Set each row's weighted deviation from the node's mean; give the weight and sum of squares.

    Deviations are in units of the node's own range, so no scale of targets is lost to rounding.
    """
    origin = y[entries[0] & ROW_MASK]
    weight = total = extent = squares = 0.0
    for entry in entries:
        row = entry & ROW_MASK
        weight += weights[row]
        total += weights[row] * (y[row] - origin)
        extent = max(extent, abs(y[row] - origin))
    if extent == 0:
        return weight, 0.0
    mean = total / weight
    for entry in entries:
        row = entry & ROW_MASK
        deviation = (y[row] - origin - mean) / extent
        amounts[row] = weights[row] * deviation
        squares += amounts[row] * deviation
    return weight, squares


@inlined
def _count(
    entries: Indices, y: Vector, weights: Vector, places: Indices, labels: Indices, totals: Vector
) -> tuple[float, int]:
    """Number the node's classes from 0 and total them; give its weight and number of classes.

    The search then pays only for the classes that are present. `places` is all −1 between calls.
    """
    weight, present = 0.0, 0
    for entry in entries:
        row = entry & ROW_MASK
        true = int(y[row])
        if places[true] < 0:
            places[true], totals[present] = present, 0.0
            present += 1
        labels[row] = places[true]
        totals[places[true]] += weights[row]
        weight += weights[row]
    for entry in entries:
        places[int(y[entry & ROW_MASK])] = -1
    return weight, present


@inlined
def _allowed(entries: Indices, sizes: Vector, least_leaf: float) -> tuple[int, int]:
    """The fewest and the most entries that may go left, for each side to weigh `least_leaf`."""
    fewest, most = 1, len(entries) - 1
    if least_leaf > 0:
        size = sizes[entries[0] & ROW_MASK]
        while size < least_leaf and fewest <= most:
            size += sizes[entries[fewest] & ROW_MASK]
            fewest += 1
        size = sizes[entries[most] & ROW_MASK]
        while size < least_leaf and fewest <= most:
            most -= 1
            size += sizes[entries[most] & ROW_MASK]
    return fewest, most


@inlined
def _nearly_allowed(entries: Indices, sizes: Vector, least_side: float) -> tuple[int, int]:
    """`_allowed`, widened past equal values, so that a rare category can still be split off."""
    fewest, most = _allowed(entries, sizes, least_side)
    # Under uneven weights no cut may qualify; the two nearest then do.
    fewest, most = min(fewest, most), max(fewest, most)
    while fewest > 0 and not _may_cut(entries, fewest - 1, fewest):
        fewest -= 1
    while most < len(entries) and not _may_cut(entries, most - 1, most):
        most += 1
    return fewest, most


# Each scan finds the cut whose merit passes `bar`, and gives the new bar and the number of entries
# that go left, or 0. It multiplies out the division, which only a better cut then pays for.
# No row weighs under 1, and nor may a side whose weight has been rounded away.


@inlined
def _scan_squares(
    entries: Indices,
    fewest: int,
    weights: Vector,
    amounts: Vector,
    weight: float,
    bar: float,
    tie: float,
) -> tuple[float, int]:
    cut, left, total = 0, 0.0, 0.0
    for place in range(len(entries) - 1):
        entry = entries[place]
        left += weights[entry & ROW_MASK]
        total += amounts[entry & ROW_MASK]
        product = left * max(weight - left, 1.0)
        if total * total > bar * product and _may_cut(entries, place, fewest):
            bar, cut = total * total / product + tie / weight, place + 1
    return bar, cut


@inlined
def _scan_gini(
    entries: Indices,
    fewest: int,
    weights: Vector,
    labels: Indices,
    totals: Vector,
    counts: Vector,
    weight: float,
    bar: float,
) -> tuple[float, int]:
    """The merit is Σ nₖ² / n, summed over the two sides."""
    cut, left, left_squares, right_squares = 0, 0.0, 0.0, 0.0
    for k in range(len(totals)):
        counts[k] = 0.0
        right_squares += totals[k] * totals[k]
    for place in range(len(entries) - 1):
        row = entries[place] & ROW_MASK
        k, moved = labels[row] & ROW_MASK, weights[row]
        rise = 2 * counts[k] + moved
        counts[k] += moved
        left += moved
        left_squares += moved * rise
        right_squares += moved * (rise - 2 * totals[k])
        right = max(weight - left, 1.0)
        merit = left_squares * right + right_squares * left
        if merit > bar * (left * right) and _may_cut(entries, place, fewest):
            bar, cut = merit / (left * right) + WEIGHT_TIE * weight, place + 1
    return bar, cut


@inlined
def _scan_entropy(
    entries: Indices,
    fewest: int,
    weights: Vector,
    labels: Indices,
    totals: Vector,
    counts: Vector,
    terms: Vector,
    table: Vector,
    weight: float,
    bar: float,
) -> tuple[float, int]:
    """The merit is Σ nₖ·ln nₖ − n·ln n, summed over the two sides."""
    cut, left, summed = 0, 0.0, 0.0
    for k in range(len(totals)):
        counts[k], terms[k] = 0.0, _n_log_n(totals[k], table)
        summed += terms[k]
    for place in range(len(entries) - 1):
        row = entries[place] & ROW_MASK
        k = labels[row] & ROW_MASK
        counts[k] += weights[row]
        left += weights[row]
        term = _n_log_n(counts[k], table) + _n_log_n(totals[k] - counts[k], table)
        summed += term - terms[k]
        terms[k] = term
        merit = summed - _n_log_n(left, table) - _n_log_n(weight - left, table)
        if merit > bar and _may_cut(entries, place, fewest):
            bar, cut = merit + WEIGHT_TIE * weight, place + 1
    return bar, cut


@inlined
def _n_log_n(n: float, table: Vector) -> float:
    if len(table):
        return float(table[int(n) & ROW_MASK])
    return n * math.log(n) if n > 0 else 0.0


@inlined
def _may_cut(entries: Indices, place: int, fewest: int) -> bool:
    differ = entries[place] >> RANK_SHIFT != entries[place + 1] >> RANK_SHIFT
    return bool(differ and place + 1 >= fewest)


@inlined
def _varies(entries: Indices) -> bool:
    return bool(entries[0] >> RANK_SHIFT != entries[-1] >> RANK_SHIFT)


@inlined
def _partition(entries: Indices, goes_right: Sides, spare: Indices) -> None:
    """Stable, and without a branch: each entry is written to both sides, and one side keeps it."""
    n_right = 0
    for place in range(len(entries)):
        entry = entries[place]
        entries[(place - n_right) & ROW_MASK] = spare[n_right & ROW_MASK] = entry
        n_right += goes_right[entry & ROW_MASK]
    right = entries[len(entries) - n_right :]
    for place in range(len(right)):
        right[place] = spare[place]


@inlined
def _best_split(
    lists: Entries,
    start: int,
    stop: int,
    member: int,
    samples: Samples,
    rules: Rules,
    scratch: Scratch,
) -> tuple[int, int]:
    """The column and the number of entries that go left, or LEAF."""
    y, weights, sizes = samples
    criterion, _, least_leaf, least_share, table = rules
    amounts, labels, places, by_class = scratch
    members = lists[member, start:stop]
    weight, present, squares = 0.0, 0, 0.0
    if criterion != SQUARED_ERROR:
        weight, present = _count(members, y, weights, places, labels, by_class[0])
    # The Gini index of two classes is their variance, which is quicker to scan.
    if criterion == SQUARED_ERROR or (criterion == GINI and present == 2):
        criterion = SQUARED_ERROR
        weight, squares = _centre(members, y, weights, amounts)
    best, best_cut, bar = LEAF, 0, -math.inf
    if squares == 0 and present < 2:
        return best, best_cut
    totals, counts, terms = by_class[0, :present], by_class[1], by_class[2]
    least_side = 0.0
    for entry in members[: len(members) if least_share else 0]:
        least_side += least_share * (1 - 1e-9) * sizes[entry & ROW_MASK]
    for column in range(len(lists)):
        if not _varies(lists[column, start:stop]):
            continue
        fewest, most = _allowed(lists[column, start:stop], sizes, least_leaf)
        if least_side > least_leaf:
            low, high = _nearly_allowed(lists[column, start:stop], sizes, least_side)
            fewest, most = max(fewest, low), min(most, high)
        entries = lists[column, start : start + most + 1]
        if criterion == SQUARED_ERROR:
            tie = SQUARES_TIE * squares
            bar, cut = _scan_squares(entries, fewest, weights, amounts, weight, bar, tie)
        elif criterion == GINI:
            bar, cut = _scan_gini(entries, fewest, weights, labels, totals, counts, weight, bar)
        else:
            bar, cut = _scan_entropy(
                entries, fewest, weights, labels, totals, counts, terms, table, weight, bar
            )
        if cut:
            best, best_cut = column, cut
            if criterion == SQUARED_ERROR and bar * weight > squares:
                break  # Both sides are pure, so no later column can do better.
    return best, best_cut


@inlined
def _apply_split(
    lists: Entries, start: int, stop: int, column: int, cut: int, sides: Sides, spare: Indices
) -> None:
    if stop - start == 2:  # Two leaves, whose rows are read from `column`.
        return
    for place in range(start, stop):
        sides[lists[column, place] & ROW_MASK] = place >= start + cut
    # A column that is constant here is never read below this node, so it can stay as it is.
    for other in range(len(lists)):
        if other != column and _varies(lists[other, start:stop]):
            _partition(lists[other, start:stop], sides, spare)


@kernel
def _split_all(
    lists: Entries,
    samples: Samples,
    rules: Rules,
    scratch: Scratch,
    sides: Sides,
    spare: OutIndices,
    waiting: OutIndexMatrix,
    nodes: OutIndexMatrix,
    leaf: OutIndices,
) -> int:
    """Gives the number of nodes. `waiting` is a stack that starts with the root: each node's
    stretch, its depth, and a column whose stretch lists its rows."""
    n_nodes = top = 0
    while top >= 0:
        start, stop = waiting[top, 0], waiting[top, 1]
        depth, member = waiting[top, 2], waiting[top, 3]
        column, cut = LEAF, 0
        if depth < rules.max_depth and stop - start > 1:
            column, cut = _best_split(lists, start, stop, member, samples, rules, scratch)
        nodes[n_nodes, 0] = column
        if column == LEAF:
            for place in range(start, stop):
                leaf[lists[member, place] & ROW_MASK] = n_nodes
            top -= 1
        else:
            nodes[n_nodes, 1] = lists[column, start + cut - 1] >> RANK_SHIFT
            nodes[n_nodes, 2] = lists[column, start + cut] >> RANK_SHIFT
            _apply_split(lists, start, stop, column, cut, sides, spare)
            # The right child takes its parent's place, under the left one.
            right, top = top, top + 1
            waiting[top, 0] = start
            waiting[top, 1] = waiting[right, 0] = start + cut
            waiting[top, 2] = waiting[right, 2] = depth + 1
            waiting[top, 3] = waiting[right, 3] = column
        n_nodes += 1
    return n_nodes
