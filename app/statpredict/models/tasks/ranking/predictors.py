"""A frozen ranker. Its outputs are each pair's log-odds that the first object comes first."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.families.knn.predictor import KnnPredictor
from statpredict.models.families.knn.voting import Ballots, Voting
from statpredict.models.families.votes import CsrMatrix, are_counts
from statpredict.models.losses import Loss
from statpredict.models.predictor import Predictor
from statpredict.models.tasks.ranking.likeliest import CommonOrderings
from statpredict.models.tasks.ranking.ordering import (
    Orderings,
    Precedence,
    count_pairs,
    decide,
    ordering_cost,
)
from statpredict.tables.encoding.columns import Columns


@dataclass(frozen=True)
class Ranker(Predictor, kind="ranker"):
    n_objects: int
    pairs: Predictor
    common: CommonOrderings | None = None
    """None in the models of earlier releases, which order by the pairs under either loss."""

    def check(self) -> None:
        require(self.n_objects >= 2, "at least two objects")
        require(self.n_outputs == count_pairs(self.n_objects), "an output for each pair")
        if self.common is not None:
            require(self.common.orderings.shape[1] == self.n_objects, "orderings of the objects")

    def decide(self, outputs: Matrix, loss: Loss, truth: Precedence | None = None) -> Orderings:
        if loss.kind == "zero_one" and self.common is not None:
            return self.common.decide(outputs, truth)
        return decide(outputs, self.n_objects, truth)

    @property
    def n_columns(self) -> int:
        return self.pairs.n_columns

    @property
    def n_outputs(self) -> int:
        return self.pairs.n_outputs

    @cached_property
    def row_cost(self) -> float:
        tilting = self.common.row_cost if self.common else 0.0
        return self.pairs.row_cost + ordering_cost(self.n_objects) + tilting

    def outputs(self, x: Matrix) -> Matrix:
        return self.pairs.outputs(x)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return self.pairs.parameters(columns)


@dataclass(frozen=True)
class SeparatePairs(Predictor, kind="separate_pairs"):
    classifiers: tuple[Predictor, ...]
    """One a pair; its second class is that the pair's first object comes first."""

    def check(self) -> None:
        require({one.n_outputs for one in self.classifiers} == {2}, "two classes for each pair")
        require(len({one.n_columns for one in self.classifiers}) == 1, "pairs of one width")

    @property
    def n_columns(self) -> int:
        return self.classifiers[0].n_columns

    @property
    def n_outputs(self) -> int:
        return len(self.classifiers)

    @property
    def row_cost(self) -> float:
        return sum(one.row_cost for one in self.classifiers)

    def outputs(self, x: Matrix) -> Matrix:
        outputs = np.empty((len(x), 2 * self.n_outputs))
        for pair, classifier in enumerate(self.classifiers):
            outputs[:, 2 * pair : 2 * pair + 2] = classifier.outputs(x)
        return log_odds(outputs)

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {"pairs": [one.parameters(columns) for one in self.classifiers]}


@dataclass(frozen=True)
class SharedNeighbours(Predictor, kind="shared_neighbours"):
    """k-NN for every pair, from one search."""

    neighbours: KnnPredictor
    """Supplies the search and the samples' weights."""
    precedes: Mask
    """The samples' `Precedence`, flattened."""
    prior_votes: Vector
    """Two a pair."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self._voting  # Derived now, so that no request waits for it.

    def check(self) -> None:
        require(len(self.prior_votes) == 2 * self.n_outputs > 0, "two prior votes a pair")
        require(are_counts(self.prior_votes), "positive, finite prior votes")
        votes = len(self.neighbours.y) * self.n_outputs
        require(len(self.precedes) == votes, "each sample's vote on each pair")

    @property
    def n_columns(self) -> int:
        return self.neighbours.n_columns

    @property
    def n_outputs(self) -> int:
        return len(self.prior_votes) // 2

    @property
    def row_cost(self) -> float:
        return self.neighbours.row_cost + (20.0 + 2 * self.neighbours.k) * self.n_outputs

    @cached_property
    def _voting(self) -> Voting:
        near, precedes = self.neighbours, self.precedes.reshape(-1, self.n_outputs)
        ballots = pair_ballots(near.starts, precedes, near.weights, self.prior_votes)
        return Voting(near.search, ballots, near.k, near.by_distance)

    def outputs(self, x: Matrix) -> Matrix:
        return log_odds(self._voting.outputs(x))

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return self.neighbours.parameters(columns)


def pair_ballots(
    starts: Indices, precedes: Precedence, weights: Vector, prior_votes: Vector
) -> Ballots:
    """The ballots of samples that are listed point by point, with two outputs a pair."""
    sums = [np.add.reduceat(weights[:, None] * side, starts[:-1]) for side in (~precedes, precedes)]
    votes = np.stack(sums, axis=2).reshape(len(starts) - 1, -1)
    cells = np.flatnonzero(votes)
    width = votes.shape[1]
    totals = CsrMatrix(
        np.searchsorted(cells, np.arange(len(starts)) * width), cells % width, votes.take(cells)
    )
    return Ballots(totals, np.diff(starts).astype(np.float64), prior_votes)


@np.errstate(over="ignore", invalid="ignore")  # The decision refuses what overflows.
def log_odds(outputs: Matrix) -> Matrix:
    """From two outputs a pair, side by side."""
    return outputs[:, 1::2] - outputs[:, ::2]
