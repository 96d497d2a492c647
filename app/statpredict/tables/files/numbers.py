"""Numbers as people and spreadsheets write them: `1.234,5`, `$1,200`, `(3.5)`, `12%`, `TRUE`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statpredict.core.arrays import Indices, Mask, Vector
from statpredict.errors import Invalid
from statpredict.tables.batch import DecimalMark
from statpredict.tables.cells import LARGEST, Place, out_of_range
from statpredict.tables.files.grid import Cells, Grid
from statpredict.tables.text import MISSING_TEXTS, quoted

BOOLEANS = {"true": True, "false": False}

_MARKS: tuple[DecimalMark, ...] = (".", ",")
_DRESSED = re.compile(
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


class NumberReader:
    """Reads the columns of one file, whose numbers share a decimal mark."""

    def __init__(self, grid: Grid, decimal: DecimalMark | None, place: Place) -> None:
        self._grid, self._declared, self._place = grid, decimal, place

    def read(self, cells: Cells, what: str) -> Vector:
        """The cells as numbers, with NaN where one is missing."""
        values = self._read_plain(cells)
        return self._checked(
            self._read_dressed(cells, what) if values is None else values, cells, what
        )

    def holds_text(self, cells: Cells) -> bool:
        """Whether a new column is text, as opposed to numbers with perhaps a few odd cells."""
        if _are_padded_codes(cells):
            return True
        if self._read_plain(cells) is not None:
            return False
        codes, texts = distinct_texts(cells)
        present = _present(texts)
        odd = present & np.isnan(_readings(texts)[0]).all(axis=1)
        odd_cells, all_cells = odd[codes].sum(), present[codes].sum()
        mostly_numbers = 2 * odd_cells <= all_cells or 2 * odd.sum() < present.sum()
        return not (mostly_numbers and (odd.sum() <= 3 or 10 * odd_cells <= all_cells))

    @cached_property
    def _mark(self) -> DecimalMark | None:
        """The one that was declared, or that the first rows show beyond doubt."""
        if self._declared:
            return self._declared
        height = 20 + 2000 // len(self._grid.columns)
        texts = {text for cells in self._grid.columns for text in cells[:height].to_pylist()}
        fits = ~np.isnan(_readings(list(texts))[0])
        shown = [mark for at, mark in enumerate(_MARKS) if (fits[:, at] & ~fits[:, 1 - at]).any()]
        return shown[0] if len(shown) == 1 else None

    def _read_plain(self, cells: Cells) -> Vector | None:
        """The whole column at once, where every cell is a bare number that has one reading."""
        if self._mark == "," or (self._mark is None and self._grid.separator == ";"):
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            if self._mark:
                cells = pc.replace_substring(cells, ",", ".")
        missing = pc.is_in(cells, pa.array(MISSING_TEXTS))
        with suppress(pa.ArrowInvalid):
            numbers = pc.if_else(missing, "nan", cells).cast(pa.float64())
            return np.asarray(numbers.to_numpy(), dtype=np.float64)
        return None

    def _read_dressed(self, cells: Cells, what: str) -> Vector:
        codes, texts = distinct_texts(cells)
        readings, units = _readings(texts)
        values = readings[:, _MARKS.index(self._choose_mark(readings, codes, texts, what))]
        # `12%` beside `12`, or dollars beside euros, is more than a matter of dress.
        found = Counter(unit for unit, value in zip(units, values, strict=True) if value == value)
        usual = max(found, key=found.__getitem__, default="")
        other_unit = np.array([unit != usual for unit in units]) & (values != 0)
        odd = np.flatnonzero((_present(texts) & (np.isnan(values) | other_unit))[codes]).tolist()
        if odd:
            named = [
                f"{quoted(texts[codes[row]])} on {self._place(row).lower()}" for row in odd[:3]
            ]
            more = f" and {len(odd) - 3:,} more" if len(odd) > 3 else ""
            raise Invalid(
                f"Expected numbers of one form for {what}, but found {', '.join(named)}{more}. "
                "Correct or empty those cells; if the column holds codes, start a session that "
                "lists it in `categorical` or `ignore`."
            )
        return values[codes]

    def _choose_mark(
        self, readings: Vector, codes: Indices, texts: Sequence[str], what: str
    ) -> DecimalMark:
        if self._declared:
            return self._declared
        by_point, by_comma = (~np.isnan(readings)).sum(axis=0)
        if by_point != by_comma:
            return "." if by_point > by_comma else ","
        ambiguous = np.abs(readings[:, 0] - readings[:, 1]) > 0
        if self._mark is None and ambiguous.any():
            row = int(np.argmax(ambiguous[codes]))
            point, comma = readings[codes[row]]
            raise Invalid(
                f"{self._place(row)} has {quoted(texts[codes[row]])} for {what}, which may be "
                f"{point:g} or {comma:g}. Add `?decimal=.` for the first or `?decimal=,` for the "
                "second."
            )
        return self._mark or "."

    def _checked(self, values: Vector, cells: Cells, what: str) -> Vector:
        if (huge := np.abs(values) > LARGEST).any():
            row = int(np.argmax(huge))
            raise out_of_range(self._place(row), cells[row].as_py(), what)
        return values


def distinct_texts(cells: Cells) -> tuple[Indices, list[str]]:
    """As `factorize`, for a column of the file."""
    encoded = cells.dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()


def _are_padded_codes(cells: Cells) -> bool:
    """Digits alone, some with zeros that a number would lose: `02134`, but not the month `02`."""
    whole = cells.filter(pc.ascii_is_decimal(cells))
    if not (pc.binary_length(whole.filter(pc.starts_with(whole, "0"))).to_numpy() >= 3).any():
        return False
    return all(text.isdecimal() or text in MISSING_TEXTS for text in distinct_texts(cells)[1])


def _present(texts: Sequence[str]) -> Mask:
    return np.array([text not in MISSING_TEXTS for text in texts])


def _readings(texts: Sequence[str]) -> tuple[Vector, tuple[str, ...]]:
    """Each text's value under either mark, (texts, 2) with NaN for none, and its unit."""
    by_point, by_comma, units = zip(*map(_parse, texts), strict=True)
    # Past this a number is refused in any case, and the difference of two stays finite.
    return np.column_stack([by_point, by_comma]).clip(-1e300, 1e300), units


def _parse(text: str) -> tuple[float, float, str]:
    if (truth := BOOLEANS.get(text.lower())) is not None:
        return float(truth), float(truth), ""
    if not text.isascii():
        # Full-width digits and no-break spaces become plain ones; `10²` must not become 102.
        text = "".join(map(_plain_character, text))
    match = _DRESSED.fullmatch(text)
    if not match or (sign := _SIGNS.get(match["before"] + match["sign"] + match["after"])) is None:
        return _NO_NUMBER
    digits, unit = match["digits"], match["prefix"] + match["suffix"]
    exponent = int(match["exponent"] or 0) - (2 if unit == "%" else 0)
    by_point, by_comma = (
        float(f"{sign}{digits.translate(_UNGROUP[mark])}e{exponent}")
        if _DIGITS[mark].fullmatch(digits)
        else np.nan
        for mark in _MARKS
    )
    return by_point, by_comma, unit


def _plain_character(character: str) -> str:
    if unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020")):
        return unicodedata.normalize("NFKC", character)
    return {"−": "-", "’": "'"}.get(character, character)
