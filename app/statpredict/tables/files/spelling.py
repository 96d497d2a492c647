"""Numbers as people and spreadsheets write them: `1.234,5`, `$1,200`, `(3.5)`, `12%`, `TRUE`."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.tables.batch import DecimalMark

BOOLEANS = {"true": True, "false": False}

MARKS: tuple[DecimalMark, ...] = (".", ",")
_FORMATTED = re.compile(
    r"(?P<before>[-+(]?)(?P<prefix>[$€£¥₹]?) ?(?P<sign>[-+(]?)"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?:[eE](?P<exponent>[-+]?\d{1,4}))?"
    r" ?(?P<suffix>[$€£¥₹%]?)(?P<after>[-)]?)",
    re.ASCII,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_DIGITS = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3})(?:\.\d*)?|\.\d+"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?|,\d+"),
}
_UNGROUP = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_NO_NUMBER = (np.nan, np.nan, "")
_BOUND = re.compile(r"(?:[<>]=?|[≤≥]) ?(.+)|(.+?) ?\+")


def readings_of(texts: Sequence[str]) -> tuple[Matrix, tuple[str, ...]]:
    """Each text's value under either mark, (texts, 2) with NaN for none, and its unit."""
    by_point, by_comma, units = zip(*map(_parse, texts), strict=True)
    # Past this a number is refused in any case, and the difference of two stays finite.
    return np.column_stack([by_point, by_comma]).clip(-1e300, 1e300), units


def bound_of(text: str, mark: DecimalMark) -> float:
    """The number in a censored value such as `<0.5` or `90+`, or NaN for any other text."""
    match = _BOUND.fullmatch(text)
    return float(_parse(match[1] or match[2])[MARKS.index(mark)]) if match else np.nan


def _parse(text: str) -> tuple[float, float, str]:
    if (truth := BOOLEANS.get(text.lower())) is not None:
        return float(truth), float(truth), ""
    if not text.isascii():
        # Full-width digits and no-break spaces become plain ones; `10²` must not become 102.
        text = "".join(map(_plain_character, text))
    match = _FORMATTED.fullmatch(text)
    if not match or (sign := _SIGNS.get(match["before"] + match["sign"] + match["after"])) is None:
        return _NO_NUMBER
    digits, unit = match["digits"], match["prefix"] + match["suffix"]
    exponent = int(match["exponent"] or 0) - (2 if unit == "%" else 0)
    by_point, by_comma = (
        float(f"{sign}{digits.translate(_UNGROUP[mark])}e{exponent}")
        if _DIGITS[mark].fullmatch(digits)
        else np.nan
        for mark in MARKS
    )
    return by_point, by_comma, unit


def _plain_character(character: str) -> str:
    if unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020")):
        return unicodedata.normalize("NFKC", character)
    return {"−": "-", "’": "'"}.get(character, character)
