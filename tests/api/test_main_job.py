import math

import numpy as np
import pytest

from tests.servers import ok, refused

LINE = {"x": [[-2], [-1], [0.5], [-0.5], [1], [2]], "y": ["a", "a", "a", "b", "b", "b"]}
TWO_GAUSSIANS = {
    "kind": "gaussian",
    "classes": [
        {"label": -1, "prior": 0.5, "mean": [-1], "covariance": 1},
        {"label": 1, "prior": 0.5, "mean": [1], "covariance": 1},
    ],
}
BAYES_LOSS = 0.158655253931457


def normal_tail(z):
    return math.erfc(z / math.sqrt(2)) / 2


def test_from_samples_to_the_gap_to_the_bayes_loss(http, new_model):
    drawn = ok(
        http.post("/v1/distributions/sample", json={"distribution": TWO_GAUSSIANS, "n": 200})
    )
    model = new_model(drawn, model={"kind": "generative"})
    ((slope,),), (intercept,) = (model["parameters"][k] for k in ("coefficients", "intercept"))
    url = f"/v1/models/{model['name']}"

    reply = ok(http.post(f"{url}/predict", json={"x": [[0.7]], "y": [-1]}))
    score = slope * 0.7 + intercept
    assert reply["model"] == f"{model['name']}@1"
    assert reply["prediction"] == [1]
    assert reply["score"] == reply["confidence"] == pytest.approx([score])
    assert reply["margin"] == pytest.approx([-score])
    assert reply["probabilities"][0][1] == pytest.approx(1 / (1 + math.exp(-score)))

    report = ok(http.post(f"{url}/evaluate", json={"distribution": TWO_GAUSSIANS}))
    boundary = -intercept / slope
    expected = (normal_tail(boundary + 1) + normal_tail(1 - boundary)) / 2
    assert report["in_sample"] is True
    assert report["empirical_loss"] == model["empirical_loss"]
    assert report["validation_loss"] == model["validation_loss"]
    assert report["expected_loss"]["value"] == pytest.approx(expected, abs=1e-12)
    assert report["bayes_loss"]["value"] == pytest.approx(BAYES_LOSS, abs=1e-14)
    assert report["excess_loss"] == pytest.approx(expected - BAYES_LOSS, abs=1e-12)


def test_bayes_loss_of_two_unit_gaussians(http):
    reply = ok(http.post("/v1/bayes-loss", json={"distribution": TWO_GAUSSIANS}))
    assert reply["value"] == pytest.approx(BAYES_LOSS, abs=1e-14)
    assert reply["method"] == "closed_form"
    assert reply["confusion"][0] == pytest.approx([1 - BAYES_LOSS, BAYES_LOSS])


def test_a_given_bayes_rule_has_no_excess_loss(http, name):
    ok(http.post("/v1/models", json={"name": name, "distribution": TWO_GAUSSIANS}))
    report = ok(http.post(f"/v1/models/{name}/evaluate", json={"distribution": TWO_GAUSSIANS}))
    assert (report["excess_loss"], report["empirical_loss"]) == (0, None)
    reply = ok(http.post(f"/v1/models/{name}/predict", json={"x": [[0.25]]}))
    assert reply["score"] == pytest.approx([0.5])


def test_a_score_of_zero_predicts_positive_and_is_not_called_perfect(http, name):
    given = {"name": name, "task": "classification", "coefficients": [0], "intercept": 0}
    ok(http.post("/v1/models", json=given))
    rows = {"x": [[1], [2]], "y": [-1, 1]}
    reply = ok(http.post(f"/v1/models/{name}/predict", json=rows))
    assert (reply["prediction"], reply["margin"]) == ([1, 1], [0, 0])
    assert ok(http.post(f"/v1/models/{name}/evaluate", json=rows))["empirical_loss"] == 0.5


def test_costs_and_priors_apply_to_one_request(http, new_model):
    url = f"/v1/models/{new_model(LINE)['ref']}/predict"
    plain = ok(http.post(url, json={"x": [[-0.5]]}))
    costs = {"kind": "binary_costs", "positive": "b", "false_negative": 9, "false_positive": 1}
    costly = ok(http.post(url, json={"x": [[-0.5]], "loss": costs}))
    priors = {"classes": ["b", "a"], "values": [0.9, 0.1]}
    shifted = ok(http.post(url, json={"x": [[-0.5]], "priors": priors}))
    assert (plain["prediction"], costly["prediction"]) == (["a"], ["b"])
    assert costly["score"] + shifted["score"] == pytest.approx(
        [plain["score"][0] + math.log(9)] * 2
    )
    assert costly["risk"] == pytest.approx([plain["probabilities"][0][0]])
    assert ok(http.post(url, json={"x": [[-0.5]]})) == plain
    assert "risk" not in plain


def test_regression_gives_residuals_and_metrics(http, new_model):
    model = new_model({"x": [[0], [1], [2]], "y": [1, 3, 5]}, task="regression")
    rows = {"x": [[3], [4]], "y": [8, 9], "weights": [3, 1]}
    report = ok(http.post(f"/v1/models/{model['ref']}/evaluate", json=rows))
    assert (report["empirical_loss"], report["metrics"]["mae"]) == pytest.approx((0.75, 0.75))
    del rows["weights"]
    reply = ok(http.post(f"/v1/models/{model['ref']}/predict", json=rows | {"ids": ["p", 7]}))
    assert reply["prediction"] == pytest.approx([7, 9])
    assert reply["residual"] == pytest.approx([1, 0], abs=1e-12)
    assert reply["ids"] == ["p", 7]


def test_a_label_that_the_model_lacks_is_an_error_but_has_no_margin(http, new_model):
    url, rows = f"/v1/models/{new_model(LINE)['ref']}", {"x": [[-2], [2]], "y": ["a", "c"]}
    report = ok(http.post(f"{url}/evaluate", json=rows))
    assert report["classes"] == ["a", "b", "c"]
    assert report["confusion"] == [[1, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert "'c'" in refused(http.post(f"{url}/predict", json=rows), 422)


def test_a_bare_curl_body_is_json(http, new_model):
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Connection": "close"}
    url = f"/v1/models/{new_model(LINE)['ref']}/predict"
    assert ok(http.post(url, content=b'{"x": [[2]]}', headers=headers))["prediction"] == ["b"]


def test_csv_in_and_out(http, new_session):
    name, csv = new_session(), {"Content-Type": "text/csv"}
    table = "key;size;label\n" + "".join(
        f"r{i};{i},5;{'=A1' if i < 3 else 'b'}\n" for i in range(6)
    )
    ok(http.post(f"/v1/sessions/{name}/samples?target=label&id=key", content=table, headers=csv))
    assert ok(http.get(f"/v1/sessions/{name}/samples"))["x"][1] == {"size": 1.5}
    ok(http.post(f"/v1/sessions/{name}/fit"))
    reply = http.post(
        f"/v1/models/{name}/predict?id=key&unknown=impute",
        content="key,size\nq,0\nr,\n",
        headers=csv | {"Accept": "text/csv"},
    )
    header, first, second = (line.split(",") for line in reply.text.splitlines())
    assert header[:2] == ["id", "prediction"]
    assert (first[:2], second[-1]) == (["q", "'=A1"], "size")


def test_a_large_batch_gets_the_answers_of_its_rows_one_by_one(http, new_model):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 20))
    samples = {"x": x.tolist(), "y": (x[:, 0] > 0).tolist()}
    url = f"/v1/models/{new_model(samples, model={'kind': 'knn', 'k': 5})['ref']}/predict"
    queries = rng.normal(size=(4000, 20)).tolist()
    batch = ok(http.post(url, json={"x": queries}))
    for row in (0, 1999, 2000, 3999):
        assert ok(http.post(url, json={"x": [queries[row]]}))["score"] == [batch["score"][row]]
