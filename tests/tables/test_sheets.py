"""The reader of a sheet's cells, against openpyxl's."""

import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from defusedxml import DTDForbidden
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from statpredict.tables.files.sheets import Workbook

SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/strings.xml"
ROWS = """
<row r="2">
  <c r="B2" t="s"><v>1</v></c> <c t="s"><v>0</v></c> <c r="AA2" t="s"><v>2</v></c> <c r="AB2"/>
</row>
<row><c><f>1+1</f><v>2</v></c><c t="str"><f>A1</f><v>007</v></c><c t="e"><v>#N/A</v></c></row>
<row r="6.0"><c r="B6"><v>1E-3</v></c><c r="A6" t="b"><v>0</v></c><c r="C6"><v/></c></row>
<row r="7"><c t="inlineStr"/><c t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c></row>
<row r="8"><c t="d"><v>2020-01-02T03:04:05</v></c><c s="1"><v>1e30</v></c></row>
"""
SHARED = """
<si><t xml:space="preserve"> R&amp;D </t></si>
<si><r><rPr><b/></rPr><t>bold</t></r><r><t> plain</t></r></si>
<si><t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si>
"""


def saved(rows, epoch=CALENDAR_WINDOWS_1900):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_other_programs_write(prologs):
    original = zipfile.ZipFile(io.BytesIO(saved([[date(2020, 1, 2)]])))
    parts = {name: original.read(name).decode() for name in original.namelist()}
    listing = f'<Override PartName="/{STRINGS}" ContentType="{SHARED_STRINGS}"/><Override'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("<Override", listing, 1)
    parts[SHEET] = f'<worksheet xmlns="{SHEET_MAIN_NS}"><sheetData>{ROWS}</sheetData></worksheet>'
    parts[STRINGS] = f'<sst xmlns="{SHEET_MAIN_NS}">{SHARED}</sst>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, prologs.get(name, "") + xml)
    return file.getvalue()


def own_rows(content):
    book = Workbook(content)
    return list(book.rows(book.sheets[0]))


def filled(rows):
    cells = (((at, to), cell) for at, row in enumerate(rows) for to, cell in enumerate(row))
    return {place: repr(cell) for place, cell in cells if cell is not None}


def assert_read_as_by_openpyxl(content, n_cells):
    expected = filled(openpyxl.load_workbook(io.BytesIO(content), data_only=True).active.values)
    assert filled(own_rows(content)) == expected
    assert len(expected) == n_cells


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_each_type_of_cell(epoch):
    times = [date(2020, 1, 2), datetime(1999, 3, 4, 5, 6), time(7, 8), timedelta(hours=30)]
    rows = [[1, -2.5, 1e-20, True, None, "é<"], [], [None, *times]]
    assert_read_as_by_openpyxl(saved(rows, epoch), 9)


@pytest.mark.filterwarnings("ignore:Cell None is marked as a date")
def test_shared_strings_formulas_and_cells_with_no_address():
    assert_read_as_by_openpyxl(as_other_programs_write({}), 11)


@pytest.mark.parametrize("part", [SHEET, STRINGS])
def test_entities_are_refused(part):
    prolog = f'<!--{" " * 50_000}--><!DOCTYPE a [<!ENTITY b "c">]>'
    with pytest.raises(DTDForbidden):
        own_rows(as_other_programs_write({part: prolog}))
