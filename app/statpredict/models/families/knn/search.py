"""Exact Euclidean neighbours, and each one's share of the k votes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Matrix, Vector
from statpredict.models.families.knn.kernels import (
    CROWDED,
    EPSILON,
    ROOM_GROWTH,
    SLOTS_AT_ONCE,
    share_votes,
)
from statpredict.models.families.knn.strategies import choose_strategy

QUERIES_AT_ONCE = 256
SPARE_SLOTS = 128
NANOSECONDS_A_CANDIDATE = 40.0

NO_GROUPS = np.empty(0, np.int64)


class Neighbours(NamedTuple):
    """The neighbours of some queries: the first sizes[q] entries of row q, in no order."""

    rows: Indices
    """The queries' positions in the whole request."""
    heap: Matrix
    """The k least squared distances, the greatest first."""
    found: IndexMatrix
    squares: Matrix
    sizes: Indices
    votes: Matrix
    """The vote of each sample at the point, up to a factor that the query's votes share."""


class Search:
    """Distinct points, each standing for `counts` samples, at distances ‖(x − point)·scale‖.

    A query that has a group does not see the points that `owners` gives to that group.
    """

    def __init__(
        self, points: Matrix, counts: Indices, scale: Vector, owners: Indices = NO_GROUPS
    ) -> None:
        # Tiny units are magnified by a power of two, or their squares would underflow.
        extent = float((np.ptp(points, axis=0) * scale).max())
        headroom = 1000 - math.frexp(scale.max())[1]
        self._magnification = 2.0 ** max(0, min(-math.frexp(extent)[1], headroom, 1000))
        scale = scale * self._magnification
        # Whole numbers are exact; a decimal is off by up to half of its last bit.
        self._grain = EPSILON * scale * (points != np.rint(points)).any(axis=0)
        self._space = points, scale, counts, owners
        self._counts = counts
        self._strategy = choose_strategy(points, scale, is_tuning=len(owners) > 0)

    def cost(self, k: int) -> float:
        """Roughly the nanoseconds that one query takes."""
        n_points = len(self._counts)
        candidates = min(k, n_points) * (1 + math.log(max(n_points / k, 1)))
        each = NANOSECONDS_A_CANDIDATE + len(self._grain) / 2
        return self._strategy.cost() + candidates * each + k * math.log2(k + 1)

    def distances(self, squares: Vector) -> Vector:
        return np.sqrt(squares) / self._magnification

    def neighbours(
        self, x: Matrix, k: int, by_distance: bool, groups: Indices = NO_GROUPS
    ) -> Iterator[Neighbours]:
        """Every row's neighbours, a bounded number at a time.

        Samples tied at the k-th distance share the votes that nearer ones leave. Votes by distance
        fall as 1/d, and exact matches take them all. Each query must be able to see k samples.
        """
        return self._batches(x, np.arange(len(x)), groups, k, by_distance, _first_room(k))

    def poll_arguments(self, k: int, by_distance: bool) -> tuple[Any, ...]:
        """The search's part of the arguments of `poll`."""
        structure = self._strategy.structure()
        return k, by_distance, _first_room(k), self._grain, *self._space[:3], *structure

    def narrow(self, x: Matrix, near: Neighbours, k: int, by_distance: bool) -> Neighbours:
        """The neighbours of the same rows for a smaller k. This overwrites `near`."""
        near = near._replace(heap=np.sort(near.heap, axis=1)[:, k - 1 :: -1].copy())
        share_votes(x[near.rows], self._grain, self._counts, *near[1:], k, by_distance)
        return near

    def _batches(
        self, x: Matrix, rows: Indices, groups: Indices, k: int, by_distance: bool, room: int
    ) -> Iterator[Neighbours]:
        room = min(room, len(self._counts))
        step = min(QUERIES_AT_ONCE, SLOTS_AT_ONCE // (room + k) + 1)
        for start in range(0, len(x), step):
            part = slice(start, start + step)
            queries, own = x[part], groups[part]
            shape = len(queries), room
            heap, sizes = np.empty((len(queries), k)), np.empty(len(queries), np.int64)
            lists = heap, np.empty(shape, np.int64), np.empty(shape), sizes
            near = Neighbours(rows[part], *lists, np.empty(shape))
            self._strategy.run((queries, own, *self._space), lists)
            if share_votes(queries, self._grain, self._counts, *lists, near.votes, k, by_distance):
                again = heap[:, 0] == CROWDED
                own = own[again] if len(own) else own
                yield from self._batches(
                    queries[again], near.rows[again], own, k, by_distance, ROOM_GROWTH * room
                )
                near = Neighbours(*(field[~again] for field in near))
            if len(near.rows):
                yield near


def _first_room(k: int) -> int:
    return 3 * k + SPARE_SLOTS
