"""What the workbench shows must be what the server has, or would be sent."""

import numpy as np
import pytest

from tests.browser.workbench import MARKUP
from tests.servers import ok


@pytest.fixture
def three_versions(http, new_session, samples):
    """A session whose first version is in production."""
    session = new_session(samples)
    for kind in ("linear", "tree", "generative"):
        ok(http.post(f"/v1/sessions/{session}/fit", json={"model": {"kind": kind}}))
    ok(http.put(f"/v1/models/{session}/aliases/production", json={"version": 1}))
    return session


def served(http, name):
    return ok(http.get(f"/v1/models/{name}"))["version"]


def test_a_changed_form_or_another_file_cannot_fit_the_old_session(
    bench, http, export, new_plants, name
):
    bench.upload(export)
    bench.create(name)
    assert not bench.page.locator("#upload").is_visible()
    bench.drop(new_plants, "#predict-title")
    assert bench.errors() == ["Fit a model first. It can then predict this file."]

    bench.press("New session")
    assert not bench.button("Fit").is_visible()
    bench.field("data", "soil", "checkbox").uncheck()
    bench.press("Create session")
    bench.fit("Linear")
    assert ok(http.get(f"/v1/models/{name}-2"))["features"] == [f"{MARKUP} size"]

    bench.drop(new_plants, "header")
    assert bench.field("data", "soil", "checkbox").is_visible()
    assert not bench.button("Fit").is_visible()
    assert not bench.button("Predict").is_visible()


def test_a_typed_row_stays_and_an_old_answer_goes(open_bench, three_versions):
    bench = open_bench(three_versions)
    typed = bench.field("predict", "x0")
    typed.fill("0.25")
    for button, version in [(f"Show {three_versions}@1", 1), ("Fit", 4)]:
        bench.press("Predict", button)
        assert (typed.input_value(), bench.text("#prediction")) == ("0.25", "")
        bench.press("Predict")
        assert f"by {three_versions}@{version}" in bench.text("#prediction")
    typed.fill("0.5")
    assert bench.text("#prediction") == ""


def test_diagnose_judges_the_version_on_show(open_bench, http, three_versions):
    bench = open_bench(three_versions)
    bench.press(f"Show {three_versions}@2")
    bench.reload()
    bench.pick("k-NN")
    bench.press("Run study")
    newest = ok(http.get("/v1/studies"))["items"][0]
    study = ok(http.get(f"/v1/studies/{newest['id']}"))
    assert (study["ref"], study["current"]["model"]["kind"]) == (f"{three_versions}@2", "tree")
    assert bench.text("#verdict")
    assert bench.shows("#study")
    bench.press("Fit this model")
    fitted = ok(http.get(f"/v1/models/{three_versions}@4"))
    assert fitted["model"]["kind"] == study["best"]["model"]["kind"]
    assert not bench.page.locator("#finding").is_visible()


def test_a_double_click_promotes_once_and_an_old_tab_undoes_nothing(
    open_bench, http, three_versions
):
    bench = open_bench(three_versions, refusals=[409])
    bench.button(f"Promote {three_versions}@2").dblclick(delay=100)
    bench.settle()
    assert served(http, three_versions) == 2

    ok(http.put(f"/v1/models/{three_versions}/aliases/production", json={"version": 3}))
    bench.press("Roll back to version 1")
    assert served(http, three_versions) == 3
    assert "nothing was changed" in bench.errors()[0]
    for version in (2, 1):
        bench.press(f"Roll back to version {version}")
        assert served(http, three_versions) == version


def test_how_one_file_was_read_does_not_stick_to_the_next(open_bench, http, name, tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("mass;species\n3,750;Adélie\n4,100;Gentoo\n", encoding="windows-1252")
    new.write_text("mass,species\n3.750,Adélie\n4.100,Gentoo\n", encoding="utf-8")
    bench = open_bench(refusals=[400, 415, 422])
    bench.upload(old)
    assert "“Encoding: windows-1252”" in bench.errors()[0]
    assert "Content-Type" not in bench.errors()[0]
    bench.select("data", "Encoding", "windows-1252")
    bench.select("data", "Decimal mark", ",")
    bench.create(f"{name}-old")
    bench.press("New session")
    bench.upload(new)
    bench.create(f"{name}-new")
    for session in (f"{name}-old", f"{name}-new"):
        stored = ok(http.get(f"/v1/sessions/{session}/samples"))
        assert stored["x"] == [{"mass": 3.75}, {"mass": 4.1}]
        assert stored["y"] == ["Adélie", "Gentoo"]


def test_a_field_reads_as_its_column_was_written(open_bench, http, new_session):
    session = new_session(task="regression")
    rows = "".join(f"{10 + n}%,{30 + n * 7 % 20}.5,{n}\n" for n in range(21))
    file = {"content": f"rate,bill,y\n{rows}", "headers": {"Content-Type": "text/csv"}}
    ok(http.post(f"/v1/sessions/{session}/samples", params={"target": "y"}, **file))
    bench = open_bench(ok(http.post(f"/v1/sessions/{session}/fit"))["ref"])
    rate, bill = bench.field("predict", "rate"), bench.field("predict", "bill")
    assert rate.input_value() == "10"
    assert "10% to 30%" in bench.text("#row")
    rate.fill("20")
    bill.fill("39,1")
    assert bench.sent_by("Predict")["x"] == [{"rate": 0.2, "bill": 39.1}]

    bill.fill("1,234")
    bench.press("Predict")
    assert "This may be 1234 or 1.234." in bench.text("#row")
    assert bench.text("#prediction") == ""
    bill.fill("391")
    assert "outside 30.5 to 49.5" in bench.text("#row")
    bench.press("Predict")
    assert "Unlike anything in the samples: bill." in bench.text("#prediction")


def test_draws_are_fresh_unless_seeded(bench, http, name):
    def on_show():
        return ok(http.get(f"/v1/sessions/{bench.text('#session-name')}/samples"))["x"]

    bench.pick("Distribution")
    bench.create(name)
    first, seed = on_show(), bench.text("#file-notes").split()[-1].rstrip(".")
    bench.press("Draw again")
    assert on_show() != first
    bench.press("New session")
    bench.field("data", "Seed", "spinbutton").fill(seed)
    bench.press("Create session")
    assert on_show() == first


def test_an_upload_shows_progress_and_once_cancelled_leaves_no_session(bench, http, export, name):
    bench.upload(export)
    bench.field("data", "Session name").fill(name)
    bench.page.route("**/samples?*", lambda _: None)  # The request hangs.
    bench.button("Create session").click()
    bench.page.get_by_role("progressbar", name=export.name).wait_for()
    bench.press("Cancel")
    assert bench.errors() == ["Cancelled."]
    assert http.get(f"/v1/sessions/{name}").status_code == 404


def test_a_session_left_empty_can_be_filled_or_deleted(open_bench, http, new_session, export):
    session = new_session(target="kind")
    bench = open_bench(session)
    assert not bench.button("Fit").is_visible()
    bench.upload(export, "filling-file")
    bench.press("Add samples")
    assert ok(http.get(f"/v1/sessions/{session}"))["n_samples"] == 80
    assert bench.button("Fit").is_visible()
    bench.page.once("dialog", lambda question: question.accept())
    bench.press("Delete")
    assert http.get(f"/v1/sessions/{session}").status_code == 404


def test_a_running_fit_outlasts_a_reload_and_can_be_cancelled(open_bench, http, new_session):
    rng = np.random.default_rng(0)
    noise = {"x": rng.normal(size=(20_000, 10)).tolist(), "y": rng.normal(size=20_000).tolist()}
    session = new_session(noise, "regression", {"kind": "linear", "degree": 4, "l1": "auto"})
    bench = open_bench(session)
    bench.button("Fit").click()
    bench.page.get_by_role("progressbar").wait_for()
    bench.page.reload()
    bench.page.get_by_role("progressbar").wait_for()
    bench.press("Cancel")
    assert bench.errors() == ["Cancelled."]
    assert ok(http.get(f"/v1/sessions/{session}"))["latest_version"] is None
