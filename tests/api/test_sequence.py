import csv
import gzip
import io

import numpy as np
import orjson
import pytest

from statpredict.tables.batch import Chains
from statpredict.tables.json.body import decode_json
from tests.api.test_ranking import CSV_IN, CSV_OUT
from tests.models.test_sequence import KINDS, ZERO_ONE, chains, joined
from tests.servers import ok, refused

LENGTHS = [1, 4, 9, 14] * 8


def samples(size=3):
    return dict(zip("xy", chains(LENGTHS, size=size), strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_a_sequence_model_predicts_evaluates_and_travels(http, new_model, name, kind):
    data = samples()
    model = new_model(data, "sequence", {"kind": kind})
    assert (model["loss"], model["n_samples"]) == ({"kind": "hamming"}, 32)
    assert np.shape(model["parameters"]["transitions"]) == (3, 3)
    url = f"/v1/models/{model['ref']}"
    reply = ok(http.post(f"{url}/predict", json=data))
    for field in ("prediction", "probabilities", "confidence", "margin"):
        assert list(map(len, reply[field])) == LENGTHS
    assert ok(http.post(f"{url}/predict", json={"x": data["x"]})) == reply | {"margin": None}
    alone = ok(http.post(f"{url}/predict", json={"x": data["x"][1:2]}))
    np.testing.assert_allclose(alone["probabilities"], reply["probabilities"][1:2])

    right = joined(reply["prediction"]) == joined(data["y"])
    measured = ok(http.post(f"{url}/evaluate"))
    assert measured["empirical_loss"] == pytest.approx(1 - right.mean()) == model["empirical_loss"]
    assert measured["metrics"]["accuracy"] == pytest.approx(right.mean())
    assert np.trace(measured["confusion"]) == right.sum()
    paths = ok(http.post(f"{url}/predict", json=data | {"loss": ZERO_ONE}))["prediction"]
    exact = np.mean([path == labels for path, labels in zip(paths, data["y"], strict=True)])
    whole = ok(http.post(f"{url}/evaluate", json=data | {"loss": ZERO_ONE}))
    assert whole["metrics"]["exact_match"] == pytest.approx(exact) == 1 - whole["empirical_loss"]

    ok(http.post(f"/v1/models/import?name={name}", content=http.get(f"{url}/export").content))
    copy = ok(http.post(f"/v1/models/{name}/predict", json=data))
    assert copy == reply | {"model": f"{name}@1"}


def test_costs_apply_row_by_row(http, new_model):
    data = samples(size=2)
    costs = {"kind": "binary_costs", "positive": 1, "false_negative": 9}
    url = f"/v1/models/{new_model(data, 'sequence', loss=costs)['ref']}"
    reply = ok(http.post(f"{url}/predict", json=data))
    p, choice = joined(reply["probabilities"]), joined(reply["prediction"])
    np.testing.assert_allclose(joined(reply["score"]), np.log(9 * p[:, 1] / p[:, 0]))
    np.testing.assert_allclose(joined(reply["risk"]), np.minimum(9 * p[:, 1], p[:, 0]))
    assert (choice == (p[:, 1] > 0.1)).all()
    paid = np.array([[0, 1], [9, 0]])[joined(data["y"]), choice]
    assert ok(http.post(f"{url}/evaluate"))["empirical_loss"] == pytest.approx(paid.mean())


def test_chains_go_in_and_out_as_csv(http, new_session):
    data = samples() | {"weights": [1.0, 2.0] * 16, "ids": [f"c{k}" for k in range(32)]}
    data["x"] = [[{"u": u, "side": "ab"[v > -1]} for u, v in rows] for rows in data["x"]]
    data["x"][2][3]["u"] = None
    first, second = new_session(data, "sequence"), new_session(task="sequence")
    file = http.get(f"/v1/sessions/{first}/samples", headers=CSV_OUT).text
    url, roles = f"/v1/sessions/{second}/samples", "target=y&id=id&group=group"
    for _ in range(2):
        ok(http.post(f"{url}?{roles}&weight=weight", content=file, headers=CSV_IN))
    assert ok(http.get(url)) == data | {"next": None}
    assert ok(http.delete(f"{url}?id=c7"))["n_samples"] == 31

    ok(http.post(f"/v1/sessions/{second}/fit"))
    url = f"/v1/models/{second}/predict"
    reply = ok(http.post(url, json={"x": data["x"], "ids": data["ids"]}))
    assert (reply["imputed"], reply["ids"]) == ([[2, 3, "u"]], data["ids"])
    table = http.post(f"{url}?{roles}", content=file, headers=CSV_IN | CSV_OUT).text
    lines = list(csv.DictReader(io.StringIO(table)))
    assert [int(line["prediction"]) for line in lines] == joined(reply["prediction"]).tolist()
    assert [lines[8][name] for name in ("chain", "id", "imputed")] == ["2", "c2", "u"]


def test_what_does_not_apply_is_refused(http, new_model):
    data = samples()
    name = new_model(data, "sequence", {"kind": "generative"})["name"]
    url, query = f"/v1/models/{name}", {"x": data["x"][:2]}
    priors = {"classes": [0, 1, 2], "values": [0.2, 0.3, 0.5]}
    for route, body, cause in [
        (f"{url}/predict", query | {"level": 0.9}, "`level`"),
        (f"{url}/predict", query | {"priors": priors}, "`priors`"),
        (f"{url}/predict", query | {"loss": {"kind": "kendall"}}, "does not apply to sequence"),
        (f"{url}/predict", query | {"y": [[0], [0, 0, 0, 7]]}, "no margin for the label 7"),
        (f"{url}/predict", {"x": [[[0, 0]], [[0, 0], [0, None]]]}, "Row 1 of sample 1 has no"),
        (f"{url}/predict", {"x": [*data["x"], []]}, "Sample 32"),
        (f"{url}/predict", {"x": joined(data["x"]).tolist()}, "a row is an array or an object"),
        (f"{url}/predict", {"x": []}, "one or more"),
        (f"{url}/explain", query, "not sequence"),
        (f"/v1/sessions/{name}/samples", query | {"y": [[0], [0]]}, "Sample 1 has 4 rows"),
    ]:
        assert cause in refused(http.post(route, json=body), 422)
    plain = new_model({part: joined(nested).tolist() for part, nested in data.items()})["ref"]
    assert "Row " in refused(http.post(f"/v1/models/{plain}/predict", json={"x": data["x"]}), 422)


@pytest.mark.parametrize(
    "last", [[[1, 2]], [], [[]], [1, 2], [[1, 2], 3], [[1], [2, 3, 4]], [[[1], 2]], [[1, None]], 5]
)
def test_large_bodies_of_chains_are_read_as_they_were_sent(last):
    x = [*samples()["x"], last]
    found = decode_json(orjson.dumps({"x": x, "y": [[1]]}))["x"]
    assert isinstance(found, Chains) == (last == [[1, 2]])
    assert (found.tolist() if isinstance(found, Chains) else found) == x


def test_sequence_models_can_be_studied(http, new_session):
    study = {"session": new_session(samples(), "sequence")}
    study["models"] = [{"kind": "tree", "prune": 1}, {"kind": "linear"}]
    results = ok(http.post("/v1/studies/compare", json=study))["results"]
    assert [result["model"]["kind"] for result in results] == ["linear", "tree"]
    study |= {"sizes": [2, 24], "repeats": 4}
    few, many = ok(http.post("/v1/studies/learning-curve", json=study))["curves"][1][
        "expected_loss"
    ]
    assert few > many


def test_a_crf_reads_words_far_better_than_single_letters(http, new_session, shared_data):
    header, *lines = gzip.decompress((shared_data / "ocr_letters.csv.gz").read_bytes()).splitlines()
    test, train = (
        b"\n".join([header, *(line for line in lines if line.split(b",", 3)[2] == fold)])
        for fold in (b"0", b"1")
    )
    name = new_session(task="sequence", ignore=["position", "fold"])
    roles = "target=letter&group=word_id"
    ok(http.post(f"/v1/sessions/{name}/samples?{roles}", content=train, headers=CSV_IN))
    ok(http.post(f"/v1/sessions/{name}/fit", json={"validate": False}))
    reply = http.post(f"/v1/models/{name}/evaluate?{roles}", content=test, headers=CSV_IN)
    # python-crfsuite errs on 19.0% with its defaults, and logistic regression on over 25%.
    assert ok(reply)["empirical_loss"] < 0.19
