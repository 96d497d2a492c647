import csv
import io
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau

from tests.models.test_ranking import rankings
from tests.servers import ok, refused, wait_until

CSV_IN, CSV_OUT = {"content-type": "text/csv"}, {"accept": "text/csv"}
PRIORS = {"classes": ["a", "b", "c"], "values": [0.2, 0.3, 0.5]}
COSTS = {"kind": "binary_costs", "positive": "a"}


def samples(seed=0):
    x, y = rankings(n=60, n_objects=3, seed=seed)
    return {
        "x": [{"u": u, "v": v, "side": "left" if w < 0 else "right"} for u, v, w in x.tolist()],
        "y": [["abc"[k] for k in ranking] for ranking in y],
    }


@pytest.mark.parametrize("kind", ["linear", "knn", "tree", "generative"])
def test_a_ranker_predicts_evaluates_and_travels(http, new_model, name, kind):
    data = samples()
    model = new_model(data, "ranking", {"kind": kind})
    assert model["loss"] == {"kind": "kendall"}
    assert model["validation_loss"] < model["baseline_loss"]
    url = f"/v1/models/{model['ref']}"
    reply = ok(http.post(f"{url}/predict", json=data))
    assert reply["pairs"] == [list(pair) for pair in combinations("abc", 2)]
    assert np.shape(reply["probabilities"]) == (60, 3)
    assert ok(http.post(f"{url}/predict", json={"x": data["x"]})) == reply | {"margin": None}

    both = list(zip(reply["prediction"], data["y"], strict=True))
    tau = np.mean([kendalltau(np.argsort(one), np.argsort(other))[0] for one, other in both])
    exact = np.mean([one == other for one, other in both])
    measured = ok(http.post(f"{url}/evaluate"))
    assert measured["metrics"]["kendall_tau"] == pytest.approx(tau)
    assert measured["metrics"]["exact_match"] == pytest.approx(exact)
    assert measured["empirical_loss"] == pytest.approx((1 - tau) / 2) == model["empirical_loss"]
    assert np.trace(measured["confusion"]) == np.equal(reply["prediction"], data["y"]).sum()
    fresh = samples(seed=1) | {"loss": {"kind": "zero_one"}}
    predicted = ok(http.post(f"{url}/predict", json=fresh))["prediction"]
    wrong = np.not_equal(predicted, fresh["y"]).any(axis=1).mean()
    whole = ok(http.post(f"{url}/evaluate", json=fresh))
    assert whole["interval"][0] < whole["empirical_loss"] == pytest.approx(wrong)

    ok(http.post(f"/v1/models/import?name={name}", content=http.get(f"{url}/export").content))
    copy = ok(http.post(f"/v1/models/{name}/predict", json=data))
    assert copy == reply | {"model": f"{name}@1"}


def test_rankings_go_in_and_out_as_csv(http, new_session):
    data = samples() | {"weights": [1.0, 2.0, 0.0] * 20, "ids": list(range(60))}
    first, second = new_session(data, "ranking"), new_session(task="ranking")
    file = http.get(f"/v1/sessions/{first}/samples", headers=CSV_OUT).text
    url = f"/v1/sessions/{second}/samples"
    for _ in range(2):
        ok(http.post(f"{url}?target=y&weight=weight&id=id", content=file, headers=CSV_IN))
    assert ok(http.get(url)) == data | {"next": None}

    job = http.post(f"/v1/sessions/{second}/fit", headers={"prefer": "respond-async"})
    assert wait_until(lambda: ok(http.get(job.headers["location"]))["result"])["n_samples"] == 40
    url = f"/v1/models/{second}/predict"
    table = http.post(f"{url}?target=y&id=id", content=file, headers=CSV_IN | CSV_OUT).text
    reply = ok(http.post(url, json={"x": data["x"], "y": data["y"]}))
    lines = list(csv.DictReader(io.StringIO(table)))
    assert [line["prediction"].split(">") for line in lines] == reply["prediction"]
    assert float(lines[7]["probability_a>c"]) == reply["probabilities"][7][1]
    assert (lines[7]["id"], float(lines[7]["margin"])) == ("7", reply["margin"][7])


def test_what_does_not_apply_is_refused(http, new_model):
    data = samples()
    name = new_model(data, "ranking", {"kind": "generative"}, classes=["c", "a", "b"])["name"]
    url, query = f"/v1/models/{name}", {"x": data["x"][:2]}
    assert ok(http.post(f"{url}/predict", json=query))["pairs"][0] == ["c", "a"]
    line = {"kind": "polynomial", "coefficients": [0, 1], "low": 0, "high": 1, "noise_variance": 1}
    for route, body, cause in [
        (f"{url}/predict", query | {"level": 0.9}, "`level`"),
        (f"{url}/predict", query | {"priors": PRIORS}, "`priors`"),
        (f"{url}/predict", query | {"loss": COSTS}, "does not apply to ranking"),
        (f"{url}/predict", query | {"y": [list("abc"), list("abd")]}, "Row 1 has the ranking"),
        (f"{url}/explain", query, "not ranking"),
        (f"{url}/evaluate", {"distribution": line}, "ranking"),
        (f"/v1/sessions/{name}/samples", query | {"y": [list("abc"), list("aab")]}, "Row 1"),
        (f"/v1/sessions/{name}/fit", {"model": {"kind": "generative", "priors": PRIORS}}, "priors"),
    ]:
        assert cause in refused(http.post(route, json=body), 422)
    refused(http.post(f"{url}/update", json=data), 409)


def test_rankers_can_be_studied(http, new_session):
    study = {"session": new_session(samples(), "ranking")}
    study["models"] = [{"kind": "tree", "max_depth": 1, "prune": 0}, {"kind": "linear"}]
    results = ok(http.post("/v1/studies/compare", json=study))["results"]
    assert [result["model"]["kind"] for result in results] == ["linear", "tree"]
    study |= {"sizes": [3, 40], "repeats": 4}
    few, many = ok(http.post("/v1/studies/learning-curve", json=study))["curves"][1][
        "expected_loss"
    ]
    assert few > many


@pytest.mark.parametrize(
    ("data", "options", "published"),
    [
        ("iris", {"kind": "linear", "degree": 2}, 0.965),
        ("wine", {"kind": "linear"}, 0.941),
        ("vowel", {"kind": "knn"}, 0.914),
    ],
)
def test_public_rankings_pass_the_published_tau(
    http, new_session, shared_data, data, options, published
):
    url = f"/v1/sessions/{new_session(task='ranking', model=options)}"
    file = (shared_data / f"lr_{data}.csv").read_bytes()
    ok(http.post(f"{url}/samples?target=ranking", content=file, headers=CSV_IN))
    assert 1 - 2 * ok(http.post(f"{url}/fit", json={"folds": 10}))["validation_loss"] > published
