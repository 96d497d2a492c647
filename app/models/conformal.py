"""Conformal intervals and sets, calibrated on the held-out predictions of validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.arrays import Indices, Vector, freeze
from app.core.packing import require
from app.errors import Invalid
from app.tables.table import Label

# Keeps a product such as 10 × 0.9 from being rounded up past a whole number.
_SLACK = 1e-9


@dataclass(frozen=True)
class Calibration:
    """How strange each held-out sample looked: |residual|, or −ln p(its label).

    Each class is a stratum of its own, so that a rare class is covered as often as a common one.
    A regression has one stratum.
    """

    scores: Vector
    """Sorted within each stratum, stratum after stratum."""
    weights: Vector
    """The running sum of the scores' weights."""
    counts: Indices

    def __post_init__(self) -> None:
        size = len(self.scores)
        require(np.all((self.counts >= 0) & (self.counts <= size)), "counts within the scores")
        require(size == len(self.weights) == self.counts.sum(), "a weight for each score")
        require(np.isfinite(self.scores).all() and np.isfinite(self.weights).all(), "finite scores")
        freeze(self)

    @classmethod
    def of(cls, scores: Vector, weights: Vector, strata: Indices, n_strata: int) -> "Calibration":
        order = np.lexsort((weights, scores, strata))
        return cls(scores[order], weights[order].cumsum(), np.bincount(strata, minlength=n_strata))

    def thresholds(self, level: float, classes: Sequence[Label]) -> Vector:
        """For each stratum, the ⌈(n + 1)·level⌉-th smallest of its n scores."""
        ranks = np.maximum(np.ceil((self.counts + 1) * level - _SLACK), 1)
        if np.any(ranks > self.counts):
            rarest = int(self.counts.argmin())
            whose = f" of class {classes[rarest]!r}" if classes else ""
            needed = max(math.ceil(level / (1 - level) - _SLACK), 1)
            raise Invalid(
                f"A level of {level:g} needs at least {needed:,} validated rows{whose}; "
                f"the model has {self.counts[rarest]:,}."
            )
        last = self.counts.cumsum() - 1
        totals = np.diff(self.weights[last], prepend=0.0)
        wanted = self.weights[last] - totals * (1 - (ranks - _SLACK) / self.counts)
        places = np.searchsorted(self.weights, wanted)
        return self.scores[np.clip(places, last - self.counts + 1, last)]


def thresholds_at(level: float, known: Calibration | None, classes: Sequence[Label]) -> Vector:
    if known is None:
        raise Invalid(
            "A level needs a validated model: fit on at least 10 rows, without "
            '"validate": false. Given and updated models are not validated.'
        )
    return known.thresholds(level, classes)
