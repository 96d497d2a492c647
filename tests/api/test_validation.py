"""A session's group, time and range, and what a version records of its fit."""

from datetime import UTC, datetime

import numpy as np
import pytest

from statpredict import Client
from tests.servers import ok

TREE = {"kind": "tree", "prune": 0}


def patients(count=40):
    """Five near-equal rows a patient, at any dates, and labels that no feature explains."""
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.arange(count).repeat(5))
    traits = rng.normal(size=(count, 2))[patient] + rng.normal(0, 0.01, (len(patient), 2))
    rows = [
        {"who": f"p{who}", "visit": visit, "a": a, "b": b}
        for visit, (who, (a, b)) in enumerate(zip(patient, traits.tolist(), strict=True))
    ]
    return {"x": rows, "y": (patient % 2).tolist()}


def test_a_version_records_how_and_when_it_was_validated(http, new_model):
    model = new_model(patients(), model=TREE, group="who")
    assert model["validation"] == {"scheme": "group", "by": "who", "folds": 5}
    assert model["validation_interval"][0] < 0.5 < model["validation_interval"][1]
    assert (datetime.now(UTC) - datetime.fromisoformat(model["created_at"])).days == 0
    (listed,) = ok(http.get("/v1/models", params={"name": model["name"]}))["items"]
    for field in ("validation", "validation_interval", "created_at", "request"):
        assert listed[field] == model[field]
    rows = {"x": [{"visit": 0, "a": 0, "b": 0}, {"who": "new", "visit": 0, "a": 0, "b": 0}]}
    assert len(ok(http.post(f"/v1/models/{model['ref']}/predict", json=rows))["prediction"]) == 2


def test_a_table_of_counts_is_fitted_and_studied_as_its_samples(http, new_model):
    clicks = [6, 54] * 6
    counts = {
        "x": [[page] for page in range(12)] * 2,
        "y": [1] * 12 + [0] * 12,
        "weights": clicks + clicks[::-1],
    }
    model = new_model(counts, model=TREE)
    study = ok(http.post("/v1/studies/importance", json={"ref": model["ref"]}))
    assert model["validation_loss"] == pytest.approx(0.1)
    assert study["held_out_loss"] == pytest.approx(0.1)


def test_none_turns_a_guess_off_and_an_absent_field_leaves_it_on(server, name):
    with Client(server.url) as client:
        session = client.create_session(name, "regression", group=None, range=(0, None))
    assert (session["guesses"], session["range"]) == (["time"], [0, None])


@pytest.mark.parametrize("roles", [{"group": "who"}, {"group": "who", "time": "visit"}])
def test_no_study_learns_a_patient_that_it_then_scores(http, new_session, roles):
    session = {"session": new_session(patients(200), model=TREE, **roles)}

    def study(kind, **more):
        return ok(http.post(f"/v1/studies/{kind}", json=session | more))

    (compared,) = study("compare", models=[TREE])["results"]
    (curve,) = study("learning-curve", models=[TREE], sizes=[500], repeats=5)["curves"]
    (split,) = study("bias-variance", models=[TREE], repeats=10)["results"]
    assert min(compared["loss"], *curve["expected_loss"], split["expected_loss"]) > 0.25


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ({"group": "nobody"}, "`group` names 'nobody'"),
        ({"group": "a", "time": "A"}, "the same feature"),
        ({"range": [1, 0]}, "1 is not below 0"),
        ({"range": [0]}, "range"),
        ({"range": [0, 1], "task": "classification"}, "a classification has none"),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(http, declared, words):
    session = {"task": "regression", "model": TREE, "features": ["a", "b"]} | declared
    reply = http.post("/v1/sessions", json=session)
    assert (reply.status_code, words in reply.json()["detail"]) == (422, True)


def test_a_range_holds_for_samples_predictions_explanations_and_exports(http, new_session):
    x = np.linspace(-1, 1, 40)[:, None].tolist()
    name = new_session({"x": x, "y": [0] * 20 + [1] * 20}, "regression", range=[0, 1])
    refused = http.post(f"/v1/sessions/{name}/samples", json={"x": [[0]], "y": [1.5]})
    assert "Row 0 has the target 1.5" in refused.json()["detail"]
    ok(http.post(f"/v1/sessions/{name}/fit"))
    exported = http.get(f"/v1/models/{name}/export").content
    ok(http.post(f"/v1/models/import?name={name}-copy", content=exported))
    reply = ok(http.post(f"/v1/models/{name}-copy/explain", json={"x": [[5]], "level": 0.9}))
    (reason,) = reply["explanations"]
    assert (reply["prediction"], reply["interval"][0][1]) == ([1], 1)
    assert reason["base"] + reason["contributions"]["x0"] == pytest.approx(1)
