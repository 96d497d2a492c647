"""Whether a column holds dates, and what its cells together show of their order and century."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Mask, Vector
from statpredict.tables.cells import are_few, as_text
from statpredict.tables.encoding.dates.parsing import (
    FIRST_YEAR,
    ISO,
    Order,
    is_no_date_mark,
    parse,
    seconds,
)
from statpredict.tables.encoding.feature import sample_of, used_texts
from statpredict.tables.table import Table
from statpredict.tables.text import quoted

_FIRST_ROWS = 200
# The share of the distinct cells that must be dates. Codes of eight digits often are by chance.
_LEAST_SHARE, _LEAST_SHARE_OF_NUMBERS = 0.8, 0.95
_LEAST_MONTHS = 6
_LEAST_DAYS = 20
_TWO_DIGIT_FIELDS = re.compile(r"(\d\d)[-/.]\d\d?[-/.](\d\d?)(?!\d)")


class Spelling(NamedTuple):
    """How a column of dates is to be read."""

    order: Order
    first_year: int = FIRST_YEAR
    doubt: str | None = None
    """Why the order stays open, if some cells need one, and the remedy."""


def instants(table: Table, position: int) -> Vector | None:
    """Each row's seconds since 1970, or NaN. None unless the column's dates can be read."""
    cells, levels = table.values[:, position], table.levels.get(position, ())
    spelling = spelling_of(cells, levels)
    if spelling is None or spelling.doubt:
        return None
    texts, places = date_texts(cells, levels)
    moments = (parse(text, spelling.order, spelling.first_year) for text in texts)
    return np.array([np.nan if moment is None else seconds(moment) for moment in moments])[places]


def spelling_of(cells: Vector, levels: Sequence[str]) -> Spelling | None:
    """What the whole column shows of its dates, or None if it holds something else."""
    if not levels and not _are_compact_dates(cells):
        return None
    _, *present = date_texts(cells, levels)[0]
    texts = sorted(text for text in present if not is_no_date_mark(text))
    # A few words such as `never` may stand among dates, but a few dates among words are words.
    n_marks = len(present) - len(texts)
    if not texts or n_marks > max(len(texts) / 4, 1) or not _are_dates(texts, len(cells)):
        return None
    texts = [text for text in texts if not ISO.fullmatch(text)]
    order, doubt = _order_of(texts)
    if doubt:
        return Spelling(None, doubt=f"{doubt}; write its dates like 2021-12-31")
    return Spelling(order, _first_year(texts, order))


def date_texts(cells: Vector, levels: Sequence[str]) -> tuple[list[str], Indices]:
    """As `used_texts`, for a column that may hold its dates as numbers."""
    if not levels:
        present = ~np.isnan(cells)
        numbers, codes = np.unique(cells[present], return_inverse=True)
        cells, levels = cells.copy(), list(map(as_text, numbers.tolist()))
        cells[present] = codes
    return used_texts(cells, levels)


def _are_dates(texts: Sequence[str], n_rows: int) -> bool:
    sample = sample_of(texts)
    count = sum(bool(parse(text, "day first") or parse(text, "month first")) for text in sample)
    if are_few(len(texts), n_rows):
        return count == len(sample)  # The seasons `2011-12` and `2012-13` are categories.
    least = _LEAST_SHARE_OF_NUMBERS if all(map(str.isdecimal, sample)) else _LEAST_SHARE
    return count >= least * len(sample)


def _order_of(texts: Sequence[str]) -> tuple[Order, str | None]:
    """The order, or else why it stays open. Neither, if no cell needs one."""
    if _end_in_days(texts):
        return "year first", None
    readings = [(text, parse(text, "day first"), parse(text, "month first")) for text in texts]
    by_day = [text for text, day, month in readings if day and not month]
    by_month = [text for text, day, month in readings if month and not day]
    either = [text for text, day, month in readings if day and month and day != month]
    # A slip or two does not unsettle what many cells show.
    if len(by_day) > 20 * len(by_month):
        return "day first", None
    if len(by_month) > 20 * len(by_day):
        return "month first", None
    if not either:
        return None, None
    if by_day:
        return None, f"{quoted(by_day[0])} has the day first and {quoted(by_month[0])} the month"
    if order := _order_of_monthly([day for _, day, _ in readings if day]):
        return order, None
    if all(text[:3].count(".") for text in either):
        return "day first", None  # As it is wherever dates are written with dots.
    return None, f"no cell shows whether {quoted(either[0])} has the day or the month first"


def _end_in_days(texts: Sequence[str]) -> bool:
    """Whether the last field of cells such as `21-03-15` runs through a month's days."""
    found = [match for match in map(_TWO_DIGIT_FIELDS.match, texts) if match]
    firsts, lasts = ({int(match[field]) for match in found} for field in (1, 2))
    if (
        len(lasts) < max(_LEAST_DAYS, len(firsts) + 1)
        or min(lasts) < 1
        or max(lasts) not in (30, 31)
    ):
        return False
    return all(parse(match.string, "year first") for match in found)


def _order_of_monthly(day_first: Sequence[datetime]) -> Order:
    """The order that makes them the first of each month, not the start of January year on year."""
    if len({moment.year for moment in day_first}) < 2 or len(day_first) < _LEAST_MONTHS:
        return None
    if all(moment.day == 1 for moment in day_first):
        return "day first"
    return "month first" if all(moment.month == 1 for moment in day_first) else None


def _first_year(texts: Sequence[str], order: Order) -> int:
    """Two-digit years change century in the middle of the longest run that the column lacks.

    So births from `45` to `99` all lie in the 1900s, and due dates from `25` to `55` in the 2000s.
    """
    readings = [(parse(text, order, 1900), parse(text, order, 2000)) for text in sample_of(texts)]
    years = np.unique([late.year % 100 for early, late in readings if late and late != early])
    if not len(years):
        return FIRST_YEAR
    gaps = np.diff(years, append=years[0] + 100)
    return 1901 + int(years[gaps.argmax()] + gaps.max() // 2) % 100


def _are_compact_dates(cells: Vector) -> bool:
    """Whether numbers may be dates such as 20211231. The first rows rule out nearly any column."""
    first = cells[:_FIRST_ROWS]
    if not (np.isnan(first).all() or _are_in_date_range(first).any()):
        return False
    numbers = np.unique(cells[~np.isnan(cells) & (cells != 0)])
    return len(numbers) > 2 and bool(_are_in_date_range(numbers).mean() >= _LEAST_SHARE_OF_NUMBERS)


def _are_in_date_range(numbers: Vector) -> Mask:
    return np.asarray((numbers >= 19000101) & (numbers < 2.1e13) & (numbers == np.round(numbers)))
