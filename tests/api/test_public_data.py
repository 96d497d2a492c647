"""Published results, reproduced over HTTP."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.servers import ok

CSV = {"Content-Type": "text/csv"}
KINDS = ["linear", "knn", "tree", "generative"]


@pytest.fixture
def fit_file(http, new_session):
    def fit(content, target, **declared):
        url = f"/v1/sessions/{new_session(**declared)}"
        ok(http.post(f"{url}/samples", params={"target": target}, content=content, headers=CSV))
        return ok(http.post(f"{url}/fit"))

    return fit


def evaluate(http, model, content, target):
    url = f"/v1/models/{model['ref']}/evaluate"
    return ok(http.post(url, params={"target": target}, content=content, headers=CSV))


@pytest.mark.parametrize(
    ("options", "wrong"),
    [
        ({"kind": "generative"}, 257),
        ({"kind": "generative", "covariance": "full"}, 244),
        ({"kind": "linear", "l2": 0}, 237),
        ({"kind": "knn", "k": 1, "standardize": False}, 202),
    ],
)
def test_vowels(http, shared_data, fit_file, options, wrong):
    model = fit_file((shared_data / "esl_vowel_train.csv").read_bytes(), "y", model=options)
    report = evaluate(http, model, (shared_data / "esl_vowel_test.csv").read_bytes(), "y")
    assert report["empirical_loss"] == pytest.approx(wrong / 462)


def test_prostate(http, shared_data, fit_file):
    table = pd.read_csv(shared_data / "esl_prostate.csv")
    training = table.pop("train")
    model = fit_file(table[training].to_csv(index=False), "lpsa", task="regression")
    report = evaluate(http, model, table[~training].to_csv(index=False), "lpsa")
    assert report["empirical_loss"] == pytest.approx(0.5213, abs=5e-5)


def test_heart(shared_data, fit_file):
    content, options = (shared_data / "esl_saheart.csv").read_bytes(), {"kind": "linear", "l2": 0}
    fitted = fit_file(content, "chd", model=options, ignore=["adiposity", "typea"])["parameters"]
    published = [-4.130, 0.006, 0.080, 0.185, 0.939, -0.035, 0.001, 0.043]
    assert fitted["intercept"] + fitted["coefficients"][0] == pytest.approx(published, abs=5e-4)


def test_default(http, shared_data, new_model):
    table = pd.read_csv(shared_data / "islr_default.csv")
    x = np.column_stack([table["balance"], table["student"] == "Yes"]).tolist()
    model = new_model({"x": x, "y": table["default"].tolist()}, model={"kind": "generative"})
    url = f"/v1/models/{model['ref']}/evaluate"
    costs = {"kind": "cost_matrix", "classes": ["Yes", "No"], "costs": [[0, 4], [1, 0]]}
    assert ok(http.post(url))["confusion"] == [[9644, 23], [252, 81]]
    assert ok(http.post(url, json={"loss": costs}))["confusion"] == [[9431, 236], [138, 195]]


@pytest.mark.parametrize("kind", KINDS)
def test_defaults_are_tuned_to_the_costs(shared_data, fit_file, kind):
    loss = {"kind": "binary_costs", "positive": "Yes", "false_negative": 20}
    content = (shared_data / "islr_default.csv").read_bytes()
    assert fit_file(content, "default", model={"kind": kind}, loss=loss)["validation_loss"] <= 0.24


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("file", "target", "bound"), [("penguins", "species", 0.05), ("titanic", "survived", 0.25)]
)
def test_everyday_tables_fit_as_they_are(http, shared_data, fit_file, file, target, bound, kind):
    content = (shared_data / f"{file}.csv").read_text()
    assert fit_file(content, target, model={"kind": kind})["validation_loss"] < bound
    header, *lines = content.splitlines(keepends=True)
    held_out = lines[::5]
    del lines[::5]
    model = fit_file(header + "".join(lines), target, model={"kind": kind})
    report = evaluate(http, model, header + "".join(held_out), target)
    assert report["interval"][0] < bound


def test_nist_least_squares_has_seven_digits(shared_data, fit_file):
    for case in json.loads((shared_data / "nist.json").read_text()).values():
        options = {
            "kind": "linear",
            "degree": case["polynomial_degree"],
            "intercept": case["intercept"],
        }
        content = (shared_data / case["file"]).read_bytes()
        fitted = fit_file(content, "y", task="regression", model=options)["parameters"]
        found = fitted["intercept"] * case["intercept"] + fitted["coefficients"][0]
        np.testing.assert_allclose(found, np.array(case["coefficients"], float), rtol=1e-7)
