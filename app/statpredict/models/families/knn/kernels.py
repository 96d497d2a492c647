"""The compiled search. Each strategy rules out what it can and offers the rest to `_offer`.

A query keeps a max-heap of its k least squared distances, and a list of the points that were within
reach of the heap's top when they came. The list can hold ties, which the heap cannot.
"""

from typing import Annotated, Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from statpredict.core.arrays import (
    Cube,
    IndexMatrix,
    Indices,
    Layout,
    Matrix,
    OutIndices,
    OutMatrix,
    OutVector,
    Vector,
)
from statpredict.core.kernels import inlined, kernel, reordering_kernel
from statpredict.models.families.lanes import comparer, prefetch

OutSingles = Annotated[NDArray[np.float32], Layout(np.float32, 2, writable=True)]
Blocks = Annotated[NDArray[np.float32], Layout(np.float32, 3)]
OutLists = Annotated[NDArray[np.int64], Layout(np.int64, 2, writable=True)]

Space = tuple[Matrix, Indices, Matrix, Vector, Indices, Indices]
"""The queries and their groups; the points, their scale, counts and owners."""
Lists = tuple[OutMatrix, OutLists, OutMatrix, OutIndices]
"""For each query: its heap, the points found, their squared distances, and how many they are."""

EPSILON = 2.0**-52
FARTHEST = 1e306
"""Squared distances stop here, and tie, rather than overflow."""
WIDEST_TIE = 1e-7
"""Squared distances that differ by more than this share never tie."""
CROWDED = -1.0
"""The heap's top once a query's ties have outgrown its list. Nothing is within its reach."""
SCREEN_EDGE = 1e15
"""Screened coordinates are clipped to this, which can only shorten a distance."""
SLOTS_AT_ONCE = 2**19
"""A bound on the summed length of the lists of the queries that are searched together."""
ROOM_GROWTH = 16
"""How much longer a crowded query's list is at its next try."""
LANES, TILE = 16, 4
"""A block holds LANES points. One step screens a block for TILE queries, or TILE blocks for one."""

_CELLS_A_LINE = 8
_screen_queries, _screen_blocks = comparer(TILE, 1, LANES), comparer(1, TILE, LANES)


@inlined
def _reach(heap: Matrix, query: int) -> Any:
    return heap[query, 0] * (1 + WIDEST_TIE)


@inlined
def _replace_top(heap: OutMatrix, query: int, square: float) -> None:
    slot, k = 0, heap.shape[1]
    while 2 * slot + 1 < k:
        child = 2 * slot + 1
        child += heap[query, min(child + 1, k - 1)] > heap[query, child]
        if heap[query, child] <= square:
            break
        heap[query, slot] = heap[query, child]
        slot = child
    heap[query, slot] = square


@inlined
def _keep_within(reach: float, query: int, size: int, found: OutLists, squares: OutMatrix) -> int:
    kept = 0
    for slot in range(size):
        square = squares[query, slot]
        found[query, kept], squares[query, kept] = found[query, slot], square
        kept += square <= reach
    return kept


@inlined
def _offer(point: int, query: int, space: Any, lists: Any) -> None:
    """Measure a point exactly, and take it into a query's neighbours if it is near enough."""
    x, groups, points, scale, counts, owners = space
    heap, found, squares, sizes = lists
    square = 0.0
    for column in range(len(scale)):
        # Subtracting before scaling keeps equal differences equal.
        gap = (x[query, column] - points[point, column]) * scale[column]
        square += gap * gap
    square = square if square < FARTHEST else FARTHEST
    if square <= _reach(heap, query) and (len(groups) == 0 or groups[query] != owners[point]):
        copies = counts[point]
        while copies > 0 and square < heap[query, 0]:
            _replace_top(heap, query, square)
            copies -= 1
        size, room = sizes[query], found.shape[1]
        if size == room:
            size = _keep_within(_reach(heap, query), query, size, found, squares)
            if 4 * size > 3 * room:
                heap[query, 0], size = CROWDED, 0
        found[query, size], squares[query, size] = point, square
        sizes[query] = size + 1


@inlined
def _clear(heap: OutMatrix, sizes: OutIndices) -> None:
    for query in range(len(heap)):
        sizes[query] = 0
        for slot in range(heap.shape[1]):
            heap[query, slot] = np.inf


@inlined
def _box_square(x: Matrix, query: int, boxes: Cube, node: int, scale: Vector) -> float:
    square = 0.0
    for column in range(len(scale)):
        value = x[query, column]
        gap = max(boxes[node, 0, column] - value, value - boxes[node, 1, column], 0.0)
        square += (gap * scale[column]) ** 2
    return square


@reordering_kernel
def search_tree(space: Space, lists: Lists, boxes: Cube) -> None:
    """Visit the boxes within reach, nearer first. Node n, from 1, has children 2n and 2n + 1."""
    (x, _, points, scale, _, _), (heap, _, _, sizes) = space, lists
    _clear(heap, sizes)
    first_leaf = len(boxes) // 2
    leaf_size = -(-len(points) // first_leaf)
    pending, pending_squares = np.empty(64, np.int64), np.empty(64)
    for query in range(len(x)):
        pending[0], pending_squares[0], top = 1, 0.0, 1
        while top > 0:
            top -= 1
            node = pending[top]
            if min(pending_squares[top], FARTHEST) > _reach(heap, query):
                continue
            if node >= first_leaf:
                start = (node - first_leaf) * leaf_size
                for point in range(start, min(start + leaf_size, len(points))):
                    _offer(point, query, space, lists)
                continue
            left = _box_square(x, query, boxes, 2 * node, scale)
            right = _box_square(x, query, boxes, 2 * node + 1, scale)
            pending[top], pending_squares[top] = 2 * node + (left <= right), max(left, right)
            pending[top + 1], pending_squares[top + 1] = 2 * node + (left > right), min(left, right)
            top += 2


@kernel
def project(x: Matrix, frame: Matrix, z: OutSingles, norms: OutVector) -> None:
    """Centre and scale rows by `frame` into float32, with ‖z‖² less all that rounding could add.

    Rounding z and summing d + 1 float32 products in any order errs by less than
    (d + 4)·2⁻²³·(‖z‖² + ‖z′‖²), so norm + norm′ − 2·z·z′ never exceeds the squared distance.
    """
    width = x.shape[1]
    for row in range(len(x)):
        norm = 0.0
        for column in range(width):
            value = (x[row, column] - frame[0, column]) * frame[1, column]
            value = value if value < SCREEN_EDGE else SCREEN_EDGE
            value = value if value > -SCREEN_EDGE else -SCREEN_EDGE
            z[row, column] = value
            norm += value * value
        # The last term covers products that underflow.
        norms[row] = norm * (1 - (width + 8) * 2.0**-23) - 1e-30


@reordering_kernel
def search_screen(space: Space, lists: Lists, blocks: Blocks, frame: Matrix, zoom: float) -> None:
    """Offer the points whose lower bounds are within reach. The caller starts the lists."""
    x, n_points, heap = space[0], len(space[2]), lists[0]
    z, norms = np.empty(x.shape, np.float32), np.empty(len(x))
    project(x, frame, z, norms)
    limits = np.empty(len(x), np.float32)
    for query in range(len(x)):
        limits[query] = _reach(heap, query) * zoom - norms[query]
    n_tiled = len(x) - len(x) % TILE
    for first in range(0, len(blocks), TILE):
        if 4 * heap.size > n_points:  # Then most points will be measured, for some query or other.
            stop = min((first + TILE) * LANES, n_points)
            for cell in range(first * LANES * x.shape[1], stop * x.shape[1], _CELLS_A_LINE):
                prefetch(space[2], cell)
        for step in range(len(x)):
            is_tiled = step < n_tiled
            if is_tiled:
                row, block = step - step % TILE, first + step % TILE
                near = _screen_queries(z, row, blocks, block, limits)
            else:
                row, block = step, first
                near = _screen_blocks(z, row, blocks, block, limits)
            while near:
                bit = trailing_zeros(near)
                near &= near - 1
                later = bit // LANES * is_tiled
                query, point = row + later, (block - later) * LANES + bit
                if point < n_points:
                    _offer(point, query, space, lists)
                    limits[query] = _reach(heap, query) * zoom - norms[query]


@inlined
def _tie_slack(x: Matrix, query: int, grain: Vector, square: float) -> Any:
    """How far rounding, of the sum and of decimal coordinates, can part two equal squares."""
    blur = 0.0
    for column in range(len(grain)):
        blur += (x[query, column] * grain[column]) ** 2
    slack = (len(grain) + 8) * EPSILON * square + 4 * np.sqrt(blur) * np.sqrt(square)
    return slack if slack < WIDEST_TIE * square else WIDEST_TIE * square


@kernel
def share_votes(
    x: Matrix,
    grain: Vector,
    counts: Indices,
    heap: OutMatrix,
    found: OutLists,
    squares: OutMatrix,
    sizes: OutIndices,
    votes: OutMatrix,
    k: int,
    by_distance: bool,
) -> int:
    """Cut each list to the neighbours and give them votes. Return the number of crowded queries.

    The heap's top must be the k-th squared distance. Uniform votes are whole numbers, so that
    classes which tie do so exactly.
    """
    crowded = 0
    for query in range(len(x)):
        edge = heap[query, 0]
        crowded += edge == CROWDED
        slack = _tie_slack(x, query, grain, max(edge, 0.0))
        size = sizes[query] = _keep_within(edge + slack, query, sizes[query], found, squares)
        inside, tied, least = 0, 0, np.inf
        for slot in range(size):
            square, count = squares[query, slot], counts[found[query, slot]]
            inside += count * (square < edge - slack)
            tied += count * (square >= edge - slack)
            least = min(least, square)
        for slot in range(size):
            square = squares[query, slot]
            votes[query, slot] = tied if square < edge - slack else k - inside
            if by_distance and square > least:
                votes[query, slot] *= np.sqrt(least) / np.sqrt(square)
    return crowded


@kernel
def tally(
    rows: Indices,
    found: IndexMatrix,
    sizes: Indices,
    votes: Matrix,
    starts: Indices,
    columns: Indices,
    amounts: Vector,
    mass: Vector,
    n_votes: int,
    outputs: OutMatrix,
) -> None:
    """Add up the ballots of each query's neighbours, scaled to `n_votes`, in its row."""
    for query in range(len(rows)):
        row, divisor = rows[query], 0.0
        for slot in range(sizes[query]):
            point, vote = found[query, slot], votes[query, slot]
            divisor += vote * mass[point]
            for entry in range(starts[point], starts[point + 1]):
                outputs[row, columns[entry]] += vote * amounts[entry]
        divisor /= n_votes
        for column in range(outputs.shape[1]):
            outputs[row, column] /= divisor


@reordering_kernel
def poll(
    x: Matrix,
    outputs: OutMatrix,
    k: int,
    by_distance: bool,
    room: int,
    grain: Vector,
    points: Matrix,
    scale: Vector,
    counts: Indices,
    boxes: Cube,
    blocks: Blocks,
    frame: Matrix,
    zoom: float,
    starts: Indices,
    columns: Indices,
    amounts: Vector,
    mass: Vector,
    n_votes: int,
) -> bool:
    """Search, share and tally in one call, since calls are much of the cost of a few rows.

    Return False, with nothing written, if the rows' lists are too long to hold at once.
    """
    none, rows = np.empty(0, np.int64), np.empty(len(x), np.int64)
    for row in range(len(x)):
        rows[row] = row
    space = x, none, points, scale, counts, none
    while len(x) * room <= SLOTS_AT_ONCE:
        heap, sizes = np.empty((len(x), k)), np.empty(len(x), np.int64)
        shape = len(x), min(room, len(points))
        found, squares, votes = np.empty(shape, np.int64), np.empty(shape), np.empty(shape)
        if len(boxes):
            search_tree(space, (heap, found, squares, sizes), boxes)
        else:
            _clear(heap, sizes)
            search_screen(space, (heap, found, squares, sizes), blocks, frame, zoom)
        if not share_votes(x, grain, counts, heap, found, squares, sizes, votes, k, by_distance):
            tally(rows, found, sizes, votes, starts, columns, amounts, mass, n_votes, outputs)
            return True
        room *= ROOM_GROWTH
    return False
