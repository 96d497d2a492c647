"""Whether one column of new rows is spread as it was in training, and if not, how it has moved.

Every finding is about a share of the rows: those with a gap, those of one category, those at or
below a cut. It is real if a G-test of the two shares says so, after Bonferroni's correction for all
of the shares that a call looks at. It is large enough to matter if Cohen's h is at least 0.2, which
is a move from 50% to 60%, from 2% to 6%, or from none to 1%.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from statpredict.core.arrays import Mask, Vector
from statpredict.models.profiles.measures import (
    LENGTH,
    VALUE,
    WORDING,
    Measured,
    magnitude_of,
    shares_of,
)
from statpredict.models.profiles.profile import ColumnProfile, Histogram
from statpredict.models.profiles.profiling import effective_count
from statpredict.tables.text import quoted

Kind = Literal[
    "units", "shift", "spread", "mix", "length", "wording", "gaps", "new_categories", "unusual"
]

LEAST_SIZE = 0.2
# A share that goes from near none to near all, or back, has moved by this much.
_WHOLESALE = 2.2
_LEAST_FACTOR = 1.5
# A factor this near to a power of ten is taken to be that power.
_NEAR = 0.12


class Change(NamedTuple):
    kind: Kind
    size: float
    """Cohen's h, for the share that moved most."""
    detail: str


class Movement(NamedTuple):
    changes: list[Change]
    """Those that are real and large enough to matter."""
    size: float
    """The greatest move of any share, be it chance or not."""


@dataclass(frozen=True)
class Sampling:
    """How the new rows were drawn, and how sure a finding must be."""

    weights: Vector
    group_size: float
    period_size: float
    false_alarms: float
    """The chance of a false alarm that each column is allowed."""

    def draws(self, within_group: float, within_period: float) -> float:
        """How many independent rows they are worth."""
        count = effective_count(self.weights)
        period = min(self.period_size, count)
        inflation = max(within_group * (self.group_size - 1), within_period * (period - 1), 0)
        return count / (1 + inflation)


def movement(
    before: ColumnProfile, now: Measured, sampling: Sampling, allowance: float = 0.0
) -> Movement:
    """A share that moves by no more than `allowance` does not count."""
    tests = 2 + sum(len(histogram.shares) for histogram in before.histograms.values())
    judge = _Judge(before, sampling, sampling.false_alarms / tests, allowance)
    unusual = judge.unusual(now)
    if unusual.changes and now.categories:  # Or new categories would seem to shrink each old one.
        now = now._replace(measures={VALUE: np.where(now.unusual, np.nan, now.measures[VALUE])})
    found = [judge.measure(name, now) for name in before.histograms if name in now.measures]
    found += [judge.gaps(now), unusual]
    changes = [change for one in found for change in one.changes]
    return Movement(changes, max(one.size for one in found))


@dataclass(frozen=True)
class _Judge:
    before: ColumnProfile
    sampling: Sampling
    level: float
    allowance: float

    def gaps(self, now: Measured) -> Movement:
        old, new = self.before.missing, self._share(now.missing)
        return self._of_one_share("gaps", old, new, f"{_percent(new)} of its cells are empty")

    def unusual(self, now: Measured) -> Movement:
        old, new = self.before.unusual, self._share(now.unusual)
        if new <= old:
            return Movement([], 0.0)
        if now.categories:
            words = f"{_percent(new)} of the rows have a category that training never saw"
            return self._of_one_share("new_categories", old, new, words)
        what = "lie far outside the training range" if now.measures else "cannot be read"
        return self._of_one_share("unusual", old, new, f"{_percent(new)} of its cells {what}")

    def measure(self, name: str, now: Measured) -> Movement:
        histogram, present = self.before.histograms[name], ~np.isnan(now.measures[name])
        if not present.any() or not histogram.shares:
            return Movement([], 0.0)
        values, weights = now.measures[name][present], self.sampling.weights[present]
        old, new = np.array(histogram.shares), shares_of(values, weights, histogram)
        filled = (1 - self.before.missing, self._share(present))
        sizes, counts = self._compare(old, new, filled)
        largest = float(np.abs(sizes).max())
        if not counts.any():
            return Movement([], largest)
        top = int(np.argmax(np.abs(sizes) * counts))
        kind: Kind
        moved = f"{_percent(new[top])} of the rows, against {_percent(old[top])} in training"
        if name == WORDING:
            kind, detail = "wording", "its texts use other words than in training"
        elif histogram.cuts is None:
            kind, detail = "mix", f"{quoted(now.categories[top])} makes {moved}"
        elif name == LENGTH:
            kind, detail = "length", f"its length's {_means(histogram, values, weights)}"
        elif factor := self._factor(histogram, values, weights, filled):
            kind = "units"
            detail = f"its values are about {factor:g} times those of training, as in other units"
        elif min(sizes.max(), -sizes.min()) > largest / 2:
            # More rows below the low cuts and fewer below the high ones is a wider spread.
            how = "more widely" if sizes.argmax() < sizes.argmin() else "more narrowly"
            kind, detail = "spread", f"its values are spread {how} than in training"
        else:
            way = "down" if sizes[top] > 0 else "up"
            kind, detail = "shift", f"it has moved {way}: its {_means(histogram, values, weights)}"
        return Movement([Change(kind, abs(float(sizes[top])), detail)], largest)

    def _factor(
        self, histogram: Histogram, values: Vector, weights: Vector, filled: tuple[float, float]
    ) -> float | None:
        """The factor that alone explains the change, if one does."""
        magnitude = magnitude_of(values, weights)
        if not histogram.magnitude or not magnitude:
            return None
        factor = magnitude / histogram.magnitude
        if not _LEAST_FACTOR <= max(factor, 1 / factor) < 1e100:
            return None
        rescaled = shares_of(values / factor, weights, histogram)
        if self._compare(np.array(histogram.shares), rescaled, filled)[1].any():
            return None
        power = 10.0 ** round(np.log10(factor))
        return float(power if abs(factor / power - 1) < _NEAR else f"{factor:.2g}")

    def _of_one_share(self, kind: Kind, old: float, new: float, words: str) -> Movement:
        sizes, counts = self._compare(np.array([old]), np.array([new]), (1.0, 1.0))
        size = abs(float(sizes[0]))
        expected = "expected" if kind == "new_categories" else "in training"
        change = Change(kind, size, f"{words}, against {_percent(old)} {expected}")
        return Movement([change] if counts[0] else [], size)

    def _compare(
        self, old: Vector, new: Vector, filled: tuple[float, float]
    ) -> tuple[Vector, Mask]:
        """Each share's signed move, and whether that counts. The shares are of `filled` rows."""
        before = self.before
        sizes = 2 * (np.arcsin(np.sqrt(new)) - np.arcsin(np.sqrt(old)))
        # What training all but never saw may be one new group's doing, but it is no usual season.
        unheard_of = (old == 0) | (np.abs(sizes) >= _WHOLESALE)
        draws = np.where(
            unheard_of,
            self.sampling.draws(1.0, 0.0),
            self.sampling.draws(before.within_group, before.within_period),
        )
        excused = old + np.clip(new - old, -self.allowance, self.allowance)
        chances = p_values(excused, before.draws * filled[0], new, draws * filled[1])
        return sizes, (np.abs(sizes) >= LEAST_SIZE) & (chances <= self.level)

    def _share(self, marked: Mask) -> float:
        return min(float(np.average(marked, weights=self.sampling.weights)), 1.0)


def p_values(old: Vector, n_old: float, new: Vector, n_new: Vector) -> Vector:
    """Of two shares being equal, by the G-test with Yates's correction: close to Fisher's test."""
    from scipy.special import chdtrc, rel_entr

    n_old, n_new = max(n_old, 1e-9), np.maximum(n_new, 1e-9)
    pooled = (old * n_old + new * n_new) / (n_old + n_new)
    statistic = np.zeros_like(pooled)
    for share, count in ((old, n_old), (new, n_new)):
        corrected = share + np.clip(pooled - share, -0.5 / count, 0.5 / count)
        statistic += 2 * count * (rel_entr(corrected, pooled) + rel_entr(1 - corrected, 1 - pooled))
    chances: Vector = chdtrc(1, np.maximum(statistic, 0))
    return chances


def _means(histogram: Histogram, values: Vector, weights: Vector) -> str:
    return (
        f"mean is {np.average(values, weights=weights):.4g}, against {histogram.mean:g} in training"
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or share == 0 else f"{share:.1%}"
