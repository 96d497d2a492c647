"""Opens a file of any format, and settles which of its rows and columns are data."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from statpredict.core.arrays import Mask, Vector
from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.tables.batch import TableFile
from statpredict.tables.cells import are_few
from statpredict.tables.files.delimited import read_csv
from statpredict.tables.files.grid import Cells, Grid, distinct_texts, is_filled, is_text
from statpredict.tables.files.spelling import readings_of
from statpredict.tables.labels import listed
from statpredict.tables.text import name_key, quoted

FIRST_COLUMN = "column 1"
"""The name of a first column that has none."""

_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)


def open_grid(
    file: TableFile, expected: Collection[str], limits: Limits, takes_blanks: bool = False
) -> tuple[Grid, Mask]:
    """The named columns and the rows that hold data, and which of the file's rows those are.

    The header is found by the names that it is `expected` to have. In a file of one column, an
    empty row may as well be a blank cell, and is read so if the caller `takes_blanks`.
    """
    if file.decimal not in (None, ".", ","):
        raise Invalid(f"`decimal` is '.' or ',', not {quoted(file.decimal)}.")
    if file.sheet is not None and file.format != "workbook":
        raise Invalid("`sheet` is for an Excel workbook, and this file was not sent as one.")
    keys = set(map(name_key, expected)) if file.header else set()
    grid = _reader(file)(file, keys, limits)
    if not grid.columns:
        raise Invalid("The file has no columns.")
    # Parquet has no titles or spacer rows, so even a row of nulls is data.
    is_data = np.full(
        len(grid.lines), file.format == "parquet" or (takes_blanks and len(grid.columns) == 1)
    )
    for cells in grid.columns:
        if is_data.all():
            break
        is_data |= is_filled(cells)
    if file.header and file.format != "parquet" and is_data.any():
        if (repeats := _repeats_of_the_header(grid)).any():
            note = f"The header is repeated on {grid.places(np.flatnonzero(repeats))}."
            grid, is_data = replace(grid, notes=(*grid.notes, note)), is_data & ~repeats
        _refuse_data_as_header(grid.filter(is_data & (np.cumsum(is_data) <= 200)))
    if not is_data.any():
        raise Invalid("The file has no rows below its header.")
    return _with_distinct_names(grid.filter(is_data), keys), is_data


def refuse_totals(grid: Grid, targets: Vector | None) -> None:
    """A last row of totals is known by its first cell, or by a target that sums the others."""
    last = len(grid.lines) - 1
    cells = next((cells for cells in grid.columns if is_filled(cells[last:])[0]), None)
    if cells is None or last < 2:
        return
    text = cells[last].as_py()
    if is_text(cells) and _TOTAL.fullmatch(text) and cells.index(text).as_py() == last:
        sign = f"starts with {quoted(text)}"
    elif targets is not None and _ends_in_its_sum(targets):
        sign = "has the sum of the targets above it"
    else:
        return
    raise Invalid(
        f"{grid.place(last)} {sign}, like a row of totals. "
        "Remove it, or move it up if it is a sample."
    )


def _ends_in_its_sum(values: Vector) -> bool:
    """A sum that is not far above its terms may be chance, as in 1, 2, 3, 6."""
    terms, total = values[:-1], values[-1]
    return bool(abs(total) > 3 * np.abs(terms).max() and np.isclose(terms.sum(), total, rtol=1e-3))


def _reader(file: TableFile) -> Callable[[TableFile, set[str], Limits], Grid]:
    """The libraries of the other formats are loaded when they are first needed."""
    if file.format == "workbook":
        from statpredict.tables.files.workbook import read_workbook

        return read_workbook
    if file.format == "parquet":
        from statpredict.tables.files.parquet import read_parquet

        return read_parquet
    return read_csv


def _repeats_of_the_header(grid: Grid) -> Mask:
    """Rows that equal the header, as in joined files. A lone column may just hold its name."""
    named = _named(grid)
    repeats = np.full(len(grid.lines), len(named) > 1 and not _are_numbers(grid.names).any())
    for name, cells in named:
        if not repeats.any():
            break
        repeats &= is_text(cells) and pc.equal(cells, name).to_numpy(zero_copy_only=False)
    return repeats


def _refuse_data_as_header(grid: Grid) -> None:
    """Refuse a header whose cells mostly look like the cells below them.

    A cell does if it is a number, or recurs in its column. A word above numbers proves a header.
    Numbers that rise, such as years or wavelengths, count as names unless a word recurs as well.
    """
    named = _named(grid)
    names = [name for name, _ in named]
    is_number, n_recurring = _are_numbers(names), 0
    for (name, cells), number in zip(named, is_number, strict=True):
        texts = [text for text in distinct_texts(cells)[1] if text]
        if not number and texts and _are_numbers(texts).mean() > 0.5:
            return
        n_recurring += not number and name in texts
    values = np.fmax(*readings_of(names)[0][is_number].T)
    steps = np.diff(values)
    counted = np.array_equal(values, np.round(values)) and bool((steps > 0).all())
    are_names = counted or (len(steps) > 3 and bool((steps > 0).all() or (steps < 0).all()))
    n_alike = n_recurring + (len(values) if n_recurring or not are_names else 0)
    if len(names) > 1 and 2 * n_alike > len(names):
        raise Invalid(
            f"The header looks like data: {listed(names)}. Add a row of names, or use "
            "`?header=false` and name columns by their number from 1."
        )


def _named(grid: Grid) -> list[tuple[str, Cells]]:
    return [(name, cells) for name, cells in zip(grid.names, grid.columns, strict=True) if name]


def _are_numbers(texts: list[str]) -> Mask:
    return np.asarray(~np.isnan(readings_of(texts)[0]).all(axis=1))


def _with_distinct_names(grid: Grid, expected: set[str]) -> Grid:
    """A column with no name is dropped if it is empty, an index or a remark beside the table."""
    named: dict[str, tuple[str, Cells]] = {}
    notes = grid.notes
    for place, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True)):
        if not name:
            if not is_filled(cells).any():
                continue
            if place > 0:
                if not _holds_remarks(grid, place):
                    raise Invalid(f"Column {place + 1} has values, but no name in the header.")
                notes += (f"Column {place + 1} has no name and few values, and is left out.",)
                continue
            if FIRST_COLUMN not in expected:
                if not are_few(len(distinct_texts(cells)[1]), len(cells)):
                    notes += ("The first column has no name, and is left out as an index.",)
                    continue
                notes += (f"The first column has no name, and is called {FIRST_COLUMN!r}.",)
            name = FIRST_COLUMN
        if (key := name_key(name)) in named:
            twin = named[key][0]
            cause = "twice" if twin == name else f"and {quoted(twin)}, and case does not count"
            raise Invalid(f"The header has {quoted(name)} {cause}. Rename one of them.")
        named[key] = name, cells
    names, columns = [name for name, _ in named.values()], [cells for _, cells in named.values()]
    return replace(grid, names=names, columns=columns, notes=notes)


def _holds_remarks(grid: Grid, place: int) -> bool:
    """In CSV, a cell just past the table's edge may have been pushed there by a stray separator."""
    at_the_edge = bool(grid.separator and grid.names[place - 1])
    return not at_the_edge and 2 * is_filled(grid.columns[place]).sum() < len(grid.lines)
