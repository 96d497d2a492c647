"""A feature of categories."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.core.packing import require
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.feature import Feature, used_texts
from statpredict.tables.encoding.layout import Form, Output
from statpredict.tables.encoding.training import COMMON, Training, totals
from statpredict.tables.labels import listed
from statpredict.tables.schema import Slot
from statpredict.tables.text import MISSING_TEXTS, category_key

MISSING = ""
"""The category of a feature in which a blank is an answer of its own."""
MOST_CODES = 255
# Among this many categories, one that is seen once is rare: more like it will come.
MANY = 10
# With more categories than this, only the commonest get indicators.
_MOST_FOR_ALL_INDICATORS = 64
_MOST_INDICATORS = 32
# A spelling in another case is no slip if it has this many rows, or this share of its twin's.
_SURELY_MEANT, _MEANT_SHARE = 30, 0.05


class Tally(NamedTuple):
    """A text column's categories, sorted, each in its commonest spelling."""

    texts: list[str]
    counts: Vector
    missing: float
    codes: Indices
    """Each row's category, or −1."""

    @classmethod
    def of(cls, training: Training, name: str) -> "Tally":
        texts, places = used_texts(*training.column(name))
        counts = totals(places, training.weights, len(texts))
        spellings = _usual_spellings(texts[1:], counts[1:].tolist(), training.total)
        usual = sorted(set(spellings), key=lambda text: (category_key(text), text))
        ranks = {text: rank for rank, text in enumerate(usual)}
        codes = np.array([-1, *map(ranks.__getitem__, spellings)])
        return cls(usual, totals(codes[1:], counts[1:], len(usual)), counts[0], codes[places])

    @property
    def is_long(self) -> bool:
        """Whether there are too many categories to give each a column."""
        return len(self.texts) > _MOST_FOR_ALL_INDICATORS


@dataclass(frozen=True, kw_only=True)
class CategoryFeature(Feature):
    kind: Literal["category"] = "category"
    categories: tuple[str, ...]
    """Sorted; or the commonest first, where only those have indicators."""
    fill: str
    """The category that a gap counts as."""
    pool: tuple[str, ...] = ()
    """The rare categories. They share the last code, which also takes new categories."""
    declared: bool = False
    """Whether the session lists it in `categorical`, so that numbers are its codes."""
    most_indicators: int | None = None

    def __post_init__(self) -> None:
        spellings = set(map(_cased_key, (*self.categories, *self.pool)))
        count = len(self.categories) + len(self.pool)
        require(len(spellings) == count >= 2, "two or more categories, all distinct")
        require(self.fill in self.categories, "a fill that is one of the categories")
        require(self.most_indicators is None or self.most_indicators >= 2, "two indicators")

    @classmethod
    def learn(cls, name: str, tally: Tally, declared: bool) -> Self | None:
        """None if there is one value throughout."""
        texts, counts = tally.texts, tally.counts
        if len(texts) + bool(tally.missing) < 2:
            return None
        rare = counts < _rarity_threshold(counts)
        if not 1 < rare.sum() < len(rare):
            rare[:] = False
        kept = np.flatnonzero(~rare)
        if tally.is_long:
            # Two codes are left for the blank and the pool.
            kept = kept[np.argsort(-counts[kept], kind="stable")][: MOST_CODES - 2]
        categories = [texts[place] for place in kept.tolist()]
        fill = texts[int(np.argmax(counts))]
        # Filling would erase a tick box, swamp the commonest category, or hide what blanks tell.
        if len(texts) == 1 or tally.missing > counts.max() or tally.missing >= COMMON:
            categories.insert(0, fill := MISSING)
        # Where training wrote its gaps as `NA`, a later blank means the same.
        marks = [] if tally.missing else [text for text in categories if text in MISSING_TEXTS]
        return cls(
            name=name,
            had_missing=bool(tally.missing or marks),
            categories=tuple(categories),
            fill=marks[0] if marks else fill,
            pool=tuple(texts[at] for at in np.setdiff1d(np.arange(len(texts)), kept).tolist()),
            declared=declared,
            most_indicators=_MOST_INDICATORS if tally.is_long else None,
        )

    def relearn(self, training: Training) -> Self:
        feature = self.learn(self.name, Tally.of(training, self.name), self.declared)
        return replace(feature, embedding=self.embedding) if feature else self

    @property
    def slot(self) -> Slot:
        return Slot(self.name, "categorical", self.declared)

    @property
    def takes_unknown_cells(self) -> bool:
        return bool(self.pool)

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """What each code means."""
        return (*(text or "(missing)" for text in self.categories), *["(other)"] * bool(self.pool))

    @cached_property
    def codes(self) -> dict[str, int]:
        """The code of each category that training saw, as it is usually spelled."""
        own = {text: code for code, text in enumerate(self.categories) if text != MISSING}
        return own | dict.fromkeys(self.pool, len(self.categories))

    def outputs(self, style: Style) -> list[Output]:
        fill, levels = self.categories.index(self.fill), self.levels
        embedded = self.embedding.outputs(self.name, 1) if self.embedding else []
        if style.codes:
            return [Output(self.name, 0, fill, Form.CODE, levels), *embedded]
        if self.most_indicators and len(levels) > self.most_indicators + 1:
            levels = (*levels[: self.most_indicators], "(other)")
        return [Output(self.name, 0, fill, Form.INDICATORS, levels), *embedded]

    def in_words(self) -> str:
        words = f"{len(self.categories) + len(self.pool):,} categories"
        words += ", the blank among them" if MISSING in self.categories else ""
        return words + (", also read as text" if self.embedding else "")

    def read_texts(self, texts: Sequence[str]) -> tuple[Matrix, list[bool]]:
        found = list(map(self._code, texts))
        other = len(self.categories) if self.pool else np.nan
        values = np.array([[other if code < 0 else code] for code in found], np.float64)
        if self.embedding:
            values = np.concatenate([values, self.embedding.values(texts)], axis=1)
        return values, [code < 0 for code in found]

    def unknown_cell(self, text: str) -> str:
        known = listed(self.categories)
        return f"the new category {super().unknown_cell(text)}; the model knows {known}"

    def _code(self, text: str) -> float:
        if not text:
            return np.nan
        if (code := self.codes.get(text)) is not None:
            return code
        any_case, own_case = self._codes_by_key
        unknown = np.nan if text in MISSING_TEXTS and not self.declared else -1
        return any_case.get(category_key(text), own_case.get(_cased_key(text), unknown))

    @cached_property
    def _codes_by_key(self) -> tuple[dict[str, int], dict[str, int]]:
        """The categories whose case does not count, and those that differ by case alone."""
        keyed = [(category_key(text), text, code) for text, code in self.codes.items()]
        twins = Counter(key for key, _, _ in keyed)
        return (
            {key: code for key, _, code in keyed if twins[key] == 1},
            {_cased_key(text): code for key, text, code in keyed if twins[key] > 1},
        )


def _cased_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _usual_spellings(texts: Sequence[str], counts: Sequence[float], total: float) -> list[str]:
    """Each text's commonest spelling. Case counts where two cases are both common."""
    variants = defaultdict(list)
    for text, count in zip(texts, counts, strict=True):
        variants[category_key(text)].append((-count, text))
    usual: dict[str, str] = {}
    for spellings in variants.values():
        if len(spellings) == 1:
            continue
        spellings.sort()
        cases: dict[str, str] = {}
        for _, text in spellings:
            cases.setdefault(_cased_key(text), text)
        most = -spellings[0][0]
        least = max(2, min(COMMON, total / 10), min(_SURELY_MEANT, _MEANT_SHARE * most))
        meant = {_cased_key(text) for count, text in spellings if -count >= least}
        # `3` and `3.0` share a key too, but have no case to differ by.
        case_counts = len(meant) > len({text.casefold() for text in meant})
        for _, text in spellings:
            usual[text] = cases[_cased_key(text)] if case_counts else spellings[0][1]
    return [usual.get(text, text) for text in texts]


def _rarity_threshold(counts: Vector) -> float:
    """The count below which a category is pooled. It is lower in tables of few rows."""
    typical = float(np.quantile(counts, 0.5, weights=counts, method="inverted_cdf"))
    return max(min(COMMON, typical / 4), 2 if len(counts) >= MANY else 0)
