"""Choosing k and the scaling by leave-one-out, with one search for every k."""

from collections.abc import Callable, Sequence

import numpy as np

from statpredict.core.arrays import Cube, Indices, Matrix, Vector
from statpredict.core.distinct import renumbered
from statpredict.models.averages import relative
from statpredict.models.families.family import Design
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.families.knn.search import Search
from statpredict.models.families.knn.voting import Ballots, Casting, Voting, gather
from statpredict.models.families.votes import prior_votes

K_GRID = (1, 3, 5, 7, 11, 15, 21, 31, 45, 63, 91, 127, 181, 255)
QUERIES = 2000
"""About how many rows are left out in turn; rare classes add up to half as many again."""
CLEAR_GAIN = 2.0
"""The paired standard errors by which scaling must win."""
WITHIN_NOISE = 1.0
"""The paired standard errors of loss that a k may give up for better probabilities."""


class LeaveOneOut:
    """Predicts some of the rows, each from the rows outside its group.

    Where the rows are ordered in time, the latest are predicted from the earlier ones alone.
    """

    def __init__(
        self,
        design: Design,
        point: Indices,
        groups: Indices,
        losses: Callable[[Matrix, Indices], Vector],
        cast: Casting = Ballots.of,
    ) -> None:
        self._design, self._losses, self._cast = design, losses, cast
        late = design.latest
        among = np.arange(len(point)) if late is None else np.flatnonzero(late)
        self.rows, self.weights = _queries(design, point, groups, among)
        self._draws = renumbered(groups[self.rows])
        groups = groups if late is None else late.astype(np.int64)
        queried, self._groups = np.unique(groups[self.rows], return_inverse=True)
        is_queried = np.isin(groups, queried)
        self._owners = np.where(is_queried, np.searchsorted(queried, groups), -1)
        # Identical rows stay merged, except that each queried group needs points of its own.
        split = point * (len(queried) + 1) + self._owners + 1
        self._point = np.unique(split, return_inverse=True)[1]
        self.most_neighbours = len(point) - int(np.bincount(self._owners[is_queried]).max())

    def best(self, options: KnnOptions, scale: Vector) -> tuple[int, Vector]:
        """The best k (the middle one, of several), and its loss on each query.

        Of the values whose loss is within noise of the least, it has the best probabilities.
        """
        if options.k == "auto":
            ks = [k for k in K_GRID if k == 1 or 2 * k <= self.most_neighbours]
        else:
            ks = [min(options.k, self.most_neighbours)]
        losses, scores = self.losses_and_scores(ks, options, scale)
        least = losses[(losses @ self.weights).argmin()]
        means = scores @ self.weights
        means[[self.is_clear_gain(others - least, WITHIN_NOISE) for others in losses]] = np.inf
        tied = np.flatnonzero(means <= means.min() + 1e-12 * abs(means.min()))
        best = tied[(len(tied) - 1) // 2]
        return ks[best], losses[best]

    def losses_and_scores(self, ks: Sequence[int], options: KnnOptions, scale: Vector) -> Cube:
        """Each query's loss, and its proper score, for each of some ascending values of k."""
        design, by_distance = self._design, options.weighting == "distance"
        order, starts = gather(design.x, self._point, design.y, design.weights, scale)
        first = order[starts[:-1]]
        search = Search(design.x[first], np.diff(starts), scale, self._owners[first])
        y, priors = design.y[order].astype(np.float64), prior_votes(design, options.smoothing)
        ballots = self._cast(starts, y, design.weights[order], priors)
        voting, x = Voting(search, ballots, ks[-1], by_distance), design.x[self.rows]
        measures = self._losses, design.scores or self._losses
        results = np.empty((2, len(ks), len(x)))
        for near in search.neighbours(x, ks[-1], by_distance, self._groups):
            for place, outputs in voting.narrowing(x, near, ks):
                for result, measure in zip(results, measures, strict=True):
                    result[place, near.rows] = measure(outputs, self.rows[near.rows])
        return results

    def is_clear_gain(self, gains: Vector, errors: float = CLEAR_GAIN) -> bool:
        """Whether the queries' mean gain passes so many standard errors, taken over groups."""
        gains = gains / (np.abs(gains).max() or 1.0)
        mean = gains @ self.weights
        deviations = np.bincount(self._draws, (gains - mean) * self.weights)
        return bool(mean > errors * np.linalg.norm(deviations))


def _queries(
    design: Design, point: Indices, groups: Indices, among: Indices
) -> tuple[Indices, Vector]:
    """Of some rows, each class's with the lowest group numbers, and weights that restore its
    share."""
    y, weights = design.y[among], relative(design.weights[among])
    strata = y.astype(np.int64) if design.classes else np.zeros_like(among)
    sizes = np.bincount(strata)
    quotas = np.maximum(QUERIES * sizes / len(strata), QUERIES / (2 * len(sizes)))
    order = np.lexsort((weights, y, point[among], groups[among], strata))
    place = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]]
    chosen = order[place < quotas[strata[order]]]
    shares, stratum = np.bincount(strata, weights) / weights.sum(), strata[chosen]
    totals = np.bincount(stratum, weights[chosen])
    return among[chosen], weights[chosen] / totals[stratum] * shares[stratum]
