"""A frozen k-NN model: its samples, gathered at their distinct points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.packing import require
from statpredict.models.averages import relative
from statpredict.models.families.knn.search import Neighbours, Search
from statpredict.models.families.knn.voting import Ballots, Voting
from statpredict.models.families.votes import are_counts, divides
from statpredict.models.predictor import Contrast, Predictor
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.table import Label

LARGEST_VALUE = 1e151
"""Past this, squared distances would overflow."""
MOST_EXPLAINED = 50
WIDE_SHARE = 0.25
"""The part of a probability that comes from the wider neighbourhood, where there is one."""


@dataclass(frozen=True)
class KnnPredictor(Predictor, kind="knn"):
    points: Matrix
    """The distinct rows, in the user's units."""
    starts: Indices
    """The samples at point p run from starts[p] up to starts[p + 1]."""
    y: Vector
    """Each sample's target, or the position of its class."""
    weights: Vector
    scale: Vector
    """What each column's differences are multiplied by."""
    k: int
    by_distance: bool
    prior_votes: Vector
    """Empty for a regression."""
    wide_k: int = 0
    """If more than k, so many neighbours supply a part of each probability."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.voting, self.row_cost  # Derived now, so that no request waits for them.

    def check(self) -> None:
        points, y, scale = self.points, self.y, self.scale
        require(points.size > 0 and len(scale) == points.shape[1], "a scale for each column")
        require(len(self.starts) == len(points) + 1, "a start for each point")
        require(divides(self.starts, len(y)), "points that divide the samples in order")
        require(np.diff(self.starts).all(), "a sample at each point")
        require(len(self.weights) == len(y), "a weight for each sample")
        require(1 <= self.k <= len(y), "k between 1 and the number of samples")
        require(0 <= self.wide_k <= len(y), "wide_k at most the number of samples")
        require(len(self.prior_votes) or not self.wide_k, "wide_k for classes only")
        require(are_counts(self.weights), "positive, finite weights")
        require(are_counts(self.prior_votes), "positive, finite prior votes")
        for values in (points, y):
            require(
                -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE, "finite values"
            )
        extent = np.maximum(np.ptp(points, axis=0), 1e-150)
        require(((scale >= 0) & (scale <= 2 * LARGEST_VALUE / extent)).all(), "moderate scales")
        if n_classes := len(self.prior_votes):
            require((y == np.rint(y).clip(0, n_classes - 1)).all(), "known classes")

    @property
    def n_columns(self) -> int:
        return len(self.scale)

    @property
    def n_outputs(self) -> int:
        return len(self.prior_votes) or 1

    @cached_property
    def row_cost(self) -> float:
        return self.search.cost(max(self.k, self.wide_k)) + 5.0 * self.n_outputs

    @property
    def reasons_a_row(self) -> int:
        return MOST_EXPLAINED * (self.n_columns + 3)

    @cached_property
    def search(self) -> Search:
        return Search(self.points, np.diff(self.starts), self.scale)

    @cached_property
    def voting(self) -> Voting:
        ballots = Ballots.of(self.starts, self.y, self.weights, self.prior_votes)
        return Voting(self.search, ballots, max(self.k, self.wide_k), self.by_distance)

    def outputs(self, x: Matrix) -> Matrix:
        if self.wide_k <= self.k:
            return self.voting.outputs(x)
        return self.blended(*self.voting.outputs_by_k(x, (self.k, self.wide_k)))

    def blended(self, near: Matrix, wide: Matrix) -> Matrix:
        """The outputs, given those of plain votes among k and among `wide_k` neighbours."""
        if self.wide_k <= self.k:
            return near
        near, wide = (logs - np.logaddexp.reduce(logs, 1, keepdims=True) for logs in (near, wide))
        return np.logaddexp(near + math.log(1 - WIDE_SHARE), wide + math.log(WIDE_SHARE))

    def parameters(self, columns: Columns) -> dict[str, Any]:
        return {"k": self.k, "columns": list(columns.names), "scale": self.scale}

    def explain(
        self, x: Matrix, columns: Columns, classes: Sequence[Label], contrast: Contrast | None
    ) -> list[dict[str, Any]]:
        weights = relative(self.weights)
        point_weights = np.add.reduceat(weights, self.starts[:-1])
        reasons: list[dict[str, Any]] = [{} for _ in x]
        for near in self.search.neighbours(x, self.k, self.by_distance):
            for query, row in enumerate(near.rows):
                reasons[row]["neighbours"] = [
                    {
                        "x": dict(zip(columns.names, self.points[point].tolist(), strict=True)),
                        "y": classes[int(self.y[sample])] if classes else float(self.y[sample]),
                        "distance": distance,
                        "vote": float(share * weights[sample]),
                    }
                    for point, sample, distance, share in islice(
                        self._voters(near, query, point_weights), MOST_EXPLAINED
                    )
                ]
        return reasons

    def _voters(
        self, near: Neighbours, query: int, point_weights: Vector
    ) -> Iterator[tuple[int, int, float, float]]:
        """Each voter's point, sample, distance and share of the vote by weight, nearest first."""
        listed = query, slice(near.sizes[query])
        points, votes = near.found[listed], near.votes[listed]
        distances = self.search.distances(near.squares[listed])
        shares = votes / (votes @ point_weights[points])
        for slot in np.lexsort((points, distances)):
            if shares[slot] > 0:
                point = points[slot]
                for sample in range(self.starts[point], self.starts[point + 1]):
                    yield point, sample, float(distances[slot]), shares[slot]
