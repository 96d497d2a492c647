"""Comparing a race's entrants by their scores on the same held-out samples."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.models.selection.held_out import Difference

# An entrant this many standard errors behind the leader will not catch up.
_HOPELESS_ERRORS = 2.5
# A simpler entrant wins unless it is behind by a standard error, or by this share of the score.
_TIE_SHARE = 0.005
_ROUNDING = 1e-9


class Pick(NamedTuple):
    entrant: int
    candidate: int


class Standings:
    def __init__(self, scores: Mapping[int, Matrix], weights: Vector, groups: Indices) -> None:
        """`scores` has each entrant's (candidates, samples). Lower numbers are simpler entrants."""
        self._scores, self._weights, self._groups = scores, weights, groups
        means = {entrant: each @ (weights / weights.sum()) for entrant, each in scores.items()}
        # Of an entrant's candidates that are equal but for rounding, the first is the simplest.
        self.best = {
            entrant: int(np.argmax(each <= each.min() * (1 + _ROUNDING)))
            for entrant, each in means.items()
        }
        self._means = {entrant: float(means[entrant][best]) for entrant, best in self.best.items()}
        self.order = sorted(scores, key=lambda entrant: (self._means[entrant], entrant))

    def among(self, chosen: Mask) -> "Standings":
        scores = {entrant: each[:, chosen] for entrant, each in self._scores.items()}
        return Standings(scores, self._weights[chosen], self._groups[chosen])

    def hopeful(self) -> list[int]:
        """Those that may yet catch up with the leader, the best first."""
        return [entrant for entrant in self.order if not self._is_hopeless(entrant)]

    def winner(self) -> Pick:
        """The simplest entrant that ties with the leader, and its best candidate."""
        entrant = min(filter(self._ties, self.order))
        return Pick(entrant, self.best[entrant])

    def _is_hopeless(self, entrant: int) -> bool:
        gap = self._behind(entrant)
        return gap.mean > max(_HOPELESS_ERRORS * gap.error, self._slack)

    def _ties(self, entrant: int) -> bool:
        gap = self._behind(entrant)
        return gap.mean <= max(min(gap.error, self._slack), _ROUNDING * self._means[entrant])

    @property
    def _slack(self) -> float:
        return _TIE_SHARE * self._means[self.order[0]]

    def _behind(self, entrant: int) -> Difference:
        own, leading = (self._scores[one][self.best[one]] for one in (entrant, self.order[0]))
        return Difference.of(own - leading, self._weights, self._groups)
