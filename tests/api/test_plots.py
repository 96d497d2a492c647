import json
import subprocess
import sys

import numpy as np
import pytest

from tests.api.test_hard_inputs import CASES
from tests.plots.pictures import pixels, prose, texts
from tests.servers import ok, refused

GAUSSIANS = {
    "kind": "gaussian",
    "classes": [
        {"label": "<b>$x$", "prior": 0.5, "mean": [0, 0], "covariance": 1},
        {"label": "_x", "prior": 0.5, "mean": [2, 1], "covariance": 1},
    ],
}
LINE = {"kind": "polynomial", "coefficients": [0, 1], "low": 0, "high": 1, "noise_variance": 0.1}
TWO_MODELS = [{"kind": "generative", "covariance": "full"}, {"kind": "tree", "prune": 0}]
REPEATED = {"models": TWO_MODELS, "repeats": 2}


def draw(http, ref, picture, **options):
    query = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in options.items()}
    return http.get(f"/v1/models/{ref}/plots/{picture}", params=query)


def content(response):
    assert response.status_code == 200, response.text
    return response.content


def fitted_on(server, name, distribution, task, kind):
    http = server.http
    samples = ok(
        http.post("/v1/distributions/sample", json={"distribution": distribution, "n": 60})
    )
    ok(http.post("/v1/sessions", json={"name": name, "task": task, "model": {"kind": kind}}))
    ok(http.post(f"/v1/sessions/{name}/samples", json=samples))
    return ok(http.post(f"/v1/sessions/{name}/fit"))["ref"]


@pytest.fixture(scope="module")
def classifier(server):
    return fitted_on(server, "plots-classifier", GAUSSIANS, "classification", "tree")


@pytest.fixture(scope="module")
def regression(server):
    return fitted_on(server, "plots-regression", LINE, "regression", "linear")


@pytest.mark.parametrize("picture", ["regions", "margins", "confusion", "tree"])
def test_an_svg_shows_labels_as_typed_and_may_run_no_script(http, classifier, picture):
    response = draw(http, classifier, picture)
    assert "<b>$x$" in prose(content(response))
    assert "_x" in prose(response.content)
    assert response.headers["content-type"] == "image/svg+xml"
    assert response.headers["content-security-policy"].startswith("default-src 'none'")
    assert draw(http, classifier, picture).content == response.content


def test_png(http, regression):
    response = draw(http, regression, "fit", format="png")
    assert response.headers["content-type"] == "image/png"
    assert (pixels(content(response)) == [0x00, 0x72, 0xB2]).all(axis=-1).any()


def test_a_fit_has_its_interval_and_the_true_mean(http, regression):
    assert "90% interval" in texts(content(draw(http, regression, "fit")))
    shown = texts(content(draw(http, regression, "fit", level=0.5, distribution=LINE)))
    assert {"50% interval", "true mean"} <= set(shown)


def test_the_shorthand_for_costs_is_that_loss(http, classifier):
    loss = {"kind": "binary_costs", "positive": "_x", "false_negative": 50}
    short = content(draw(http, classifier, "confusion", false_negative=50))
    assert short == content(draw(http, classifier, "confusion", loss=loss))
    counts = ok(http.post(f"/v1/models/{classifier}/evaluate", json={"loss": loss}))["confusion"]
    assert " ".join(map(str, np.ravel(counts))) in prose(short)


def test_a_bayes_rule_brings_its_own_distribution(http, name):
    ok(http.post("/v1/models", json={"name": name, "distribution": GAUSSIANS}))
    shown = prose(content(draw(http, name, "regions")))
    assert "Bayes boundary" in shown
    assert "samples drawn from the distribution" in shown


def test_a_given_model_needs_a_distribution(http, name):
    given = {"name": name, "task": "regression", "coefficients": [1], "intercept": 0}
    ok(http.post("/v1/models", json=given))
    assert "no samples to draw" in refused(draw(http, name, "fit"), 422)
    assert "interval" not in prose(content(draw(http, name, "fit", distribution=LINE)))
    assert "validated" in refused(draw(http, name, "fit", distribution=LINE, level=0.9), 422)


def test_categories_and_missing_values(http, new_model):
    x = [[["p", "q", "r"][n % 3], None if n < 4 else n / 7, n % 5] for n in range(41)]
    model = new_model({"x": x, "y": [n % 3 == 0 for n in range(41)]}, features=["port", "age", "n"])
    svg = content(draw(http, model["ref"], "regions", x="PORT", y="age"))
    assert {"p", "q", "r", "port", "age"} <= set(texts(svg))
    assert "37 of the session's 41 samples, leaving out those with no age" in prose(svg)
    assert "held at typical values: n = 2." in prose(svg)


def test_a_class_that_came_after_the_fit(http, new_model):
    model = new_model({"x": [[0], [1], [2], [3]], "y": list("aabb")})
    ok(http.post(f"/v1/sessions/{model['name']}/samples", json={"x": [[9]], "y": ["late"]}))
    assert "late" in texts(content(draw(http, model["ref"], "regions")))
    assert "late" in texts(content(draw(http, model["ref"], "confusion")))
    assert "4 of the session's 5" in prose(content(draw(http, model["ref"], "margins")))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_input(http, new_model, case):
    model = new_model(case["samples"], **case["session"])
    picture = "fit" if model["task"] == "regression" else "regions"
    assert model["ref"] in prose(content(draw(http, model["ref"], picture)))


@pytest.mark.parametrize(
    ("picture", "options", "cause"),
    [
        ("fit", {}, "'regions', 'effect', 'margins', 'confusion', 'tree'"),
        ("pie", {}, "regions"),
        ("regions", {"format": "gif"}, "png"),
        ("regions", {"colour": "red"}, "'colour'"),
        ("regions", {"x": "age"}, "no feature 'age'; it uses 'x0', 'x1'"),
        ("regions", {"x": "x0", "y": "X0"}, "choose two features"),
        ("regions", {"depth": 2}, "applies to 'tree'"),
        ("regions", {"loss": "{"}, "`loss` is not valid JSON"),
        ("regions", {"loss": {"kind": "squared"}}, "squared"),
        ("regions", {"loss": {"kind": "zero_one"}, "false_positive": 2}, "either"),
        ("regions", {"false_negative": "nan"}, "false_negative"),
        ("regions", {"priors": {"classes": [1, 2], "values": [0.5, 0.5]}}, "priors"),
        ("regions", {"distribution": LINE}, "is for regression"),
        ("tree", {"depth": 0}, "depth"),
    ],
)
def test_refusals_name_their_cause(http, classifier, picture, options, cause):
    assert cause in refused(draw(http, classifier, picture, **options), 422)


def test_a_regression_has_no_classes(http, regression):
    assert "which has 'fit'." in refused(draw(http, regression, "margins"), 422)
    assert "two classes" in refused(draw(http, regression, "fit", false_negative=2), 422)


@pytest.mark.parametrize(
    ("kind", "request_", "phrase"),
    [
        ("compare", {"n": 40, "models": TWO_MODELS}, "Generative, covariance full"),
        ("learning-curve", {"sizes": [20, 10], **REPEATED}, "Bayes loss: 0.132"),
        ("bias-variance", {"n": 20, **REPEATED}, "Bayes loss: 0.132"),
        ("bayes-bounds", {"n": 20}, "estimated Bayes loss"),
        ("diagnose", {"n": 20}, "Diagnosis: no clear answer"),
    ],
)
def test_each_study_has_a_picture(http, kind, request_, phrase):
    # The means are √5 apart, so the Bayes loss is Φ(−√5 / 2).
    study = ok(http.post(f"/v1/studies/{kind}", json={"distribution": GAUSSIANS, **request_}))
    shown = prose(content(http.get(f"/v1/studies/{study['id']}/plot")))
    assert phrase in shown
    assert "error rate" in shown


def test_an_unknown_model_or_study(http):
    refused(draw(http, "nobody", "regions"), 404)
    refused(http.get("/v1/studies/nothing/plot"), 404)


@pytest.mark.parametrize(
    ("task", "x", "y"),
    [
        ("sequence", [[[0], [1]], [[1], [0], [0]]], [list("ab"), list("baa")]),
        ("ranking", [[0], [1]], [list("abc"), list("bac")]),
    ],
)
def test_a_structured_task_has_its_confusion(http, new_model, task, x, y):
    ref = new_model({"x": x, "y": y}, task, {"kind": "tree"})["ref"]
    assert f"Each place in a {task} is counted." in prose(content(draw(http, ref, "confusion")))
    assert "which has 'confusion'." in refused(draw(http, ref, "tree"), 422)


def test_the_server_does_not_import_matplotlib():
    check = "import sys, statpredict.api.main; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
