"""Files of the kinds that people report, each fitted and predicted as a user would."""

import csv
import io

import pytest

from statpredict import Client, File, Invalid
from tests.conftest import ROOT

CASES = ROOT / "tests" / "cases" / "files"


@pytest.fixture
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture
def fit(client, name):
    """Gives the upload's reply and the model."""

    def fit_case(case, target="y", task="regression", model="linear"):
        client.create_session(name, task, model)
        return client.add_samples(name, File(CASES / f"{case}.csv", target)), client.fit(name)

    return fit_case


@pytest.fixture
def predict(client, name):
    def predict_case(case):
        reply = client.predict_as_csv(name, CASES / f"{case}-predict.csv")
        return list(csv.DictReader(io.StringIO(reply.decode())))

    return predict_case


def column(client, name, feature):
    return [row[feature] for page in client.samples(name) for row in page["x"]]


@pytest.mark.parametrize(
    ("case", "query", "expected"),
    [
        ("tick-box", "tick-box", [10, 0]),
        ("tick-box-1", "tick-box", [10, 0]),
        ("na-category", "na-category", [15, 0]),
        ("case-categories", "case-categories", [0, 20]),
        ("multi-choice", "multi-choice", [50]),
        ("big-codes", "big-codes", [0, 10]),
        ("date-number", "date-number", [46, 47]),
    ],
)
def test_predictions(fit, predict, case, query, expected):
    fit(case)
    assert [float(row["prediction"]) for row in predict(query)] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(
    ("case", "answered"), [("blank-row", False), ("blank-row-one-column", True)]
)
def test_an_empty_row_keeps_its_place(fit, predict, case, answered):
    """In a file of one column it is a blank cell, of which that model's training had one too."""
    fit(case)
    first, empty, last = (row["prediction"] for row in predict(case))
    assert bool(empty) == answered
    assert float(last) - float(first) == pytest.approx(20, abs=0.5)


def test_a_percentage_typed_without_its_sign_is_unusual(fit, predict):
    fit("percent")
    assert [row["unusual"] for row in predict("percent")] == ["discount"]


def test_a_code_that_lost_its_zero_is_not_pooled_in_silence(fit, predict):
    fit("zip-zero")
    padded, bare = predict("zip-zero")
    assert float(padded["prediction"]) == pytest.approx(50, abs=0.5)
    assert bare.get("unusual") == "zip" or bare["prediction"] == padded["prediction"]


def test_long_codes_in_json(client, name):
    rows = list(csv.reader((CASES / "big-codes.csv").read_text().splitlines()))[1:]
    client.create_session(name, "regression", "linear")
    client.add_samples(name, [[int(a), float(x)] for a, x, _ in rows], [float(y) for *_, y in rows])
    client.fit(name)
    reply = client.predict(name, [[2**53, 0], [2**53 + 1, 0]])
    assert reply["prediction"] == pytest.approx([0, 10], abs=0.5)


@pytest.mark.parametrize(
    ("case", "target", "classes"),
    [("na-label", "region", ["AS", "EU", "NA"]), ("nfd-labels", "label", ["café", "thé"])],
)
def test_classes(fit, case, target, classes):
    assert fit(case, target, "classification")[1]["classes"] == classes


@pytest.mark.parametrize(
    ("case", "n_samples", "skipped"),
    [("missing-target", 34, 2), ("trailing-comma", 36, 0), ("trailing-comma-header", 36, 0)],
)
def test_counts(fit, case, n_samples, skipped):
    added, model = fit(case)
    assert (model["n_samples"], added["skipped"]) == (n_samples, skipped)


@pytest.mark.parametrize(("case", "mark"), [("question-mark", "?"), ("none-number", "None")])
def test_marks_among_numbers_are_missing_and_reported(fit, client, name, case, mark):
    (note,) = fit(case)[0]["notes"]
    assert f"feature 'x', {mark!r}" in note
    assert note.endswith("lines 7, 22.")
    assert [row for row, cell in enumerate(column(client, name, "x")) if cell is None] == [5, 20]


@pytest.mark.parametrize(
    ("case", "feature", "categories"),
    [
        ("three-plus", "dependents", {"0", "1", "2", "3+"}),
        ("true-false-unknown", "smoker", {"True", "False", "Unknown"}),
        ("alnum-codes", "seat", {"1A2", "2E1", "3B3", "4E2"}),
    ],
)
def test_mixed_forms_are_categories(fit, client, name, case, feature, categories):
    assert fit(case)[1]["validation_loss"] < 0.1
    assert set(column(client, name, feature)) == categories


def test_an_unnamed_first_column_that_is_no_index_is_kept(fit):
    added, model = fit("unnamed-first")
    assert model["features"] == ["column 1", "x"]
    assert "first column has no name" in added["notes"][0]


@pytest.mark.parametrize(
    ("case", "target", "cause"),
    [("no-header", "cat", "header looks like data"), ("names-by-case", "y", "case does not count")],
)
def test_refusals(fit, case, target, cause):
    with pytest.raises(Invalid, match=cause):
        fit(case, target, "classification")


def test_rows_of_one_patient_are_held_out_together(fit):
    _, model = fit("groups", task="classification", model="knn")
    assert 0.3 < model["validation_loss"] < 0.75
