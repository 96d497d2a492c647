"""Sessions' own records. Their samples are in `samples`, and their models in `versions`."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.core.packing import pack, unpack
from statpredict.errors import Conflict, NotFound
from statpredict.models.families import Options
from statpredict.models.losses import Loss
from statpredict.store.tables import chunks, sample_ids, sessions, versions
from statpredict.tables.schema import Schema


@dataclass(frozen=True)
class Definition:
    schema: Schema
    options: Options
    loss: Loss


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


def delete(connection: Connection, session: Session) -> None:
    for table in (chunks, sample_ids):
        connection.execute(table.delete().where(table.c.session == session.key))
    connection.execute(sessions.delete().where(sessions.c.key == session.key))


def _session(row: sa.Row[Any]) -> Session:
    definition = unpack(row.definition, Definition)
    return Session(row.name, row.key, definition, row.n_samples, row.next_serial, row.revision)
