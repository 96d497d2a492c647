"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import Connection, exc

from statpredict.errors import Unavailable

FORMAT = "1"
_LOCK_WAIT_SECONDS = 60
_MIGRATION_LOCK = 0x5747_5052
# Fewer than the pool's 15 connections, so that writers waiting for a lock leave some to readers.
_POSTGRES_WRITERS = 10
# A replica that hangs or vanishes in mid-write must not hold the others up for ever.
_POSTGRES_TIMEOUTS = sa.select(
    sa.func.set_config("lock_timeout", f"{_LOCK_WAIT_SECONDS}s", True),
    sa.func.set_config("idle_in_transaction_session_timeout", f"{2 * _LOCK_WAIT_SECONDS}s", True),
)
# PostgreSQL reports a read-only standby and an ended session as internal errors.
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        default = sa.URL.create("sqlite", database=str(data_dir / "statpredict.db"))
        try:
            address = sa.make_url(url or default)
        except (exc.ArgumentError, ValueError):  # Their messages may quote the password.
            raise Unavailable("The database's URL cannot be used: it is malformed.") from None
        self.is_local = address.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(address) if self.is_local else _postgres_engine(address)
        # SQLite takes one writer at a time and has the others poll; a lock wakes them at once.
        self._writing = threading.Semaphore(1 if self.is_local else _POSTGRES_WRITERS)
        self._outage: Unavailable | None = None
        self._probing = threading.Lock()
        self.last_away = float("-inf")
        """When a connection last failed, by `time.monotonic`."""
        try:
            self._migrate()
        except exc.DatabaseError as error:  # Such as a role that may not create tables.
            raise _unavailable(error) from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one snapshot."""
        with self._transaction("BEGIN", "REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. Read what it changes FOR UPDATE."""
        with self._writing, self._transaction("BEGIN IMMEDIATE", "READ COMMITTED") as connection:
            if not self.is_local:
                connection.execute(_POSTGRES_TIMEOUTS)
            yield connection

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds the earlier content of deleted rows."""
        if self.is_local:
            with (
                self._writing,
                suppress(exc.OperationalError),
                self._engine.connect() as connection,
            ):
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @property
    def now(self) -> sa.ColumnElement[float]:
        """The database's clock in Unix seconds, on which all replicas agree."""
        sqlite, postgres = "(julianday('now') - 2440587.5) * 86400", "date_part('epoch', now())"
        return sa.literal_column(f"({sqlite if self.is_local else postgres})", sa.Double())

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, sqlite_begin: str, postgres_isolation: str) -> Iterator[Connection]:
        try:
            with self._connect() as connection:
                if self.is_local:
                    connection.exec_driver_sql(sqlite_begin)
                else:
                    connection.execution_options(isolation_level=postgres_isolation)
                yield connection
                connection.commit()
        except _OUTAGES as error:
            raise _unavailable(error) from error

    def _connect(self) -> Connection:
        """While the database is away, one thread at a time waits for it, and the rest are refused.

        Otherwise they would use up the threads that large predictions need.
        """
        outage = self._outage
        if outage and not self._probing.acquire(timeout=0.05):
            raise Unavailable(str(outage))
        try:
            connection = self._engine.connect()
        except exc.OperationalError as error:
            self._outage, self.last_away = _unavailable(error), time.monotonic()
            raise
        finally:
            if outage:
                self._probing.release()
        self._outage = None
        return connection

    def _migrate(self) -> None:
        with self.write() as connection:
            if not self.is_local:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            found = None
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
            if found == FORMAT:
                return
            if found is not None and int(found) > int(FORMAT):
                raise Unavailable(
                    f"The database has format {found}, from a newer release; "
                    f"this release reads up to format {FORMAT}."
                )
            # Alembic is slow to import, so a database that is up to date starts without it.
            from alembic import command, config

            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "statpredict.store:migrations")
            command.upgrade(settings, FORMAT)


def _unavailable(error: exc.SQLAlchemyError) -> Unavailable:
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    return Unavailable(f"The database cannot be used at present: {cause}")


def _sqlite_engine(address: sa.URL) -> sa.Engine:
    # With isolation_level None the driver leaves BEGIN to us, also before reads and DDL.
    options = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = sa.create_engine(address, connect_args=options, hide_parameters=True, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        _switch_to_wal(connection)
        for pragma in ("synchronous = FULL", "secure_delete = ON", "journal_size_limit = 67108864"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # The switch upgrades a read lock, for which SQLite does not wait, as that could deadlock.
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgres_engine(address: sa.URL) -> sa.Engine:
    # The timeouts turn a server that has gone silent into an error.
    timeouts = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
    address = address.set(drivername="postgresql+psycopg", query=timeouts | dict(address.query))
    # A pooler in transaction mode may run each transaction on another connection, which would not
    # know a prepared statement.
    options = {"prepare_threshold": None}
    return sa.create_engine(address, connect_args=options, hide_parameters=True, pool_pre_ping=True)
