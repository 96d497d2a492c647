"""A session that keeps the distribution of its samples."""

import pytest
from scipy.stats import norm

from tests.servers import ok

TRUTH = {
    "kind": "gaussian",
    "features": ["size", "age"],
    "classes": [
        {"label": "a", "prior": 0.5, "mean": [0, 0], "covariance": 1},
        {"label": "b", "prior": 0.5, "mean": [2, 0], "covariance": 1},
    ],
}
BAYES_LOSS = pytest.approx(norm.cdf(-1))


def drawn(http, keys=("size", "age")):
    """With the keys in the opposite order to the distribution's."""
    samples = ok(http.post("/v1/distributions/sample", json={"distribution": TRUTH, "n": 200}))
    return samples | {"x": [{keys[1]: age, keys[0]: size} for size, age in samples["x"]]}


def test_it_is_the_default_for_evaluate_studies_and_pictures(http, new_model):
    name = new_model(drawn(http), distribution=TRUTH)["name"]
    assert ok(http.get(f"/v1/sessions/{name}"))["distribution"] == TRUTH
    evaluation = ok(http.post(f"/v1/models/{name}/evaluate"))
    assert evaluation["bayes_loss"]["value"] == BAYES_LOSS
    assert evaluation["excess_loss"] < 0.01

    def study(kind, **more):
        body = {"session": name, "models": [{"kind": "generative"}], **more}
        return ok(http.post(f"/v1/studies/{kind}", json=body))

    assert study("compare")["bayes_loss"]["value"] == BAYES_LOSS
    assert study("learning-curve", sizes=[20, 400], repeats=2)["bayes_loss"]["value"] == BAYES_LOSS
    (terms,) = study("bias-variance", repeats=2)["results"]
    assert (terms["n"], terms["noise"]) == (200, BAYES_LOSS)
    assert "Bayes" in http.get(f"/v1/models/{name}/plots/regions").text


def test_other_names_are_refused_but_do_not_stop_new_rows_being_scored(http, new_model):
    samples = drawn(http, keys=("u", "v"))
    url = f"/v1/models/{new_model(samples, distribution=TRUTH)['name']}/evaluate"
    assert ok(http.post(url, json=samples))["expected_loss"] is None
    for body in ({}, {"distribution": TRUTH | {"features": None}}):
        assert "`features`" in http.post(url, json=body).text


@pytest.mark.parametrize(
    "declared", [{"task": "regression"}, {"classes": ["a", "c"]}, {"features": ["u", "v"]}]
)
def test_one_that_contradicts_the_session_is_refused(http, declared):
    session = {"task": "classification", "model": {"kind": "linear"}, "distribution": TRUTH}
    reply = http.post("/v1/sessions", json=session | declared)
    assert (reply.status_code, "distribution" in reply.text) == (422, True)
