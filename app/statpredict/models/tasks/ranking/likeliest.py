"""The likeliest whole ordering, which is the best answer under zero-one loss.

The pairs' probabilities do not determine it: the ordering that agrees with most of them may never
occur. So the samples' own distribution of orderings is tilted as little as possible (by iterative
proportional fitting) until its pairs have the predicted probabilities, and its mode is the answer.
That distribution has a mass for each common ordering, and a remainder of independent pairs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from statpredict.core.arrays import IndexMatrix, Matrix, OutMatrix, OutVector, Vector, freeze
from statpredict.core.kernels import reordering_kernel
from statpredict.core.packing import require
from statpredict.models.tasks.ranking.ordering import Orderings, Precedence, decide, precedence

MOST_COMMON = 64
MOST_SWEEPS = 30
TOLERANCE = 1e-3
LEAST_MASS = 1e-150
SUREST = 30.0
"""Log-odds are cut to this, so that no side of a pair has a probability of exactly 0."""


@dataclass(frozen=True)
class CommonOrderings:
    """The orderings that recur among the samples."""

    orderings: IndexMatrix
    shares: Vector
    """They leave a remainder, for all other orderings."""

    def __post_init__(self) -> None:
        count, n_objects = self.orderings.shape
        require(count == len(self.shares) <= MOST_COMMON, "a share for each common ordering")
        require((np.sort(self.orderings) == np.arange(n_objects)).all(), "whole orderings")
        require((self.shares > 0).all() and self.shares.sum() < 1, "shares that leave a remainder")
        freeze(self)

    @classmethod
    def of(cls, orderings: IndexMatrix, weights: Vector) -> Self:
        distinct, which = np.unique(orderings, axis=0, return_inverse=True)
        counts = np.bincount(which.ravel(), weights)
        # A cut between counts, and not by place, keeps the objects' names from breaking ties.
        too_few = np.sort(counts)[-MOST_COMMON - 1] if len(counts) > MOST_COMMON else 0.0
        common = (counts >= 2) & (counts > too_few)
        return cls(distinct[common], counts[common] / (counts.sum() * (1 + 1e-9) + 1))

    @cached_property
    def _sides(self) -> Matrix:
        """(pairs, orderings): 1 where the pair's first object comes first."""
        return np.ascontiguousarray(precedence(self.orderings).T, np.float64)

    @property
    def row_cost(self) -> float:
        return 5.0 * self._sides.size

    def decide(self, log_odds: Matrix, truth: Precedence | None = None) -> Orderings:
        """Confidence and margin are log-odds between whole orderings."""
        n_objects = self.orderings.shape[1]
        by_pairs = decide(log_odds, n_objects)
        masses = np.outer(np.ones(len(log_odds)), self.shares)
        remainder = np.full(len(log_odds), 1 - self.shares.sum())
        rest = np.ones_like(log_odds)
        _tilt(np.exp(np.clip(log_odds, -SUREST, SUREST)), self._sides, masses, remainder, rest)
        np.log(rest, out=rest)

        # The remainder is spread over all orderings, so it adds to the common ones too.
        none_first = np.log(remainder) - np.logaddexp(0, rest).sum(axis=1)
        common = np.logaddexp(np.log(masses), none_first[:, None] + rest @ self._sides)

        def log_chances(sides: Precedence) -> tuple[Vector, Matrix]:
            """Each row's chance of one ordering, and which common ordering that is, if any."""
            same = (2.0 * sides - 1) @ (2 * self._sides - 1) == len(self._sides)
            own = np.where(same, common, -np.inf).max(axis=1, initial=-np.inf)
            return np.maximum(own, none_first + (rest * sides).sum(axis=1)), same

        typical = decide(rest, n_objects)
        of_typical, is_common = log_chances(sides := precedence(typical.best))
        # No other uncommon ordering is likelier than this one with its least sure pair turned.
        turned = none_first + (rest * sides).sum(axis=1) - typical.confidence
        rivals = np.column_stack([of_typical, np.where(is_common, -np.inf, common)])
        winner, best = rivals.argmax(axis=1), typical.best
        best[winner > 0] = self.orderings[winner[winner > 0] - 1]
        second, top = np.sort(np.column_stack([rivals, turned]), axis=1)[:, -2:].T
        confidence, margin = top - second, None
        if truth is not None:
            right = (precedence(best) == truth).all(axis=1)
            margin = np.where(right, confidence, np.minimum(log_chances(truth)[0] - top, 0))
        return Orderings(best, by_pairs.probabilities, confidence, margin)


@reordering_kernel
def _tilt(
    odds: Matrix, sides: Matrix, masses: OutMatrix, remainder: OutVector, rest: OutMatrix
) -> None:
    """Rescale each row's masses, pair by pair, to its `odds`. `rest` holds the remainder's odds."""
    n_pairs, count = sides.shape
    for row in range(len(odds)):
        for _ in range(MOST_SWEEPS):
            furthest = 0.0
            for pair in range(n_pairs):
                wanted, own = odds[row, pair], rest[row, pair]
                rest_second = remainder[row] / (1 + own)
                rest_first = rest_second * own
                first, second = rest_first, rest_second
                for one in range(count):
                    first += masses[row, one] * sides[pair, one]
                    second += masses[row, one] * (1 - sides[pair, one])
                down = 1 / (1 + wanted) / second
                up = wanted / (1 + wanted) / first
                furthest = max(furthest, abs(first * up - first))
                for one in range(count):
                    factor = up if sides[pair, one] else down
                    masses[row, one] = max(masses[row, one] * factor, LEAST_MASS)
                remainder[row] = max(rest_first * up + rest_second * down, LEAST_MASS)
                rest[row, pair] = min(max(own * (up / down), 1e-100), 1e100)
            if furthest < TOLERANCE:
                break
