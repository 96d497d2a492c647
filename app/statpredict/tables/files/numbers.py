"""Whether a file's column holds numbers, and which.

A cell is a number, a placeholder for a missing one (`?`, `None`), a word (any other text with no
digit) or odd (`3+`, `12 kg`, `V57`). A column is judged by how many it has of each.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from statpredict.core.arrays import Indices, Mask, Matrix, Vector
from statpredict.errors import Invalid
from statpredict.tables.batch import DecimalMark
from statpredict.tables.cells import (
    EXACT_INTEGERS,
    LARGEST,
    are_few,
    are_long_codes,
    out_of_range,
)
from statpredict.tables.files.grid import Cells, Grid, distinct_texts, is_filled, is_text
from statpredict.tables.files.spelling import BOOLEANS, MARKS, bound_of, readings_of
from statpredict.tables.labels import listed
from statpredict.tables.text import MISSING_TEXTS, is_placeholder, quoted

_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"[\d./-]*[A-Z][A-Z\d./-]*")
# Past this share of a column, odd cells are a form of their own and not slips.
_SLIP_SHARE = 0.01
_LEAST_CODES = 5


class DecimalMarks:
    """What a file says of its decimal mark."""

    def __init__(self, grid: Grid, declared: DecimalMark | None) -> None:
        self._grid, self.declared = grid, declared

    @cached_property
    def certain(self) -> DecimalMark | None:
        """The one that was declared, or that the first rows show beyond doubt."""
        return self.declared or (None if all(self._votes) else self.likeliest)

    @cached_property
    def likeliest(self) -> DecimalMark | None:
        points, commas = self._votes
        return self.declared or (None if points == commas else "." if points > commas else ",")

    @cached_property
    def _votes(self) -> list[int]:
        """For each mark, the distinct cells in the first rows that are numbers under it alone."""
        height = 20 + 2000 // len(self._grid.columns)
        columns = list(filter(is_text, self._grid.columns))[:200]
        texts = {text for cells in columns for text in cells[:height].to_pylist()}
        fits = ~np.isnan(readings_of(["", *texts])[0])
        return [int((fits[:, at] & ~fits[:, 1 - at]).sum()) for at in range(2)]


class NumberColumn:
    """One column, read as numbers as far as it goes."""

    def __init__(self, cells: Cells, grid: Grid, marks: DecimalMarks) -> None:
        self._is_category = pa.types.is_dictionary(cells.type)
        self._cells = cells.dictionary_decode() if self._is_category else cells
        self._grid, self._marks = grid, marks
        self._ambiguous: tuple[int, Vector] | None = None
        self._mark: DecimalMark = "."
        self._against_the_file = False
        """Whether its decimal mark is not the one that the other columns have."""
        self._other_unit: Indices = np.empty(0, np.int64)
        """The rows whose numbers lack its `unit`, or have another."""
        self.unit = ""
        """The sign that most of its numbers carry, such as `%` or `$`."""
        plain = self._read_plain()
        self._values = self._read_formatted() if plain is None else plain
        self._unread = np.flatnonzero(np.isnan(self._values))
        self._codes, self._texts = distinct_texts(self._cells.take(self._unread))

    @property
    def holds_text(self) -> bool:
        """Whether a new column is text, as opposed to numbers with perhaps a few other cells."""
        if self._is_category or self._are_codes():
            return True
        if MISSING_TEXTS.issuperset(self._texts) and not self._against_the_file:
            return False
        words, odd = self._sort_unread()
        n_numbers = len(self._values) - len(self._unread)
        if not n_numbers or self._are_booleans():
            return True
        if not (words.any() or odd.any() or self._against_the_file):
            return False
        n_distinct, n_others = self._n_distinct, int((words | odd).sum())
        other_rows = int((words | odd)[self._codes].sum())
        if are_few(n_distinct + n_others, n_numbers + other_rows) or self._has_lettered_codes(odd):
            return True
        mostly_numbers = other_rows <= n_numbers or n_others < n_distinct
        few_forms = n_others <= 3 or (not odd.any() and 4 * n_others <= n_distinct)
        return not (mostly_numbers and (few_forms or 9 * other_rows <= n_numbers))

    @property
    def missing(self) -> Mask:
        return np.isnan(self._values)

    def read(self, what: str, notes: list[str], strict: bool = False) -> Vector:
        """The numbers, with NaN for each other cell. Those that had text are added to `notes`.

        A `strict` column, such as the target, may have neither slips nor bounds.
        """
        self._refuse_ambiguity(what)
        values, (words, odd) = self._values, self._sort_unread()
        if words.sum() > 0 and words.sum() >= self._n_distinct:
            odd |= words
        written = np.array([text not in MISSING_TEXTS for text in self._texts], dtype=np.bool_)
        if odd.any() and not strict:
            bounds = np.array([bound_of(text, self._mark) for text in self._texts])
            is_bound = np.isfinite(bounds)
            values = values.copy()
            values[self._unread] = bounds[self._codes]
            notes += self._note(self._rows_of(is_bound), what, "the number in it")
            odd, written = odd & ~is_bound, written & ~is_bound
        huge = np.flatnonzero(np.abs(values) > LARGEST)
        slips = np.unique(np.concatenate([self._rows_of(odd), self._other_unit, huge]))
        # An array's infinity is refused, whether the client sends it as JSON or as Parquet.
        takes_slips = not strict and is_text(self._cells)
        if len(slips) > takes_slips * _SLIP_SHARE * len(values):
            if len(huge):
                raise out_of_range(self._grid.place(huge[0]), self._cells[huge[0]].as_py(), what)
            raise self._not_numbers(slips, what)
        if len(slips):
            values = values.copy()
            values[slips] = np.nan
        notes += self._note(np.union1d(slips, self._rows_of(written)), what, "missing")
        return values

    def _rows_of(self, texts: Mask) -> Indices:
        """The rows that hold these of the distinct cells that are no numbers."""
        return self._unread[texts[self._codes]]

    def _note(self, rows: Indices, what: str, reading: str) -> list[str]:
        if not len(rows):
            return []
        cells = listed(distinct_texts(self._cells.take(rows))[1], 3)
        places = self._grid.places(rows)
        return [f"In {what}, {cells} among the numbers is taken as {reading}, on {places}."]

    def _read_plain(self) -> Vector | None:
        """The whole column at once, where each cell with a digit is a number of one reading."""
        cells, marks = self._cells, self._marks
        if not is_text(cells):
            return _as_floats(cells)
        if marks.certain == "," or (marks.certain is None and self._grid.separator == ";"):
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            if marks.certain:
                cells, self._mark = pc.replace_substring(cells, ",", "."), ","
        elif marks.likeliest == ",":
            return None
        # A cast that fails goes on to the column's end, slowly, so its first cells are tried first.
        with suppress(pa.ArrowInvalid):
            _as_floats(cells[:64])
            filled = is_filled(cells)
            return _as_floats(cells if filled.all() else pc.if_else(filled, cells, None))
        with suppress(pa.ArrowInvalid):
            _as_floats(_with_digits(cells[:64]))
            numbers = _with_digits(cells)
            words = distinct_texts(cells.filter(numbers.is_null()))[1]
            if not any(word.lower() in BOOLEANS for word in words):
                return _as_floats(numbers)
        return None

    def _read_formatted(self) -> Vector:
        """Each distinct cell on its own, with its grouping, sign and unit."""
        codes, texts = distinct_texts(self._cells)
        readings, units = readings_of(texts)
        self._mark = self._choose_mark(readings, codes)
        values = readings[:, MARKS.index(self._mark)]
        # `12%` beside `12`, or dollars beside euros, are not on one scale.
        found = Counter(unit for unit, value in zip(units, values, strict=True) if value == value)
        self.unit = max(found, key=found.__getitem__, default="")
        if len(found) > 1:
            other_unit = np.array([unit != self.unit for unit in units]) & (np.abs(values) > 0)
            self._other_unit = np.flatnonzero(other_unit[codes])
        return values[codes]

    def _choose_mark(self, readings: Matrix, codes: Indices) -> DecimalMark:
        marks = self._marks
        if marks.declared:
            return marks.declared
        by_point, by_comma = (~np.isnan(readings)).sum(axis=0)
        if by_point != by_comma:
            mark: DecimalMark = "." if by_point > by_comma else ","
            self._against_the_file = marks.likeliest not in (None, mark)
            return mark
        ambiguous = np.abs(readings[:, 0] - readings[:, 1]) > 0
        if marks.certain is None and ambiguous.any():
            row = int(np.argmax(ambiguous[codes]))
            self._ambiguous = row, readings[codes[row]]
        return marks.certain or "."

    def _sort_unread(self) -> tuple[Mask, Mask]:
        """Which of the distinct cells that are no numbers are words, and which are odd."""
        said = np.array([not is_placeholder(text) for text in self._texts], dtype=np.bool_)
        digits = np.array([bool(_DIGIT.search(text)) for text in self._texts], dtype=np.bool_)
        return said & ~digits, said & digits

    @cached_property
    def _n_distinct(self) -> int:
        return len(np.unique(self._values[~self.missing]))

    def _are_booleans(self) -> bool:
        """Beside TRUE and FALSE, `Unknown` is a third answer."""
        first = self._cells[int(np.argmin(self.missing))].as_py()
        return first.lower() in BOOLEANS and self._n_distinct <= 2

    def _has_lettered_codes(self, odd: Mask) -> bool:
        """Whether too many cells to be slips are like `V57` or `C536379`."""
        lettered = odd & np.array([bool(_CODE.fullmatch(text)) for text in self._texts], np.bool_)
        count = len(self._rows_of(lettered))
        return count >= _LEAST_CODES and count > _SLIP_SHARE * len(self._values)

    def _are_codes(self) -> bool:
        """Whole numbers that would lose something as floats, or that were typed as text."""
        cells, numbers = self._cells, self._values[~self.missing] if self._texts else self._values
        if not len(numbers) or pa.types.is_floating(cells.type):
            return False
        if max(numbers.max(), -numbers.min()) >= EXACT_INTEGERS:
            texts = distinct_texts(cells.filter(~self.missing))[1]
            whole = all(text.removeprefix("-").isdecimal() and len(text) < 150 for text in texts)
            if whole and are_long_codes(set(map(int, texts)), len(numbers)):
                return True
        if not is_text(cells) or (numbers[:64] != np.round(numbers[:64])).any():
            return False
        whole = cells.filter(pc.ascii_is_decimal(cells))
        if len(whole) < len(numbers):
            return False
        # `02134` has a zero to lose, but the month `02` is a number.
        padded = pc.binary_length(whole.filter(pc.starts_with(whole, "0"))).to_numpy() >= 3
        return bool(padded.any()) or (self._grid.typed and len(whole) == len(cells))

    def _refuse_ambiguity(self, what: str) -> None:
        if self._ambiguous:
            row, (point, comma) = self._ambiguous
            raise Invalid(
                f"{self._grid.place(row)} has {quoted(self._cells[row].as_py())} for {what}, which "
                f"may be {point:g} or {comma:g}. Add `?decimal=.` for the first or `?decimal=,` "
                "for the second."
            )

    def _not_numbers(self, rows: Indices, what: str) -> Invalid:
        named = [
            f"{quoted(self._cells[row].as_py())} on {self._grid.place(row).lower()}"
            for row in rows[:3].tolist()
        ]
        more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
        return Invalid(
            f"Expected numbers of one form for {what}, but found {', '.join(named)}{more}. "
            "Correct or empty those cells; if the column holds codes, start a session that "
            "lists it in `categorical` or `ignore`."
        )


def _as_floats(cells: Cells) -> Vector:
    """Null becomes NaN. Raises `ArrowInvalid` for text that is no number."""
    floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.asarray(floats, dtype=np.float64)


def _with_digits(cells: Cells) -> Cells:
    return pc.if_else(pc.match_substring_regex(cells, r"\pN"), cells, None)
