"""The exact search for splits, on columns that are sorted once.

Each column is a list of entries, `rank << 32 | row`, in order of value. A node owns the same
stretch of every list, and a split partitions the stretches stably, so that they stay sorted. A
level of the tree thus costs two passes over the table, and only ranks are ever compared.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import (
    IndexMatrix,
    Indices,
    Layout,
    Mask,
    Matrix,
    OutIndices,
    OutMatrix,
    Vector,
)
from statpredict.core.kernels import inlined, kernel
from statpredict.models.families.tree.nodes import LEAF

Entries = Annotated[NDArray[np.int64], Layout(np.int64, 2, writable=True)]
Sides = NDArray[np.uint8]

SQUARED_ERROR, GINI, ENTROPY = 0, 1, 2
RANK_SHIFT = 32
ROW_MASK = (1 << RANK_SHIFT) - 1

# A split must beat the best so far by more than rounding could, as a share of the node's sum of
# squares or of its weight. So ties go to the first column and the lowest cut, in any units.
SQUARES_TIE = 1e-9
WEIGHT_TIE = 1e-11


def sorted_entries(values: OutMatrix) -> Entries:
    """Sort each column's `values` in place, and give its entries."""
    # Sorting is twice as quick as argsort, so each value's last bits give way to its row.
    rows = (1 << values.shape[1].bit_length()) - 1
    lists = values.view(np.int64).copy()
    _tag(lists, rows)
    lists.sort(axis=1)
    for column in np.flatnonzero(_rank(lists, values, rows)):
        # Some values differed in those bits alone. A stable sort is quick on what is left.
        own, order = lists[column, None], values[column].argsort(kind="stable")
        unranked = own[0] & ROW_MASK
        own[0] = order
        _rank(own, values[column, None], ROW_MASK)
        own[0] += unranked[order] - order
    return lists


@kernel
def _tag(bits: Entries, rows: int) -> None:
    """Turn the bits of floats into integers in the same order, which end in their rows."""
    for column in range(len(bits)):
        for row in range(bits.shape[1]):
            key = bits[column, row]
            bits[column, row] = (key ^ (key >> 63 & 2**63 - 1)) & ~rows | row


@kernel
def _rank(lists: Entries, values: OutMatrix, rows: int) -> Mask:
    """Put `values` in the order of the listed rows, and turn those into entries.

    A rank is the place where the value first occurs. Gives the columns that are out of order.
    """
    disordered, unsorted = np.empty(len(lists), np.bool_), np.empty(lists.shape[1])
    for column in range(len(lists)):
        for row in range(len(unsorted)):
            unsorted[row] = values[column, row]
        rank, last, falls = 0, -math.inf, False
        for place in range(len(unsorted)):
            row = lists[column, place] & rows
            value = values[column, place] = unsorted[row]
            rank, falls, last = rank if value == last else place, falls | (value < last), value
            lists[column, place] = rank << RANK_SHIFT | row
        disordered[column] = falls
    return disordered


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
    while fewest > 0 and not _may_cut(entries, fewest - 1, 0):
        fewest -= 1
    while most < len(entries) and not _may_cut(entries, most - 1, 0):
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
        k, moved = labels[row] & ROW_MASK, weights[row]  # The mask spares a test for k < 0.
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
    samples: tuple[Vector, Vector, Vector],
    rules: tuple[int, float, float, Vector],
    scratch: tuple[Vector, Indices, Indices, Matrix],
) -> tuple[int, int]:
    """The column and the number of entries that go left, or LEAF."""
    y, weights, sizes = samples
    criterion, least_leaf, least_share, table = rules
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
def split_all(
    lists: Entries,
    samples: tuple[Vector, Vector, Vector],
    rules: tuple[int, float, float, Vector],
    n_classes: int,
    max_depth: int,
    leaf: OutIndices,
) -> IndexMatrix:
    """Grow a tree. Gives, depth first, each node's column and the ranks on either side of its cut.

    `samples` holds the targets or classes, the criterion's weights, and the weights that a leaf's
    size is measured in. `rules` holds the criterion, the least size of a leaf, the least share of a
    side, and n·ln n for each n if all weights are whole. `leaf` receives each row's last node.
    """
    n = len(leaf)
    places, by_class = np.full(n_classes, -1), np.empty((3, n_classes))
    scratch = np.empty(n), np.empty(n, np.int64), places, by_class
    sides, spare = np.empty(n, np.uint8), np.empty(n, np.int64)
    nodes, n_nodes = np.empty((2 * n - 1, 3), np.int64), 0
    # Each waiting node's stretch, its depth, and a column whose stretch lists its rows.
    waiting = [(0, n, 0, 0)]
    while waiting:
        start, stop, depth, member = waiting.pop()
        column, cut = LEAF, 0
        if depth < max_depth and stop - start > 1:
            column, cut = _best_split(lists, start, stop, member, samples, rules, scratch)
        nodes[n_nodes, 0] = column
        if column == LEAF:
            for place in range(start, stop):
                leaf[lists[member, place] & ROW_MASK] = n_nodes
        else:
            nodes[n_nodes, 1] = lists[column, start + cut - 1] >> RANK_SHIFT
            nodes[n_nodes, 2] = lists[column, start + cut] >> RANK_SHIFT
            _apply_split(lists, start, stop, column, cut, sides, spare)
            waiting.append((start + cut, stop, depth + 1, column))
            waiting.append((start, start + cut, depth + 1, column))
        n_nodes += 1
    return nodes[:n_nodes]
