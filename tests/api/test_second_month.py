"""A month after the fit: what the version has seen, what has moved, and what drives it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.servers import Server, ok

PLANS = ["basic", "plus", "gold"]


def customers(n, seed, flipped=False):
    rng = np.random.default_rng(seed)
    tenure, charges = rng.normal(30, 10, n).round(2), rng.lognormal(4, 0.4, n).round(2)
    plan = rng.choice(PLANS, n)
    odds = (charges - 60) / 15 * (-1 if flipped else 1) + 1.5 * (plan == "basic") - 0.5
    left = rng.random(n) < 1 / (1 + np.exp(-odds))
    rows = zip(tenure.tolist(), charges.tolist(), plan.tolist(), strict=True)
    return {
        "x": [dict(zip(("tenure", "charges", "plan"), row, strict=True)) for row in rows],
        "y": np.where(left, "left", "stayed").tolist(),
    }


def joined(*parts):
    return {key: [one for part in parts for one in part[key]] for key in parts[0]}


def study(http, kind, **body):
    return ok(http.post(f"/v1/studies/{kind}", json=body))


def copy_of(http, ref, name):
    content = http.get(f"/v1/models/{ref}/export").content
    return ok(http.post(f"/v1/models/import?name={name}", content=content))["ref"]


JANUARY, FEBRUARY, MARCH = (customers(600, seed) for seed in range(3))


def test_versions_are_not_judged_on_their_own_samples(http, new_model):
    name = new_model(JANUARY)["name"]
    ok(http.post(f"/v1/sessions/{name}/samples", json=FEBRUARY))
    ok(http.post(f"/v1/sessions/{name}/fit", json={"model": {"kind": "knn", "k": 1}}))
    refs = [f"{name}@1", f"{name}@2"]

    refused = http.post("/v1/studies/compare", json={"refs": refs, **FEBRUARY})
    assert refused.status_code == 409
    assert f"'{name}@2' was fitted on" in refused.json()["detail"]
    mixed = study(http, "compare", refs=refs, **joined(FEBRUARY, MARCH))
    assert (mixed["n_seen"], mixed["n_samples"]) == (600, 600)
    assert mixed["results"] == study(http, "compare", refs=refs, **MARCH)["results"]
    assert mixed["results"][0]["model"] == refs[0]

    def evaluate(ref, rows):
        return ok(http.post(f"/v1/models/{ref}/evaluate", json=rows))

    own, fresh = evaluate(refs[1], FEBRUARY), evaluate(refs[1], MARCH)
    assert (own["in_sample"], own["n_seen"], own["interval"]) == (True, 600, None)
    assert (fresh["in_sample"], fresh["n_seen"]) == (False, 0)
    both = evaluate(refs[1], joined(MARCH, JANUARY))
    assert (both["unseen_loss"], both["interval"]) == (fresh["empirical_loss"], fresh["interval"])
    # With no rows, the session's later samples are new to the first version.
    assert evaluate(refs[0], {})["unseen_loss"] == evaluate(refs[0], FEBRUARY)["empirical_loss"]
    assert evaluate(copy_of(http, refs[1], f"{name}-copy"), FEBRUARY)["n_seen"] is None


def test_a_sample_is_known_by_its_id_until_it_is_erased(http, new_model):
    name = new_model(JANUARY | {"ids": list(range(600))})["name"]
    later = FEBRUARY | {"ids": list(map(str, range(590, 1190)))}
    assert ok(http.post(f"/v1/models/{name}/evaluate", json=later))["n_seen"] == 10
    ok(http.delete(f"/v1/sessions/{name}/samples?id=599"))
    assert ok(http.post(f"/v1/models/{name}/evaluate", json=later))["n_seen"] == 9


def test_monitor_takes_rows_files_or_the_sessions_new_samples(http, new_model):
    name = new_model(JANUARY)["name"]
    assert http.post("/v1/studies/monitor", json={"ref": name}).status_code == 409
    steady = study(http, "monitor", ref=name, **FEBRUARY)
    assert (steady["verdict"], steady["n_seen"]) == ("steady", 0)
    assert study(http, "monitor", ref=name, **JANUARY)["performance"] is None

    cents = "tenure,charges,plan\n" + "".join(
        f"{row['tenure']},{row['charges'] * 100},{row['plan']}\n" for row in FEBRUARY["x"]
    )
    # An imported model has no samples, but it has their profile.
    url, csv = f"/v1/studies/monitor?ref={copy_of(http, name, '2027.1')}", "text/csv"
    moved = ok(http.post(url, content=cents, headers={"Content-Type": csv}))
    assert (moved["verdict"], moved["predictions"]["drifted"]) == ("drifted", True)
    assert [one["name"] for one in moved["features"] if one["drifted"]] == ["charges"]
    assert "units" in http.get(f"/v1/studies/{moved['id']}/plot").text

    ok(http.post(f"/v1/sessions/{name}/samples", json=customers(300, 5, flipped=True)))
    worse = study(http, "monitor", ref=name)
    assert (worse["verdict"], worse["n_samples"]) == ("worse", 300)
    assert worse["performance"]["interval"][0] > worse["performance"]["validation_interval"][1]


def test_the_reference_outlasts_corrections_and_holds_no_cell(http, new_model):
    ids = {"ids": list(range(600))}
    secret = {"tenure": 31.4159265358, "charges": 2718281.82845, "plan": "basic"}
    name = new_model({"x": [secret, *JANUARY["x"][1:]], "y": JANUARY["y"], **ids})["name"]
    older = [row | {"tenure": row["tenure"] + 12} for row in FEBRUARY["x"]]
    ok(http.post(f"/v1/sessions/{name}/samples", json={"x": older, "y": FEBRUARY["y"], **ids}))
    found = http.post("/v1/studies/monitor", json={"ref": name, "x": older})
    assert ok(found)["features"][0]["changes"][0]["kind"] == "shift"
    profile = http.get(f"/v1/models/{name}/export").content.partition(b'"profile"')[2]
    assert profile
    assert not any(digits in profile + found.content for digits in (b"4159265", b"2718281"))


def test_importance_and_effect_have_pictures(http, new_model):
    name = new_model(JANUARY)["name"]
    for rows in ({}, FEBRUARY):
        found = study(http, "importance", ref=name, **rows)
        assert [one["name"] for one in found["features"]] == ["charges", "plan", "tenure"]
    assert "charges" in http.get(f"/v1/studies/{found['id']}/plot").text
    assert http.post("/v1/studies/importance", json={"ref": name, **JANUARY}).status_code == 409
    effect = http.get(f"/v1/models/{name}/plots/effect?x=plan")
    assert all(plan in effect.text for plan in PLANS)


@pytest.mark.parametrize("path", ["/v1/models/{}/predict", "/v1/models/{}/explain"])
def test_metrics_count_imputed_and_unusual_cells(http, new_model, path):
    name = new_model(JANUARY)["name"]
    rows = [{"tenure": None, "charges": 1e6, "plan": "plus"}, JANUARY["x"][0] | {"charges": 1e6}]
    for _ in range(2):
        ok(http.post(path.format(name), json={"x": rows, "unknown": "impute"}))
    text = http.get("/metrics").text
    for kind, count in (("imputed", 2), ("unusual", 4)):
        assert f'statpredict_{kind}_cells_total{{model="{name}",version="1"}} {count}.0' in text


def test_a_version_of_format_1_is_profiled_and_known_by_its_sessions_samples(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "store" / "format_1" / "statpredict.db", tmp_path)
    with Server(tmp_path) as server:
        page = ok(server.http.get("/v1/sessions/numbers/samples"))
        own = study(server.http, "monitor", ref="numbers@1", x=page["x"], y=page["y"])
        assert (own["verdict"], own["n_seen"]) == ("steady", 24)
        moved = [[(left or 0) + 50, *rest] for left, *rest in page["x"]]
        found = study(server.http, "monitor", ref="numbers@1", x=moved, y=page["y"])
        assert (found["verdict"], found["features"][0]["name"]) == ("worse", "left")
        copy = copy_of(server.http, "numbers@1", "copy")
        refused = server.http.post("/v1/studies/monitor", json={"ref": copy, "x": moved})
        assert "no summary of its training rows" in refused.json()["detail"]
