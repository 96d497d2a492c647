"""The command line, as its users run it."""

import csv
import io
import subprocess
from datetime import datetime
from pathlib import Path

import httpx
import openpyxl
import pytest

from tests.servers import COMMAND, Server, clean_environment, free_port, ok, wait_until

LABELS = ["[bold]no", ":smile:[/]"]
TABLE = "size,colour,kind,grade,price,count,typo\n" + "".join(
    f"{i},{'rgb'[i % 3]},{LABELS[i >= 20]},{i // 14},{i * 1.5},{i * 7},{'9?' if i == 9 else i}\n"
    for i in range(40)
)


@pytest.fixture
def file(tmp_path, name):
    path = tmp_path / f"{name}.csv"
    path.write_text(TABLE)
    return path


@pytest.fixture
def fit(run, file):
    return lambda *options: run("fit", file, "--ignore", "typo", "--target", *options)


def session_names(http):
    return {item["name"] for item in ok(http.get("/v1/sessions?limit=1000"))["items"]}


def test_fit_predict_and_list(run, fit, http, file, name, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    costs = ["--positive", LABELS[1], "--false-negative", 5]
    fitted = fit("kind", "--model", "knn", "--option", "k=3", *costs)
    assert fitted.error is None
    assert ", ".join(LABELS) in fitted.out
    assert f"Fitting {name}" in fitted.err
    model = ok(http.get(f"/v1/models/{name}"))
    assert (model["model"]["k"], model["loss"]["false_negative"]) == (3, 5)
    printed = run("predict", name, file).out
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert (len(rows), rows[0]["prediction"], rows[-1]["prediction"]) == (40, *LABELS)
    output = file.with_name("out.csv")
    assert run("predict", name, file, "-o", output).out == ""
    assert output.read_bytes() == printed.encode()
    assert "would overwrite" in run("predict", name, file, "-o", file).error
    listed = run("models", name).out.splitlines()[1].split()
    assert listed[:4] == [f"{name}@1", "classification", "knn", "40"]


def test_any_text_can_be_printed_whatever_the_systems_encoding(server, file):
    file.write_text(TABLE.replace("colour", "色"), encoding="utf-8")
    environment = clean_environment(url=server.url) | {"PYTHONIOENCODING": "cp1252"}
    command = [COMMAND, "fit", file, "--target", "kind", "--model", "tree", "--ignore", "typo"]
    printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert "色" in printed.decode()


@pytest.mark.parametrize(
    ("target", "task"),
    [
        ("colour", "classification"),
        ("GRADE", "classification"),
        ("price", "regression"),
        ("count", "regression"),
    ],
)
def test_the_task_is_guessed(fit, target, task):
    assert f"{task} (guessed" in fit(target).out


def test_fitting_again_neither_doubles_nor_destroys(fit, http, file, name):
    before = session_names(http)
    fit("kind")
    assert f"{name}@2" in fit("kind", "--model", "tree").out
    assert "--replace" in fit("grade").error
    file.write_text(TABLE.replace("\n39,", "\n41,"))
    assert "--replace" in fit("kind").error
    assert "header has" in fit("absent", "--replace").error
    session = ok(http.get(f"/v1/sessions/{name}"))
    assert (session["n_samples"], session["latest_version"]) == (40, 2)
    assert fit("kind", "--replace").error is None
    assert ok(http.get(f"/v1/sessions/{name}/samples"))["x"][-1]["size"] == 41
    assert session_names(http) == before | {name}


def test_correct_retrain_and_roll_back(run, fit, http, file, name):
    fit("kind", "--id", "count")
    assert "Say which version" in run("promote", name).error
    run("promote", f"{name}@1")
    file.write_text(f"size,colour,kind,grade,price,count\n0,r,{LABELS[1]},0,0,0\n")
    assert (
        "0 added, 1 replaced" in run("retrain", name, file, "--target", "kind", "--id", "count").out
    )
    assert ok(http.get(f"/v1/sessions/{name}/samples"))["y"].count(LABELS[1]) == 21
    for ref, served, before in [("latest", 2, 1), ("1", 1, 2)]:
        assert run("promote", f"{name}@{ref}").out.endswith(f"it was {name}@{before}.\n")
        assert ok(http.get(f"/v1/models/{name}"))["version"] == served
    assert "is at version 1" in run("promote", f"{name}@2", "--if-version", "2").error
    assert "is at version 1" in run("rollback", name, "--if-version", "2").error
    assert run("rollback", name).out == f"{name}@production is now {name}@2; it was {name}@1.\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["typo"], "'9?'"),
        (["kind", "--option", "depth=2"], "--option depth is not a known"),
        (["kind", "--option", "k"], "NAME=VALUE"),
        (["kind", "--false-negative", "3"], "need --positive"),
        (["kind", "--ignore", "typo", "--folds", "1"], "--folds should"),
        (["kind", "--encoding", "klingon"], "klingon"),
        (["kind", "--url", "localhost"], "http://"),
    ],
)
def test_a_failed_fit_says_why_in_a_line_and_leaves_nothing(run, http, file, name, options, words):
    error = run("fit", file, "--target", *options).error
    assert words in error
    assert "\n" not in error
    assert name not in session_names(http)


def test_failures_of_the_real_command(server, tmp_path):
    (tmp_path / "file").touch()
    for arguments, words in [
        (["models", "--url", f"http://127.0.0.1:{free_port()}"], "No server answers"),
        (["predict", "m", "absent.csv"], "absent.csv: No such file"),
        (["serve", "--port", "70000"], "65535"),
        (["serve", "--port", "0", "--data-dir", "file/data"], "file/data"),
        (["demo", "--port", str(httpx.URL(server.url).port)], "already in use"),
    ]:
        done = subprocess.run(
            [COMMAND, *arguments],
            env=clean_environment(data_dir=tmp_path),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        assert words in done.stderr


@pytest.mark.parametrize(
    ("table", "target", "task", "count"),
    [
        ("tumours", "diagnosis", "classification", 569),
        ("diabetes", "progression", "regression", 442),
    ],
)
def test_an_example_table_fits(run, http, file, name, table, target, task, count):
    file.write_text(run("example", table).out)
    assert run("fit", file, "--target", target, "--model", "linear").error is None
    model = ok(http.get(f"/v1/models/{name}"))
    assert (model["task"], model["n_samples"]) == (task, count)
    assert model["validation_loss"] < 0.6 * model["baseline_loss"]


def test_version(run):
    assert run("--version").out.startswith("statpredict 0.")


def test_the_demo_fits_its_examples_in_a_folder_that_it_removes(tmp_path, monkeypatch):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with Server(tmp_path / "real-data", command=(COMMAND, "demo")) as demo:
        wait_until(lambda: f"Open {demo.url}/" in demo.log or "Error: " in demo.log)
        models = ok(demo.http.get("/v1/models"))["items"]
        assert len(models) == 5, demo.log
        assert all(model["validation_loss"] < model["baseline_loss"] for model in models)
        assert list(temporary.glob("statpredict-demo-*"))
    assert not list(temporary.glob("statpredict-demo-*"))
    assert not list(demo.data_dir.iterdir())


def test_retrain_repeats_the_request_of_the_version_that_is_served(run, fit, http, file, name):
    fit("price", "--model", "linear")
    fit("price", "--model", "tree", "--folds", "time", "--seed", 3)
    fit("price", "--model", "knn")
    run("promote", f"{name}@2")
    assert "in order of arrival" in run("retrain", name, file, "--target", "price").out
    served, again = (ok(http.get(f"/v1/models/{name}@{number}")) for number in (2, 4))
    assert again["request"] == served["request"]
    assert (again["model"]["kind"], again["request"]["model"]["prune"]) == ("tree", "auto")


@pytest.mark.parametrize(
    ("options", "validated"),
    [
        ([], "5 folds, by patient_id"),
        (["--task", "classification", "--group", "patient_id"], "5 folds, by patient_id"),
        (["--hold-out", "patient_id", "--time", "a"], "in order of a, each on earlier rows, of"),
        (["--no-group"], "5 folds, at random"),
    ],
)
def test_patients_with_random_labels(run, http, name, options, validated):
    file = Path(__file__).parent / "cases" / "files" / "groups.csv"
    fitted = run("fit", file, "--name", name, "--target", "y", "--model", "knn", *options)
    assert validated in fitted.out
    low, high = ok(http.get(f"/v1/models/{name}"))["validation_interval"]
    assert (low < 0.5 < high) == ("--no-group" not in options)
    assert f"{low:.4g} to {high:.4g}" in fitted.out


def test_predictions_as_a_workbook(run, fit, name, tmp_path):
    assert fit("kind", "--model", "tree", "--ignore", "count").error is None
    tags = ["007", "=1+1", "1e5", "#N/A", "12345678901234567", "é", "2020-02-30", "2020-02-03", "5"]
    rows = "".join(f"{tag},1,r,0,1.5\n" for tag in tags)
    (new := tmp_path / "new.csv").write_text(f"tag,size,colour,grade,price\n{rows}", "utf-8")
    output = tmp_path / "out.XLSX"
    assert run("predict", name, new, "--keep", "tag", "-o", output).error is None
    header, *cells = openpyxl.load_workbook(output, data_only=True).active.values
    assert [row[0] for row in cells] == [*tags[:-2], datetime(2020, 2, 3), 5]
    assert (header[:2], cells[0][1]) == (("tag", "prediction"), LABELS[0])
    assert sum(cells[0][2:4]) == pytest.approx(1)


def test_evaluate_counts_each_class(run, fit, name, tmp_path):
    assert fit("kind", "--model", "tree", "--ignore", "count").error is None
    low, high = "1,r,0,1.5", "39,r,2,58.5"
    rows = [f"{low},{LABELS[0]}"] * 3 + [f"{low},{LABELS[1]}"] * 2 + [f"{high},{LABELS[1]}"] * 6
    (new := tmp_path / "new.csv").write_text("\n".join(["size,colour,grade,price,kind", *rows]))
    table = {
        line.split()[0]: line.split()[1:]
        for line in run("evaluate", name, new).out.splitlines()[-2:]
    }
    assert table == {
        LABELS[0]: ["3", "0", "2", "1", "0.6"],
        LABELS[1]: ["8", "2", "0", "0.75", "1"],
    }
