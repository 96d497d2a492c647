"""SQLite's files: deleted content leaves them, space comes back, and a full disk can be freed."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from statpredict.store.database import Database
from tests.servers import COMMAND, Server, ok, refused, wait_until

FORMAT_1 = Path(__file__).with_name("format_1") / "statpredict.db"
DISK_BYTES = 48 * 2**20


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def batch(number, n=20_000):
    return {
        "x": [[row + 0.5] * 8 + [f"note-{number}"] for row in range(n)],
        "y": [0.5] * n,
        "ids": list(range(number * n, (number + 1) * n)),
    }


def test_an_erasure_beside_a_reader_blocks_no_one_and_ends_with_the_reader(server, new_session):
    name = new_session({"x": [["held-by-a-reader"], ["b"]], "y": [0, 1], "ids": [1, 2]})
    url, http = f"/v1/sessions/{name}/samples", server.http
    with closing(sqlite3.connect(server.data_dir / "statpredict.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM chunks").fetchall()
        assert ok(http.delete(url, params={"id": 1}, timeout=20))["deleted"] == 1
        for _ in range(5):
            ok(http.post(url, json={"x": [["c"]], "y": [1]}, timeout=20))
        # Opening the file in this process would drop the reader's locks.
        assert subprocess.run(["grep", "-rq", "held-by-a-reader", server.data_dir]).returncode == 0
    wait_until(lambda: b"held-by-a-reader" not in on_disk(server.data_dir), 20)


def test_a_file_of_format_1_shrinks_too(tmp_path):
    path = Path(shutil.copy(FORMAT_1, tmp_path))
    with closing(Database(None, tmp_path)) as database:
        with database.write() as connection:
            connection.exec_driver_sql(
                "INSERT INTO studies (id, result) VALUES ('large', zeroblob(5000000))"
            )
        database.scrub()
        assert path.stat().st_size > 5_000_000
        with database.deleting() as connection:
            connection.exec_driver_sql("DELETE FROM studies WHERE id = 'large'")
        wait_until(lambda: database.tend() or path.stat().st_size < 1_000_000, 20)


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    """A server whose data folder is a small file system of its own, and the way into that."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux's mount namespaces")
    folder = tmp_path_factory.mktemp("small")
    script = f'mount -t tmpfs -o size={DISK_BYTES} small "$0" && exec "$1" serve'
    with Server(folder, ["unshare", "-rm", "sh", "-c", script, folder, COMMAND]) as server:
        yield server.http, Path(f"/proc/{server.process.pid}/root{folder}")


def create(http, name):
    ok(
        http.post(
            "/v1/sessions", json={"name": name, "task": "regression", "model": {"kind": "linear"}}
        )
    )


def is_nearly_empty(folder):
    return sum(path.stat().st_size for path in folder.glob("statpredict.db*")) < 2**20


def test_a_disk_that_uploads_filled_is_freed_by_deleting(small_disk):
    http, folder = small_disk
    for name in ("first", "second"):
        create(http, name)
    for number in range(100):
        name = ("first", "second")[number % 2]
        if not (reply := http.post(f"/v1/sessions/{name}/samples", json=batch(number))).is_success:
            break
    assert "full" in refused(reply, 503)
    kept = ok(http.get("/v1/sessions/second"))["n_samples"]
    ok(http.delete("/v1/sessions/first"))
    wait_until(lambda: shutil.disk_usage(folder).free > DISK_BYTES / 2.5, 60)
    assert (b"note-0" in on_disk(folder), b"note-3" in on_disk(folder)) == (False, True)
    added = ok(http.post("/v1/sessions/second/samples", json=batch(100)))
    assert added["n_samples"] == kept + 20_000
    ok(http.delete("/v1/sessions/second"))
    wait_until(lambda: is_nearly_empty(folder), 60)


def test_a_disk_that_another_program_filled_is_freed_by_deleting(small_disk):
    http, folder = small_disk
    create(http, "large")
    for number in range(5):
        ok(http.post("/v1/sessions/large/samples", json=batch(number)))
    ok(http.delete("/v1/sessions/large/samples?id=0"))
    wait_until(lambda: (folder / "statpredict.db-reserve").stat().st_size == 8 * 2**20, 20)
    with (folder / "other").open("wb", buffering=0) as other, suppress(OSError):
        for _ in range(DISK_BYTES // 4096):
            other.write(os.urandom(4096))
    assert "full" in refused(http.post("/v1/sessions/large/samples", json=batch(5)), 503)
    assert ok(http.delete("/v1/sessions/large/samples?id=1"))["deleted"] == 1
    ok(http.delete("/v1/sessions/large"))
    wait_until(lambda: is_nearly_empty(folder), 60)
    create(http, "large")
    ok(http.post("/v1/sessions/large/samples", json=batch(0)))


def test_the_log_of_large_writes_is_emptied_and_stays_bounded(tmp_path):
    size, log = 20 * 2**20, tmp_path / "statpredict.db-wal"
    with closing(Database(None, tmp_path)) as database:
        with database.read(), database.read():  # Closing the only connection would end the log.
            pass
        database.tend()
        for number in range(5):
            with database.write() as connection:
                connection.exec_driver_sql(
                    f"INSERT INTO studies (id, result) VALUES ('{number}', zeroblob({size}))"
                )
            assert log.stat().st_size < 2.1 * size
        database.tend()
        assert log.stat().st_size == 0
        assert (tmp_path / "statpredict.db").stat().st_size > 5 * size
