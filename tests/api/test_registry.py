import numpy as np
import pytest

from tests.servers import ok, refused

SAMPLES = {"x": [[0], [1], [2], [5], [6], [8]], "y": ["a", "a", "a", "b", "b", "b"]}
QUERY = {"x": [[3.25]]}


def answering(http, ref):
    return ok(http.post(f"/v1/models/{ref}/predict", json=QUERY))["model"]


def test_promotion_and_rollback(http, new_model):
    name = new_model(SAMPLES)["name"]
    alias = f"/v1/models/{name}/aliases/production"
    assert ok(http.put(alias, json={"version": 1}))["previous"] is None
    ok(http.post(f"/v1/sessions/{name}/fit", json={"model": {"kind": "tree"}}))
    assert (answering(http, name), answering(http, f"{name}@latest")) == (f"{name}@1", f"{name}@2")
    assert ok(http.put(alias, json={"version": 2}))["previous"] == 1
    assert answering(http, name) == answering(http, f"{name}@production") == f"{name}@2"
    assert "'production'" in refused(http.delete(f"/v1/models/{name}@2"), 409)
    assert "'production'" in refused(http.delete(f"/v1/sessions/{name}"), 409)
    refused(http.put(alias, json={"version": 3}), 404)
    assert ok(http.get(f"/v1/models/{name}"))["aliases"] == ["production"]
    for taken in ("latest", "7"):
        refused(http.put(f"/v1/models/{name}/aliases/{taken}", json={"version": 1}), 422)
    ok(http.delete(alias))
    refused(http.delete(alias), 404)


def test_version_numbers_are_never_reused(http, new_model):
    name = new_model(SAMPLES)["name"]
    refused(http.delete(f"/v1/models/{name}"), 422)
    ok(http.delete(f"/v1/models/{name}@1"))
    assert ok(http.post(f"/v1/sessions/{name}/fit"))["version"] == 2
    ok(http.delete(f"/v1/sessions/{name}"))
    refused(http.post(f"/v1/models/{name}@2/predict", json=QUERY), 404)
    session = {"name": name, "task": "classification", "model": {"kind": "knn"}}
    assert ok(http.post("/v1/sessions", json=session))["n_samples"] == 0
    ok(http.post(f"/v1/sessions/{name}/samples", json=SAMPLES))
    assert ok(http.post(f"/v1/sessions/{name}/fit"))["version"] == 3


def test_a_list_shows_each_version_as_it_is_described(http, new_model):
    first = new_model(SAMPLES)
    second = ok(http.post(f"/v1/sessions/{first['name']}/fit"))
    page = ok(http.get("/v1/models", params={"name": first["name"], "limit": 1}))
    rest = ok(http.get("/v1/models", params={"name": first["name"], "cursor": page["next"]}))
    assert (page["items"], rest["items"], rest["next"]) == ([first], [second], None)


@pytest.mark.parametrize("kind", ["linear", "knn", "tree", "generative"])
def test_an_imported_model_predicts_identically(http, new_model, name, kind):
    original = new_model(SAMPLES, model={"kind": kind})["name"]
    file = http.get(f"/v1/models/{original}/export").content
    ok(http.post(f"/v1/models/import?name={name}", content=file))
    before, after = (
        ok(http.post(f"/v1/models/{ref}/predict", json=QUERY)) for ref in (original, name)
    )
    assert before | {"model": f"{name}@1"} == after
    assert "session" in refused(http.post(f"/v1/models/import?name={original}", content=file), 409)
    for damaged in (b"", file[:-1], file[:-9] + bytes([file[-9] ^ 1]) + file[-8:]):
        assert "damaged" in refused(http.post("/v1/models/import?name=no", content=damaged), 422)


@pytest.mark.parametrize("covariance", ["shared", "spherical", "diagonal", "full"])
def test_an_update_equals_a_refit(http, new_model, covariance):
    rng = np.random.default_rng(1)

    def batch(labels):
        return {"x": (rng.normal(size=(len(labels), 3)) + 1e6).tolist(), "y": labels}

    name = new_model(batch(["b", "d"] * 20), model={"kind": "generative", "covariance": covariance})
    name = name["name"]
    update = ok(http.post(f"/v1/models/{name}/update", json=batch(["a", "d"] * 10)))
    assert (update["classes"], update["n_samples"]) == (["a", "b", "d"], 60)
    assert update["empirical_loss"] is update["validation_loss"] is None
    ok(http.post(f"/v1/sessions/{name}/fit"))
    query = batch(["a"] * 5)
    updated, refitted = (
        ok(http.post(f"/v1/models/{name}@{number}/predict", json=query))["probabilities"]
        for number in (2, 3)
    )
    np.testing.assert_allclose(updated, refitted, atol=1e-9)


def test_an_update_is_refused_where_it_could_not_equal_a_refit(http, new_model):
    row = {"x": [[3]], "y": ["a"], "ids": [1]}
    refused(http.post(f"/v1/models/{new_model(SAMPLES)['ref']}/update", json=row), 409)
    name = new_model(SAMPLES, model={"kind": "generative"})["name"]
    refused(http.post(f"/v1/models/{name}/update", json={}), 422)
    ok(http.post(f"/v1/models/{name}/update", json=row))
    assert "ids" in refused(http.post(f"/v1/models/{name}/update", json=row), 409)
    priors = {"priors": {"classes": ["a", "b"], "values": [0.2, 0.8]}}
    assert "changed" in refused(http.post(f"/v1/models/{name}@1/update", json=priors), 409)
    moved = ok(http.post(f"/v1/models/{name}/update", json=priors))
    assert (moved["version"], moved["parameters"]["priors"]) == (3, [0.2, 0.8])
    assert ok(http.get(f"/v1/sessions/{name}"))["n_samples"] == 7
