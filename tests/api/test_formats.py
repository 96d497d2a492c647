"""Workbooks, Parquet, gzip and data frames through a real server, and replies to files."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import statpredict
from statpredict import Client, Csv, File, Invalid
from tests.servers import ok, refused

CSV, GZIP = {"Content-Type": "text/csv"}, {"Content-Encoding": "gzip"}
TABLE = "ref,size,charges,kids,town,y\n" + "".join(
    f"{i:04},{i / 4},{' ' if i == 3 else i * 1.5},{['0', '1', '3+'][i % 3]},"
    f"{'NA' if i % 2 else 'EU'},{i / 2 + 5 * (i % 2) + i % 3}\n"
    for i in range(40)
)


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture(scope="module")
def model(server):
    with Client(server.url) as client:
        client.create_session("formats", "regression", "linear")
        client.add_samples("formats", Csv(TABLE, "y", id="ref"))
        return client.fit("formats")["name"]


def frame():
    return pd.read_csv(io.StringIO(TABLE), dtype={"ref": str}, keep_default_na=False)


SAVERS = {
    "table.csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.encode())),
    "table.XLSX": lambda path: frame().to_excel(path, index=False, engine="openpyxl"),
    "table.parquet": lambda path: frame().to_parquet(path),
}


@pytest.mark.parametrize("file_name", SAVERS)
def test_every_format_gives_what_csv_gives(client, model, name, tmp_path, file_name):
    SAVERS[file_name](path := tmp_path / file_name)
    assert client.describe_csv(File(path))["n_rows"] == 40
    client.create_session(name, "regression", "linear")
    client.add_samples(name, File(path, "y", id="ref"))
    assert list(client.samples(name)) == list(client.samples(model))
    expected = client.predict(model, Csv(TABLE))
    assert client.predict(model, path) == expected
    (exported := tmp_path / f"{expected['model']}.model").write_bytes(client.export_model(model))
    assert statpredict.load(exported).predict(path) == expected


@pytest.mark.parametrize("file_name", SAVERS)
def test_a_binary_file_sent_as_csv_is_told_its_type(http, tmp_path, file_name):
    SAVERS[file_name](path := tmp_path / file_name)
    detail = refused(http.post("/v1/tables/describe", content=path.read_bytes(), headers=CSV), 422)
    assert all(word in detail for word in ("spreadsheetml", "parquet", "gzip"))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_is_read_as_its_file_is(client, model, name, library):
    rows = frame() if library == "pandas" else pl.read_csv(TABLE.encode())
    x = rows[["size", "charges", "kids", "town"]]
    client.create_session(name, "regression", "linear")
    client.add_samples(name, x, rows["y"])
    assert next(client.samples(name))["x"] == next(client.samples(model))["x"]
    expected = client.predict(model, Csv(TABLE))["prediction"]
    assert client.predict(model, x[:1])["prediction"] == pytest.approx(expected[:1])


def test_a_frames_types_are_kept(client, name):
    x = pd.DataFrame(
        {
            "flag": pd.array([True, None], "boolean"),
            "zip": ["10115", "80331"],
            "code": pd.Categorical([7, None]),
            "mixed": pd.Series([1.5, "?"], dtype=object),
            "when": pd.to_datetime(["2020-01-02", None]),
            "span": pd.to_timedelta([90, None], unit="s"),
        }
    )
    client.create_session(name, "classification", "linear")
    client.add_samples(name, x, ["1", "2"], ids=["7", "8"], weights=np.array([1, 2]))
    page = next(client.samples(name))
    assert [list(row.values()) for row in page["x"]] == [
        [1, "10115", "7", 1.5, "2020-01-02T00:00:00", 90],
        [None, "80331", None, None, None, None],
    ]
    assert (page["y"], page["ids"], page["weights"]) == (["1", "2"], ["7", "8"], [1, 2])


def test_a_large_array_gives_what_its_json_gives(client, name):
    x = np.random.default_rng(0).normal(size=(7000, 3))
    x[5, 1] = np.nan
    y = (x[:, 0] > 0).astype(int)
    for session, rows in ((name, x), (f"{name}-json", x.tolist())):
        client.create_session(session, "classification", "generative", features=["a", "3", "1"])
        client.add_samples(session, rows, y, ids=range(7000))
    assert json.dumps(next(client.samples(name))) == json.dumps(next(client.samples(session)))
    client.fit(name, validate=False)
    assert client.predict(name, x, y) == client.predict(name, x.tolist(), y)


def test_any_body_may_be_packed(http, model):
    url = f"/v1/models/{model}/predict"
    body = json.dumps({"x": [[1, 2, 0, "EU"]]}).encode()
    plain = ok(http.post(url, content=body))
    assert ok(http.post(url, content=gzip.compress(body), headers=GZIP)) == plain
    assert "gzip" in refused(http.post(url, content=gzip.compress(body)[:-9], headers=GZIP), 400)
    assert "'br'" in refused(http.post(url, content=b"?", headers={"Content-Encoding": "br"}), 422)


def test_a_csv_reply_lines_up_with_its_file(client, model):
    file = Csv("note,REF,size,charges,kids,town\n=A1,8.0,1,2,0,EU\n\n,,,,,\nb,007,1,?,1,NA\n\n")
    reply = pd.read_csv(
        io.BytesIO(client.predict_as_csv(model, file, ["note,town"])),
        dtype=str,
        keep_default_na=False,
    )
    assert reply[["note", "town", "id", "imputed"]].to_numpy().tolist() == [
        ["'=A1", "EU", "8.0", ""],
        [""] * 4,
        [""] * 4,
        ["b", "NA", "007", "charges"],
    ]
    assert [bool(cell) for cell in reply["prediction"]] == [True, False, False, True]
    assert client.predict_as_csv(model, file, "*").startswith(b"note,REF,size,charges,kids,town,")
    with pytest.raises(Invalid, match="`keep` is 'city'"):
        client.predict_as_csv(model, file, ["city"])
    empty_rows, mark = client.predict(model, file)["notes"]
    assert empty_rows.startswith("2 of the file's rows hold no data")
    assert "'?'" in mark


def test_integers_past_64_bits_stay_apart(client, name):
    client.create_session(name, "regression", "linear")
    client.add_samples(name, [[10**20], [10**20 + 1]], [0, 1])
    assert next(client.samples(name))["x"] == [[str(10**20)], [str(10**20 + 1)]]


def test_an_evaluation_counts_the_rows_that_it_skips(client, model):
    reply = client.evaluate(model, Csv(TABLE + "9999,1,1,0,EU,\n", "y"))
    assert (reply["n_samples"], reply["skipped"]) == (40, 1)


def test_later_files(client, name):
    client.create_session(name, "regression", "linear")
    client.add_samples(name, Csv("ref,unit_price,y\n1,2,3\n", "y", id="ref"))
    added = client.add_samples(name, Csv("ref,unit_price,new,y\n1,2,u,4\n2,2,v,\n", "y"))
    assert (added["added"], added["replaced"], added["skipped"]) == (0, 1, 1)
    assert "no feature 'new'" in added["notes"][1]
    with pytest.raises(Invalid, match="feature 'unit_price', but has 'Unit Price'"):
        client.add_samples(name, Csv("Unit Price,y\n2,4\n", "y"))


def test_a_file_with_no_header(client, name):
    client.create_session(name, "classification", "linear")
    client.add_samples(name, Csv("cat,1.5,2\ndog,2.5,3\n", "1", header=False))
    page = next(client.samples(name))
    assert (page["x"], page["y"]) == ([[1.5, 2], [2.5, 3]], ["cat", "dog"])


def test_the_telco_table_as_read_csv_gives_it(client, name, shared_data):
    table = pd.read_csv(shared_data / "tables" / "telco_churn.csv.gz")
    client.create_session(name, "classification", "linear")
    client.add_samples(name, table.drop(columns="Churn"), table["Churn"])
    charges = [row["TotalCharges"] for row in next(client.samples(name))["x"]]
    expected = pd.to_numeric(table["TotalCharges"], errors="coerce")
    np.testing.assert_allclose(np.array(charges, dtype=float), expected)


@pytest.mark.parametrize(
    ("task", "measure"), [("regression", "residual"), ("classification", "margin")]
)
def test_rows_without_a_target_are_predicted_too(client, name, task, measure):
    client.create_session(name, task, "linear")
    client.add_samples(name, Csv("x,y\n" + "".join(f"{i},{i // 10}\n" for i in range(20)), "y"))
    client.fit(name)
    whole = client.predict(name, Csv("x,y\n1,0\n2,1\n15,1\n16,0\n", "y"))
    gappy = Csv("x,y\n1,\n2,1\n15,NA\n16,0\n", "y")
    reply = client.predict(name, gappy)
    assert reply["prediction"] == whole["prediction"]
    assert reply[measure] == [None, whole[measure][1], None, whole[measure][3]]
    answers = pd.read_csv(io.BytesIO(client.predict_as_csv(name, gappy, keep=["y"])))
    assert answers[measure].isna().tolist() == answers["y"].isna().tolist() == [True, False] * 2
    assert client.predict(name, Csv("x,y\n1,\n", "y")) == client.predict(name, Csv("x\n1\n"))


def test_a_trees_path_names_the_users_features(client, name):
    client.create_session(name, "regression", "tree", ignore=["ref", "size", "charges", "kids"])
    client.add_samples(name, Csv(TABLE, "y"))
    client.fit(name, {"kind": "tree", "prune": 0, "min_samples_leaf": 1})
    ((step,),) = (one["path"] for one in client.explain(name, [{"town": "EU"}])["explanations"])
    assert (step["feature"], step["column"]) == ("town", "town=NA")
