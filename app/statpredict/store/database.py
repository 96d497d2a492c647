"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import cast

import sqlalchemy as sa
from sqlalchemy import Connection, exc

from statpredict.errors import Unavailable
from statpredict.store.sqlite_file import LOCK_WAIT_SECONDS, SqliteFile, configure

FORMAT = "2"
FILE_NAME = "statpredict.db"
_SCRUB_SECONDS = 1.0
_MIGRATION_LOCK = 0x5747_5052
# Fewer than the pool's 15 connections, so that writers waiting for a lock leave some to readers.
_POSTGRES_WRITERS = 10
# A replica that hangs or vanishes in mid-write must not hold the others up for ever.
_POSTGRES_TIMEOUTS = sa.select(
    sa.func.set_config("lock_timeout", f"{LOCK_WAIT_SECONDS}s", True),
    sa.func.set_config("idle_in_transaction_session_timeout", f"{2 * LOCK_WAIT_SECONDS}s", True),
)
# PostgreSQL reports a read-only standby and an ended session as internal errors.
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def address_of(url: str | None, data_dir: Path) -> sa.URL:
    default = sa.URL.create("sqlite", database=str(data_dir / FILE_NAME))
    try:
        return sa.make_url(url or default)
    except (exc.ArgumentError, ValueError):  # Their messages may quote the password.
        raise Unavailable("The database's URL cannot be used: it is malformed.") from None


def file_of(address: sa.URL) -> Path | None:
    """SQLite's file, or None for PostgreSQL."""
    return Path(address.database or "") if address.get_backend_name() == "sqlite" else None


class Database:
    def __init__(self, url: str | None, data_dir: Path, upgrade: bool = True) -> None:
        """Without `upgrade`, a database that is empty or of an older format is refused."""
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        address = address_of(url, data_dir)
        path = file_of(address)
        self.folder = path.parent if path else data_dir
        """What the processes of this machine that use the database have in common."""
        self.is_local = path is not None
        self._engine = _sqlite_engine(address) if self.is_local else _postgres_engine(address)
        # SQLite takes one writer at a time and has the others poll; a lock wakes them at once.
        self._writing = threading.Semaphore(1 if self.is_local else _POSTGRES_WRITERS)
        self._file = SqliteFile(path, self._writing) if path else None
        self._outage: Unavailable | None = None
        self._probing = threading.Lock()
        self.back_since = float("-inf")
        """When the last outage was found to be over, by `time.monotonic`."""
        if self._file:
            self._file.make_room()
        try:
            self._migrate(upgrade)
        except BaseException as error:
            self.close()
            if isinstance(error, exc.DatabaseError):  # Such as a role that may not create tables.
                raise _unavailable(error) from error
            raise
        if self._file:
            self._file.allow_shrinking()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one snapshot."""
        with self._transaction("BEGIN", "REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def write(self, urgent: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. Read what it changes FOR UPDATE.

        On PostgreSQL an `urgent` one does not queue behind writers that wait for a lock.
        """
        with self._write(urgent) as connection:
            yield connection
            if not self._file:
                return
            growth = self._file.require_room(_driver(connection))
            if not self._file.may_defer_checkpoint(growth):
                return
            connection.exec_driver_sql("PRAGMA wal_autocheckpoint = 0")
            connection.detach()  # The setting must not reach another write.
        self._file.needs_scrub = True

    @contextmanager
    def deleting(self, in_bulk: bool = False) -> Iterator[Connection]:
        """A write that goes through on a full disk too. `scrub` or `tend` then finishes it.

        One that is `in_bulk` may drop large values, but must not store any.
        """
        if self._file:
            self._file.make_room()
        with self._write() as connection:
            if in_bulk and self._file and self._file.must_skip_zeros():
                connection.exec_driver_sql("PRAGMA secure_delete = FAST")
                connection.detach()  # Neither the setting nor the cached pages may be used again.
            yield connection
        if self._file:
            self._file.needs_scrub = True

    def scrub(self) -> None:
        """Rid SQLite's files of what was deleted. What a reader holds up is left to `tend`."""
        if self._file:
            self._file.scrub(_SCRUB_SECONDS)

    def tend(self) -> None:
        """Called a few times a second."""
        if self._file:
            if self._file.needs_scrub:
                self.scrub()
            self._file.keep_reserve()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _write(self, urgent: bool = False) -> Iterator[Connection]:
        turn = nullcontext() if urgent and not self.is_local else self._writing
        try:
            with turn, self._transaction("BEGIN IMMEDIATE", "READ COMMITTED") as connection:
                if not self.is_local:
                    connection.execute(_POSTGRES_TIMEOUTS)
                yield connection
        except Unavailable:
            if self._file:  # A write that filled the disk leaves its pages in the log.
                self._file.needs_scrub = True
            raise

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
            self._outage = _unavailable(error)
            raise
        finally:
            if outage:
                self._probing.release()
        if outage:
            self.back_since, self._outage = time.monotonic(), None
        return connection

    def _migrate(self, upgrade: bool) -> None:
        with self._write() as connection:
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
            if not upgrade:
                raise Unavailable(
                    "The database is empty or from an older release. Use that release's way of "
                    "backing it up, or start this release's server on it first."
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
    options = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = sa.create_engine(address, connect_args=options, hide_parameters=True, max_overflow=-1)
    sa.event.listen(engine, "connect", lambda connection, _: configure(connection))
    return engine


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


def _postgres_engine(address: sa.URL) -> sa.Engine:
    # The timeouts turn a server that has gone silent into an error.
    timeouts = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
    address = address.set(drivername="postgresql+psycopg", query=timeouts | dict(address.query))
    # A pooler in transaction mode may run each transaction on another connection, which would not
    # know a prepared statement.
    options = {"prepare_threshold": None}
    return sa.create_engine(address, connect_args=options, hide_parameters=True, pool_pre_ping=True)
