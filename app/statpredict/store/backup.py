"""Backups. Of either database, a backup is one SQLite file that holds one moment's data."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.errors import Conflict, Invalid, NotFound, Unavailable
from statpredict.store.database import FILE_NAME, Database, address_of, file_of
from statpredict.store.tables import metadata, registry, sample_ids

_IDS_A_BATCH = 10_000


def back_up(url: str | None, data_dir: Path, target: Path) -> None:
    """Copy the database while its servers go on. It reads once, so writes cannot prolong it."""
    source = file_of(address_of(url, data_dir))
    if source is not None and not source.is_file():
        raise NotFound(f"There is no database at {source}.")
    if target.exists():
        raise Conflict(f"{target} exists already; choose another name.")
    with _made_whole(target) as draft:
        if source is not None:
            with closing(sqlite3.connect(source)) as connection:
                connection.execute("VACUUM INTO ?", [str(draft)])
            return
        with (
            closing(Database(url, draft.parent, upgrade=False)) as database,
            closing(Database(None, draft.parent)) as copy,
            database.read() as reading,
            copy.write() as writing,
        ):
            _copy_rows(reading, writing)


def restore(url: str | None, data_dir: Path, backup: Path) -> None:
    """Fill a database that holds nothing yet, so that a restore never loses data."""
    _require_sound(backup)
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (target := file_of(address_of(url, data_dir))) is not None:
        # SQLite would apply a log that was left behind to the restored file.
        for found in (target, target.with_name(f"{target.name}-wal")):
            if found.exists():
                raise Conflict(f"{found} exists already; restore into an empty data folder.")
        with _made_whole(target) as draft:
            _upgraded_copy(backup, draft.parent).close()
        return
    with (
        TemporaryDirectory(dir=data_dir) as folder,
        closing(_upgraded_copy(backup, Path(folder))) as copy,
        closing(Database(url, data_dir)) as database,
        copy.read() as reading,
        database.write() as writing,
    ):
        writing.execute(registry.select().with_for_update())
        tables = (table for table in metadata.sorted_tables if table is not registry)
        if any(writing.scalar(sa.select(sa.exists().select_from(table))) for table in tables):
            raise Conflict("The database has been used already; restore into an empty one.")
        _copy_rows(reading, writing)


def _upgraded_copy(backup: Path, folder: Path) -> Database:
    shutil.copyfile(backup, folder / FILE_NAME)
    return Database(None, folder)


def _require_sound(backup: Path) -> None:
    if not backup.is_file():
        raise NotFound(f"There is no file {backup}.")
    try:
        address = f"{backup.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.execute("SELECT version_num, revision FROM alembic_version, registry")
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        verdict = error
    if verdict != "ok":
        raise Invalid(f"{backup} is damaged, or is not a backup: {verdict}.")


def _copy_rows(reading: Connection, writing: Connection) -> None:
    writing.execute(registry.delete())
    for table in metadata.sorted_tables:
        # One row of the other tables may hold a whole model.
        batch = _IDS_A_BATCH if table is sample_ids else 1
        with reading.execute(sa.select(table).execution_options(yield_per=batch)) as rows:
            for some in rows.partitions():
                writing.execute(table.insert(), [row._asdict() for row in some])


@contextmanager
def _made_whole(target: Path) -> Iterator[Path]:
    """A path to write to, whose file becomes `target` once it is complete and on disk."""
    if not target.parent.is_dir():
        raise NotFound(f"There is no folder {target.parent}.")
    with TemporaryDirectory(dir=target.parent, prefix=".statpredict-") as folder:
        draft = Path(folder, FILE_NAME)
        try:
            yield draft
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"The database could not be copied: {error}.") from error
        # Closing a database empties its log into it, unless the disk is full.
        if draft.with_name(f"{FILE_NAME}-wal").exists():
            raise Unavailable(f"The disk has no room for {target}.")
        draft.chmod(0o600)
        _sync(draft, os.O_RDWR)
        draft.replace(target)
    if sys.platform != "win32":  # It cannot open a folder.
        _sync(target.parent, os.O_RDONLY)


def _sync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
