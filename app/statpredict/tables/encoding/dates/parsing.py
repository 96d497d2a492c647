"""Reading one date or time, in any of the usual spellings."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache, partial
from typing import Literal

Order = Literal["day first", "month first", "year first"] | None
"""How `03/04/21` is read. With None it is not read at all."""
FIRST_YEAR = 1969
"""The earliest that two digits stand for, unless the column shows another. It is POSIX's."""

_LONGEST = 64
_FIRST_DAY = datetime(1970, 1, 1, tzinfo=UTC).toordinal()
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

_NO_DATE = re.compile(r"[\D0]*|(?:\d\d?\D\d\d?\D9999|9999\D?\d\d\D?\d\d)(?!\d).*")
_SHORT_YEAR_FIRST = re.compile(r"^\d\d(?=[-/.]\d\d?[-/.]\d\d?(?!\d))")
ISO = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d(?::\d\d.*)?)?|[12]\d{3}-W\d\d(?:-\d)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[T_ ]?(\d\d)(\d\d)(\d\d)?Z?)?")
_TIME = re.compile(
    # Alone, `14.30` is a number.
    r"(?:^(?!\d+\.)|t|,? +(?:at )?|(?<=\d{4}):)(?P<hour>\d\d?)"
    r"(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b))"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>[a-z]{1,4}\b|[a-z]+/[a-z_/]+)?"
    r" ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: \(.*\))?(?= \d{4}$|$)"
)
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)\b| (?:of|de)\b"
)
_QUARTER = re.compile(r"([12]\d{3})[- ]?q([1-4])|q([1-4])[- /]([12]\d{3})")
_SEPARATOR = re.compile(r"[-/.,_ 年月日년월일]+")


def is_no_date_mark(text: str) -> bool:
    """Whether a cell says that there is no date: `never`, `0000-00-00` or `9999-12-31`."""
    return _NO_DATE.fullmatch(text) is not None


def seconds(moment: datetime) -> float:
    """A time without a zone counts as UTC, so that the server's own zone plays no part."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def parse(text: str, order: Order, first_year: int = FIRST_YEAR) -> datetime | None:
    """None if it is no date, or if it could be two and there is no order to choose by."""
    if len(text) > _LONGEST:
        return None
    if order == "year first":
        text = _SHORT_YEAR_FIRST.sub(lambda year: str(_year(year[0], first_year)), text)
        order = None
    if ISO.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    # Days and times of day repeat far more often than their pairs, so they are cached apart.
    head, _, tail = text.partition(" ")
    if tail[1:3].count(":") and ":" not in head:
        day, time = _reading(head, order, first_year), _reading(tail, order, first_year)
        if day and time and time.toordinal() == _FIRST_DAY:
            return datetime.combine(day, time.timetz())
    return _reading(text, order, first_year)


def _reading(text: str, order: Order, first_year: int) -> datetime | None:
    by_day, by_month = _readings(text, first_year)
    if order is None:
        return None if by_day and by_month and by_day != by_month else by_day or by_month
    return by_day if order == "day first" else by_month


@lru_cache(maxsize=2**17)  # Every fold of a fit reads the same cells again.
def _readings(text: str, first_year: int) -> tuple[datetime | None, datetime | None]:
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
            if not text:  # A time of day, or a duration such as `27:30:00`.
                moment = datetime(1970, 1, 1, tzinfo=zone) + clock
                return moment, moment
        by_day, by_month = _days(text, first_year)
    except (ValueError, KeyError):
        return None, None
    return _moment(by_day, clock, zone), _moment(by_month, clock, zone)


def _days(text: str, first_year: int) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    """Year, month and day, with the day first and with the month first."""
    if quarter := _QUARTER.fullmatch(text):
        day = int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3]) - 2, 1
        return day, day
    # `31DEC2021` has no separators.
    fields = _SEPARATOR.split(re.sub(r"^(\d\d)([a-z]{3})(?=\d)", r"\1 \2 ", text).rstrip(".日月일"))
    full_year = partial(_year, first_year=first_year)
    numbers = [field for field in fields if field.isdecimal()]
    match [_MONTH_NUMBERS[field] for field in fields if not field.isdecimal()], numbers:
        # `Mar-15` is a spreadsheet's month, while `15-Mar` and `Mar 15` are days without a year.
        case [month], [year] if len(year) == 4 or text.endswith(f"-{year}"):
            day = full_year(year), month, 1
        case ([month], [year, of_month]) if len(year) == 4:
            day = full_year(year), month, int(of_month)
        case [month], [of_month, year]:
            day = full_year(year), month, int(of_month)
        case [], [year, number, of_month] if len(year) == 4:
            day = full_year(year), int(number), int(of_month)
        case [], [first, second, year] if _is_no_version(text, fields):
            return (full_year(year), int(second), int(first)), (
                full_year(year),
                int(first),
                int(second),
            )
        # With a dot, `2021.10` is a number.
        case ([], [year, number] | [number, year]) if (
            len(year + number) in (5, 6) and "." not in text
        ):
            year, number = (year, number) if len(year) == 4 else (number, year)
            day = full_year(year), int(number), 1
        case _:
            raise ValueError(text)
    return day, day


def _is_no_version(text: str, fields: Sequence[str]) -> bool:
    """`1.2.10` is likelier a version than a day in 2010, which would be `01.02.10`."""
    return "." not in text or len(fields[2]) == 4 or len(fields[0]) == len(fields[1]) == 2


def _year(text: str, first_year: int) -> int:
    if len(text) == 2:
        return first_year + (int(text) - first_year) % 100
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
