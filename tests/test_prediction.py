"""One shape of prediction: whole or in parts, served or loaded from a file, as JSON or a frame."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import statpredict
from statpredict import Client, Csv, Invalid

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2)).round(3)
GAPPY = [[None if row % 7 == 3 else a, b] for row, (a, b) in enumerate(X.tolist())]
LABELS = np.where(X.sum(axis=1) > 0, "high", "low").tolist()


def chains(rows):
    return [rows[start : start + 4] for start in range(0, 60, 4)]


SAMPLES = {
    "regression": (GAPPY, X.sum(axis=1).tolist()),
    "classification": (GAPPY, LABELS),
    "ranking": (GAPPY, [["a", "b", "c"] if one == "high" else ["c", "a", "b"] for one in LABELS]),
    "sequence": (chains(GAPPY), chains(LABELS)),
}


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def fitted(client, name, tmp_path):
    """Fits the task's samples, and gives the model as loaded from its export."""

    def fit(task):
        client.create_session(name, task, "linear", features=["a", "b"])
        client.add_samples(name, *SAMPLES[task])
        path = tmp_path / f"{client.fit(name)['ref']}.statpredict"
        path.write_bytes(client.export_model(name))
        return statpredict.load(path)

    return fit


@pytest.mark.parametrize("task", SAMPLES)
def test_parts_and_a_loaded_file_give_the_servers_reply(server, client, name, fitted, task):
    local, (x, y) = fitted(task), SAMPLES[task]
    ids = [None] * 5 + list(range(len(x) - 10)) + [None] * 5
    whole = client.predict(name, x, y, ids=ids)
    assert len(whole["imputed"]) == 9
    with Client(server.url, part_bytes=150) as splitting:
        assert splitting.predict(name, x, y, ids=ids) == whole
    assert local.predict(x, y, ids=ids) == whole


@pytest.mark.parametrize("task", SAMPLES)
def test_a_frame_has_the_columns_of_a_csv_reply(client, name, fitted, task):
    fitted(task)
    x, options = SAMPLES[task][0], {"level": 0.8} if task == "regression" else {}
    reply = client.predict(name, x, **options)
    expected = pd.read_csv(io.BytesIO(client.predict_as_csv(name, x, **options))).fillna("")
    frame = reply.to_frame()
    if task == "ranking":
        frame["prediction"] = frame["prediction"].map(">".join)
    pd.testing.assert_frame_equal(frame, expected)
    assert reply.to_frame("polars").columns == list(expected.columns)


def test_answers_keep_the_index_of_their_rows(client, name, fitted):
    local, rows = fitted("regression"), pd.DataFrame(X, columns=["a", "b"]).iloc[::-2]
    for reply in (client.predict(name, rows), local.predict(rows)):
        joined = rows.assign(answer=reply.to_frame()["prediction"])
        assert joined["answer"].tolist() == reply["prediction"]


def test_a_string_names_a_column(client, name, fitted, tmp_path):
    local, rows = fitted("regression"), pd.DataFrame(X.round(3), columns=["a", "b"])
    labelled = rows.assign(truth=1.5, tag=[f"t{row}" for row in rows.index])
    labelled.to_csv(path := tmp_path / "rows.csv", index=False)
    expected = client.predict(name, rows, labelled["truth"], ids=labelled["tag"])
    for x in (labelled, path, Csv(path.read_bytes())):
        assert client.predict(name, x, "truth", ids="tag") == expected
        assert local.predict(x, "truth", ids="tag") == expected
    with pytest.raises(Invalid, match="no column of that name"):
        client.predict(name, rows, "truth")
    with pytest.raises(Invalid, match=r"File\(path, target="):
        client.evaluate(name, path, target="truth")


def test_a_loaded_model_takes_what_the_client_takes(client, name, fitted):
    local, frame = fitted("classification"), pd.DataFrame(X, columns=["b", "a"])
    costs = {"kind": "binary_costs", "positive": "high", "false_negative": 9}
    for x in (X, X.astype(np.float32), np.array(GAPPY, float), frame, Csv(b"b;a\n1,5;2,5\n")):
        assert local.predict(x, loss=costs, level=0.8) == client.predict(
            name, x, loss=costs, level=0.8
        )
    with pytest.raises(Invalid, match="Row 0 has 3 values; the model takes 2"):
        local.predict(np.ones((1, 3)))
    with pytest.raises(Invalid, match="level should be less than 1"):
        local.predict(X, level=2)


def test_loading_needs_no_server_code():
    script = "import sys; from statpredict import load; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert {"fastapi", "uvicorn", "sqlalchemy", "sklearn"}.isdisjoint(loaded.decode().split())
