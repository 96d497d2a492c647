import pytest

from tests.servers import ok, refused


def describe(http, content, charset="utf-8", **query):
    headers = {"Content-Type": f"text/csv; charset={charset}"}
    return http.post("/v1/tables/describe", content=content, headers=headers, params=query)


def test_columns_are_summarised(http):
    table = ok(describe(http, ",size,soil,note\n0,1.5,clay,\n1,NA,sand,\n2,1.5,clay,\n"))
    assert (table["n_rows"], table["classes"]) == (3, None)
    assert [tuple(column.values()) for column in table["columns"]] == [
        ("size", "numeric", 1, 1, ["1.5"], "regression"),
        ("soil", "categorical", 2, 0, ["clay", "sand"], "classification"),
        ("note", None, 0, 3, [], "classification"),
    ]


@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"]),
        ("\ufeffSales, spring\r\n\r\nsize;größe;y\r\n1;2;u\r\n3;4;v\r\n", ["size", "größe", "y"]),
        ("Sales;;\nw, kg;h, cm;y\n1,5;2,5;u\n3,5;4,5;v\n", ["w, kg", "h, cm", "y"]),
        ("only\n1\n2\n", ["only"]),
        ("sep=|\na|b\n1|2\n3|4\n", ["a", "b"]),
        ('"a","b, c"\nu,v\nw,x\n', ["a", "b, c"]),
        ("name\ty\nu, v, w, x, z\t1\nt\t2\n", ["name", "y"]),
        ("0,1,y\n1.5,2,u\n2.5,3,v\n", ["0", "1", "y"]),
        ("place,2019,2020\nu,1,NA\nv,2,3\n", ["place", "2019", "2020"]),
        ("0,1,2\n1.5,2,u\n2.5,3,v\n", ["0", "1", "2"]),
        ("цвет;вес\n1,5;2,5\n3,5;4,5\n", ["цвет", "вес"]),
    ],
)
def test_the_header_is_found_with_no_name_to_go_by(http, text, names, charset):
    table = ok(describe(http, text.encode(charset), charset))
    assert [column["name"] for column in table["columns"]] == names
    assert table["n_rows"] == 2


@pytest.mark.parametrize(
    ("cells", "classes"),
    [("1 0 1.0", [0, 1]), ("TRUE false true", [False, True]), ("07 1 1", ["07", "1"])],
)
def test_classes_are_typed_as_a_session_would_type_them(http, cells, classes):
    text = "x,y\n" + "".join(f"1,{cell}\n" for cell in cells.split())
    assert repr(ok(describe(http, text, target="y"))["classes"]) == repr(classes)


@pytest.mark.parametrize(
    ("content", "query", "cause"),
    [
        (b"", {}, "empty"),
        (b"a,b\n", {}, "no rows"),
        (b"a,b\n1,2\n1,2,3\n", {}, "Line 3 has 3 cells"),
        (b"a,b\n1,\xff\n", {}, "not utf-8"),
        (b"a,b\n1,2\n", {"target": "c"}, "the header has 'a', 'b'"),
    ],
)
def test_a_bad_file_is_refused(http, content, query, cause):
    assert cause in refused(describe(http, content, **query), 422)
