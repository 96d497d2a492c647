"""A CSV reply as an Excel workbook."""

import csv
import io
import re
from contextlib import suppress
from datetime import date
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from statpredict.errors import Invalid
from statpredict.tables.text import unguard

_MOST_ROWS = 2**20
# A code such as 007, 1E5 or one of over 15 digits would not survive as a number.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e[-+][0-9]+)?")
_DATE = re.compile(r"(?:19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}")


def as_workbook(content: bytes) -> bytes:
    csv.field_size_limit(max(len(content), csv.field_size_limit()))
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    if len(rows) >= _MOST_ROWS:
        raise Invalid(f"Excel holds {_MOST_ROWS:,} rows at most; write a .csv file.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Predictions")
    sheet.freeze_panes = "A2"
    sheet.append([_text(sheet, name) for name in header])
    for row in rows:
        sheet.append([_cell(sheet, text) if text else None for text in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _cell(sheet: Any, text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return float(text)
    if _DATE.fullmatch(text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    return _text(sheet, text)


def _text(sheet: Any, text: str) -> Any:
    """Typed as text, a cell is never run as a formula."""
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", unguard(text)))
    cell.data_type = "s"
    return cell
