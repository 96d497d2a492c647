import json

import pytest

from tests.servers import ok, refused

SAMPLES = {"x": [[0, 1], [1, 0], [5, 6], [6, 5]], "y": ["a", "a", "b", "b"]}
PADDING = "[1, 2], " * 400  # Takes a body past the size where another JSON reader starts.

BAD_ROWS = [
    ("[1, 2], [3]", 422, "has 1 values"),
    ("[1, 2, 3], [3]", 422, "has 3 values"),
    ("[1, [2]], [3, 4]", 422, "[2]"),
    ("[[1], [2]], [3, 4]", 422, "[1]"),
    ("[[1, 2], []], [3, 4]", 422, "[1, 2]"),
    ('[1, "2"], [3, 4]', 422, "'2'"),
    ("[1, {}], [3, 4]", 422, "{}"),
    ("1, 2", 422, "1"),
    ("[1e200, 2], [3, 4]", 422, "1e+200"),
    ("[NaN, 2], [3, 4]", 400, "NaN"),
    ("[1e999, 2], [3, 4]", 400, "1e999"),
    ("[1, 2], [3, 4", 400, "not valid JSON"),
]


@pytest.fixture(scope="module")
def fitted(server):
    session = {"name": "bad-input", "task": "classification", "model": {"kind": "linear"}}
    ok(server.http.post("/v1/sessions", json=session))
    ok(server.http.post("/v1/sessions/bad-input/samples", json=SAMPLES))
    ok(server.http.post("/v1/sessions/bad-input/fit"))
    return "bad-input"


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize(("rows", "status", "cause"), BAD_ROWS)
def test_bad_rows_are_named_and_change_nothing(http, fitted, rows, status, cause, padded):
    x = f"[{PADDING * padded}{rows}]"
    labels = json.dumps(["a"] * (2 + 400 * padded))
    added = http.post(f"/v1/sessions/{fitted}/samples", content=f'{{"x": {x}, "y": {labels}}}')
    predicted = http.post(f"/v1/models/{fitted}/predict", content=f'{{"x": {x}}}')
    assert cause in refused(added, status)
    assert cause in refused(predicted, status)
    assert ok(http.get(f"/v1/sessions/{fitted}"))["n_samples"] == 4


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"x": []}, "one or more rows"),
        ({"x": [[1, 2, 3]]}, "Row 0 has 3 values; the model takes 2."),
        ({"x": [[1, None]]}, "x1"),
        ({}, "x is required."),
        ([[1, 2]], "The body should be a JSON object."),
        ({"x": [[1, 2]], "los": 1}, "los is not a known field"),
        ({"x": [[1, 2]], "level": 1}, "level should be less than 1"),
        ({"x": [[1, 2]], "level": 0.9}, "validated"),
        ({"x": [[1, 2]], "loss": {"kind": "squared"}}, "does not apply to classification"),
        ({"x": [[1, 2]], "loss": {"kind": "binary_costs", "positive": "c"}}, "'c'"),
        ({"x": [[1, 2]], "priors": {"classes": ["a", "b"], "values": [1, 1]}}, "sum to 1, not 2"),
        ({"x": [[1, 2]], "priors": {"classes": ["a", "c"], "values": [0.5, 0.5]}}, "without 'b'"),
    ],
)
def test_a_bad_prediction_names_its_cause(http, fitted, body, cause):
    assert cause in refused(http.post(f"/v1/models/{fitted}/predict", json=body), 422)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model": {"kind": "knn", "kk": 3}}, "model.kk is not a known field"),
        ({"model": {"kind": "knn", "k": "5"}}, "model.k should be a valid integer, or be 'auto'"),
        ({"model": {"kind": "knn", "k": 0}}, "model.k should be greater than or equal to 1"),
        ({"model": {"kind": "forest"}}, "'forest'"),
        ({"model": {}}, "model needs a `kind`"),
        ({"name": "a/b"}, "name should match"),
        ({"name": "a\n"}, "name should match"),
        ({"task": "regression", "model": {"kind": "generative"}}, "needs classes"),
        ({"loss": {"kind": "cost_matrix", "classes": [0, 1], "costs": [[1, 1], [1, 0]]}}, "less"),
        ({"classes": [0, 0.5]}, "0.5"),
    ],
)
def test_a_bad_session_names_its_cause(http, name, change, cause):
    session = {"name": name, "task": "classification", "model": {"kind": "linear"}} | change
    assert cause in refused(http.post("/v1/sessions", json=session), 422)
    refused(http.get(f"/v1/sessions/{name}"), 404)


def test_conflicts_with_the_present_state(http, new_session):
    name = new_session()
    again = {"name": name, "task": "regression", "model": {"kind": "linear"}}
    assert "exists" in refused(http.post("/v1/sessions", json=again), 409)
    assert "no samples" in refused(http.post(f"/v1/sessions/{name}/fit"), 409)
    ok(http.post(f"/v1/sessions/{name}/samples", json={"x": [[1], [2]], "y": ["a", "a"]}))
    assert "two classes" in refused(http.post(f"/v1/sessions/{name}/fit"), 409)
    assert "fitted" in refused(http.post(f"/v1/models/{name}/predict", json={"x": [[1]]}), 404)


def test_unknown_addresses_and_parameters(http, fitted):
    refused(http.get("/v1/nothing"), 404)
    refused(http.patch("/v1/sessions"), 405)
    refused(http.get("/v1/models/a%00b"), 422)
    assert "'limt'" in refused(http.get("/v1/sessions?limt=1"), 422)
    assert "limit" in refused(http.get("/v1/sessions?limit=0"), 422)
    csv = {"content": "x0,x1\n1,2\n", "headers": {"Content-Type": "text/csv"}}
    assert "taget" in refused(http.post(f"/v1/models/{fitted}/predict?taget=y", **csv), 422)
    assert "not CSV" in refused(http.post("/v1/sessions", **csv), 422)


def test_work_past_a_limit_is_refused_before_it_starts(http, fitted):
    huge = {"model": {"kind": "linear", "degree": 10**9}}
    assert "10,000" in refused(http.post(f"/v1/sessions/{fitted}/fit", json=huge), 413)
    line = {"kind": "polynomial", "coefficients": [1], "low": 0, "high": 1, "noise_variance": 1}
    draw = {"distribution": line, "n": 10**12}
    assert "limit" in refused(http.post("/v1/distributions/sample", json=draw), 413)
