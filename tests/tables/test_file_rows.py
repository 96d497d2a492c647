from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statpredict.core.limits import Limits
from statpredict.errors import Invalid, TooLarge
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.reading import read_query, read_upload
from statpredict.tables.schema import Schema
from tests.tables.tabular import LIMITS, assert_same_samples, csv, learn, read

CLEAN = 'town,size,lift,y\n"Köln, Süd",1.5,true,7\nOslo,,false,8\nOslo,-1200.25,true,7\n'
SEMICOLONS = "town;size;lift;y\nKöln, Süd;1,5;TRUE;7\nOslo;NA;False;8\nOslo;-1200,25;TRUE;7\n"
ROWS = [["Köln, Süd", 1.5, True], ["Oslo", None, False], ["Oslo", -1200.25, True]]
FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1200", "1.200"),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "sep line": "sep=:\r\n" + SEMICOLONS.replace(";", ":"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Flats, by size\ny,,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("8\n", "8\n\n  \n,,,\n,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "a remark beside the table": CLEAN.replace("\n", ",,\n").replace("8,,", "8,,ask Bob"),
    "rows with a trailing comma": CLEAN.replace("7\n", "7,\n").replace("8\n", "8,\n"),
    "one row with a trailing comma": CLEAN.replace("8\n", "8,\n"),
    "header with a trailing comma": CLEAN.replace(",y\n", ",y,\n"),
    "repeated header": CLEAN.replace("8\n", "8\ntown,size,lift,y\n"),
    "rows with no target": CLEAN + "Rome,large,maybe,\nRome,1,true,NA\n",
    "a mark": CLEAN.replace("Oslo,,", "Oslo,?,"),
    "a row of one empty cell": CLEAN + '""\n',
    "line ends around a number": CLEAN.replace('Köln, Süd",1.5', 'Köln, Süd","\n1.5\n"'),
    "index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "spaces": CLEAN.replace("Oslo,", " Oslo , ").replace(",y", ", Y "),
    "labels with a point": CLEAN.replace("7\n", "7.0\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_equals_its_json(form):
    expected, _ = read(ROWS, [7, 8, 7], task="classification", features=("town", "size", "lift"))
    assert_same_samples(read(csv(FORMS[form]), task="classification")[0], expected)


def test_a_quote_may_follow_a_space():
    samples, _ = read(csv('y, town\n1, "Köln, Süd"\n2, "a, ""b"""'))
    assert samples.x.levels == {0: ("Köln, Süd", 'a, "b"')}


def test_a_label_that_equals_the_targets_name_is_no_header():
    samples, _ = read(csv(",n,spam\n0,1,spam\n1,2,ham", target="spam"), task="classification")
    assert samples.labels == ("spam", "ham")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234.5", "1,000"], {}, [1234.5, 1000]),
        (["1.234,5", "1.000"], {}, [1234.5, 1000]),
        (["1\u00a0234,5", "0,125"], {}, [1234.5, 0.125]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1.234"], {"decimal": ","}, [1234]),
        (["$1,200.50", "($3)", "-$4", "0"], {}, [1200.5, -3, -4, 0]),
        (["12.5%", "7%"], {}, [0.125, 0.07]),
        (["−2", "3-", "１２", "1E+03", "n/a"], {}, [-2, -3, 12, 1000, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, options, expected):
    samples, _ = read(csv("a;y\n" + "".join(f"{cell};1\n" for cell in cells), **options))
    np.testing.assert_array_equal(samples.x.values[:, 0], expected)


def upload_column(cells):
    text = "a;y\n" + "".join(f"{cell};{row % 2}\n" for row, cell in enumerate(cells))
    upload = read_upload(Batch(csv(text)), Schema("regression"), LIMITS)
    return upload.samples.x, upload.notes


@pytest.mark.parametrize(
    ("count", "others", "expected", "reading"),
    [
        (30, ["90+", "<0.5", ">= 7"] * 3, [90, 0.5, 7] * 3, "the number in it"),
        (30, ["refused", "n.k.", "TBD", "x", "*"], [np.nan] * 5, "missing"),
        (300, ["inf", "-1e999", "12 kg"], [np.nan] * 3, "missing"),
    ],
)
def test_other_cells_among_many_numbers(count, others, expected, reading):
    table, (note,) = upload_column([*range(count), *others])
    np.testing.assert_array_equal(table.values[:, 0], [*range(count), *expected])
    assert f"{others[0]!r}" in note
    assert f"is taken as {reading}, on lines {count + 2}," in note


def test_a_bound_has_its_columns_decimal_mark():
    table, _ = upload_column([*(f"{whole},5" for whole in range(20)), "<0,25"])
    assert table.values[-2:, 0].tolist() == [19.5, 0.25]


@pytest.mark.parametrize("form", ["C{}", "{}A", "V{}.1"])
def test_numbers_beside_lettered_codes_are_codes(form):
    cells = [str(code) if code % 20 else form.format(code) for code in range(500, 700)]
    assert upload_column(cells)[0].levels == {0: tuple(cells)}


def test_a_last_target_may_be_a_small_sum_by_chance():
    assert len(read(csv("a,y\n1,1\n2,2\n3,3\n4,6"))[0]) == 4


def test_other_columns_settle_the_decimal_mark():
    assert read(csv("a;y\n1.234;0,5"))[0].x.values.item() == 1234
    assert read(csv("a;y\n1.234;0.5"))[0].x.values.item() == 1.234
    assert read(csv("a,y\n1.234,1"))[0].x.values.item() == 1.234


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (csv(""), "is empty"),
        (csv("a,y\n\n"), "no rows"),
        (csv("a,y\n1,2", target=None), r"need `\?target=`"),
        (csv("a,b\n1,2"), "`target` is 'y', but the header has 'a', 'b'"),
        (csv("a,A,y\n1,2,3"), "has 'A' and 'a', and case does not count"),
        (csv("a,,y\n1,2,3"), "Column 2 has values, but no name"),
        (csv('Title\na,y\n"u\nv",2\n\n1,2,3'), "Line 6 has 3 cells"),
        (csv('a,y\n"u\nv",2\n \nw,1e999'), "Line 5 has '1e999'"),
        (csv('y,a\n1,u\n2,"v\n3,w'), "Line 3 opens a quote"),
        (csv('a,y\nu,1\n"v,2\nw,3'), "Line 3 has 1 cells"),
        (csv('a,y\n7,1\n"1,234",2'), r"Line 3 has '1,234' .* 1234 or 1.234. Add `\?decimal"),
        (csv("a;y\n1.234;2"), "Line 2 has '1.234'"),
        (csv("a,y\n1,1\n2 kg,2\n3,3"), "feature 'a', but found '2 kg' on line 3"),
        (csv("a,y\n1,low\n2,high"), "the target, but found 'low' on line 2"),
        (csv("a,y\n1,\n2,NA"), "No row has a value for the target 'y'"),
        (csv("a,y\n1,2,\n3,4,5"), "Line 3 has 3 cells"),
        (csv("y,a,b\n1,u,\n2,v,\n3,w,x,"), "Line 4 has 4 cells"),
        (csv("1.5,2,u\n2.5,3,u\n3.5,4,v", "u"), "header looks like data"),
        (csv("1.5,2.5\n2.5,3\n3.5,4"), "header looks like data"),
        (csv("a,y\n1,2", sheet="s"), "`sheet` is for an Excel workbook"),
        (csv("a,y\n5%,1\n6%,1\n7,1"), "'7' on line 4"),
        (csv("a,y\n1,1\n10²,1"), "'10²' on line 3"),
        (csv("a,y\n1e999,1"), "Line 2 has '1e999'"),
        (csv("a,y\nu,1\nv,2\nTotal,3"), "Line 4 .* totals"),
        (csv("a,y\nu,1.5\nv,2\nu,2\nv,2\n,7.5"), "Line 6 has the sum .* totals"),
        (csv("a,y\nu,1.5\nv,2\nu,2\nv,2\nGesamt,7.5"), "Line 6 has the sum .* totals"),
        (csv("a,y,\n1,2,\n3,4,\n5,6,7"), "Column 3 has values, but no name"),
        (csv("a,y\n1,5\n2,<5"), "the target, but found '<5' on line 3"),
        (csv("a,y,g\n1,2,3", group="g"), "no other task"),
        (TableFile("a,y\nKöln,1".encode("cp1252"), "y"), "not utf-8 text"),
        (csv("a,y\n1,2", charset="zlib"), "charset 'zlib' is unknown"),
    ],
)
def test_a_refusal_names_line_and_cause(file, cause):
    with pytest.raises(Invalid, match=cause):
        read(file)


def test_a_file_of_empty_lines_is_sized_before_it_is_parsed():
    file = csv("a,y\n1,2" + "\n" * 1000 + "3,4")
    with pytest.raises(TooLarge):
        read_upload(Batch(file), Schema("regression"), Limits(max_job_bytes=1000))


@pytest.mark.parametrize("charset", ["cp1252", "utf-16"])
def test_a_named_charset(charset):
    file = TableFile("a,y\nKöln,1".encode(charset), "y", charset=charset)
    assert read(file)[0].x.levels == {0: ("Köln",)}


@pytest.mark.parametrize("charset", ["utf-16", "utf-32"])
@pytest.mark.parametrize(("mark", "order"), [("", "le"), ("\ufeff", "le"), ("\ufeff", "be")])
def test_a_wide_charset_is_little_endian_unless_marked(charset, mark, order):
    file = TableFile(f"{mark}a,y\nKöln,1".encode(f"{charset}-{order}"), "y", charset=charset)
    assert read(file)[0].x.levels == {0: ("Köln",)}


def test_line_ends_and_characters_may_straddle_the_blocks_of_a_file(monkeypatch):
    monkeypatch.setattr("statpredict.tables.files.delimited._BLOCK_CHARACTERS", 1)
    samples, _ = read(TableFile("\ufeffa,y\r\nKöln,1\r\n東京,2\r".encode(), "y"))
    assert (samples.x.names, samples.x.levels) == (("a",), {0: ("Köln", "東京")})


def test_zero_padded_codes_are_the_categories_that_json_would_send():
    expected, _ = read([{"zip": "94110"}, {"zip": "02134"}, {"zip": None}], [1, 2, 3])
    assert_same_samples(read(csv("zip,y\n94110,1\n02134,2\n,3"))[0], expected)
    padded_numbers, _ = read(csv("month,size,y\n02,007,1\n11,010.5,2"))
    np.testing.assert_array_equal(padded_numbers.x.values, [[2, 7], [11, 10.5]])


def test_known_types_govern():
    _, schema = read([{"code": "A1"}], ["yes"], task="classification")
    samples = read_upload(Batch(csv("code,y\n007,1\nNA,2")), schema, LIMITS).samples
    assert (samples.x.levels, samples.labels) == ({0: ("007", "NA")}, ("1", "2"))
    declared, _ = read(csv("code,y\n007,1\nNA,2\n,3"), categorical=("code",))
    assert declared.x.levels == {0: ("007", "NA")}


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("+1 -1", (1, -1)), ("TRUE false", (True, False)), ("01 1", ("01", "1")), ("1 a", ("1", "a"))],
)
def test_new_labels_go_by_whole_column(cells, labels):
    text = "a,y\n" + "".join(f"0,{cell}\n" for cell in cells.split())
    assert repr(read(csv(text), task="classification")[0].labels) == repr(labels)


def test_ids_are_the_ids_of_json():
    assert read(csv("a,y,id\n1,1,7\n1,1,8.0\n1,1,", id="id"))[0].ids == (7, 8, None)
    assert read(csv("a,y,id\n1,1,7\n1,1,007", id="id"))[0].ids == ("7", "007")


def test_rankings():
    expected, _ = read([{"a": 1}, {"a": 2}], [[2, 1, 3], [3, 2, 1]], task="ranking")
    assert_same_samples(read(csv("a,y\n1,2>1>3\n2,3 > 2 > 1"), task="ranking")[0], expected)


def test_chains():
    def chains(rows):
        return read(csv("g,w,a,y\n" + rows, group="g", id="g", weight="w"), task="sequence")[0]

    x = [[{"a": 1}, {"a": 2}], [{"a": 3}]]
    expected, _ = read(x, [["N", "V"], ["N"]], [2, 1], [9, 4], task="sequence")
    assert_same_samples(chains("9,2,1,N\n9,2,2,V\n4,1,3,N"), expected)
    with pytest.raises(Invalid, match="Line 4 returns to the group '9'"):
        chains("9,1,1,N\n4,1,2,V\n9,1,3,N")
    with pytest.raises(Invalid, match="Line 3 changes the weight"):
        chains("9,1,1,N\n9,2,2,V")


def test_a_query_is_refused_by_line():
    blueprint, _ = learn(csv("a,b,y\n1,u,1\n2,v,2"))
    query = read_query(Batch(csv("B,extra,a\nU,?,1\n\nw,?,2", None)), blueprint, "regression", ())
    with pytest.raises(Invalid, match="Line 4 has the new category 'w'"):
        blueprint.encode(query.x, None)
    with pytest.raises(Invalid, match="lack the model's feature 'a', 'b', but have '1', 'u'"):
        read_query(Batch(csv("1,u\n2,v", None)), blueprint, "regression", ())


PIECES = [*',,,;\n\n\r" .-(%>\0é\ufeff', "1", "234", "e999", "NA", "true", "y", "sep=", "1,1\n"]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["regression", "classification", "ranking", "sequence"]),
    st.sampled_from(["", "a,y\n", "a;y\n1;", "y, a\n1,"]),
    st.lists(st.sampled_from(PIECES), max_size=10).map("".join),
)
def test_any_text_is_read_or_refused(task, start, text):
    with suppress(Invalid):
        samples, _ = read(csv(start + text, group="y" if task == "sequence" else None), task=task)
        assert len(samples.x.values) == len(samples.row_owners) > 0
        assert not np.isinf(samples.x.values).any()
