"""Dates, texts and many categories, through all that a user does with a model."""

import csv
import gzip

import numpy as np
import pytest

from statpredict import Client
from tests.servers import ok
from tests.tables.messages import messages

KINDS = ["linear", "knn", "tree", "generative", {"kind": "boosting", "trees": 30}]
TABLES = "adult ames bike_sharing california_housing employee_salaries german_credit letter"
TABLES += " midwest_survey mlc_churn phoneme sms_spam telco_churn"
CSV = {"Content-Type": "text/csv"}


def tickets(count, seed=0):
    rng = np.random.default_rng(seed)
    x, y = [], []
    for _ in range(count):
        angry, day, shop = rng.integers(2), rng.integers(1, 29), rng.integers(70)
        remark = f"{['thanks', 'refund'][angry]} {''.join(rng.choice(list('abcdef'), 9))}"
        age = rng.normal() if rng.random() < 0.8 else None
        x.append({"remark": remark, "sent": f"{day}/03/2021", "shop": f"shop {shop}", "age": age})
        y.append("late" if 2 * angry + day / 14 + shop % 2 > 2.5 else "fine")
    return {"x": x, "y": y}


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_model_speaks_of_the_users_columns(http, new_model, kind):
    model = new_model(tickets(900), model=kind if isinstance(kind, dict) else {"kind": kind})
    assert model["read_as"] == {
        "remark": "free text",
        "sent": "dates, day first",
        "shop": "70 categories, also read as text",
        "age": "numbers, and whether one is missing",
    }
    url, new = f"/v1/models/{model['ref']}", tickets(100, seed=1)
    assert ok(http.post(f"{url}/evaluate", json=new))["empirical_loss"] < 0.35
    (reasons,) = ok(http.post(f"{url}/explain", json={"x": new["x"][:1]}))["explanations"]
    assert list(reasons.get("contributions", model["features"])) == model["features"]
    inputs = ok(http.get(f"/v2/models/{model['name']}"))["inputs"]
    assert [one["datatype"] for one in inputs] == ["BYTES", "BYTES", "BYTES", "FP64"]
    assert http.get(f"{url}/plots/{'tree' if kind == 'tree' else 'regions'}").status_code == 200
    if kind == "generative":
        assert ok(http.post(f"{url}/update", json=new))["n_samples"] == 1000


def test_a_study_learns_text_from_each_small_sample_alone(http, new_session):
    x, y = messages(600, 0)
    study = {"session": new_session({"x": x, "y": y.tolist()}), "models": [{"kind": "linear"}]}
    reply = http.post("/v1/studies/bias-variance", json=study | {"n": [12, 400], "repeats": 4})
    small, large = (result["expected_loss"] for result in ok(reply)["results"])
    assert small > 0.2 > large


def test_text_is_declared_in_the_session(server, name):
    with Client(server.url) as client:
        session = client.create_session(name, "regression", {"kind": "linear"}, text=["x0"])
        client.add_samples(name, [["very good"], ["very bad"]] * 10, [1, 0] * 10)
        assert (session["text"], client.fit(name)["read_as"]) == (["x0"], {"x0": "free text"})
        good, bad = client.predict(name, [["good indeed"], ["bad indeed"]])["prediction"]
    assert good > bad


def test_unusual_cells_are_listed_in_every_form(http, new_model):
    samples = {"x": [[0.1, "a"], [0.2, "b"], [0.3, "a"]] * 2, "y": [1, 2, 3] * 2}
    url = f"/v1/models/{new_model(samples, 'regression')['ref']}/predict"
    assert ok(http.post(url, json={"x": [[0.45, "a"], [20, "a"]]}))["unusual"] == [[1, "x0"]]
    file = "x0,x1\n20,c\n" + "0.2,a\n" * 19
    lines = http.post(url, content=file, headers=CSV | {"Accept": "text/csv"}).text.splitlines()
    first, second = list(csv.DictReader(lines))[:2]
    assert (first["unusual"], first["imputed"], second["unusual"]) == ("x0|x1", "x1", "")


@pytest.mark.parametrize("table", TABLES.split())
def test_real_tables_fit_and_predict_as_they_are(http, new_session, shared_data, table):
    index = csv.DictReader((shared_data / "tables" / "index.csv").read_text().splitlines())
    about = next(row for row in index if row["table"] == table)
    with gzip.open(shared_data / "tables" / f"{table}.csv.gz", "rb") as file:
        header, *lines = file.readlines()
    cut, target = int(about["train_rows"]), {"target": about["target"]}

    def send(path, rows):
        return ok(http.post(path, params=target, content=header + b"".join(rows), headers=CSV))

    name = new_session(task=about["task"])
    send(f"/v1/sessions/{name}/samples", lines[: min(cut, 4000)])
    model = ok(http.post(f"/v1/sessions/{name}/fit", json={"validate": False}))
    loss = send(f"/v1/models/{name}/evaluate", lines[cut : cut + 2000])["empirical_loss"]
    # On mlc_churn a linear model errs about as often as a constant does.
    assert loss < (0.025 if table == "sms_spam" else 1.1 * model["baseline_loss"])
