"""What the workbench can do. test_misleading.py has the states that it must never be in."""

import codecs
import csv
import json
import subprocess
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from tests.browser.workbench import MARKUP, QUOTE, Workbench
from tests.plots.pictures import prose
from tests.servers import Server, ok

# The first built-in distribution has means √5 apart.
BAYES_LOSS = round(NormalDist().cdf(-(5**0.5) / 2), 3)


@pytest.mark.parametrize(("locale", "size"), [("en-US", "4.5"), ("de-DE", "4,5")])
def test_from_a_file_to_predictions_and_a_promotion(
    open_bench, http, export, new_plants, name, locale, size
):
    bench, session = open_bench(locale=locale), f"{name}-o-clock"
    assert bench.page.evaluate("(4.5).toLocaleString()") == size
    bench.upload(export)
    assert bench.field("data", "Target", "combobox").input_value() == "kind"
    assert not bench.field("data", "Plant ID", "checkbox").is_checked()
    bench.press("Create session", "Fit")
    model = ok(http.get(f"/v1/models/{session}"))
    assert model["features"] == [f"{MARKUP} size", "soil"]
    assert bench.page.locator("#candidates tr").count() == len(model["candidates"])
    assert bench.figure("Validated loss") == pytest.approx(model["validation_loss"], rel=5e-3)
    assert bench.figure("Training loss") == pytest.approx(model["empirical_loss"], rel=5e-3)
    assert "A constant guess is wrong about 50 times in 100." in bench.text("#meaning")
    assert bench.shows("#picture")

    bench.field("predict", f"{MARKUP} size").fill(size)
    bench.select("predict", "soil", QUOTE)
    assert bench.sent_by("Predict")["x"] == [{f"{MARKUP} size": 4.5, "soil": QUOTE}]
    assert bench.text("#prediction p").startswith(f"kind: {MARKUP} by {session}@1")

    bench.drop(new_plants, "#predict-title")
    assert "2 predictions for new plants.csv" in bench.text("#prediction")
    assert "b, c" in bench.text("#prediction table")
    with bench.page.expect_download() as saving:
        bench.page.get_by_role("link", name="Download CSV").click()
    assert saving.value.suggested_filename == "new plants-predictions.csv"
    assert saving.value.path().read_bytes().startswith(codecs.BOM_UTF8)
    rows = csv.DictReader(saving.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["tag"], row["prediction"]) for row in rows] == [("007", MARKUP), ("b, c", QUOTE)]

    bench.press(f"Promote {session}@1")
    assert ok(http.get(f"/v1/models/{session}"))["aliases"] == ["production"]
    assert bench.errors() == []


def test_the_curl_commands_alone_do_the_job(bench, http, export, new_plants, name, tmp_path):
    session = f"{name}-o-clock"
    bench.upload(export)
    bench.run_curl("data", tmp_path)
    with pytest.raises(subprocess.CalledProcessError):
        bench.run_curl("data", tmp_path)
    bench.page.goto(f"{bench.page.url}{session}")
    bench.reload()
    assert '"n_samples":80' in bench.run_curl("data", tmp_path)

    bench.pick("Tree")
    for version in (1, 2):
        assert json.loads(bench.run_curl("fit", tmp_path))["ref"] == f"{session}@{version}"
    bench.reload()
    bench.press(f"Show {session}@1")
    assert json.loads(bench.run_curl("loss", tmp_path))["version"] == 1
    assert json.loads(bench.run_curl("versions", tmp_path))["version"] == 1
    bench.field("predict", f"{MARKUP} size").fill("5")
    bench.select("predict", "soil", QUOTE)
    reply = json.loads(bench.run_curl("predict", tmp_path))
    assert (reply["model"], reply["prediction"]) == (f"{session}@1", [MARKUP])
    bench.upload(new_plants, "predict-file")
    bench.run_curl("predict", tmp_path)
    assert "007" in (tmp_path / "new plants-predictions.csv").read_text()
    bench.pick("Importance")
    bench.run_curl("studies", tmp_path)
    assert f"{session}@1" in prose((tmp_path / "importance.svg").read_bytes())
    bench.run_curl("pictures", tmp_path)
    picture = tmp_path / "regions.svg"
    assert f"{session}@1" in prose(picture.read_bytes())

    picture.unlink()
    ok(http.delete(f"/v1/models/{session}/aliases/production"))
    ok(http.delete(f"/v1/sessions/{session}"))
    with pytest.raises(subprocess.CalledProcessError):
        bench.run_curl("pictures", tmp_path)
    assert not picture.exists()


def test_a_drawn_session_keeps_its_distribution(bench, open_bench, http, name, tmp_path):
    bench.pick("Distribution")
    bench.field("data", "Seed", "spinbutton").fill("1")
    bench.create(name)
    bench.fit("Linear")
    model, figures = ok(http.get(f"/v1/models/{name}")), bench.text("#bars")
    shared = open_bench(bench.page.url.partition("#")[2])
    assert shared.text("#bars") == figures
    assert shared.figure("Bayes loss") == BAYES_LOSS
    assert BAYES_LOSS <= shared.figure("Expected loss") < 0.2
    assert shared.figure("Training loss") == pytest.approx(model["empirical_loss"], rel=5e-3)
    assert "The best possible model is wrong about 13 times in 100." in shared.text("#meaning")
    assert model["validation_loss"] < BAYES_LOSS  # This seed's samples are easy.
    assert "below the Bayes loss by chance" in shared.text("#notes")
    shared.run_curl("pictures", tmp_path)
    assert "Bayes boundary" in prose((tmp_path / "regions.svg").read_bytes())


def test_learning_curves_and_bias_against_variance(bench, name):
    bench.pick("Distribution")
    bench.select("data", "Distribution", "A noisy cubic (regression)")
    bench.field("data", "Samples", "spinbutton").fill("20")
    bench.field("data", "Seed", "spinbutton").fill("1")
    bench.create(name)
    bench.pick("Linear")
    for degree in ("1", "12"):
        bench.field("fit", "Degree").fill(degree)
        bench.press("Fit")
    assert bench.figure("Training loss") < bench.figure("Bayes loss") == 0.09
    assert bench.figure("Validated loss") > 1000 * bench.figure("Baseline")
    assert bench.text("#bars .overflowing").startswith("Validated loss")
    assert "has also fitted the luck in its own samples" in bench.text("#notes")
    assert "The best possible model typically misses y by about 0.3." in bench.text("#meaning")

    bench.pick("Learning curve")
    bench.pick("Version 1", "checkbox")
    bench.field("studies", "Repeats", "spinbutton").fill("5")
    bench.press("Run study")
    assert bench.text("#reasons").count("the loss on new samples goes from") == 2
    assert bench.shows("#study")
    bench.pick("Bias and variance")
    assert not bench.page.locator("#finding").is_visible()
    bench.press("Run study")
    flexible, rigid = bench.text("#reasons").splitlines()
    assert flexible.startswith("Linear, degree = 12: noise 0.0900")
    assert "Variance outweighs bias" in flexible
    assert "Bias outweighs variance" in rigid
    assert bench.shows("#study")


def test_every_built_in_distribution_can_be_drawn_by_its_curl_command(bench, http, name, tmp_path):
    bench.pick("Distribution")
    menu = bench.field("data", "Distribution", "combobox")
    for index in range(menu.locator("option").count()):
        menu.select_option(index=index)
        bench.field("data", "Session name").fill(f"{name}-{index}")
        bench.run_curl("data", tmp_path)
        session = ok(http.get(f"/v1/sessions/{name}-{index}"))
        assert session["n_samples"] == 300
        assert session["distribution"]


def test_importance_monitoring_and_an_estimated_bayes_loss(open_bench, new_model, tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 2))
    samples = {"x": x.tolist(), "y": (x[:, 0] + x[:, 1] / 20 > 0).tolist()}
    bench = open_bench(new_model(samples, features=["signal", "faint"])["ref"])
    bench.pick("Importance")
    bench.press("Run study")
    assert bench.text("#verdict").startswith("It relies most on signal")
    shifted = tmp_path / "later.csv"
    pd.DataFrame(x + np.array([0, 3]), columns=["signal", "faint"]).to_csv(shifted, index=False)
    bench.drop(shifted, "#studies-title")
    assert bench.text("#verdict") == "The rows have drifted."
    assert "faint" in bench.text("#reasons")
    bench.press("Estimate it")
    assert 0 <= bench.figure("Bayes loss") < 0.1


def test_columns_groups_and_time_reach_the_fit_and_are_told(bench, http, name, tmp_path):
    rng = np.random.default_rng(0)
    days = rng.integers(60, size=120)
    table = {
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        "shop": rng.choice(list("abcdefghijkl"), 120),
        "aisle": rng.integers(3, size=120),
        "sales": [f"${value:.2f}" for value in rng.normal(500 + 5 * days, 40)],
    }
    pd.DataFrame(table).to_csv(path := tmp_path / "sales.csv", index=False)
    bench.upload(path)
    bench.select("data", "Type of aisle", "category")
    bench.page.get_by_text("Groups and time").click()
    bench.select("data", "Group", "shop")
    bench.select("data", "Time", "none")
    bench.create(name)
    bench.fit("Linear")
    model = ok(http.get(f"/v1/models/{name}"))
    assert (model["validation"]["scheme"], model["validation"]["by"]) == ("group", "shop")
    assert "on held-out groups of shop" in bench.text("#bars")
    for told in ("aisle\n3 categories", "groups the rows", model["read_as"]["day"]):
        assert told in bench.text("#read-as")
    error = f"{model['validation_loss'] ** 0.5:.3g}"
    assert f"typically misses sales by about ${error}." in bench.text("#meaning")


def test_costs_reach_the_session_and_are_told(bench, http, export, name):
    bench.upload(export)
    bench.pick("Some mistakes cost more", "checkbox")
    bench.field("data", f"Cost of predicting {QUOTE} when the truth is {MARKUP}").fill("700,5")
    bench.create(name)
    loss = ok(http.get(f"/v1/sessions/{name}"))["loss"]
    assert (loss["classes"], loss["costs"]) == ([MARKUP, QUOTE], [[0, 700.5], [1, 0]])
    bench.reload()
    about = bench.text("#about-session")
    assert about.startswith("Predicts kind (classification) from 2 columns of 80 samples.")
    assert f"“{QUOTE}” for a true “{MARKUP}” costs 701" in about
    bench.fit("Linear")
    bench.field("predict", f"{MARKUP} size").fill("1")
    bench.press("Predict")
    assert bench.text("#prediction .answer") == MARKUP
    assert f"The costs decided this: “{QUOTE}” is likelier" in bench.text("#prediction")


def test_versions_differ_by_their_options_and_the_best_is_marked(
    open_bench, http, new_session, samples
):
    session = new_session(samples)
    for model in ({"kind": "linear", "l2": 0.01}, {"kind": "linear", "l2": 1000}):
        ok(http.post(f"/v1/sessions/{session}/fit", json={"model": model}))
    bench = open_bench(session)
    heavy, light = (bench.text(f"#version-list tr:nth-child({row})") for row in (1, 2))
    assert "Linear, l2 = 1,000" in heavy
    assert "Linear, l2 = 0.01" in light
    assert ("best" in heavy, "best" in light) == (False, True)
    bench.press("Fit")
    assert ok(http.get(f"/v1/models/{session}"))["model"]["l2"] == 1000


def test_names_are_made_valid_and_free(bench, http, name):
    bench.pick("Distribution")
    for made in (f"My-Cafe-{name}", f"My-Cafe-{name}-2"):
        bench.field("data", "Session name").fill(f"My Café {name}")
        assert bench.text("#draw .renamed") == f"It will be named {made}."
        bench.press("Create session")
        assert ok(http.get(f"/v1/sessions/{made}"))["n_samples"] == 300
        bench.press("New session")
    bench.pick("Session")
    bench.press(f"Open My-Cafe-{name}")
    assert bench.text("#session-name") == f"My-Cafe-{name}"


def test_messages_name_the_page_s_controls(open_bench, new_model, samples, tmp_path):
    bench = open_bench(new_model(samples)["ref"], refusals=[422])
    (gaps := tmp_path / "gaps.csv").write_text("x0,x1\n1,\n2,\n")
    bench.drop(gaps, "#predict")
    assert "Choose “Accept any gaps and new categories”" in bench.errors()[0]
    bench.pick("Accept any gaps and new categories", "checkbox")
    bench.press("Predict")
    assert "filled in, in 2 rows" in bench.text("#prediction")

    bench.pick("Tree")
    bench.field("fit", "Greatest depth").fill("-1")
    bench.press("Fit")
    assert bench.errors()[0].startswith("“Greatest depth” should be")


@pytest.mark.parametrize(
    ("task", "x", "y", "answer"),
    [
        ("ranking", [[0], [1]], [list("abc"), list("bac")], "a > b > c"),
        ("sequence", [[[0], [1]], [[1], [0], [0]]], [list("ab"), list("baa")], "a"),
    ],
)
def test_rankings_and_sequences_open_too(open_bench, new_model, task, x, y, answer):
    bench = open_bench(new_model({"x": x, "y": y}, task, {"kind": "tree"})["ref"])
    bench.press("Predict")
    assert bench.text("#prediction .answer") == answer
    assert bench.shows("#picture")


def test_a_file_goes_by_its_extension(bench, http, name, tmp_path):
    table = pd.DataFrame({"size": [1.5, 2.5, 3.5, 4.5], "kind": ["a", "b", "a", None]})
    formats = {"csv.gz": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    for extension, save in formats.items():
        save(path := tmp_path / f"plants.{extension}", index=False)
        bench.upload(path)
        bench.select("data", "Target", "kind")
        bench.create(f"{name}.{extension}")
        assert ok(http.get(f"/v1/sessions/{name}.{extension}"))["n_samples"] == 3
        assert "Skipped for having no 'kind'" in bench.text("#file-notes")
        bench.press("New session")


def test_a_workbook_shows_which_sheet_was_read_and_takes_no_id_for_the_target(bench, tmp_path):
    sales = {"Sale no": [1, 2, 3], "size": [4, 5, 6], "price": [7, 8, 9], "remark": ["a", "", ""]}
    sheets = {"About": {"Sales": ["Of 2020"]}, "Key": {"code": [1], "means": ["u"]}, "All": sales}
    with pd.ExcelWriter(path := tmp_path / "sales.xlsx") as book:
        for title, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=title, index=False)
    bench.upload(path)
    assert "'Key' was read; “Sheet” can name 'About', 'All'" in bench.text("#reading-notes")
    bench.field("data", "Sheet").fill("All")
    bench.page.keyboard.press("Tab")
    bench.settle()
    assert bench.field("data", "Target", "combobox").input_value() == "price"
    assert bench.text("#reading-notes") == ""


def test_of_two_ends_like_labels_the_target_is_the_one_with_no_gaps(bench, tmp_path):
    path = tmp_path / "passengers.csv"
    path.write_text("survived,age,port\n0,22,S\n1,38,C\n1,26,\n0,35,S\n")
    bench.upload(path)
    assert bench.field("data", "Target", "combobox").input_value() == "survived"


def test_by_keyboard_on_a_narrow_screen(open_bench, new_session, samples):
    session = new_session(samples, features=["a_very_long_name_" * 6, "b"])
    bench = open_bench(session, width=360)
    for button in ("Fit", f"Promote {session}@1", "Predict"):
        for _ in range(40):
            if bench.button(button).evaluate("button => button === document.activeElement"):
                break
            bench.page.keyboard.press("Tab")
        bench.page.keyboard.press("Enter")
        bench.settle()
    assert bench.text("#prediction .answer") == json.dumps(samples["y"][0])
    assert bench.text("#serving").endswith("serves version 1.")
    assert bench.page.evaluate("document.documentElement.scrollWidth") == 360
    assert "narrow=true" in bench.curl("pictures")


def test_with_a_key(visit, tmp_path):
    key = "open-sesame"
    with Server(tmp_path / "data", api_key=key) as server:
        page = visit(server, refusals=[401])
        for attempt, reason in [("guess", "needs a key"), (key, "The key is wrong.")]:
            page.get_by_role("dialog").get_by_text(reason).wait_for()
            page.keyboard.type(attempt + "\n")
        bench = Workbench(page)
        bench.pick("Distribution")
        bench.press("Create session")
        assert key not in page.content()
        assert '"n_samples":300' in bench.run_curl("data", tmp_path, STATPREDICT_API_KEY=key)
