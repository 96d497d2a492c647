"""Growing one tree on histograms of gradients, always splitting the leaf that gains the most.

A row has `lanes` statistics: its gradient in one or several directions, and last its hessian.
A histogram sums them in slots (see `draw_slots`). A numeric column's slots are kept as running
totals, so that any cut is scored at once, and a child's histogram is its parent's less its
sibling's.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, OutVector, Vector
from statpredict.core.kernels import inlined, kernel
from statpredict.models.families.boosting.arrays import (
    Bytes,
    OutRows,
    OutShorts,
    Slots,
)
from statpredict.models.families.boosting.binning import BINS, GAP
from statpredict.models.families.boosting.workspace import NARROW, WIDE, Rules, Tree, Workspace
from statpredict.models.families.lanes import adder

View = tuple[Bytes, Indices, Mask, Indices, Slots, Indices]
"""A tree's view of the table: the bins, each column's size and kind, and `draw_slots`' layout
(the columns drawn, their slots and their starts)."""

# A leaf's record: the ranges of its drawn and its other rows, its best split, and its place.
_DRAWN, _OTHERS, _COLUMN, _CUT, _GAP_LEFT, _LANE, _PLACE = 0, 2, 4, 5, 6, 7, 8

# Gains this close are equal, so that rounding never chooses between two splits.
_TIE = 1 + 1e-9
# A share of a node's hessian this small is what subtraction leaves of nothing.
_EMPTY = 1e-11
# However many categories it orders, a split keeps this share of its gain.
_LEAST_KEPT = 0.1

# Numba compiles a helper again for each literal that it is given, but not for a converted one.
_plain = cast(Callable[[object], int], np.int64)
_add_narrow, _add_wide = adder(NARROW), adder(WIDE)


@inlined
def _add(target: OutVector, slot: int, source: Vector, other: int, lanes: int) -> None:
    if lanes == NARROW:
        _add_narrow(target, slot * NARROW, source, other * NARROW)
    else:
        _add_wide(target, slot * WIDE, source, other * WIDE)


@inlined
def _at(values: Vector, slot: int, lane: int, lanes: int) -> float:
    return values[np.uint64(slot * lanes + lane)]  # type: ignore[no-any-return]


@inlined
def _fill(histogram: OutVector, rows: OutRows, stats: Vector, view: View, lanes: int) -> None:
    bins, _, categorical, columns, slots, starts = view
    for cell in range(starts[len(columns)] * lanes):
        histogram[cell] = 0.0
    for position in range(len(rows)):
        row = rows[position]
        for j in range(len(columns)):
            slot = slots[np.uint64(j * BINS + bins[row, np.uint64(columns[j])])]
            _add(histogram, slot, stats, row, lanes)
    for j in range(len(columns)):
        if not categorical[columns[j]]:
            for slot in range(starts[j] + 1, starts[j + 1]):
                _add(histogram, slot, histogram, slot - 1, lanes)


@inlined
def _sort_categories(
    histogram: OutVector,
    first: int,
    stop: int,
    lane: int,
    lanes: int,
    rules: Rules,
    work: Workspace,
) -> int:
    """Order the categories present by mean gradient, with running totals. Returns how many."""
    totals, keys, order = work.category_totals, work.category_keys, work.category_order
    gradient = hessian = 0.0
    for slot in range(first, stop):
        gradient += _at(histogram, slot, lane, lanes)
        hessian += _at(histogram, slot, lanes - 1, lanes)
    count = _plain(0)
    for slot in range(first, stop):
        own = _at(histogram, slot, lanes - 1, lanes)
        if own > _EMPTY * hessian:
            excess = _at(histogram, slot, lane, lanes) - own * gradient / hessian
            key, place = np.float32(excess / (own + rules.category_smoothing)), count
            while place and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, slot
            count += 1
    for cell in range((count + 1) * lanes):
        totals[cell] = 0.0
    for place in range(count):
        _add(totals, place + 1, totals, place, lanes)
        _add(totals, place + 1, histogram, order[place], lanes)
    return count


@inlined
def _best_cut(
    totals: OutVector, gap: int, last: int, phase: float, lanes: int, rules: Rules
) -> tuple[float, int, int]:
    """The gain, the last slot on the left, and whether gaps go left too, among running totals."""
    penalty, least, tries = rules.penalty, rules.least_hessian, rules.tries
    hessian, gaps = _at(totals, last, lanes - 1, lanes), _at(totals, gap, lanes - 1, lanes)
    least = max(least, _EMPTY * hessian)
    has_gaps = gaps > _EMPTY * hessian
    low, high = gap, last
    while low < last and _at(totals, low, lanes - 1, lanes) < least:
        low += 1
    while high > low and hessian - _at(totals, high - 1, lanes - 1, lanes) + gaps < least:
        high -= 1
    whole = 0.0
    for lane in range(lanes - 1):
        whole += _at(totals, last, lane, lanes) ** 2
    whole /= hessian + penalty
    best, best_cut, best_side = whole, -1, 0
    count = min(high - low, tries)
    step = (high - low) / max(count, 1)
    # The turn before the first sets the gaps apart from all the values.
    for turn in range(-1 if has_gaps else 0, count):
        cut = gap if turn < 0 else low + int((turn + phase) * step)
        for gap_left in range(0 if has_gaps else 1, 2):
            moved = 1.0 - gap_left
            left_hessian = _at(totals, cut, lanes - 1, lanes) - moved * gaps
            right_hessian = hessian - left_hessian
            left = right = 0.0
            for lane in range(lanes - 1):
                part = _at(totals, cut, lane, lanes) - moved * _at(totals, gap, lane, lanes)
                left += part**2
                right += (_at(totals, last, lane, lanes) - part) ** 2
            score = left / (left_hessian + penalty) + right / (right_hessian + penalty)
            if score > best * _TIE and min(left_hessian, right_hessian) >= least:
                best, best_cut = score, cut - gap
                best_side = gap_left if has_gaps else int(left_hessian > right_hessian * _TIE)
    return best - whole, best_cut, best_side


@inlined
def _search(
    leaf: int, draws: Vector, view: View, lanes: int, rules: Rules, work: Workspace
) -> None:
    """Record the leaf's best split and its gain, which is 0 if it has none."""
    _, _, categorical, columns, _, starts = view
    histogram, record, gains = work.histograms[leaf], work.records[leaf], work.gains
    chance, share = rules.category_cost, rules.node_share
    gains[leaf] = 0.0
    for j in range(len(columns)):
        if draws[j] >= share:
            continue
        phase = draws[j] / share
        totals, gap, last, lane, freedom = histogram, starts[j], starts[j + 1] - 1, _plain(0), 0.0
        if categorical[columns[j]]:
            lane = int(phase * 1024) % (lanes - 1)
            last = _sort_categories(histogram, gap, last + 1, lane, lanes, rules, work)
            totals, gap, freedom = work.category_totals, _plain(0), max(last - 2.0, 0.0)
        gain, cut, gap_left = _best_cut(totals, gap, last, phase, lanes, rules)
        # Ordering many categories finds a gain even in noise, which would crowd out true splits.
        gain = max(gain - chance * freedom, _LEAST_KEPT * gain)
        if gain > gains[leaf] * _TIE:
            gains[leaf] = gain
            record[_COLUMN], record[_CUT] = j, cut
            record[_GAP_LEFT], record[_LANE] = gap_left, lane


@inlined
def _mark_left(
    goes_left: Bytes, leaf: int, view: View, lanes: int, rules: Rules, work: Workspace
) -> None:
    """Spell out the leaf's best split, bin by bin. What it has not seen joins the larger side."""
    _, sizes, categorical, columns, slots, starts = view
    histogram, record, order = work.histograms[leaf], work.records[leaf], work.category_order
    j, cut = record[_COLUMN], record[_CUT]
    first, stop = starts[j], starts[j + 1]
    if categorical[columns[j]]:
        count = _sort_categories(histogram, first, stop, record[_LANE], lanes, rules, work)
        for one in range(BINS):
            goes_left[one] = record[_GAP_LEFT]
        for place in range(count):
            goes_left[GAP if order[place] == first else order[place] - first - 1] = place < cut
        return
    # Where no row lies between several cuts, the middle one leaves the widest margin.
    low = high = first + cut
    hessian = _at(histogram, low, lanes - 1, lanes)
    tiny = _EMPTY * _at(histogram, stop - 1, lanes - 1, lanes)
    while cut and high + 1 < stop and _at(histogram, high + 1, lanes - 1, lanes) < hessian + tiny:
        high += 1
    while low > first + 1 and _at(histogram, low - 1, lanes - 1, lanes) > hessian - tiny:
        low -= 1
    for one in range(GAP):
        goes_left[one] = one < sizes[columns[j]] and slots[j * BINS + one] <= (low + high) // 2
    goes_left[GAP] = record[_GAP_LEFT]


@inlined
def _partition(rows: OutRows, bins: Bytes, column: int, goes_left: Bytes, spare: OutRows) -> int:
    """Move the rows that go left to the front, in order and without a branch. Returns how many."""
    left = right = np.uint64(0)
    for position in range(len(rows)):
        row = rows[position]
        side = np.uint64(goes_left[bins[row, np.uint64(column)]])
        rows[left] = spare[right] = row
        left += side
        right += np.uint64(1) - side
    for position in range(right):
        rows[left + np.uint64(position)] = spare[position]
    return _plain(left)


@inlined
def _survey(
    new: int,
    parent: int,
    rows: OutRows,
    stats: Vector,
    draws: Matrix,
    view: View,
    lanes: int,
    rules: Rules,
    work: Workspace,
) -> None:
    """Find the histograms and best splits of a new leaf, and of what it leaves of its parent."""
    records, (_, _, _, columns, _, starts) = work.records, view
    smaller, larger = work.histograms[new], work.histograms[parent]
    _fill(smaller, rows[records[new, _DRAWN] : records[new, _DRAWN + 1]], stats, view, lanes)
    for cell in range(starts[len(columns)] * lanes if new else 0):
        larger[cell] -= smaller[cell]
    for turn in range(2 if new else 1):
        leaf = parent if turn else new
        _search(leaf, draws[records[leaf, _PLACE] + 1], view, lanes, rules, work)


@inlined
def _split(new: int, parent: int, rows: OutRows, bins: Bytes, work: Workspace, tree: Tree) -> None:
    """Move the smaller side of the parent's rows to a new leaf, and link both into the tree."""
    split, kept, added, spare = new - 1, work.records[parent], work.records[new], work.spare_rows
    column, goes_left, children = tree.columns[split], tree.goes_left[split], tree.children
    side = 0
    for span in range(_DRAWN, _OTHERS + 1, 2):
        start, stop = kept[span], kept[span + 1]
        middle = start + _partition(rows[start:stop], bins, column, goes_left, spare)
        if span == _DRAWN:
            side = int(middle - start > stop - middle)
        added[span], added[span + 1] = start, stop
        added[span + 1 - side] = kept[span + side] = middle
    if kept[_PLACE] >= 0:
        children[kept[_PLACE] // 2, kept[_PLACE] % 2] = split
    children[split, side], children[split, 1 - side] = ~new, ~parent
    added[_PLACE], kept[_PLACE] = 2 * split + side, 2 * split + 1 - side


@kernel
def grow(
    stats: Vector,
    rows: OutRows,
    n_drawn: int,
    view: View,
    rules: Rules,
    draws: Matrix,
    work: Workspace,
    tree: Tree,
    leaf_of: OutShorts,
    lanes: int,
) -> int:
    """Grow a tree on the first `n_drawn` of `rows`, and give every row its leaf.

    `draws` has a uniform number for each node and column. Returns the number of leaves.
    """
    bins, _, _, columns, _, _ = view
    records, gains = work.records, work.gains
    records[0, _DRAWN], records[0, _DRAWN + 1], records[0, _PLACE] = 0, n_drawn, -1
    records[0, _OTHERS], records[0, _OTHERS + 1] = n_drawn, len(rows)
    n_leaves, parent = _plain(1), _plain(0)
    while n_leaves < len(records):
        # A constant number of lanes lets the compiler unroll the loops over them.
        if lanes == NARROW:
            _survey(n_leaves - 1, parent, rows, stats, draws, view, _plain(NARROW), rules, work)
        else:
            _survey(n_leaves - 1, parent, rows, stats, draws, view, _plain(WIDE), rules, work)
        parent = _plain(0)
        for leaf in range(n_leaves):
            if gains[leaf] > gains[parent] * _TIE:
                parent = leaf
        if gains[parent] <= 0:
            break
        tree.columns[n_leaves - 1] = columns[records[parent, _COLUMN]]
        _mark_left(tree.goes_left[n_leaves - 1], parent, view, lanes, rules, work)
        _split(n_leaves, parent, rows, bins, work, tree)
        n_leaves += 1
    for leaf in range(n_leaves):
        for span in range(_DRAWN, _OTHERS + 1, 2):
            for position in range(records[leaf, span], records[leaf, span + 1]):
                leaf_of[rows[np.uint64(position)]] = leaf
    return n_leaves
