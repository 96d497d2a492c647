"""Samples gathered at their distinct points, and the counting of their votes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from statpredict.core.arrays import Cube, Indices, Matrix, Vector
from statpredict.models.averages import relative
from statpredict.models.families.knn.kernels import poll, tally
from statpredict.models.families.knn.search import Neighbours, Search
from statpredict.models.families.knn.strategies import arrangement
from statpredict.models.families.votes import CsrMatrix, smooth

FEWEST_FOR_BATCH = 32
"""The number of queries from which a pilot search may repay its calls."""


def gather(
    x: Matrix, point: Indices, y: Vector | Indices, weights: Vector, scale: Vector
) -> tuple[Indices, Indices]:
    """An order of the samples that lists them point by point, and where each point starts in it.

    `point` numbers the samples' points from 0, in shuffled order.
    """
    example = np.empty(point.max() + 1, np.int64)
    example[point] = np.arange(len(point))
    place = np.argsort(arrangement(x[example], scale))[point]
    return np.lexsort((weights, y, place)), np.bincount(place + 1).cumsum()


@dataclass(frozen=True)
class Ballots:
    """What the samples at each point vote for, as a sparse matrix of points by outputs."""

    totals: CsrMatrix
    mass: Vector
    """What each point adds to the divisor: its samples' number, or their weight for a mean."""
    prior_votes: Vector
    """Empty for a regression."""

    @classmethod
    def of(cls, starts: Indices, y: Vector, weights: Vector, prior_votes: Vector) -> "Ballots":
        """The ballots of samples that are listed point by point."""
        counts = np.diff(starts)
        if len(prior_votes):
            point = np.repeat(np.arange(len(counts)), counts)
            totals = CsrMatrix.of(point, y.astype(np.int64), weights, len(counts))
            return cls(totals, counts.astype(np.float64), prior_votes)
        weights = relative(weights)
        sums = np.add.reduceat(weights * y, starts[:-1])
        totals = CsrMatrix(np.arange(len(starts)), np.zeros_like(counts), sums)
        return cls(totals, np.add.reduceat(weights, starts[:-1]), prior_votes)

    def tally_arguments(self, k: int) -> tuple[Indices, Indices, Vector, Vector, int]:
        totals, n_votes = self.totals, k if len(self.prior_votes) else 1
        return totals.starts, totals.columns, totals.amounts, self.mass, n_votes

    def outputs(self, batches: Iterable[Neighbours], n_rows: int, k: int) -> Matrix:
        """Each query's smoothed log counts among k votes, or its neighbours' mean."""
        outputs = np.zeros((n_rows, len(self.prior_votes) or 1))
        for near in batches:
            tally(near.rows, near.found, near.sizes, near.votes, *self.tally_arguments(k), outputs)
        smooth(outputs, self.prior_votes)
        return outputs


Casting = Callable[[Indices, Vector, Vector, Vector], Ballots]
"""How samples vote: `Ballots.of`, or a function like it."""


class Voting:
    """A search joined to ballots, which may be those of any targets at the search's points."""

    def __init__(self, search: Search, ballots: Ballots, k: int, by_distance: bool) -> None:
        self._search, self._ballots, self._k, self._by_distance = search, ballots, k, by_distance
        searching = search.poll_arguments(k, by_distance)
        self._arguments: tuple[Any, ...] = *searching, *ballots.tally_arguments(k)

    def outputs_by_k(self, x: Matrix, ks: Sequence[int]) -> Cube:
        """The outputs under each of some values of k up to its own, from one search."""
        outputs = np.empty((len(ks), len(x), len(self._ballots.prior_votes) or 1))
        for near in self._search.neighbours(x, self._k, self._by_distance):
            for place, tallied in self.narrowing(x, near, ks):
                outputs[place, near.rows] = tallied
        return outputs

    def narrowing(
        self, x: Matrix, near: Neighbours, ks: Sequence[int]
    ) -> Iterator[tuple[int, Matrix]]:
        """Each k's place in `ks` and its outputs for the rows of `near`, the largest k first."""
        queries, size = x[near.rows], len(near.rows)
        near = near._replace(rows=np.arange(size))
        for place in sorted(range(len(ks)), key=ks.__getitem__, reverse=True):
            near = self._search.narrow(queries, near, ks[place], self._by_distance)
            yield place, self._ballots.outputs([near], size, ks[place])

    def outputs(self, x: Matrix) -> Matrix:
        if len(x) < FEWEST_FOR_BATCH:
            prior_votes = self._ballots.prior_votes
            outputs = np.zeros((len(x), len(prior_votes) or 1))
            if poll(x, outputs, *self._arguments):
                smooth(outputs, prior_votes)
                return outputs
        batches = self._search.neighbours(x, self._k, self._by_distance)
        return self._ballots.outputs(batches, len(x), self._k)
