"""What the store needs of PostgreSQL in particular."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from statpredict.errors import Conflict, Unavailable
from statpredict.store import studies
from statpredict.store.backup import restore
from statpredict.store.database import Database
from statpredict.store.jobs import JobRecords
from statpredict.store.tables import jobs, metadata, registry
from tests.cluster.peers import PGBOUNCER
from tests.servers import Server
from tests.store.test_backup import assert_survives_a_restore


@pytest.fixture
def database(postgres, tmp_path):
    with closing(Database(postgres.new_database(), tmp_path)) as opened:
        yield opened


def test_replicas_that_start_at_once_build_the_tables_once(postgres, tmp_path):
    url, together = postgres.new_database(), threading.Barrier(4)

    def start(_):
        together.wait()
        with closing(Database(url, tmp_path)) as database, database.read() as connection:
            differences = compare_metadata(MigrationContext.configure(connection), metadata)
            return differences, connection.execute(registry.select()).all()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start, range(4))) == [([], [(0,)])] * 4


def test_the_jobs_and_studies_of_format_1_are_listed_and_erased(postgres, tmp_path, monkeypatch):
    url = postgres.new_database()
    with monkeypatch.context() as patch:
        patch.setattr("statpredict.store.database.FORMAT", "1")
        with closing(Database(url, tmp_path)) as old, old.write() as connection:
            connection.exec_driver_sql(
                """INSERT INTO studies VALUES ('s', '{"kind": "compare"}')"""
            )
            connection.exec_driver_sql(
                "INSERT INTO jobs VALUES ('j', 'abc', 0, 'succeeded', 1, false, '{}')"
            )
    with closing(Database(url, tmp_path)) as database, closing(JobRecords(database)) as records:
        assert records.get("j").outcome == b"{}"
        with database.deleting() as connection:
            assert studies.page(connection, "", 10) == [("s", "compare", 0, [])]
            studies.delete(connection, "s")
        assert (records.get("j").outcome, records.get("j").erased) == (None, True)


def test_a_read_sees_one_snapshot_and_leaves_no_trace_on_its_connection(database):
    with database.read() as reading:
        assert reading.scalar(registry.select()) == 0
        with database.write() as writing:
            writing.execute(registry.update().values(revision=1))
        assert reading.scalar(registry.select()) == 0
    for _ in range(2):
        with database.write() as writing:
            assert (
                writing.exec_driver_sql("SHOW transaction_isolation").scalar() == "read committed"
            )


def test_a_read_only_standby_counts_as_away(database):
    def write():
        with database.write() as connection:
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            connection.execute(registry.update().values(revision=1))

    with pytest.raises(Unavailable, match="read-only"):
        write()


def test_a_job_is_not_blamed_for_the_heartbeats_that_an_outage_lost(postgres, database):
    with closing(JobRecords(database)) as owner:
        owner.create("job", "POST /")
    with database.write() as connection:
        connection.execute(jobs.update().values(heartbeat=jobs.c.heartbeat - 60))
    with closing(JobRecords(database)) as other:
        with postgres.stopped(), pytest.raises(Unavailable):
            other.get("job")
        assert other.get("job").status == "queued"
        database.back_since -= 60
        assert other.get("job").status == "failed"


def test_a_heartbeat_does_not_queue_behind_writers_that_wait(database):
    with closing(JobRecords(database)) as records, ExitStack() as writers:
        records.create("job", "POST /")
        for _ in range(10):
            writers.enter_context(database.write())
        assert records.beat({"job": ("running", 0.5)}) == []
        assert records.get("job").progress == 0.5


@pytest.mark.skipif(PGBOUNCER is None, reason="PgBouncer is not installed")
def test_writes_go_through_a_pooler_in_transaction_mode(postgres, tmp_path):
    def write(_):
        with database.write() as connection:
            connection.execute(registry.update().values(revision=registry.c.revision + 1))

    with (
        postgres.pooled(postgres.new_database()) as url,
        closing(Database(url, tmp_path)) as database,
        ThreadPoolExecutor(8) as threads,
    ):
        list(threads.map(write, range(200)))
        with database.read() as connection:
            assert connection.scalar(registry.select()) == 200


def test_a_backup_of_one_database_restores_into_another(postgres, tmp_path):
    source = {"data_dir": tmp_path / "source", "database_url": postgres.new_database()}
    target = {"data_dir": tmp_path / "target", "database_url": postgres.new_database()}
    with Server(**source) as server:
        assert_survives_a_restore(server, tmp_path, source, target)
    with pytest.raises(Conflict, match="used already"):
        restore(target["database_url"], tmp_path, tmp_path / "backup.db")


def test_only_one_thread_waits_for_a_database_that_is_away(postgres, database):
    def read():
        with pytest.raises(Unavailable), database.read():
            pass

    with postgres.stopped(), ThreadPoolExecutor(1) as thread:
        read()
        with socket.create_server(("127.0.0.1", postgres.port)) as silent:
            silent.settimeout(30)
            waiting = thread.submit(read)
            with silent.accept()[0]:
                read()
                assert not waiting.done()
        waiting.result()
