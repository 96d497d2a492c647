import sqlite3
import threading
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from statpredict.errors import Unavailable
from statpredict.store.database import Database
from statpredict.store.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_uses(tmp_path):
    database = Database(None, tmp_path)
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    database.close()


def test_a_database_of_a_newer_release_is_left_alone(tmp_path):
    database = Database(None, tmp_path)
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    database.close()
    with pytest.raises(Unavailable, match="newer release"):
        Database(None, tmp_path)


def test_the_switch_to_wal_waits_for_another_starting_server(tmp_path):
    with closing(sqlite3.connect(tmp_path / "statpredict.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        release = threading.Timer(0.3, other.rollback)
        release.start()
        try:
            database = Database(None, tmp_path)
        finally:
            release.join()
    with database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    database.close()
