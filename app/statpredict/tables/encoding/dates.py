"""Reading dates and times in their usual spellings."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.tables.cells import as_text
from statpredict.tables.encoding.feature import used_texts
from statpredict.tables.table import Table
from statpredict.tables.text import quoted

Order = Literal["day first", "month first"] | None
"""How `03/04/2021` is read. With None it is not read at all."""

_LONGEST = 64
_SAMPLED = 200
_FIRST_DAY = datetime(1970, 1, 1, tzinfo=UTC).toordinal()
_LEAST_SHARE = 0.8
_LEAST_MONTHS = 6
_MONTHS = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"  # Both juin and juillet.
}
_ZONE_HOURS = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8}
_ZONE_HOURS |= {"pdt": -7, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}

_DIGIT = re.compile(r"\d")
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[T_ ]?(\d\d)(\d\d)(\d\d)?Z?)?")
_TIME = re.compile(
    r"(?:^|t|,? +(?:at )?|(?<=\d{4}):)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b))"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>[a-z]{1,4}\b)?"
    r" ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: \(.*\))?(?= \d{4}$|$)"
)
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)\b| (?:of|de)\b"
)
_QUARTER = re.compile(r"([12]\d{3})[- ]?q([1-4])|q([1-4])[- /]([12]\d{3})")
_SEPARATOR = re.compile(r"[-/., 年月日년월일]+")


class Spelling(NamedTuple):
    """How a column of dates is to be read."""

    order: Order
    doubt: str | None = None
    """Why the order stays open, if some cells need one, and the remedy."""


def instants(table: Table, position: int) -> Vector | None:
    """Each row's seconds since 1970, or NaN. None unless the column's dates can be read."""
    cells, levels = table.values[:, position], table.levels.get(position, ())
    spelling = spelling_of(cells, levels)
    if spelling is None or spelling.doubt:
        return None
    texts, places = date_texts(cells, levels)
    moments = (parse(text, spelling.order) for text in texts)
    return np.array([np.nan if moment is None else seconds(moment) for moment in moments])[places]


def spelling_of(cells: Vector, levels: Sequence[str]) -> Spelling | None:
    """What the whole column shows of its dates, or None if it holds something else."""
    if not levels and not _are_compact_dates(cells):
        return None
    _, *present = date_texts(cells, levels)[0]
    texts = sorted(filter(has_digits, present))
    sample = texts[:: len(texts) // _SAMPLED + 1]
    dates = sum(bool(parse(text, "day first") or parse(text, "month first")) for text in sample)
    # A few words such as `never` may stand among dates, but a few dates among words are words.
    words = len(present) - len(texts)
    if not texts or dates < _LEAST_SHARE * len(sample) or words > max(len(texts) / 4, 1):
        return None
    if all(map(str.isdecimal, sample)) and dates < len(sample):
        return None  # Codes, some of which happen to look like dates.
    readings = [
        (text, parse(text, "day first"), parse(text, "month first"))
        for text in texts
        if not _ISO.fullmatch(text)
    ]
    by_day = [text for text, day, month in readings if day and not month]
    by_month = [text for text, day, month in readings if month and not day]
    either = [text for text, day, month in readings if day and month and day != month]
    # A slip or two does not unsettle what many cells show.
    if len(by_day) > 20 * len(by_month):
        return Spelling("day first")
    if len(by_month) > 20 * len(by_day):
        return Spelling("month first")
    if not either:
        return Spelling(None)
    if by_day:
        doubt = f"{quoted(by_day[0])} has the day first and {quoted(by_month[0])} the month"
    elif order := _order_of_monthly([day for _, day, _ in readings if day]):
        return Spelling(order)
    elif all(text[:3].count(".") for text in either):
        return Spelling("day first")  # As it is wherever dates are written with dots.
    else:
        doubt = f"no cell shows whether {quoted(either[0])} has the day or the month first"
    return Spelling(None, f"{doubt}; write its dates like 2021-12-31")


def _order_of_monthly(day_first: Sequence[datetime]) -> Order:
    """The order that makes them the first of each month, not the start of January year on year."""
    if len({moment.year for moment in day_first}) < 2 or len(day_first) < _LEAST_MONTHS:
        return None
    if all(moment.day == 1 for moment in day_first):
        return "day first"
    return "month first" if all(moment.month == 1 for moment in day_first) else None


def date_texts(cells: Vector, levels: Sequence[str]) -> tuple[list[str], Indices]:
    """As `used_texts`, for a column that may hold its dates as numbers."""
    if not levels:
        present = ~np.isnan(cells)
        numbers, codes = np.unique(cells[present], return_inverse=True)
        cells, levels = cells.copy(), list(map(as_text, numbers.tolist()))
        cells[present] = codes
    return used_texts(cells, levels)


def has_digits(text: str) -> bool:
    return _DIGIT.search(text) is not None


def seconds(moment: datetime) -> float:
    """A time without a zone counts as UTC, so that the server's own zone plays no part."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def parse(text: str, order: Order) -> datetime | None:
    """None if it is no date, or if it could be two and there is no order to choose by."""
    if len(text) > _LONGEST:
        return None
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    # Days and times of day repeat far more often than their pairs, so they are cached apart.
    head, _, tail = text.partition(" ")
    if tail[1:3].count(":") and ":" not in head:
        day, time = _reading(head, order), _reading(tail, order)
        if day and time and time.toordinal() == _FIRST_DAY:
            return datetime.combine(day, time.timetz())
    return _reading(text, order)


def _reading(text: str, order: Order) -> datetime | None:
    by_day, by_month = _readings(text)
    if order is None:
        return None if by_day and by_month and by_day != by_month else by_day or by_month
    return by_day if order == "day first" else by_month


@lru_cache(maxsize=2**17)  # Every fold of a fit reads the same cells again.
def _readings(text: str) -> tuple[datetime | None, datetime | None]:
    """The moment if days come before months, and if they come after."""
    if compact := _COMPACT.fullmatch(text.removesuffix(".0")):
        year, month, day, hour, minute, second = map(int, compact.groups("0"))
        clock = timedelta(hours=hour, minutes=minute, seconds=second)
        moment = _moment((year, month, day), clock) if max(minute, second) < 60 else None
        return moment, moment
    text = _FILLER.sub("", " ".join(text.casefold().split()))
    clock, zone = timedelta(), None
    try:
        if time := _TIME.search(text):
            text = text[: time.start()] + text[time.end() :]
            clock, zone = _clock(time), _zone(time)
        by_day, by_month = _days(text) if text or not time else ((1970, 1, 1),) * 2
    except (ValueError, KeyError):
        return None, None
    return _moment(by_day, clock, zone), _moment(by_month, clock, zone)


def _days(text: str) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    """Year, month and day, with the day first and with the month first."""
    if quarter := _QUARTER.fullmatch(text):
        day = int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3]) - 2, 1
        return day, day
    # `31DEC2021` has no separators.
    fields = _SEPARATOR.split(re.sub(r"^(\d\d)([a-z]{3})(?=\d)", r"\1 \2 ", text).rstrip(".日月일"))
    numbers = [field for field in fields if field.isdecimal()]
    match [_MONTH_NUMBERS[field] for field in fields if not field.isdecimal()], numbers:
        # `Mar-15` is a spreadsheet's month, while `15-Mar` and `Mar 15` are days without a year.
        case [month], [year] if len(year) == 4 or text.endswith(f"-{year}"):
            day = _year(year), month, 1
        case ([month], [year, of_month]) if len(year) == 4:
            day = _year(year), month, int(of_month)
        case [month], [of_month, year]:
            day = _year(year), month, int(of_month)
        case [], [year, number, of_month] if len(year) == 4:
            day = _year(year), int(number), int(of_month)
        case [], [first, second, year] if _is_no_version(text, fields):
            return (_year(year), int(second), int(first)), (_year(year), int(first), int(second))
        # With a dot, `2021.10` is a number.
        case ([], [year, number] | [number, year]) if (
            len(year + number) in (5, 6) and "." not in text
        ):
            year, number = (year, number) if len(year) == 4 else (number, year)
            day = _year(year), int(number), 1
        case _:
            raise ValueError(text)
    return day, day


def _is_no_version(text: str, fields: Sequence[str]) -> bool:
    """`1.2.10` is likelier a version than a day in 2010, which would be `01.02.10`."""
    return "." not in text or len(fields[2]) == 4 or len(fields[0]) == len(fields[1]) == 2


def _year(text: str) -> int:
    if len(text) == 2:
        return int(text) + (1900 if int(text) >= 69 else 2000)  # As POSIX has it.
    if len(text) != 4 or not 1500 <= int(text) < 2500:
        raise ValueError(text)
    return int(text)


def _clock(time: re.Match[str]) -> timedelta:
    hour, minute = int(time["hour"]), int(time["minute"] or 0)
    second = float((time["second"] or "0").replace(",", "."))
    if minute >= 60 or second >= 61 or (time["half"] and hour > 12):
        raise ValueError(time[0])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _zone(time: re.Match[str]) -> timezone:
    offset = timedelta(hours=int(time["hours"] or 0), minutes=int(time["minutes"] or 0))
    if not time["sign"]:
        offset = timedelta(hours=_ZONE_HOURS.get(time["zone"], 0))
    return timezone(-offset if time["sign"] == "-" else offset)


def _moment(
    day: tuple[int, int, int], clock: timedelta, zone: timezone | None = None
) -> datetime | None:
    try:
        return datetime(*day, tzinfo=zone) + clock if clock <= timedelta(days=1) else None
    except (ValueError, OverflowError):
        return None


def _are_compact_dates(cells: Vector) -> bool:
    """Whether numbers may be dates such as 20211231. The first few rule out nearly any column."""
    for some in (cells[:20], cells):
        numbers = some[~np.isnan(some)]
        if not ((numbers >= 19000101) & (numbers < 2.1e13) & (numbers % 1 == 0)).all():
            return False
    return len(np.unique(numbers)) > 2
