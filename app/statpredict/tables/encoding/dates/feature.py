"""A feature of dates or times: the time itself, and its calendar parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal, NamedTuple, Self

import numpy as np

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.core.packing import require
from statpredict.tables.encoding.columns import Style
from statpredict.tables.encoding.dates.parsing import (
    FIRST_YEAR,
    Order,
    is_no_date_mark,
    parse,
    seconds,
)
from statpredict.tables.encoding.dates.spelling import Spelling, date_texts
from statpredict.tables.encoding.feature import Extent, Feature, require_finite, widened
from statpredict.tables.encoding.layout import Form, Output
from statpredict.tables.encoding.responses import Responses
from statpredict.tables.encoding.training import Training, totals
from statpredict.tables.schema import Slot

_DAYS_A_YEAR = 365.2425
_SECONDS_A_YEAR = 86400 * _DAYS_A_YEAR
_PERIODS = 8


class _Part(NamedTuple):
    name: str
    cycle: float
    """The days that training must span for it to be used."""
    levels: tuple[str, ...] = ()


# A date's values, in order. The first is the time itself, in years, such as 2021.5.
_PARTS = (
    _Part("year", 0),
    _Part("hour", 0, tuple(map(str, range(24)))),
    _Part("weekday", 7, ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")),
    _Part("day of month", 31, tuple(map(str, range(1, 32)))),
    _Part("month", 365, tuple("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split())),  # noqa: SIM905
    _Part("day of year", 365),
)
_GAP = (math.nan,) * len(_PARTS)


@dataclass(frozen=True, kw_only=True)
class DateFeature(Feature):
    kind: Literal["date"] = "date"
    order: Order = None
    first_year: int = FIRST_YEAR
    """The earliest that a year of two digits stands for."""
    as_numbers: bool = False
    """Whether training had them as numbers, such as 20211231."""
    parts: tuple[str, ...] = ()
    """The calendar parts that vary, and whose cycle training covers."""
    telling_parts: tuple[str, ...] = ()
    """Those that show a relation to the target by themselves. Only these get indicators."""
    fills: tuple[float, ...] = (0.0,) * len(_PARTS)
    marks_gaps: bool = False
    extent: Extent | None = None

    def __post_init__(self) -> None:
        require(self.embedding is None, "no embedding of dates")
        require(1900 <= self.first_year <= 2000, "a first year in the 1900s")
        require(len(self.fills) == len(_PARTS), "a fill for each part of a date")
        require_finite(*self.fills, *(self.extent or ()))

    @classmethod
    def learn(
        cls, training: Training, name: str, spelling: Spelling, responses: Responses
    ) -> tuple[Self, bool]:
        """The feature, and whether it shows any relation to the target."""
        cells, levels = training.column(name)
        feature = cls(
            name=name, order=spelling.order, first_year=spelling.first_year, as_numbers=not levels
        )
        values, _ = feature.read(cells, levels)
        feature = feature._with_fills(training, values)
        gaps, years = np.isnan(values[:, 0]), values[:, 0]
        low, high = float(np.nanmin(years)), float(np.nanmax(years))
        filled = np.where(np.isnan(values), feature.fills, values)
        # A cycle that is seen only in part could not be told from the trend.
        varying = [
            (part, filled[:, at])
            for at, part in enumerate(_PARTS)
            if at and np.ptp(values[~gaps, at]) and (high - low) * _DAYS_A_YEAR > 0.8 * part.cycle
        ]
        cyclic = responses.detrended(filled[:, 0])
        telling = [
            part.name
            for part, column in varying
            if part.levels and cyclic.differ_by(column.astype(np.int64))
        ]
        feature = replace(
            feature,
            parts=tuple(part.name for part, _ in varying),
            telling_parts=tuple(telling),
            marks_gaps=training.often_missing(years),
            extent=(low, high),
        )
        stretches = (_periods(years), gaps.astype(np.int64))
        trends = responses.follow(years) or any(map(responses.differ_by, stretches))
        return feature, trends or bool(telling)

    def relearn(self, training: Training) -> Self:
        if not self.had_missing:
            return self  # No training row takes a fill.
        values, _ = self.read(*training.column(self.name))
        return self if np.isnan(values).all() else self._with_fills(training, values)

    @property
    def width(self) -> int:
        return len(_PARTS)

    @property
    def slot(self) -> Slot:
        return Slot(self.name, "categorical", verbatim=True)

    @property
    def takes_numbers(self) -> bool:
        return self.as_numbers

    @property
    def usual_range(self) -> Extent:
        return widened(self.extent)

    def outputs(self, style: Style) -> list[Output]:
        is_open = style.open_gaps and self.had_missing
        outputs = []
        for at, (part, fill) in enumerate(zip(_PARTS, self.fills, strict=True)):
            name = f"{self.name} ({part.name})"
            if not at or (style.codes and part.name in self.parts):
                outputs.append(Output(name, at, math.nan if is_open else fill))
            elif part.name in self.telling_parts and part.levels:
                outputs.append(Output(name, at, fill, Form.INDICATORS, part.levels))
        return outputs + [Output.gap_indicator(self.name)] * (self.marks_gaps and not is_open)

    def in_words(self) -> str:
        return "dates" + (f", {self.order}" if self.order else "")

    def read(self, cells: Vector, levels: Sequence[str]) -> tuple[Matrix, Mask]:
        texts, places = date_texts(cells, levels)
        values, unknown = self.read_texts(texts)
        return values[places], np.array(unknown)[places]

    def read_texts(self, texts: Sequence[str]) -> tuple[Matrix, list[bool]]:
        """A mark such as `NA`, `never` or `0000-00-00` is a gap, and is not unknown."""
        values = list(map(self._values, texts))
        unknown = [
            own is _GAP and not is_no_date_mark(text)
            for text, own in zip(texts, values, strict=True)
        ]
        return np.array(values, np.float64), unknown

    def unknown_cell(self, text: str) -> str:
        if self.order is None and parse(text, "day first"):
            fault = "may have the day or the month first"
        else:
            fault = "is not a date" + (f" with the {self.order}" if self.order else "")
        return f"{super().unknown_cell(text)}, which {fault}; write it like 2021-12-31"

    def _values(self, text: str) -> tuple[float, ...]:
        if (moment := parse(text, self.order, self.first_year)) is None:
            return _GAP
        return (
            1970 + seconds(moment) / _SECONDS_A_YEAR,
            moment.hour + moment.minute / 60,
            moment.weekday(),
            moment.day - 1,
            moment.month - 1,
            moment.toordinal() - date(moment.year, 1, 1).toordinal(),
        )

    def _with_fills(self, training: Training, values: Matrix) -> Self:
        """The mean time, and the commonest of each part."""
        present = ~np.isnan(values[:, 0])
        parts = values[present, 1:].astype(np.int64).T
        modes = (float(totals(part, training.weights[present], 0).argmax()) for part in parts)
        fills = (training.mean(values[:, 0]), *modes)
        return replace(self, fills=fills, had_missing=not present.all())


def day_of(years: float) -> date:
    """The day of a time in years. Rounding to seconds keeps midnight from slipping back."""
    return date(1970, 1, 1) + timedelta(seconds=round((years - 1970) * _SECONDS_A_YEAR))


def _periods(years: Vector) -> Indices:
    """Each row's stretch of time, of which each has as many distinct moments."""
    distinct, ranks = np.unique(years, return_inverse=True)
    return np.asarray(ranks * _PERIODS // len(distinct))
