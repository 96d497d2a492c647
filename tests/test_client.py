"""The Python client, against a real server and against a scripted one that fails."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from statpredict.client import Client, Csv, File, connection
from statpredict.client.encoding import to_json
from statpredict.errors import Busy, Conflict, Invalid, NotFound, Unavailable
from tests.servers import free_port, ok

X = np.random.default_rng(0).normal(size=(90, 2))
Y = np.where(X.sum(axis=1) > 0, "high", "low")
GAUSSIANS = {
    "kind": "gaussian",
    "classes": [
        {"label": -1, "prior": 0.5, "mean": [-1], "covariance": 1},
        {"label": 1, "prior": 0.5, "mean": np.ones(1), "covariance": np.float32(1)},
    ],
}


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture
def splitting(server):
    with Client(server.url, part_bytes=500) as opened:
        yield opened


@contextmanager
def scripted(*replies):
    """A client of a server that gives these (status, headers, body); None hangs up."""
    script, seen = iter(replies), []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append((self.command, self.path, self.headers.get("authorization")))
            if reply := next(script):
                self.send_response_only(reply[0])
                for header in reply[1].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(reply[2]).encode())

        do_GET = do_POST = do_DELETE = answer  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        try:
            with Client(f"http://127.0.0.1:{mock.server_port}") as client:
                yield client, seen
        finally:
            mock.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(connection, "sleep", asked.append)
    return asked


def test_it_needs_httpx_alone():
    script = "import sys; from statpredict import Client, Invalid; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    others = {
        "numpy",
        "pandas",
        "pydantic",
        "orjson",
        "fastapi",
        "statpredict.core",
        "statpredict.api",
    }
    assert others.isdisjoint(loaded.decode().split())


def test_a_model_from_samples_to_deletion(client, http, name):
    client.create_session(name, "classification", "generative", features=["a", "b"])
    assert client.add_samples(name, X, Y, ids=range(90))["n_samples"] == 90
    shares = []
    assert client.fit(name, progress=shares.append)["ref"] == f"{name}@1"
    assert shares == sorted(shares)
    assert shares[-1] == 1
    by_hand = ok(http.post(f"/v1/models/{name}/predict", json={"x": X.tolist()}))
    frame = pd.DataFrame(X, columns=["a", "b"])[["b", "a"]]
    for x in (X, list(X), frame, pd.DataFrame(X), [row for _, row in frame.iterrows()]):
        assert client.predict(name, x) == by_hand
    wrong = np.mean(np.array(by_hand["prediction"]) != Y)
    assert client.evaluate(name, X, pd.DataFrame(Y))["empirical_loss"] == pytest.approx(wrong)
    assert len(client.explain(name, X[:2])["explanations"]) == 2
    assert client.update(name, X[:5], Y[:5])["n_samples"] == 95
    assert client.set_alias(name, "production", 1)["previous"] is None
    assert [model["aliases"] for model in client.models(name)] == [["production"], []]
    client.import_model(f"{name}-copy", client.export_model(name))
    assert client.predict(f"{name}-copy", X)["score"] == by_hand["score"]
    assert client.delete_samples(name, np.array([1, 2]))["deleted"] == 2
    with pytest.raises(Conflict, match="production"):
        client.delete_session(name)
    with pytest.raises(Conflict, match="not unset"):
        client.set_alias(name, "production", 2, if_version=None)
    client.set_alias(name, "production", 2, if_version=1)
    assert client.roll_back(name, if_version=2)["version"] == 1
    assert [move["version"] for move in client.alias_history(name)] == [1, 2, 1]
    assert f"POST /v1/sessions/{name}/fit" in [job["request"] for job in client.jobs("succeeded")]
    client.delete_alias(name, "production", if_version=1)
    client.delete_model(f"{name}@2")
    assert name in [session["name"] for session in client.sessions()]
    client.delete_session(name)
    with pytest.raises(NotFound, match="no model named"):
        client.model(name)


def test_distributions_and_studies(client, name):
    assert client.bayes_loss(GAUSSIANS)["value"] == pytest.approx(0.158655254)
    client.create_session(name, "classification")
    client.add_samples(name, **client.draw(GAUSSIANS, 60, seed=1))
    study = client.run_study("compare", session=name, models=[{"kind": "generative"}])
    assert client.study(study["id"]) == study
    client.delete_study(study["id"])
    with pytest.raises(NotFound):
        client.study(study["id"])


def test_a_csv_file_with_options(client, name):
    text = "größe;y\n" + "".join(f"{i},5;{i % 2}\n" for i in range(20))
    client.create_session(name, "classification", "generative")
    client.add_samples(name, Csv(text.encode("cp1252"), target="y", encoding="cp1252"))
    client.fit(name, validate=False)
    loss = {"kind": "binary_costs", "positive": 1, "false_negative": 99}
    reply = client.predict(name, Csv("größe,z\n,1\n".encode()), unknown="impute", loss=loss)
    assert (reply["prediction"], reply["imputed"]) == ([1], [[0, "größe"]])


def test_cells_are_sent_as_users_mean_them():
    frame = pd.DataFrame(
        {
            "float": [1.5, np.nan],
            "int": pd.array([2**60, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "text": ["NaN", None],
            "code": pd.Categorical([7, None]),
            "when": pd.to_datetime(["2020-01-02", None]),
            "span": pd.to_timedelta([90, None], unit="s"),
        }
    )
    first = [1.5, 2**60, True, "NaN", "7", "2020-01-02T00:00:00", 90.0]
    expected = [dict(zip(frame, first, strict=True)), dict.fromkeys(frame)]
    assert json.dumps(json.loads(to_json(frame))) == json.dumps(expected)
    cells = [np.int8(3), np.bool_(True), np.float32("nan"), np.longdouble(2), Decimal("0.5")]
    assert to_json(cells) == b"[3,true,null,2.0,0.5]"
    days = [date(2020, 1, 2), np.array(["2020-01-02", "NaT"], "datetime64[ns]")]
    assert json.loads(to_json(days)) == ["2020-01-02", ["2020-01-02T00:00:00", None]]
    assert to_json(pd.Series([1, 2], dtype="category")) == b"[1,2]"


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([[1.0], [np.inf]], r"x\[1\]\[0\] is inf"),
        ([{"a": -np.inf}], r"x\[0\]\['a'\] is -inf"),
        (pd.DataFrame(X, columns=["a", "a"]), "two columns named 'a'"),
        ([[1j]], "type complex"),
    ],
)
def test_what_json_cannot_hold_is_refused(client, x, words):
    with pytest.raises(Invalid, match=words):
        client.predict("any", x)


def test_parts_give_what_the_whole_gives(client, splitting, name):
    x = pd.DataFrame(X, columns=["a", "b"], index=np.arange(90)[::-1])
    x.iloc[[3, 70], 0] = np.nan
    client.create_session(name, "classification", "generative")
    added = splitting.add_samples(name, x, pd.Series(Y, index=x.index))
    assert added == {"added": 90, "replaced": 0, "n_samples": 90, "skipped": 0, "notes": []}
    assert [y for page in client.samples(name, 40) for y in page["y"]] == Y.tolist()
    client.fit(name)
    asked = {"y": Y, "ids": [None] * 50 + list(range(40)), "level": 0.5}
    whole = client.predict(name, x, **asked)
    assert whole["imputed"] == [[3, "a"], [70, "a"]]
    parts = splitting.predict(name, x, **asked)
    for key in ("probabilities", "score", "confidence", "margin"):
        np.testing.assert_allclose(parts.pop(key), whole.pop(key))
    assert parts == whole


def test_a_refused_part_says_what_was_stored(splitting, name):
    splitting.create_session(name, "classification")
    with pytest.raises(Invalid, match="`y` has 91 entries, but `x` has 90"):
        splitting.add_samples(name, X, [*Y, "low"])
    with pytest.raises(Invalid, match="has no label") as refusal:
        splitting.add_samples(name, X, [*Y[:89], None])
    stored = splitting.session(name)["n_samples"]
    assert 0 < stored < 90
    assert f"row {stored} as row 0: Row {89 - stored} " in str(refusal.value)
    assert f"The first {stored} samples were stored" in str(refusal.value)


def test_later_parts_ask_the_version_that_answered_first(monkeypatch):
    monkeypatch.setattr("statpredict.client.rows._MOST_ROWS", 1)
    monkeypatch.setenv("STATPREDICT_API_KEY", "key")
    reply = (200, {}, {"model": "m@4", "prediction": [1], "imputed": []})
    with scripted(reply, reply) as (client, seen):
        assert client.predict("m", [[1], [2]])["prediction"] == [1, 1]
    assert seen == [("POST", f"/v1/models/{ref}/predict", "Bearer key") for ref in ("m", "m@4")]


def test_an_interrupted_fit_is_cancelled():
    def interrupt(share):
        raise KeyboardInterrupt

    job = (202, {}, {"id": "j1", "status": "running", "progress": 0.1})
    with scripted(job, job) as (client, seen), pytest.raises(KeyboardInterrupt):
        client.fit("m", progress=interrupt)
    assert seen[-1][:2] == ("DELETE", "/v1/jobs/j1")


def test_a_failed_job_raises_its_error(client, name):
    client.create_session(name, "classification")
    client.add_samples(name, X, ["one"] * 90)
    with pytest.raises(Conflict, match="one"):
        client.fit(name)


def test_refusals_that_may_pass_are_retried_when_the_server_says(pauses):
    headers = {"Content-Type": "application/problem+json", "Retry-After": "7"}
    busy, away = ((status, headers, {"detail": "Full."}) for status in (429, 503))
    with scripted(busy, away, (200, {}, {"added": 1, "replaced": 0})) as (client, _):
        assert client.add_samples("m", [[1]], [1])["added"] == 1
    assert pauses == [7, 7]
    with scripted(*[busy] * 4) as (client, _), pytest.raises(Busy, match="Full"):
        client.fit("m")


@pytest.mark.parametrize("failure", [None, (503, {}, "from a proxy")])
def test_only_what_changes_nothing_is_repeated_when_in_doubt(pauses, failure):
    with scripted(failure, (200, {}, {"model": "m@1"})) as (client, _):
        assert client.predict("m", [[1]]) == {"model": "m@1"}
    with scripted(failure) as (client, seen), pytest.raises(Unavailable):
        client.add_samples("m", [[1]], [1])
    assert len(seen) == 1


def test_wrong_addresses(client, pauses):
    with pytest.raises(Invalid, match="not a name"):
        client.delete_alias("m@1", "..")
    with Client(f"http://me:secret@127.0.0.1:{free_port()}") as lost:
        with pytest.raises(Unavailable, match=r"No server answers at http://127\.0\.0\.1"):
            lost.sessions()
        assert len(pauses) == 3


def test_families_go_by_name_in_a_study_and_a_version_is_drawn(client, http, name):
    client.create_session(name, "classification", "linear")
    client.add_samples(name, X, Y)
    study = client.run_study("compare", session=name, models=["linear", {"kind": "knn", "k": 1}])
    assert {one["model"]["kind"] for one in study["results"]} == {"linear", "knn"}
    client.fit(name)
    loss = {"kind": "binary_costs", "positive": "high", "false_negative": 9}
    query = {"x": "x1", "y": "x0", "loss": json.dumps(loss)}
    expected = http.get(f"/v1/models/{name}/plots/regions", params=query).raise_for_status()
    assert client.picture(name, "regions", x="x1", y="x0", loss=loss) == expected.content


def test_a_file_is_read_once_whatever_columns_are_named_later(tmp_path):
    path = tmp_path / "pipe"
    path.write_bytes(b"a,y\n1,2\n")
    file = File(path)
    named = file.naming("target", "y")
    assert file.content == b"a,y\n1,2\n"
    path.write_bytes(b"")
    assert (named.content, named.target, file.target) == (file.content, "y", None)
