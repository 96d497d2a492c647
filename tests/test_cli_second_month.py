"""The commands of a scheduled job: their exit codes, and messages that name their own options."""

import json

import numpy as np
import pytest

from tests.servers import ok


@pytest.fixture
def month(tmp_path):
    def write(seed, slope=1, scale=1, n=200, target="price"):
        size, noise = np.random.default_rng(seed).normal(10, 1, (2, n))
        rows = (
            f"{a * scale},{slope * (a - 10) + b / 5}\n" for a, b in zip(size, noise, strict=True)
        )
        path = tmp_path / f"month-{seed}.csv"
        path.write_text(f"size,{target}\n" + "".join(rows))
        return path

    return write


@pytest.fixture
def fitted(run, month, name):
    """Runs a command with the target named, once the first month is fitted."""
    assert not run("fit", month(0), "--target", "price", "--name", name, "--model", "linear").error
    return lambda *arguments: run(*arguments, "--target", "price")


def test_monitor_and_evaluate_exit_by_their_verdicts(run, fitted, month, name, tmp_path):
    assert fitted("monitor", name, month(1)).error is None
    unlabelled = month(1, scale=100, target="other")
    moved = run("monitor", name, unlabelled, "--plot", tmp_path / "drift.png")
    assert (moved.error, "about 100 times" in moved.out) == (3, True)
    assert (tmp_path / "drift.png").read_bytes().startswith(b"\x89PNG")
    worse = fitted("monitor", name, month(1, slope=2), "--json")
    assert (worse.error, json.loads(worse.out)["verdict"]) == (4, "worse")
    assert fitted("evaluate", name, month(1), "--max-loss", 0.1).error is None
    assert fitted("evaluate", name, month(1, slope=2), "--max-loss", 0.1).error == 4
    assert "not fitted on" in fitted("evaluate", name, month(0), "--max-loss", 0.1).error
    assert run("importance", name).out.splitlines()[1].startswith("size")


def test_the_target_is_the_sessions_unless_it_is_named(run, fitted, month, name):
    worse = month(1, slope=2)
    assert run("monitor", name, worse).error == 4
    assert run("evaluate", name, worse, "--max-loss", 0.1).error == 4
    assert "200 added" in run("retrain", name, month(2)).out
    assert "best" in run("compare", f"{name}@1", f"{name}@2", worse).out
    header, *lines = worse.read_text().splitlines()
    sizes = [line.split(",")[0] for line in lines]
    for unlabelled in (["size", *sizes], [header, *lines[:9], *(f"{one}," for one in sizes[9:])]):
        worse.write_text("\n".join(unlabelled))
        assert "on 200 samples: steady" in run("monitor", name, worse).out


def test_retrain_promotes_only_what_is_better(run, fitted, month, name, http):
    def retrain(file):
        result = fitted("retrain", name, file, "--promote-if-better")
        return result.error, ok(http.get(f"/v1/models/{name}"))["version"]

    assert retrain(month(0)) == (3, 1)  # The same file again gives nothing to compare on.
    assert ok(http.get(f"/v1/models/{name}@2"))["against_promoted"]["verdict"] is None
    assert retrain(month(1)) == (3, 1)
    assert retrain(month(2, slope=3, n=600)) == (None, 4)
    ranked = fitted("compare", f"{name}@1", f"{name}@4", month(3, slope=3)).out.splitlines()
    assert [line.split()[::5] for line in ranked[1:3]] == [
        [f"{name}@4", "best"],
        [f"{name}@1", "worse"],
    ]

    ok(
        http.post(
            f"/v1/sessions/{name}/samples",
            json={
                "x": [[9 + i / 50] for i in range(100)],
                "y": [2 + 3 * (i / 50 - 1) for i in range(100)],
            },
        )
    )
    flat = ok(http.post(f"/v1/sessions/{name}/fit", json={"model": {"kind": "linear", "l2": 1e6}}))
    standing = flat["against_promoted"]
    assert (standing["verdict"], standing["n_samples"]) == ("worse", 100)
    assert standing["difference"] == pytest.approx(standing["loss"] - standing["promoted_loss"])


def test_export_import_and_diagnose(run, fitted, month, name, tmp_path):
    file = tmp_path / f"{name}-copy.statpredict"
    assert run("export", name, "-o", file).error is None
    assert f"{name}-copy@1" in run("import", file).out
    assert fitted("monitor", f"{name}-copy", month(1)).error is None
    assert run("monitor", f"{name}-copy").error.endswith("send some as FILE.")
    assert run("diagnose", name).out.startswith("verdict: ")


@pytest.mark.parametrize(
    ("content", "own", "foreign"),
    [
        ("size,price\né,1\n".encode("cp1252"), "--encoding windows-1252", "Content-Type"),
        (b"size;price\n1,234;1\n2,345;2\n", "--decimal", "?decimal"),
        (b"PK\x03\x04\x00\x00\x00" * 50, ".parquet", "Content-"),
        (b"size,price\n,1\n", "--unknown impute", '"unknown"'),
    ],
)
def test_messages_name_the_commands_own_options(fitted, name, tmp_path, content, own, foreign):
    (file := tmp_path / "odd.csv").write_bytes(content)
    error = fitted("evaluate", name, file).error
    assert own in error
    assert foreign not in error
