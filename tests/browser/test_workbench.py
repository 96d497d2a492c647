import json
from statistics import NormalDist

import numpy as np
import pytest

from tests.browser.workbench import Workbench
from tests.servers import Server, ok

MARKUP = "<b>$x$"
QUOTE = "it's `odd`"


@pytest.fixture
def export(tmp_path, name):
    """A spreadsheet's export: a BOM, a title, semicolons, decimal commas and an id."""
    rng = np.random.default_rng(0)
    lines = ["\ufeffMeasured in spring", f"Plant ID;{MARKUP} size;soil;kind"]
    for row in range(80):
        size = f"{rng.normal(4 * (row % 2)):.2f}".replace(".", ",")
        lines.append(f"{row};{size};{rng.choice(['clay', QUOTE])};{[QUOTE, MARKUP][row % 2]}")
    path = tmp_path / f"{name} o'clock.csv"
    path.write_text("\r\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture
def samples():
    x = np.random.default_rng(0).normal(size=(60, 2))
    return {"x": x.tolist(), "y": (x.sum(axis=1) > 0).tolist()}


def test_from_a_file_to_a_prediction_and_a_promotion(bench, http, export, name, tmp_path):
    session = f"{name}-o-clock"
    bench.upload(export)
    assert bench.field("data", "Target", "combobox").input_value() == "kind"
    assert not bench.field("data", "Plant ID", "checkbox").is_checked()
    bench.press("Create session")
    bench.press("Fit")
    model = ok(http.get(f"/v1/models/{session}"))
    assert model["features"] == [f"{MARKUP} size", "soil"]
    assert bench.figure("Validated loss") == pytest.approx(model["validation_loss"], rel=5e-3)
    assert bench.figure("Baseline") == 0.5
    assert bench.shows("#picture")

    bench.field("predict", f"{MARKUP} size", "spinbutton").fill("5")
    bench.field("predict", "soil", "combobox").select_option(QUOTE)
    bench.press("Predict")
    assert bench.text("#prediction .answer") == MARKUP
    assert json.loads(bench.run_curl("predict", tmp_path))["prediction"] == [MARKUP]

    bench.press(f"Promote {session}@1")
    bench.pick("Tree")
    bench.press("Fit")
    for button, served in [(f"Promote {session}@2", 2), ("Roll back to version 1", 1)]:
        bench.press(button)
        assert ok(http.get(f"/v1/models/{session}"))["version"] == served
        assert bench.text("#serving").endswith(f"serves version {served}.")
    assert bench.errors() == []

    ok(http.delete(f"/v1/models/{session}/aliases/production"))
    ok(http.delete(f"/v1/sessions/{session}"))
    bench.run_curl("data", tmp_path)
    assert ok(http.get(f"/v1/sessions/{session}"))["n_samples"] == 80


def test_costs_reach_the_session_the_right_way_round(bench, http, export, name):
    bench.upload(export)
    bench.pick("Some mistakes cost more", "checkbox")
    miss = f"Cost of predicting {QUOTE} when the truth is {MARKUP}"
    bench.field("data", miss, "spinbutton").fill("7")
    bench.field("data", "Session name").fill(name)
    bench.press("Create session")
    loss = ok(http.get(f"/v1/sessions/{name}"))["loss"]
    assert (loss["classes"], loss["costs"]) == ([MARKUP, QUOTE], [[0, 7], [1, 0]])


def test_from_a_distribution_to_the_bayes_loss(bench, http, name, tmp_path):
    bench.pick("Distribution")
    bench.field("data", "Session name").fill(name)
    bench.press("Create session")
    bench.press("Fit")
    half_the_distance = 1.25**0.5
    assert bench.figure("Bayes loss") == round(NormalDist().cdf(-half_the_distance), 3)
    assert bench.figure("Bayes loss") <= bench.figure("Expected loss") < 0.15
    bench.run_curl("pictures", tmp_path)
    assert "<svg" in (tmp_path / "regions.svg").read_text()

    drawn = ok(http.get(f"/v1/sessions/{name}/samples"))
    ok(http.delete(f"/v1/sessions/{name}"))
    bench.run_curl("data", tmp_path)
    assert ok(http.get(f"/v1/sessions/{name}/samples")) == drawn


def test_every_built_in_distribution_can_be_drawn(bench, http, name):
    bench.pick("Distribution")
    menu = bench.field("data", "Distribution", "combobox")
    for index in range(menu.locator("option").count()):
        menu.select_option(index=index)
        bench.field("data", "Session name").fill(f"{name}-{index}")
        bench.press("Create session")
        assert ok(http.get(f"/v1/sessions/{name}-{index}"))["n_samples"] == 300
    bench.press("Fit")
    assert bench.figure("Bayes loss") == 0.09  # The last one is a regression with this noise.
    assert bench.shows("#picture")


def test_a_saved_session_is_fitted_as_it_says_and_diagnosed(bench, http, new_session, samples):
    options = {"kind": "tree", "criterion": "entropy", "max_depth": 2}
    session = new_session(samples, model=options)
    bench.open(session)
    bench.press("Fit")
    assert ok(http.get(f"/v1/models/{session}"))["model"].items() >= options.items()
    assert "unknown" in bench.text("#bars")
    bench.press("Diagnose")
    assert bench.errors() == []
    assert bench.text("#verdict")
    assert bench.text("#reasons")
    assert bench.shows("#study")
    assert 0 <= bench.figure("Bayes loss") < bench.figure("Validated loss")
    bench.press("Fit this model")
    assert f"{session}@2" in bench.text("#about-model")


def test_a_fit_can_be_cancelled(bench, http, new_session):
    rng = np.random.default_rng(0)
    noise = {"x": rng.normal(size=(20_000, 10)).tolist(), "y": rng.normal(size=20_000).tolist()}
    session = new_session(noise, "regression", {"kind": "linear", "degree": 4, "l1": "auto"})
    bench.open(session)
    bench.button("Fit").click()
    bench.page.get_by_role("progressbar").wait_for()
    bench.button("Cancel").click()
    bench.settle()
    assert bench.errors() == ["Cancelled."]
    assert ok(http.get(f"/v1/sessions/{session}"))["latest_version"] is None


def test_a_refused_file_shows_the_reason_and_leaves_no_session(visit, server, name):
    bench = Workbench(visit(server, refusals=[422]))
    dropped = bench.page.evaluate_handle(
        """([name, text]) => {
            const dropped = new DataTransfer();
            dropped.items.add(new File([text], name));
            return dropped;
        }""",
        [f"{name}.csv", "size,y\n1,a\n2,\n3,b\n"],
    )
    bench.page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    bench.press("Create session")
    assert bench.errors()[0].startswith("Line 3 has no label")
    assert server.http.get(f"/v1/sessions/{name}").status_code == 404


def test_by_keyboard_on_a_narrow_screen(visit, server, new_session, samples):
    session = new_session(samples, features=["a_very_long_name_" * 6, "b"])
    bench = Workbench(visit(server, f"/#{session}", width=360))
    for button in ("Fit", "Predict", f"Promote {session}@1"):
        bench.settle()
        for _ in range(40):
            if bench.button(button).evaluate("button => button === document.activeElement"):
                break
            bench.page.keyboard.press("Tab")
        bench.page.keyboard.press("Enter")
    bench.settle()
    assert bench.text("#prediction .answer") == json.dumps(samples["y"][0])
    assert bench.text("#serving:focus").endswith("serves version 1.")
    assert bench.page.evaluate("document.documentElement.scrollWidth") == 360


def test_with_a_key(visit, tmp_path):
    key = "open-sesame"
    with Server(tmp_path / "data", api_key=key) as server:
        bench = Workbench(visit(server, refusals=[401]))
        for attempt, reason in [("guess", "needs a key"), (key, "The key is wrong.")]:
            bench.page.get_by_role("dialog").get_by_text(reason).wait_for()
            bench.page.keyboard.type(attempt + "\n")
        bench.pick("Distribution")
        bench.press("Create session")
        bench.press("Fit")
        assert bench.shows("#picture")
        assert key not in bench.page.content()
        reply = bench.run_curl("predict", tmp_path, STATPREDICT_API_KEY=key)
        assert json.loads(reply)["model"] == "two-bells@1"
