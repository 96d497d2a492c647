"""One column of decoded JSON values, as numbers or as text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.core.turns import as_list, taking_turns, types_of
from statpredict.errors import Invalid
from statpredict.tables.schema import Kind, Slot
from statpredict.tables.table import factorize
from statpredict.tables.text import is_placeholder, quoted, require_unicode

Place = Callable[[int], str]
"""Names a position for a message: "Row 3", "Line 5"."""

# The square of a larger number, summed over rows, would overflow.
LARGEST = 1e150
EXACT_INTEGERS = 2**53
"""From here on, a float cannot hold every integer."""
_FEW = 12
NUMBER_TYPES = frozenset({bool, int, float})
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Column:
    values: Vector
    kind: Kind | None
    """What the cells were sent as; None if all are missing."""
    levels: tuple[str, ...] | None = None


def read_column(cells: Sequence[Any], slot: Slot, place: Place) -> Column:
    types = types_of(cells) - {NoneType}
    what = f"feature {quoted(slot.name)}"
    if not types <= NUMBER_TYPES | {str}:
        refuse_other_types(cells, NUMBER_TYPES | {str}, what, "a number or a string", place)
    if not types and not slot.verbatim:
        return Column(np.full(len(cells), np.nan), None)
    if types != {str} and _keeps_numbers_as_text(cells, types, slot):
        read_numbers([None if type(cell) is str else cell for cell in cells], what, place)
        kind: Kind = "numeric" if slot.verbatim and types <= {int, float} else "categorical"
        return text_column(*factorize(list(map(as_text, cells))), slot, kind)
    if not slot.holds_text and (slot.kind or _usual_kind(cells, types)) == "numeric":
        return Column(read_numbers(cells, what, place), "numeric")
    if types != {str}:
        expected = "a string, like its other values (to mix them, list it in `categorical`)"
        refuse_other_types(cells, frozenset({str}), what, expected, place)
    codes, texts = factorize(cells)
    column = text_column(codes, [text or "" for text in texts], slot)
    if not slot.holds_text and _are_quantities(column.levels or ()):
        row = int(np.argmax(~np.isnan(column.values)))
        raise Invalid(
            f"{place(row)} has {quoted(cells[row])} for {what}, whose values are all numbers in "
            "quotes. Send them without, or list the feature in the session's `categorical`."
        )
    return column


def are_few(n_distinct: int, n_cells: int) -> bool:
    """Whether a column has a handful of values that repeat, as categories do."""
    return n_distinct <= min(_FEW, n_cells // 2)


def are_long_codes(integers: set[int], n_cells: int) -> bool:
    """Whether floats would merge some of these distinct integers, or round ones that repeat.

    Long integers that are all far apart, such as times in nanoseconds, lose nothing as floats.
    """
    floats = set(map(float, integers))
    return len(floats) < len(integers) or (2 * len(integers) <= n_cells and floats != integers)


def is_code(category: str) -> bool:
    """Whether JSON might send a category as a number or a boolean."""
    return bool(_NUMBER.fullmatch(category)) or category.lower() in ("true", "false")


def _keeps_numbers_as_text(cells: Sequence[Any], types: set[type], slot: Slot) -> bool:
    """Whether a column's numbers are categories. A new column goes by the rules of a file."""
    if slot.verbatim or slot.kind is not None:
        return slot.verbatim or (slot.holds_text and slot.takes_codes)
    if types == {int}:
        if max(filter(None, taking_turns(cells)), key=abs, default=0).bit_length() <= 53:
            return False
        integers = set(cells) - {None}
        within = max(map(abs, integers)) <= LARGEST
        return within and are_long_codes(integers, len(cells) - cells.count(None))
    if str not in types:
        return False
    distinct = set(cells) - {None}
    words = (cell for cell in distinct if type(cell) is str and not _NUMBER.fullmatch(cell))
    return are_few(len(distinct), len(cells)) and any(
        word.strip() if bool in types else not is_placeholder(word) for word in words
    )


def _usual_kind(cells: Sequence[Any], types: set[type]) -> Kind:
    """The kind of most cells, or of the first in a tie, so that a message blames the odd one."""
    if str in types and len(types) > 1:
        counts = Counter(type(cell) is str for cell in cells if cell is not None)
        return "categorical" if counts.most_common(1)[0][0] else "numeric"
    return "categorical" if str in types else "numeric"


def _are_quantities(texts: Sequence[str]) -> bool:
    """Whole numbers in quotes may well be codes; several with fractions hardly are."""
    return len(texts) >= 5 and are_numbers(texts) and any("." in text for text in texts)


def are_numbers(texts: Iterable[str]) -> bool:
    return all(map(_NUMBER.fullmatch, texts))


def text_column(
    codes: Indices, texts: Sequence[str], slot: Slot, kind: Kind = "categorical"
) -> Column:
    """The column whose cells are `texts[codes]`. Outer spaces go, and blank is missing."""
    require_unicode(texts, f"feature {quoted(slot.name)}")
    places, (_, *levels) = factorize(["", *map(str.strip, texts)])
    values = np.where(places == 0, np.nan, places - 1)[1:][codes]
    return Column(values, kind if levels else None, tuple(levels))


def read_numbers(cells: Sequence[Any], what: str, place: Place) -> Vector:
    """The cells as float64, with NaN for null."""
    if not types_of(cells) <= NUMBER_TYPES | {NoneType}:
        refuse_other_types(cells, NUMBER_TYPES, what, "a number, or null", place)
    try:
        values = np.fromiter(taking_turns(cells), np.float64, len(cells))
        suspects: Sequence[int] = as_list(np.flatnonzero(~(np.abs(values) <= LARGEST)))
    except OverflowError:
        suspects = range(len(cells))
    for row in suspects:
        if cells[row] is not None and not abs(cells[row]) <= LARGEST:
            raise out_of_range(place(row), cells[row], what)
    return values


def out_of_range(place: str, cell: object, what: str) -> Invalid:
    return Invalid(
        f"{place} has {quoted(cell)} for {what}; a number must be finite and within ±{LARGEST:g}."
    )


def refuse_other_types(
    cells: Sequence[Any], types: frozenset[type], what: str, expected: str, place: Place
) -> None:
    for row, cell in enumerate(cells):
        if cell is not None and type(cell) not in types:
            raise Invalid(f"{place(row)} has {quoted(cell)} for {what}; expected {expected}.")


def as_text(cell: bool | float | str | None) -> str:
    """A cell as a category: `3` and `3.0` are the same code."""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return "" if cell is None else str(cell)


def from_text(text: str) -> int | float | str:
    """The number that `as_text` would write so, or else the text: `7` is one, `007` is not."""
    for number_type in (int, float):
        with suppress(ValueError):
            if abs(number := number_type(text)) <= LARGEST and as_text(number) == text:
                return number
    return text
