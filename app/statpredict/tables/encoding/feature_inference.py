"""Which features a fit uses, and each one's categories and fill.

Counts are sums of weights, so that weight 2 is the row given twice and weight 0 the row left out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statpredict.core.arrays import Vector
from statpredict.errors import Invalid
from statpredict.tables.cells import LARGEST, are_numbers
from statpredict.tables.encoding.feature import MISSING, Feature
from statpredict.tables.encoding.free_text import (
    MANY,
    are_dates,
    are_measures,
    are_numbered_ids,
    is_nearly_distinct,
)
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples, recode
from statpredict.tables.text import category_key, quoted

# A category of this many rows is never rare.
COMMON = 5

_DATES = "it holds dates or times; to use them, send numbers such as the year or the weekday"
_IDS = "it looks like an id; to use it as a quantity, give it another name"
_DISTINCT = (
    "its values are nearly all distinct, like names, ids or comments; to use them, list it in "
    "the session's `categorical`"
)


@dataclass(frozen=True)
class _Tally:
    """A text column's categories, sorted, each in its commonest spelling."""

    texts: list[str]
    counts: Vector
    codes: Vector
    """Each row's category, or NaN."""
    missing: float


class _Training:
    """The rows of positive weight."""

    def __init__(self, samples: Samples) -> None:
        positive = samples.weights > 0
        if not positive.any():
            raise Invalid("Every sample has weight 0, which leaves nothing to learn from.")
        self.samples = samples if positive.all() else samples.take(positive)
        self.table = self.samples.x
        weights = self.samples.weights
        self.weights = (weights / min(weights.mean(), 1))[self.samples.row_owners]
        # NaN in a column with gaps. One pass over the table serves all of the others.
        self._means = (self.weights / self.weights.sum()) @ self.table.values

    def numeric(self, position: int) -> Feature | None:
        name, mean = self.table.names[position], float(self._means[position])
        if not math.isnan(mean):
            return Feature(name, fill=min(max(mean, -LARGEST), LARGEST))
        column = self.table.values[:, position]
        present = ~np.isnan(column)
        if not present.any():
            return None
        values, weights = column[present], self.weights[present]
        # This mean enters the training rows, so it is summed exactly, in whatever order they come.
        mean = math.fsum((values * weights).tolist()) / math.fsum(weights.tolist())
        fill = float(np.clip(mean, values.min(), values.max()))
        return Feature(name, fill=fill, had_missing=True)

    def tally(self, position: int) -> _Tally:
        column, levels = self.table.values[:, position], self.table.levels[position]
        present = ~np.isnan(column)
        counts = _totals(column[present], self.weights[present], len(levels))
        used = np.flatnonzero(counts)
        texts = [levels[level] for level in used.tolist()]
        keys = list(map(category_key, texts))
        ranked = sorted(zip(keys, (-counts[used]).tolist(), texts, strict=True))
        spellings: dict[str, str] = {}
        for key, _, text in ranked:
            spellings.setdefault(key, text)
        places = {key: place for place, key in enumerate(spellings)}
        categories = np.zeros(len(levels))
        categories[used] = [places[key] for key in keys]
        return _Tally(
            texts=list(spellings.values()),
            counts=_totals(categories, counts, len(places)),
            codes=recode(column, categories),
            missing=float(self.weights[~present].sum()),
        )


def choose_features(
    samples: Samples, schema: Schema
) -> tuple[tuple[Feature, ...], tuple[str, ...]]:
    """The features worth using, and notes on those that are left out or may be misread."""
    training = _Training(samples)
    slots, ignored = schema.slots(), schema.ignored()
    candidates = [at for at, name in enumerate(samples.x.names) if name not in ignored]
    declared = {slot.name for slot in slots if slot.verbatim}
    features, reasons, last_resorts = {}, {}, {}
    for position in candidates:
        name = samples.x.names[position]
        if position not in samples.x.levels:
            feature, reason = training.numeric(position), "it has no values"
            if are_numbered_ids(name, training.table.values[:, position]):
                feature, reason = None, _IDS
        else:
            tally = training.tally(position)
            reason = "it has one value throughout" if tally.texts else "it has no values"
            if name in declared:
                feature = _categorical(name, tally, declared=True)
            elif are_dates(tally.texts):
                feature, reason = None, _DATES
            elif is_nearly_distinct(
                training.samples, training.weights, tally.codes, candidates, position
            ):
                feature, reason = None, _DISTINCT
                if len(tally.texts) < max(MANY, tally.counts.sum() / 2):
                    last_resorts[name] = _categorical(name, tally, declared=False)
            else:
                feature = _categorical(name, tally, declared=False)
        if feature is None:
            reasons[name] = reason
        else:
            features[name] = feature
    # Alone, a column whose rows repeat whole is likelier a few real categories than copied names.
    features = features or {name: feature for name, feature in last_resorts.items() if feature}
    notes = tuple(
        f"Feature {quoted(name)} was left out: {reason}."
        for name, reason in reasons.items()
        if name not in features
    )
    notes += tuple(
        f"Feature {quoted(samples.x.names[at])} holds text such as {quoted(texts[0])}; to use it "
        "as a quantity, send the numbers without their unit."
        for at, texts in samples.x.levels.items()
        if samples.x.names[at] not in declared and are_measures(texts)
    )
    if not features:
        raise Invalid(" ".join(("No feature is left to learn from.", *notes[:5])))
    notes += tuple(
        f"Feature {quoted(name)} was sent as text, so its numbers are taken as categories."
        for name, feature in features.items()
        if feature.categories and not feature.declared and are_numbers(feature.categories)
    )
    return tuple(features.values()), notes


def relearn_features(samples: Samples, chosen: Sequence[Feature]) -> tuple[Feature, ...]:
    """The same features on other rows. One that is constant there is kept as it was."""
    training = _Training(samples)
    positions = {name: position for position, name in enumerate(samples.x.names)}

    def relearn(feature: Feature) -> Feature | None:
        position = positions[feature.name]
        if feature.categories is None:
            return training.numeric(position)
        if position not in samples.x.levels:
            return None
        return _categorical(feature.name, training.tally(position), feature.declared)

    return tuple(relearn(feature) or feature for feature in chosen)


def _categorical(name: str, tally: _Tally, declared: bool) -> Feature | None:
    texts, counts = tally.texts, tally.counts
    if len(texts) + bool(tally.missing) < 2:
        return None
    rare = counts < _rarity_threshold(counts)
    if not 1 < rare.sum() < len(rare):
        rare[:] = False
    categories = [texts[place] for place in np.flatnonzero(~rare).tolist()]
    pool = tuple(texts[place] for place in np.flatnonzero(rare).tolist())
    fill = texts[int(np.argmax(counts))]
    # Filling would erase a tick-box column, or swamp the commonest category.
    if len(texts) == 1 or tally.missing > counts.max():
        categories.insert(0, fill := MISSING)
    return Feature(name, tuple(categories), pool, fill, bool(tally.missing), declared)


def _rarity_threshold(counts: Vector) -> float:
    """Rare is small outright and beside the median row's category, so tiny tables pool nothing.

    Among many categories, one seen once is always rare: more like it will come.
    """
    typical = float(np.quantile(counts, 0.5, weights=counts, method="inverted_cdf"))
    return max(min(COMMON, typical / 4), 2 if len(counts) >= MANY else 0)


def _totals(codes: Vector, weights: Vector, size: int) -> Vector:
    """Rounded, so that the order of a sum cannot break a tie. A positive total stays positive."""
    totals = np.bincount(codes.astype(np.int64), weights, size)
    fractions, exponents = np.frexp(totals)
    return np.asarray(np.ldexp(np.round(fractions * 2**32), exponents - 32), dtype=np.float64)
