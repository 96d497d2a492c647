"""Users' text and numbers, made short enough for a picture."""

import re
from collections.abc import Collection

# XML cannot hold most of these, and the rest would break a label's line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def label(value: object, most: int = 28) -> str:
    """A name or class as typed. A long one loses its middle, since names differ at their ends."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if len(text) > most:
        tail = most // 3
        text = f"{text[: most - tail - 1]}…{text[-tail:]}"
    return _UNPRINTABLE.sub(" ", text)


def class_name(value: object, most: int = 28) -> str:
    """A bare number would not be known for a class."""
    return f"class {value}" if type(value) is int else label(value, most)


def number(value: float, digits: int = 4) -> str:
    """With that many significant digits, or more where it takes more to show the whole part."""
    if 1 <= abs(value) < 1e17:
        digits = max(digits, len(f"{abs(value):.0f}"))
    comma = "," if abs(value) >= 10_000 else ""  # A year takes none.
    return f"{value + 0.0:{comma}.{digits}g}".replace("-", "−")


def digits_to_tell_apart(values: Collection[float], least: int = 4) -> int:
    distinct = set(values)
    enough = (d for d in range(least, 17) if len({number(v, d) for v in distinct}) == len(distinct))
    return next(enough, 17)


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is only near them."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def plural(count: float, one: str, many: str | None = None) -> str:
    shown = f"{count:,.0f}" if 1000 <= count < 1e15 else number(count)
    return f"{shown} {one if count == 1 else many or one + 's'}"
