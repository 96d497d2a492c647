"""Ways to find neighbours: a k-d tree, a float32 screen, and a matrix of all distances.

Each is right for points in any order, and fast for the order that `arrangement` gives.
"""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from statpredict.core.arrays import Cube, Indices, Matrix, Vector
from statpredict.models.families.knn.kernels import (
    CROWDED,
    FARTHEST,
    LANES,
    TILE,
    WIDEST_TIE,
    Blocks,
    Lists,
    Space,
    project,
    search_screen,
    search_tree,
)
from statpredict.models.families.points import central_values

# The tree is used from TREE_POINTS · TREE_GROWTH^columns points.
TREE_POINTS = 8
TREE_GROWTH = 3.0
LEAF_POINTS = 16
PILOT_PARTS = 16
# Tuning takes all distances at once from so many columns, and up to so many points.
ALL_PAIRS_COLUMNS, ALL_PAIRS_POINTS = 256, 5000
FRAME_POINTS = 128
"""About how many points the screen's scale is taken from."""

Structure = tuple[Cube, Blocks, Matrix, float]
"""A tree's boxes and a screen's blocks, frame and zoom, with those not in use left empty."""


def choose_strategy(points: Matrix, scale: Vector, is_tuning: bool) -> "KdTree | Screen":
    if is_tuning and points.shape[1] >= ALL_PAIRS_COLUMNS and len(points) <= ALL_PAIRS_POINTS:
        return AllPairs(points, scale)
    return KdTree(points) if _suits_tree(*points.shape) else Screen(points, scale)


def arrangement(points: Matrix, scale: Vector) -> Indices:
    """The order in which to keep shuffled points: the tree's, if there will be one."""
    if not _suits_tree(*points.shape):
        return np.arange(len(points))
    depth, leaf_size = _tree_shape(len(points))
    # Padding with NaN, which sorts last, lets each level's nodes be split by one call.
    columns = np.full((points.shape[1], leaf_size << depth), np.nan)
    columns[:, : len(points)] = ((points - points[0]) * scale).T
    order = np.arange(leaf_size << depth)
    for level in range(depth):
        nodes = columns.reshape(len(columns), 1 << level, -1)
        widest = (np.fmax.reduce(nodes, axis=2) - np.fmin.reduce(nodes, axis=2)).argmax(axis=0)
        node, size = np.arange(1 << level), nodes.shape[2]
        halves = np.argpartition(nodes[widest, node], size // 2, axis=1) + size * node[:, None]
        columns, order = columns.take(halves.ravel(), axis=1), order[halves.ravel()]
    return order[order < len(points)]


class KdTree:
    """The bounding boxes of runs of points, of pairs of runs, and so on up to the root."""

    def __init__(self, points: Matrix) -> None:
        self._depth, leaf_size = _tree_shape(len(points))
        n_leaves = 1 << self._depth
        # Leaves past the last point hold none, and borrow its box.
        starts = np.minimum(np.arange(n_leaves) * leaf_size, len(points))
        padded = np.vstack([points, points[-1]])
        self._boxes = np.zeros((2 * n_leaves, 2, points.shape[1]))
        for side, extreme in enumerate((np.minimum, np.maximum)):
            bounds = extreme.reduceat(padded, starts)
            for level in range(self._depth, -1, -1):
                self._boxes[1 << level : 2 << level, side] = bounds
                bounds = extreme(bounds[:-1:2], bounds[1::2])

    def structure(self) -> Structure:
        return self._boxes, np.empty((0, 0, 0), np.float32), np.empty((0, 0)), 0.0

    def cost(self) -> float:
        return 30.0 * self._depth + 60 * 2.2 ** int(self._boxes.shape[2])

    def run(self, space: Space, lists: Lists) -> None:
        search_tree(space, lists, self._boxes)


class Screen:
    """Blocks of (−2z, ‖z‖²) in float32, whose product with (z′, 1) bounds distances from below."""

    def __init__(self, points: Matrix, scale: Vector) -> None:
        # Medians, because the bound is loose far from the centre and outliers must not move it.
        center, some = central_values(points), points[:: len(points) // FRAME_POINTS + 1]
        typical = np.sort(np.abs((some - center) * scale).max(axis=1))[len(some) // 2]
        factor = 2.0 ** -max(math.frexp(typical)[1], 0)
        self._frame, self._zoom = np.array([center, scale * factor]), factor**2
        n_blocks, width = TILE * math.ceil(len(points) / (TILE * LANES)), points.shape[1]
        z = np.zeros((n_blocks * LANES, width), np.float32)
        norms = np.full(len(z), np.finfo(np.float32).max / 2, np.float64)
        project(points, self._frame, z, norms)
        self._blocks = _aligned_zeros((n_blocks, width + 1, LANES))
        np.multiply(z.reshape(n_blocks, LANES, width).mT, -2, out=self._blocks[:, :width])
        self._blocks[:, width] = norms.reshape(n_blocks, LANES)

    def structure(self) -> Structure:
        return np.empty((0, 0, 0)), self._blocks, self._frame, self._zoom

    def cost(self) -> float:
        return 0.03 * self._blocks.size

    def run(self, space: Space, lists: Lists) -> None:
        reach = self._likely_reach(space, lists)
        self._sweep(space, lists, self._blocks, reach)
        if (lists[0][:, 0] >= reach).any():  # Some query found under k points within its guess.
            self._sweep(space, lists, self._blocks, np.inf)

    def _likely_reach(self, space: Space, lists: Lists) -> Vector | float:
        """Squared distances that all but surely hold each query's k neighbours, from a pilot
        search of some of the points. Far fewer points are then measured only to be displaced."""
        heap, *others = lists
        pilot = self._blocks[: len(self._blocks) // (PILOT_PARTS * TILE) * TILE]
        expected = heap.shape[1] * len(pilot) / len(self._blocks)
        enough = math.ceil(expected + 4 * math.sqrt(expected) + 4)
        if not len(pilot) or 3 * enough > heap.shape[1]:
            return np.inf
        few = np.empty((len(heap), enough))
        self._sweep(space, cast(Lists, (few, *others)), pilot, np.inf)
        return np.where(few[:, 0] == CROWDED, np.inf, few[:, 0] * (1 + 1e-3) + 1e-300)

    def _sweep(self, space: Space, lists: Lists, blocks: Blocks, reach: Vector | float) -> None:
        heap, _, _, sizes = lists
        heap.T[:], sizes[:] = reach, 0
        search_screen(space, lists, blocks, self._frame, self._zoom)


class AllPairs(Screen):
    """Every distance from one matrix product, for tuning, where most points would be measured.

    It keeps about ten digits, and leaves to the screen any batch in which it would keep fewer.
    """

    @np.errstate(over="ignore")
    def __init__(self, points: Matrix, scale: Vector) -> None:
        super().__init__(points, scale)
        self._z = (points - self._frame[0]) * scale
        self._norms = np.einsum("ij,ij->i", self._z, self._z)

    @np.errstate(over="ignore", invalid="ignore")
    def run(self, space: Space, lists: Lists) -> None:
        (x, groups, _, scale, counts, owners), (heap, found, squares, sizes) = space, lists
        z = (x - self._frame[0]) * scale
        norms = np.einsum("ij,ij->i", z, z)[:, None] + self._norms
        table = np.where(groups[:, None] == owners, np.inf, norms - 2 * (z @ self._z.T))
        if not ((table >= 1e-6 * norms) & (2 * norms < FARTHEST)).all():
            super().run(space, lists)
            return
        k, room = heap.shape[1], found.shape[1]
        found[:], sizes[:] = table.argsort(axis=1)[:, :room], room
        squares[:] = np.take_along_axis(table, found, axis=1)
        copies = np.diff(np.minimum(counts[found].cumsum(axis=1), k), prepend=0)
        heap[:, ::-1] = squares.repeat(copies.ravel()).reshape(heap.shape)
        if room < len(counts):
            heap[squares[:, -1] <= heap[:, 0] * (1 + WIDEST_TIE), 0] = CROWDED


def _suits_tree(n_points: int, width: int) -> bool:
    return width <= math.log(n_points / TREE_POINTS, TREE_GROWTH)


def _tree_shape(n_points: int) -> tuple[int, int]:
    """The depth of the tree and the number of points in a leaf."""
    depth = ((n_points - 1) // LEAF_POINTS).bit_length()
    return depth, math.ceil(n_points / 2**depth)


def _aligned_zeros(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """A float32 array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)
