"""Studies over HTTP: their replies, their storage and their refusals."""

import numpy as np
import pytest

from tests.servers import ok, refused, wait_until

LINEAR, TREE, GENERATIVE = ({"kind": kind} for kind in ("linear", "tree", "generative"))
BELLS = {
    "kind": "gaussian",
    "classes": [
        {"label": "b", "prior": 0.5, "mean": [1, 0], "covariance": 1},
        {"label": "a", "prior": 0.5, "mean": [-1, 0], "covariance": 1},
    ],
}
LINE = {"kind": "polynomial", "coefficients": [0, 1], "low": -1, "high": 1, "noise_variance": 1}
COSTS = {"kind": "binary_costs", "positive": "b", "false_negative": 5}


def study(http, kind, **body):
    return http.post(f"/v1/studies/{kind}", json=body)


def drawn(http, distribution, n, seed=0):
    request = {"distribution": distribution, "n": n, "seed": seed}
    return ok(http.post("/v1/distributions/sample", json=request))


@pytest.mark.parametrize(
    ("kind", "body", "key"),
    [
        ("compare", {}, "results"),
        ("learning-curve", {"models": [LINEAR, TREE], "sizes": [1, 40], "repeats": 3}, "curves"),
        ("bias-variance", {"models": [LINEAR], "repeats": 3}, "results"),
        ("bayes-bounds", {}, "upper"),
        ("diagnose", {}, "verdict"),
    ],
)
def test_a_study_is_kept_until_it_is_deleted(http, new_session, kind, body, key):
    result = ok(study(http, kind, session=new_session(drawn(http, BELLS, 60)), **body))
    assert (result["kind"], result["loss"]) == (kind, {"kind": "zero_one"})
    assert result[key]
    url = f"/v1/studies/{result['id']}"
    assert ok(http.get(url)) == result
    assert http.delete(url).status_code == 204
    refused(http.get(url), 404)
    refused(http.delete(url), 404)


@pytest.mark.parametrize("kind", ["compare", "bayes-bounds", "diagnose"])
def test_a_study_of_a_distribution_gives_its_bayes_loss(http, kind):
    result = ok(study(http, kind, distribution=BELLS, n=12))
    assert result["bayes_loss"]["value"] == pytest.approx(0.158655254)


def test_a_session_alone_is_enough_for_the_studies_that_refit(http, new_session):
    name = new_session(drawn(http, BELLS, 100), model=GENERATIVE)
    (curve,) = ok(study(http, "learning-curve", session=name, repeats=2))["curves"]
    assert (curve["model"]["kind"], curve["sizes"]) == ("generative", [3, 7, 15, 30, 60])
    (result,) = ok(study(http, "bias-variance", session=name, repeats=2))["results"]
    assert result["model"]["kind"] == "generative"


def test_the_usual_sizes_suit_groups_that_span_time(http, new_session):
    x = [{"shop": f"s{n % 20}", "week": n // 20, "size": n % 7} for n in range(400)]
    samples = {"x": x, "y": [n % 7 + n % 3 for n in range(400)]}
    name = new_session(samples, "regression", model=LINEAR, group="shop", time="week")
    (curve,) = ok(study(http, "learning-curve", session=name, repeats=2))["curves"]
    assert curve["sizes"][-1] == 240


def test_diagnose_judges_the_version_that_it_is_asked_about(http, new_session):
    name = new_session(drawn(http, BELLS, 200), model=GENERATIVE, distribution=BELLS)
    assert ok(study(http, "diagnose", session=name))["ref"] is None
    good, rough = (
        ok(http.post(f"/v1/sessions/{name}/fit", json={"model": model}))["ref"]
        for model in (GENERATIVE, {"kind": "knn", "k": 1})
    )
    served, first = (ok(study(http, "diagnose", **of)) for of in ({"session": name}, {"ref": good}))
    assert (served["ref"], served["verdict"]) == (rough, "other_model")
    assert (first["ref"], first["verdict"]) == (good, "better_features")
    assert first["bounds"]["estimate"] == first["bayes_loss"]["value"]


def test_a_study_can_answer_later_with_the_same_result(http):
    body = {"distribution": BELLS, "models": [GENERATIVE], "n": [10, 40], "repeats": 9}
    started = http.post("/v1/studies/bias-variance", json=body, headers={"Prefer": "respond-async"})
    assert started.status_code == 202
    url = started.headers["Location"]
    wait_until(lambda: ok(http.get(url))["status"] not in ("queued", "running"))
    results = ok(http.get(url))["result"]["results"]
    assert [result["n"] for result in results] == [10, 40]
    assert results == ok(study(http, "bias-variance", **body))["results"]
    assert results != ok(study(http, "bias-variance", **body, seed=1))["results"]


def test_compare_gives_the_loss_and_options_of_a_fit(http, new_model):
    model = new_model(drawn(http, BELLS, 80), model=TREE, loss=COSTS)
    (result,) = ok(study(http, "compare", session=model["name"], models=[TREE]))["results"]
    assert (result["model"], result["loss"]) == (model["model"], model["validation_loss"])


def test_fitted_versions_are_compared_on_new_rows(http, new_model):
    samples, new = drawn(http, BELLS, 80), drawn(http, BELLS, 300, seed=1)
    good = new_model(samples)["ref"]
    bad = new_model(samples | {"y": samples["y"][::-1]})["ref"]
    results = ok(study(http, "compare", refs=[bad, good], **new))["results"]
    assert [(one["model"], one["tied_with_best"]) for one in results] == [
        (good, True),
        (bad, False),
    ]
    evaluated = ok(http.post(f"/v1/models/{good}/evaluate", json=new))
    assert results[0]["loss"] == evaluated["empirical_loss"]
    refused(study(http, "compare", refs=[good]), 422)
    refused(study(http, "compare", refs=[good], x=new["x"]), 422)
    refused(study(http, "compare", refs=[good], models=[TREE], **new), 422)


def test_rankings_and_sequences_are_compared_and_curved(http, new_session):
    x = np.random.default_rng(0).normal(size=(40, 3))
    chains = x[:, :, None]
    for task, rows, y in (("ranking", x, x.argsort()), ("sequence", chains, (x > 0).astype(int))):
        session = new_session({"x": rows.tolist(), "y": y.tolist()}, task)
        best = ok(study(http, "compare", session=session))["results"]
        assert best[0]["loss"] < 0.2
        curve = {"models": [LINEAR, TREE], "sizes": [1, 32], "repeats": 2}
        for one in ok(study(http, "learning-curve", session=session, **curve))["curves"]:
            assert one["expected_loss"][1] < one["expected_loss"][0]
        refused(study(http, "bias-variance", session=session, models=[LINEAR]), 422)
        refused(study(http, "bayes-bounds", session=session), 422)
        refused(study(http, "diagnose", session=session), 422)


@pytest.mark.parametrize(
    ("kind", "body", "status"),
    [
        ("compare", {}, 422),
        ("compare", {"session": "absent"}, 404),
        ("compare", {"session": "absent", "distribution": BELLS}, 422),
        ("compare", {"distribution": BELLS}, 422),
        ("compare", {"distribution": BELLS, "n": 3}, 422),
        ("compare", {"distribution": BELLS, "n": 10**9}, 413),
        ("compare", {"distribution": BELLS, "n": 50, "models": [LINEAR] * 51}, 422),
        ("bayes-bounds", {"distribution": LINE, "n": 50, "loss": COSTS}, 422),
        ("diagnose", {"ref": "absent"}, 404),
        ("diagnose", {"ref": "absent", "model": TREE}, 422),
        ("diagnose", {"ref": "absent", "session": "other"}, 422),
        ("diagnose", {"distribution": LINE, "n": 50, "loss": COSTS}, 422),
        ("bias-variance", {"distribution": LINE, "models": [LINEAR]}, 422),
        ("bias-variance", {"distribution": LINE, "models": [GENERATIVE], "n": 9}, 422),
        ("bias-variance", {"distribution": LINE, "models": [LINEAR], "n": [9, 10**9]}, 413),
        (
            "bias-variance",
            {"distribution": BELLS, "models": [{**LINEAR, "degree": 999}], "n": 9},
            413,
        ),
        ("learning-curve", {"distribution": LINE, "models": [LINEAR], "sizes": []}, 422),
        (
            "learning-curve",
            {"distribution": LINE, "models": [LINEAR], "sizes": [10**7] * 9, "repeats": 9999},
            413,
        ),
    ],
)
def test_refusals(http, kind, body, status):
    refused(study(http, kind, **body), status)


def test_refusals_that_depend_on_the_session(http, new_session):
    refused(study(http, "compare", session=new_session()), 409)
    refused(study(http, "compare", session=new_session(drawn(http, BELLS, 8))), 409)
    body = {"session": new_session(drawn(http, BELLS, 20)), "models": [LINEAR]}
    refused(study(http, "learning-curve", **body, sizes=[20]), 422)
    refused(study(http, "bias-variance", **body, n=21), 422)
    refused(study(http, "compare", **body, loss={"kind": "squared"}), 422)
    refused(study(http, "compare", **body, loss=COSTS | {"positive": "c"}), 422)
