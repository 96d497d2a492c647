"""Conformal sets of classes, calibrated on the held-out predictions of validation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from statpredict.core.arrays import Indices, Vector, freeze
from statpredict.core.packing import require
from statpredict.errors import Invalid
from statpredict.tables.table import Label

# Keeps a product such as 10 × 0.9 from being rounded up past a whole number.
_SLACK = 1e-9


@dataclass(frozen=True)
class Calibration:
    """The nonconformity of each held-out sample: −ln p(its label).

    Each class is a stratum of its own, so that a rare class is covered as often as a common one.
    A regression of format 1 has one stratum, of absolute residuals.
    """

    scores: Vector
    """Sorted within each stratum, stratum after stratum."""
    weights: Vector
    counts: Indices
    holds_prediction: bool = False
    """Whether a set always holds the prediction, as it did not in format 1."""

    def __post_init__(self) -> None:
        size = len(self.scores)
        require(np.all((self.counts >= 0) & (self.counts <= size)), "counts within the scores")
        require(size == len(self.weights) == self.counts.sum(), "a weight for each score")
        require(np.all(np.abs(self.scores) < 1e307), "finite scores")
        require(np.all((self.weights > 0) & (self.weights < 1e200)), "positive weights")
        freeze(self)

    @classmethod
    def of(cls, scores: Vector, weights: Vector, strata: Indices, n_strata: int) -> "Calibration":
        order = np.lexsort((weights, scores)) if np.ptp(weights) else scores.argsort()
        # NumPy sorts short integers by radix.
        order = order[strata[order].astype(np.min_scalar_type(n_strata)).argsort(kind="stable")]
        return cls(scores[order], weights[order], np.bincount(strata, minlength=n_strata), True)

    def at_least(self, floor: "Calibration") -> "Calibration":
        """Each score raised to the same quantile of `floor`: the model's scores on its own samples.

        A small tree has few distinct scores, and its folds' trees have others, so a threshold from
        the folds alone can fall just short of a score that most of a class has.
        """
        scores = self.scores.copy()
        for (ours, shares), (theirs, other) in zip(self._strata(), floor._strata(), strict=True):
            if len(other):
                quantiles = floor.scores[theirs][np.searchsorted(other, shares - _SLACK)]
                scores[ours] = np.maximum(scores[ours], quantiles)
        return replace(self, scores=scores)

    def _strata(self) -> Iterator[tuple[slice, Vector]]:
        """Each stratum's place, and the share of its weight that each of its scores reaches."""
        for start, stop in pairwise([0, *self.counts.cumsum()]):
            reached = self.weights[start:stop].cumsum()
            yield slice(start, stop), reached / reached[-1:]

    def thresholds(self, level: float, classes: Sequence[Label]) -> Vector:
        """For each stratum, the ⌈(n + 1)·level⌉-th smallest of its n scores."""
        ranks = np.maximum(np.ceil((self.counts + 1) * level - _SLACK), 1)
        rarest = int(self.counts.argmin())
        require_rows(
            level, int(self.counts[rarest]), f" of class {classes[rarest]!r}" if classes else ""
        )
        return np.array(
            [
                self.scores[place][np.searchsorted(shares, wanted - _SLACK)]
                for (place, shares), wanted in zip(self._strata(), ranks / self.counts, strict=True)
            ]
        )


def require_rows(level: float, count: int, whose: str = "") -> None:
    """Refuse a level that so few held-out samples cannot vouch for."""
    if max(math.ceil((count + 1) * level - _SLACK), 1) > count:
        needed = max(math.ceil(level / (1 - level) - _SLACK), 1)
        raise Invalid(
            f"A level of {level:g} needs at least {needed:,} validated rows{whose}; "
            f"the model has {count:,}."
        )


def thresholds_at(level: float, known: Calibration | None, classes: Sequence[Label]) -> Vector:
    if known is None:
        raise Invalid(
            "A level needs a validated model: fit on at least 10 rows, without "
            '"validate": false. Given and updated models are not validated.'
        )
    thresholds = known.thresholds(level, classes)
    if not classes:
        return thresholds
    # Scores that tie within a model differ between folds by as much as one sample moves a prior.
    return thresholds + np.minimum(thresholds, 1) / int(known.counts.min())
