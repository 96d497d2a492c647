"""One sheet of an Excel workbook. Its rows are streamed, so that limits apply as they are read."""

import io
import warnings
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import zip_longest
from types import NoneType
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from statpredict.core.limits import MIB, Limits
from statpredict.errors import Invalid, StatpredictError, TooLarge
from statpredict.tables.batch import TableFile
from statpredict.tables.cells import EXACT_INTEGERS, as_text
from statpredict.tables.files.grid import Cells, Grid, numbered
from statpredict.tables.files.header import HEAD_ROWS, Header, find_header
from statpredict.tables.files.unpacking import check_cells, check_unpacked
from statpredict.tables.labels import listed
from statpredict.tables.text import name_key, quoted

_LAST_ROW = 2**20
_MOST_COVERS = 10
_BYTES_AN_ELEMENT = 20
"""What an XML element counts for against the limit on a body. A cell has two."""

# It warns of styles and extensions that it would lose in saving, and nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def read_workbook(file: TableFile, expected: set[str], limits: Limits) -> Grid:
    try:
        rows, on_sheets = _read_rows(file, expected, limits)
    except (StatpredictError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise Invalid(
            f"The file cannot be read as an Excel workbook: {quoted(str(error))}. Save it as "
            ".xlsx, with no password."
        ) from error
    width = max(map(len, rows), default=0)
    head = [[*map(_as_text, row), *[""] * (width - len(row))] for row in rows[:HEAD_ROWS]]
    header = find_header([Header(row, line) for line, row in enumerate(head, 1)], expected)
    if on_sheets and expected and expected.isdisjoint(map(name_key, header.names)):
        raise Invalid(f"None of the expected columns is there. {on_sheets}")
    if not file.header:
        header = Header(numbered(width), 0)
    body = rows[header.line :]
    columns = [_column(cells[1:], file) for cells in zip_longest(range(width), *body)]
    lines = header.line + 1 + np.arange(len(body))
    return Grid(header.names, columns, lines, "Row", notes=(on_sheets,) if on_sheets else ())


def _read_rows(
    file: TableFile, expected: set[str], limits: Limits
) -> tuple[list[Sequence[Any]], str]:
    """The rows as far as they have values, and a note if the sheet was not the only choice."""
    _check_size(zipfile.ZipFile(io.BytesIO(file.content)), limits)
    book = openpyxl.load_workbook(
        io.BytesIO(file.content), read_only=True, data_only=True, keep_links=False
    )
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Many programs state a wrong size.
    sheet = _first_table(book, file, expected) if file.sheet is None else _named(book, file.sheet)
    rows: list[Sequence[Any]] = []
    width = height = n_read = n_characters = 0
    for row in sheet.iter_rows(values_only=True):
        if len(rows) == _LAST_ROW:
            raise TooLarge(f"The sheet goes on past row {_LAST_ROW:,}, which is Excel's last.")
        n_read += len(row)
        length = len(row) if row.count(None) < len(row) else 0
        while length and row[length - 1] is None:
            length -= 1
        rows.append(row[:length])
        if length:
            width, height = max(width, length), len(rows)
            limits.check_columns(width, "The sheet")
            # One stored string can fill any number of cells.
            n_characters += sum(len(cell) for cell in rows[-1] if type(cell) is str)
            check_unpacked(n_characters, limits)
        check_cells(max(n_read, width * height), limits)
    limits.check_memory(40 * width * height + 4 * n_characters, "Reading the sheet")
    others = [one.title for one in book.worksheets if one is not sheet and file.sheet is None]
    note = f"The sheet {quoted(sheet.title)} was read; `?sheet=` can name {listed(others)}."
    if not height:
        raise Invalid(f"The sheet {quoted(sheet.title)} is empty. {note if others else ''}".strip())
    return rows[:height], note if others else ""


def _check_size(archive: zipfile.ZipFile, limits: Limits) -> None:
    # zipfile stops at a part's stated size, so these sizes cannot lie.
    unpacked = sum(part.file_size for part in archive.filelist)
    check_unpacked(unpacked, limits)
    # `<c/>` is four bytes, and a hundred times that once it is parsed.
    n_elements, most = 0, limits.max_body_bytes // _BYTES_AN_ELEMENT
    for part in archive.filelist:
        with archive.open(part) as content:
            while chunk := content.read(MIB):
                n_elements += chunk.count(b"<") - chunk.count(b"</")
                if n_elements > most:
                    raise TooLarge(
                        f"The workbook has more than the limit of about {most // 2:,} cells. "
                        "Save the sheet as CSV or Parquet."
                    )
    limits.check_memory(2 * unpacked, "Reading the workbook")


def _first_table(book: Any, file: TableFile, expected: set[str]) -> Any:
    """The first visible sheet that is no cover: empty, or one column with no expected name."""
    visible = [one for one in book.worksheets if one.sheet_state == "visible"] or book.worksheets
    for sheet in visible[:_MOST_COVERS] if file.header and visible[1:] else ():
        for row in sheet.iter_rows(max_row=HEAD_ROWS, values_only=True):
            cells = [cell for cell in row if cell is not None]
            if len(cells) > 1 or (cells and name_key(_as_text(cells[0])) in expected):
                return sheet
    return visible[0]


def _named(book: Any, name: str) -> Any:
    for sheet in book.worksheets:
        if name_key(sheet.title) == name_key(name):
            return sheet
    titles = listed([sheet.title for sheet in book.worksheets])
    raise Invalid(f"`sheet` is {quoted(name)}, but the workbook has {titles}.")


def _column(cells: Sequence[Any], file: TableFile) -> Cells:
    types = set(map(type, cells)) - {NoneType}
    if types <= {int, float} and not any(cell and abs(cell) >= EXACT_INTEGERS for cell in cells):
        return pa.array(cells, pa.float64())
    # Excel has no dates, only moments.
    if not any(type(cell) is datetime and cell.time() != time() for cell in cells):
        cells = [cell.date() if type(cell) is datetime else cell for cell in cells]
    if file.decimal == ",":
        cells = [as_text(cell).replace(".", ",") if type(cell) is float else cell for cell in cells]
    return pa.array(list(map(_as_text, cells)), pa.string())


def _as_text(cell: Any) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    return as_text(cell.total_seconds() if isinstance(cell, timedelta) else cell).strip()
