"""Workbooks and Parquet files, their limits, and the rules for cells that all formats share."""

import gzip
import io
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from statpredict.core.limits import Limits
from statpredict.errors import Invalid, TooLarge
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.files.unpacking import gunzip
from statpredict.tables.files.workbook import read_workbook
from statpredict.tables.labels import clean_label, positions_of
from statpredict.tables.reading import read_upload
from statpredict.tables.schema import Schema
from tests.tables.tabular import LIMITS, assert_same_samples, csv, read

NAN = np.nan
SMALL = Limits(max_body_bytes=200_000)


def workbook(*sheets, cells=(), **options):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Part {number}", number)
        for row in rows:
            sheet.append(row)
    for address in cells:
        book.worksheets[0][address] = 1
    book.save(saved := io.BytesIO())
    return TableFile(saved.getvalue(), "y", format="workbook", **options)


def parquet(columns, **writing):
    pq.write_table(pa.table(columns), saved := io.BytesIO(), **writing)
    return TableFile(saved.getvalue(), "y", format="parquet")


def one_column(cells):
    return csv("a;y\n" + "".join(f"{cell};0.5\n" for cell in cells))


def test_a_sheet_is_read_as_its_csv_is():
    rows = [
        ["Flats"],
        [],
        [None, "size", "zip", "lift", "built", "sold", "y"],
        [None, 1.5, "02134", True, date(2020, 1, 2), datetime(2021, 3, 4, 5, 6), 7],
        [],
        [None, "#DIV/0!", 94110, None, None, datetime(2021, 3, 5), 8],
        [None, " 1.25 ", 94110, False, date(2020, 1, 3), None, None],
    ]
    text = (
        "size,zip,lift,built,sold,y\n1.5,02134,TRUE,2020-01-02,2021-03-04T05:06:00,7\n"
        ",94110,,,2021-03-05T00:00:00,8"
    )
    upload = read_upload(
        Batch(workbook([["other"]], rows, sheet="part 1")), Schema("regression"), LIMITS
    )
    assert_same_samples(upload.samples, read(csv(text))[0])
    assert [note.rpartition(" row ")[2] for note in upload.notes] == ["7.", "6."]


@pytest.mark.parametrize("cover", [[], [["Flats"], [], [None, "Sold in 2020"]]])
def test_a_cover_sheet_is_passed_over(cover):
    file = workbook(cover, [["a", "y"], [1, 2]], [["b", "y"], [3, 4]])
    upload = read_upload(Batch(file), Schema("regression"), LIMITS)
    assert upload.samples.x.names == ("a",)
    assert upload.notes[0].startswith("The sheet 'Part 1' was read")


def test_a_sheet_of_one_expected_column_is_no_cover():
    file = workbook([["a"], [5]], [["a", "y"], [1, 2]])
    assert read_workbook(file, {"a"}, LIMITS).columns[0].to_pylist() == [5]


def test_parquet_types():
    columns = {
        "whole": pa.array([1, None], pa.uint8()),
        "single": pa.array([0.5, NAN], pa.float32()),
        "money": [Decimal("0.10"), None],
        "written": ["1,234.5", "?"],
        "day": [date(2020, 1, 2), None],
        "moment": [datetime(2020, 1, 2, 3, 4, tzinfo=UTC), None],
        "clock": [time(3, 4), None],
        "long": [2**53, 2**53 + 1],
        "code": pa.array(["1.5", None]).dictionary_encode(),
        "nested": [[1], [2]],
        "y": [1, 2],
        "__index_level_0__": [5, 9],
    }
    samples, _, _, notes = read_upload(Batch(parquet(columns)), Schema("regression"), LIMITS)
    assert samples.x.names == tuple(columns)[:-2]
    np.testing.assert_array_equal(samples.x.values[:, :4], [[1, 0.5, 0.1, 1234.5], [NAN] * 4])
    assert list(samples.x.levels.values()) == [
        ("2020-01-02",),
        ("2020-01-02T03:04:00+00:00",),
        ("03:04:00",),
        ("9007199254740992", "9007199254740993"),
        ("1.5",),
    ]
    assert "'nested' is read as empty" in notes[0]


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_strings_in_any_encoding(encoding):
    writing = {"use_dictionary": False, "column_encoding": {"a": encoding}, "row_group_size": 2}
    file = parquet({"a": ["u", None, " v", "u"], "y": [1, 2, 3, 4]}, **writing)
    assert_same_samples(read(file)[0], read(csv("a,y\nu,1\n,2\nv,3\nu,4"))[0])


def padded_workbook(padding):
    saved = io.BytesIO(workbook([["a", "y"], [1, 2]]).content)
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", padding)
    return TableFile(saved.getvalue(), "y", format="workbook")


@pytest.mark.parametrize(
    "bomb",
    [
        lambda: padded_workbook(bytes(10**6)),
        lambda: padded_workbook(b"<c/>" * 20_000),
        lambda: workbook([["a", "y"]], cells=["ZZ1048576"]),
        lambda: workbook([["a", "y"]], cells=["ZZ2", "A1000"]),
        lambda: parquet({"a": np.zeros(20_000), "y": np.zeros(20_000)}),
        lambda: parquet({"a": ["u" * 10_000] * 100, "y": [1] * 100}),
        lambda: parquet(
            {"a": ["u" * 10_000] * 100, "y": [1] * 100},
            use_dictionary=False,
            column_encoding={"a": "DELTA_BYTE_ARRAY"},
        ),
    ],
)
def test_limits_count_what_is_unpacked(bomb):
    file = bomb()
    assert len(file.content) < SMALL.max_body_bytes / 5
    with pytest.raises(TooLarge):
        read_upload(Batch(file), Schema("regression"), SMALL)


def test_gzip_up_to_the_limit():
    half = gzip.compress(bytes(SMALL.max_body_bytes // 2))
    assert len(gunzip(half * 2, SMALL)) == SMALL.max_body_bytes
    with pytest.raises(TooLarge):
        gunzip(half * 3, SMALL)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (lambda: TableFile(b"a,y\n1,2", "y", format="workbook"), "as an Excel workbook"),
        (lambda: TableFile(b"a,y\n1,2", "y", format="parquet"), "as Parquet"),
        (lambda: workbook([["a", "y"]], sheet="x"), "the workbook has 'Part 0'"),
        (lambda: workbook([["By", "me"]], [["a", "y"], [1, 2]]), "can name 'Part 1'"),
        (lambda: csv("a,y1,23,4"), "--data-binary"),
        (lambda: workbook([]), "'Part 0' is empty"),
        (lambda: workbook([["a", "y"]]), "no rows"),
        (lambda: parquet({"a": [np.inf], "y": [1]}), "Row 0 has inf"),
        (lambda: parquet({"a": pa.array([], pa.string()), "y": []}), "no rows"),
    ],
)
def test_a_refusal_names_its_cause(file, cause):
    with pytest.raises(Invalid, match=cause):
        read(file())


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook([["a", "y"], ["u", 2]]),
        lambda: parquet({"a": ["u"], "d": [date.min], "y": [2]}),
    ],
)
def test_a_damaged_file_is_read_or_refused(make):
    file, rng = make(), np.random.default_rng(0)
    for _ in range(150):
        content = bytearray(file.content)
        content[rng.integers(len(content))] = rng.integers(256)
        with suppress(Invalid, TooLarge):
            assert len(read(TableFile(bytes(content), "y", format=file.format))[0]) == 1


MANY = [number / 2 for number in range(200)]


@pytest.mark.parametrize(
    ("cells", "others"),
    [
        ([1, 2, 3] * 4, ["?", "-", "None", "Unknown", "#VALUE!"]),
        (MANY, ["not weighed"] * 300),
        (MANY, ["12 kg"]),
        (MANY, ["12%"]),
    ],
)
def test_other_cells_among_numbers_are_missing_and_noted(cells, others):
    upload = read_upload(Batch(one_column(cells + others)), Schema("regression"), LIMITS)
    np.testing.assert_array_equal(upload.samples.x.values[:, 0], cells + [NAN] * len(others))
    assert repr(others[0]) in upload.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        [2, 4, "more"],
        [0, "+", "++"],
        [0, 1, "3+"],
        [True, False, "Unknown"],
        [2**53, 2**53 + 1],
        ["EU", "NA"],
    ],
)
def test_categories_are_the_same_from_a_file_and_from_json(cells):
    from_json, schema = read([{"a": cell} for cell in cells * 3], [0.5] * 3 * len(cells))
    spelled = [str(cell).lower() if type(cell) is bool else cell for cell in cells]
    assert_same_samples(read(one_column(spelled * 3))[0], from_json)
    later = read_upload(Batch([{"a": cells[0]}], [1]), schema, LIMITS).samples
    assert later.x.levels == {0: (str(spelled[0]),)}


def test_a_stored_class_is_found_whatever_the_encoding_of_its_accents():
    assert positions_of([clean_label("cafe\u0301")], ["tea", "cafe\u0301"]).tolist() == [1]


def test_times_in_nanoseconds_stay_numbers():
    times = [1_700_000_000_123_000_000 + 10**9 * second for second in range(9)]
    assert (
        read(one_column(times))[1].kinds == read([[one] for one in times])[1].kinds == ("numeric",)
    )


@pytest.mark.parametrize(
    ("labels", "declared", "classes"),
    [
        (["male", "female"] * 20 + ["NA"], None, {"male", "female"}),
        (["EU", "AS"] * 20 + ["NA"], None, {"EU", "AS", "NA"}),
        (["EMEA", "NA"], None, {"EMEA", "NA"}),
        (["EU", "AS", "NA"], ("EU", "AS"), {"EU", "AS"}),
        (["0", "1", "NA", "?"], None, {0, 1}),
    ],
)
def test_whether_na_is_a_label(labels, declared, classes):
    file = csv("a,y\n" + "".join(f"1,{label}\n" for label in labels))
    upload = read_upload(Batch(file), Schema("classification", classes=declared), LIMITS)
    assert set(upload.samples.labels) == classes
    assert len(upload.samples) + upload.skipped == len(labels)
    assert len(upload.notes) == 1
