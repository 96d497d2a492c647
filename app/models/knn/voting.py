"""Samples gathered at their distinct points, and the counting of their votes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from app.core.arrays import IndexMatrix, Indices, Matrix, OutMatrix, Vector
from app.core.kernels import kernel
from app.models.knn.search import Neighbours
from app.models.knn.strategies import arrangement
from app.models.votes import Totals, relative, smooth


def gather(
    x: Matrix, point: Indices, y: Vector | Indices, weights: Vector, scale: Vector
) -> tuple[Indices, Indices]:
    """An order of the samples that lists them point by point, and where each point starts in it.

    `point` numbers the samples' points from 0, in shuffled order.
    """
    example = np.empty(point.max() + 1, np.int64)
    example[point] = np.arange(len(point))
    place = np.argsort(arrangement(x[example], scale))[point]
    return np.lexsort((weights, y, place)), np.r_[0, np.cumsum(np.bincount(place))]


@dataclass(frozen=True)
class Ballots:
    """What the samples at each point vote for, as a sparse matrix of points by outputs."""

    totals: Totals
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
            totals = Totals.of(point, y.astype(np.int64), weights, len(counts))
            return cls(totals, counts.astype(np.float64), prior_votes)
        weights = relative(weights)
        sums = np.add.reduceat(weights * y, starts[:-1])
        totals = Totals(np.arange(len(starts)), np.zeros_like(counts), sums)
        return cls(totals, np.add.reduceat(weights, starts[:-1]), prior_votes)

    def outputs(self, batches: Iterable[Neighbours], n_rows: int, k: int) -> Matrix:
        """Each query's smoothed log counts among k votes, or its neighbours' mean."""
        n_classes, totals = len(self.prior_votes), self.totals
        outputs = np.zeros((n_rows, n_classes or 1))
        ballots = totals.starts, totals.columns, totals.amounts, self.mass, k if n_classes else 1
        for rows, _, found, _, sizes, votes in batches:
            _tally(rows, found, sizes, votes, *ballots, outputs)
        smooth(outputs, self.prior_votes)
        return outputs


@kernel
def _tally(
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
