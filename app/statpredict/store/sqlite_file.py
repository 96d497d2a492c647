"""The upkeep of SQLite's file: deleted content leaves it, and a full disk can still be freed.

SQLite writes each change to a log first, and a checkpoint copies it to the file. So deleted content
lasts until the log is emptied, and a deletion needs room before it gives any back.
"""

import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from statpredict.core.capacity import largest_file
from statpredict.errors import Unavailable

LOCK_WAIT_SECONDS = 60
_MOST_RESERVED_BYTES = 8 * 2**20
_LARGE_WRITE_BYTES = 16 * 2**20
_PAGES_A_STEP = 512
# The longest that emptying the log keeps writers waiting, for readers that are about to end.
_READER_WAIT_SECONDS = 0.2
_INCREMENTAL = 2

logger = logging.getLogger(__name__)


def configure(connection: sqlite3.Connection) -> None:
    if not _pragma(connection, "page_count"):
        connection.execute(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
    _switch_to_wal(connection)
    for pragma in ("synchronous = FULL", "secure_delete = ON", "journal_size_limit = 67108864"):
        connection.execute(f"PRAGMA {pragma}")


class SqliteFile:
    def __init__(self, path: Path, writing: threading.Semaphore) -> None:
        self.path = path
        self.needs_scrub = True  # The last server may have died before it had scrubbed.
        self._reserve = path.with_name(f"{path.name}-reserve")
        self._shrinks = True
        self._writing = writing
        self._scrubbing = threading.Lock()
        self._held_back_at: int | None = None
        """How far the log had been copied when a reader was last found in the way."""

    def allow_shrinking(self) -> None:
        """A file of format 1 has to be rewritten once for that."""
        with closing(self._connect(LOCK_WAIT_SECONDS)) as connection:
            if _pragma(connection, "auto_vacuum") == _INCREMENTAL:
                return
            try:
                connection.executescript(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")
            except sqlite3.OperationalError as error:
                self._shrinks = False
                logger.warning("The database will not shrink until a later start: %s", error)

    def require_room(self, connection: sqlite3.Connection) -> int:
        """Refuse a write that fits the log but not the file: that log could never be emptied.

        Gives the bytes by which a checkpoint will grow the file.
        """
        size = _pragma(connection, "page_count") * _pragma(connection, "page_size")
        growth = size - self.path.stat().st_size
        if growth > 0 and growth + _reserved_for(size) > self._room():
            raise Unavailable(
                "The disk is full. Delete sessions, models or studies to give space back."
            )
        return growth

    def may_defer_checkpoint(self, growth: int) -> bool:
        """Whether a large write may leave it to the next scrub to copy it from the log.

        Not while a scrub is due or running, or the log could grow without bound.
        """
        return growth > _LARGE_WRITE_BYTES and not (self.needs_scrub or self._scrubbing.locked())

    def must_skip_zeros(self) -> bool:
        """Whether the log may lack room for the zeros that would overwrite a large deletion.

        The deleted pages then go with the next scrub, which overwrites them or cuts them off.
        """
        return self._shrinks and self._room() < self.path.stat().st_size + _MOST_RESERVED_BYTES

    def make_room(self) -> None:
        """Give up the reserve, if the disk is nearly full."""
        if shutil.disk_usage(self.path.parent).free < _MOST_RESERVED_BYTES:
            self._reserve.unlink(missing_ok=True)

    def keep_reserve(self) -> None:
        """Hold some of the disk back for deletions, in case another program fills the rest."""
        wanted = _reserved_for(self.path.stat().st_size)
        with suppress(OSError), self._reserve.open("ab") as file:
            missing = wanted - file.tell()
            if missing < 0:
                file.truncate(wanted)
            elif missing > 0 and not self.needs_scrub and self._room() > missing + wanted:
                file.write(os.urandom(missing))  # A file system might compress zeros away.

    def scrub(self, seconds: float) -> None:
        """Empty the log and give free pages back. What is left stays in `needs_scrub`."""
        self.needs_scrub, deadline = True, time.monotonic() + seconds
        if not self._scrubbing.acquire(timeout=seconds):
            return
        # Cleared first, so that a deletion that comes meanwhile is not forgotten.
        self.needs_scrub = done = False
        try:
            self.make_room()
            with suppress(sqlite3.OperationalError):
                done = self._scrub_until(deadline)
        finally:
            if not done:
                self.needs_scrub = True
            self._scrubbing.release()

    def _scrub_until(self, deadline: float) -> bool:
        with closing(self._connect(_READER_WAIT_SECONDS)) as connection:
            while self._empty_log(connection):
                if not (self._shrinks and _pragma(connection, "freelist_count")):
                    return True
                if time.monotonic() > deadline:
                    break
                # In steps, so that the log stays small and writers get their turns.
                with self._turn_to_write():
                    connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_A_STEP})")
        return False

    def _empty_log(self, connection: sqlite3.Connection) -> bool:
        # This checkpoint locks nobody out, and stops where the oldest reader began.
        _, n_logged, n_copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if self._held_back_at == n_copied < n_logged:
            return False
        with self._turn_to_write():
            busy, _, n_copied = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        self._held_back_at = n_copied if busy else None
        return not busy

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if not self._writing.acquire(timeout=_READER_WAIT_SECONDS):
            raise sqlite3.OperationalError("a long write is under way")
        try:
            yield
        finally:
            self._writing.release()

    def _connect(self, wait_seconds: float) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=wait_seconds, isolation_level=None)
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _room(self) -> int:
        """By how many bytes the file could grow."""
        free = shutil.disk_usage(self.path.parent).free
        return int(min(free, largest_file() - self.path.stat().st_size))


def _reserved_for(size: int) -> int:
    return min(2 * size, _MOST_RESERVED_BYTES)


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # The switch upgrades a read lock, for which SQLite does not wait, as that could deadlock.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
