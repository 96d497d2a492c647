"""The values in an Excel workbook's sheets.

openpyxl finds the parts and knows the formats of dates. The cells are read here, since its own
reader of them takes over twice as long.
"""

import io
from collections.abc import Iterator
from string import digits
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from defusedxml import ElementTree as Defused
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

_ROW, _VALUE, _SHARED, _INLINE, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "v", "si", "is", "r", "t")
)


class Sheet(NamedTuple):
    title: str
    is_visible: bool
    part: str


class Workbook:
    def __init__(self, content: bytes) -> None:
        reader = ExcelReader(io.BytesIO(content), keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        self._archive, self._epoch = reader.archive, reader.wb.epoch
        self._is_duration = {
            str(style): style in reader.wb._timedelta_formats for style in reader.wb._date_formats
        }
        """For each style that shows a number as a date or a time."""
        strings = reader.package.find(SHARED_STRINGS)
        shared = self._elements(strings.PartName[1:], _SHARED) if strings else ()
        self._strings = [_text(one).replace("x005F_", "") for one in shared]
        self.sheets = [
            Sheet(sheet.name, sheet.state == "visible", link.target)
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        ]

    def rows(self, sheet: Sheet) -> Iterator[list[Any]]:
        """Every row from the first, as far as its last value, with None for an empty cell."""
        line = 0
        for row in self._elements(sheet.part, _ROW):
            line += 1
            for _ in range(line, int(float(row.get("r", line)))):
                line += 1
                yield []
            yield self._values(row)

    def _values(self, row: Element) -> list[Any]:
        values: list[Any] = []
        column = 0
        for cell in row:
            address = cell.get("r")
            column = column_index_from_string(address.rstrip(digits)) if address else column + 1
            if (value := self._value(cell)) is None:
                continue
            if column == len(values) + 1:
                values.append(value)
            else:
                values += [None] * (column - len(values))
                values[column - 1] = value
        return values

    def _value(self, cell: Element) -> Any:
        """For a formula, what it came to when the workbook was saved."""
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return None if (string := cell.find(_INLINE)) is None else _text(string)
        if not (text := cell.findtext(_VALUE)):
            return None
        if kind == "n":
            number = float(text) if "." in text or "E" in text or "e" in text else int(text)
            if (is_duration := self._is_duration.get(cell.get("s", "0"))) is None:
                return number
            try:
                return from_excel(number, self._epoch, is_duration)
            except (OverflowError, ValueError):
                return "#VALUE!"
        if kind == "s":
            return self._strings[int(text)]
        if kind == "b":
            return bool(int(text))
        return from_ISO8601(text) if kind == "d" else text

    def _elements(self, part: str, tag: str) -> Iterator[Element]:
        with self._archive.open(part) as xml:
            # Entities, which can expand without bound, are declared before the first element.
            # So the guarded parser, which is slow, need read no further.
            next(Defused.iterparse(xml, ["start"], forbid_dtd=True))
            xml.seek(0)
            for _, element in iterparse(xml):
                if element.tag == tag:
                    yield element
                    element.clear()


def _text(string: Element) -> str:
    """Runs in different fonts are joined, and a guide to pronunciation is left out."""
    return "".join([part.findtext(_TEXT, "") for part in (string, *string.findall(_RUN))])
