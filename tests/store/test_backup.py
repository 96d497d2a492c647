import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from statpredict.errors import Conflict, Invalid, NotFound
from statpredict.store.backup import back_up, restore
from tests.servers import COMMAND, Server, clean_environment, ok, wait_until

FORMAT_1 = Path(__file__).with_name("format_1") / "statpredict.db"
ROWS = {"x": [[row] for row in range(100)], "y": [2.0 * row for row in range(100)]}


def run(*arguments, **settings):
    command, environment = [COMMAND, *map(str, arguments)], clean_environment(**settings)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def assert_survives_a_restore(server, folder, source, target):
    """`source` and `target` are the settings that name the two databases."""
    http, name, stop, written = server.http, folder.name[:60], threading.Event(), []
    session = {"name": name, "task": "regression", "model": {"kind": "linear"}}
    ok(http.post("/v1/sessions", json=session))
    ok(http.post(f"/v1/sessions/{name}/samples", json=ROWS | {"ids": list(range(100))}))
    ok(http.post(f"/v1/sessions/{name}/fit"))
    ok(http.put(f"/v1/models/{name}/aliases/production", json={"version": 1}))
    study = ok(
        http.post("/v1/studies/compare", json={"session": name, "models": [session["model"]]})
    )
    paths = [
        f"/v1/models/{name}/export",
        f"/v1/models/{name}/aliases/production/history",
        f"/v1/sessions/{name}/samples?limit=99",
        f"/v1/studies/{study['id']}",
    ]

    def keep_writing():
        while not stop.wait(0.02) and len(written) < 5000:
            written.append(ok(http.post(f"/v1/sessions/{name}/samples", json=ROWS)))

    with ThreadPoolExecutor(1) as thread:
        writer = thread.submit(keep_writing)
        try:
            before = wait_until(lambda: written)[-1]["n_samples"]
            run("backup", folder / "backup.db", **source)
        finally:
            stop.set()
        writer.result()
    assert (folder / "backup.db").stat().st_mode & 0o777 == 0o600
    run("restore", folder / "backup.db", **target)
    with Server(**target) as restored:
        for path in paths:
            assert restored.http.get(path).raise_for_status().content == http.get(path).content
        erased = ok(restored.http.delete(f"/v1/sessions/{name}/samples?id=0"))
        assert (erased["models"], erased["studies"]) == ([f"{name}@1"], [study["id"]])
        fitted = ok(restored.http.post(f"/v1/sessions/{name}/fit"))
    assert fitted["version"] == 2
    assert before <= fitted["n_samples"] + 1 == erased["n_samples"] + 1
    assert fitted["n_samples"] % 100 == 99


def test_a_backup_ends_under_writes_and_restores_everything(server, tmp_path):
    source, target = {"data_dir": server.data_dir}, {"data_dir": tmp_path / "restored"}
    assert_survives_a_restore(server, tmp_path, source, target)


def test_nothing_is_overwritten_and_nothing_is_left_half_made(tmp_path):
    data, backup = tmp_path / "data", tmp_path / "backup.db"
    with pytest.raises(NotFound, match="no database"):
        back_up(None, data, backup)
    for content in (json.dumps(ROWS).encode(), FORMAT_1.read_bytes()[:-9000], b""):
        backup.write_bytes(content)
        with pytest.raises(Invalid, match="not a backup"):
            restore(None, data, backup)
    assert list(tmp_path.iterdir()) == [backup]
    restore(None, data, FORMAT_1)
    with pytest.raises(Conflict, match="empty data folder"):
        restore(None, data, FORMAT_1)
    with pytest.raises(Conflict, match="exists already"):
        back_up(None, data, backup)
    assert [path.name for path in data.iterdir()] == ["statpredict.db"]
