"""Sessions' own records. Their samples are in `samples`, and their models in `versions`."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.bayes.distributions import Distribution
from statpredict.core.packing import pack, unpack
from statpredict.errors import Conflict, NotFound
from statpredict.models.auto import ModelChoice
from statpredict.models.losses import Loss
from statpredict.store.database import Database
from statpredict.store.tables import chunks, deleted_sessions, sample_ids, sessions, versions
from statpredict.tables.schema import Schema

_IDS_A_STEP = 20_000


@dataclass(frozen=True)
class Definition:
    schema: Schema
    options: ModelChoice
    loss: Loss
    distribution: Distribution | None = None
    """Where the samples come from, if that is known."""


@dataclass(frozen=True)
class Session:
    name: str
    key: str
    """Tells this session from a deleted one of the same name."""
    definition: Definition
    n_samples: int = 0
    next_serial: int = 0
    """Samples are numbered in the order of arrival."""
    revision: int = 0
    """Counts the changes to the samples."""
    erasures: int = 0
    """Counts those that erased some."""


def create(connection: Connection, name: str, definition: Definition) -> Session:
    if exists(connection, name):
        raise Conflict(f"A session named {name!r} exists already.")
    if connection.scalar(sa.select(sa.exists().where(versions.c.name == name))):
        raise Conflict(f"A model named {name!r} exists already.")
    session = Session(name, uuid4().hex, definition)
    connection.execute(sessions.insert(), vars(session) | {"definition": pack(definition)})
    return session


def exists(connection: Connection, name: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(sessions.c.name == name))))


def get(connection: Connection, name: str, lock: bool = False) -> Session:
    query = sessions.select().where(sessions.c.name == name)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise NotFound(f"There is no session named {name!r}.")
    return _session(row)


def page(connection: Connection, after: str, limit: int) -> list[Session]:
    query = sessions.select().where(sessions.c.name > after).order_by(sessions.c.name).limit(limit)
    return [_session(row) for row in connection.execute(query)]


def save(connection: Connection, old: Session, new: Session) -> None:
    changes = {name: value for name, value in vars(new).items() if value != getattr(old, name)}
    if "definition" in changes:
        changes["definition"] = pack(new.definition)
    if changes:
        connection.execute(sessions.update().where(sessions.c.key == old.key), changes)


def require_same(then: Session, now: Session) -> None:
    if now.key != then.key:
        raise Conflict(f"Session {then.name!r} was deleted and made again while the job ran.")


def delete(connection: Connection, session: Session) -> None:
    """Its index of ids is left to `sweep`."""
    connection.execute(chunks.delete().where(chunks.c.session == session.key))
    connection.execute(sessions.delete().where(sessions.c.key == session.key))
    connection.execute(deleted_sessions.insert().values(key=session.key))


def sweep(database: Database) -> bool:
    """Delete some of a deleted session's ids. False if none were left.

    All at once, they could need more log than a full disk has room for.
    """
    with database.read() as connection:
        key = connection.scalar(deleted_sessions.select().limit(1))
    if key is None:
        return False
    with database.deleting() as connection:
        doomed = sample_ids.c.session == key
        digests = sa.select(sample_ids.c.digest).where(doomed).order_by(sample_ids.c.digest)
        if (bound := connection.scalar(digests.offset(_IDS_A_STEP).limit(1))) is None:
            connection.execute(deleted_sessions.delete().filter_by(key=key))
        else:
            doomed &= sample_ids.c.digest < bound
        connection.execute(sample_ids.delete().where(doomed))
    database.scrub()
    return True


def _session(row: sa.Row[Any]) -> Session:
    definition = unpack(row.definition, Definition)
    counts = row.n_samples, row.next_serial, row.revision, row.erasures
    return Session(row.name, row.key, definition, *counts)
