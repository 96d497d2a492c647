"""What the store needs of PostgreSQL in particular."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from statpredict.errors import Unavailable
from statpredict.store.database import Database
from statpredict.store.jobs import JobRecords
from statpredict.store.tables import jobs, metadata, registry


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
    owner, other = JobRecords(database), JobRecords(database)
    owner.create("job")
    with database.write() as connection:
        connection.execute(jobs.update().values(heartbeat=database.now - 60))
    with postgres.stopped(), pytest.raises(Unavailable):
        other.get("job")
    assert other.get("job").status == "queued"
    database.last_away -= 60
    assert other.get("job").status == "failed"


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
