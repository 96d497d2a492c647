"""Model versions in the database. Change them within `Registry.changing`."""

from dataclasses import dataclass, field
from typing import NamedTuple

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.errors import Conflict, NotFound, TooLarge
from statpredict.store import sources
from statpredict.store.sessions import Session
from statpredict.store.tables import NAME_LENGTH, alias_moves, aliases, names, registry, versions

# PostgreSQL stores a gigabyte a value, but reads and dumps only half that, since it does so in hex.
MAX_MODEL_BYTES = 500 * 2**20


@dataclass
class Lineage:
    """What exists under one name."""

    versions: set[int] = field(default_factory=set)
    aliases: dict[str, int] = field(default_factory=dict)


class Stored(NamedTuple):
    content: bytes
    session_revision: int | None
    """The revision of the samples that the model was fitted on; None if it was not fitted here."""


def touch(connection: Connection, name: str) -> None:
    """Mark a name as changed. The lock on the registry's one row puts all changes in order."""
    if len(name) > NAME_LENGTH:
        raise NotFound(f"There is no session or model named {name!r}.")
    bump = registry.update().values(revision=registry.c.revision + 1)
    revision = connection.scalar(bump.returning(registry.c.revision))
    marked = connection.execute(names.update().where(names.c.name == name), {"revision": revision})
    if not marked.rowcount:
        connection.execute(names.insert(), {"name": name, "last_version": 0, "revision": revision})


def changes(connection: Connection, since: int) -> tuple[int, dict[str, Lineage]]:
    """The present revision, and the names that have changed since an earlier one."""
    newer = names.c.revision > since
    changed = connection.execute(sa.select(names.c.name, names.c.revision).where(newer)).all()
    lineages = {name: Lineage() for name, _ in changed}
    if changed:
        chosen = sa.select(names.c.name).where(newer)
        # As one text a name, since a row for each of thousands of versions would slow every fit.
        listing = sa.func.aggregate_strings(sa.cast(versions.c.version, sa.Text), ",")
        numbers = sa.select(versions.c.name, listing).where(versions.c.name.in_(chosen))
        for name, listed in connection.execute(numbers.group_by(versions.c.name)):
            lineages[name].versions.update(orjson.loads(f"[{listed}]"))
        for row in connection.execute(aliases.select().where(aliases.c.name.in_(chosen))):
            lineages[row.name].aliases[row.alias] = row.version
    return max((revision for _, revision in changed), default=since), lineages


def add(
    connection: Connection, name: str, content: bytes, summary: bytes, fitted_on: Session | None
) -> int:
    """Raises `Erased` if it was fitted on samples that have been erased since."""
    if len(content) > MAX_MODEL_BYTES:
        raise TooLarge(
            f"The model takes {len(content) >> 20:,} MiB; the limit is {MAX_MODEL_BYTES >> 20} MiB."
        )
    noted = sources.current()
    noted.require_samples(connection)
    bump = names.update().where(names.c.name == name).values(last_version=names.c.last_version + 1)
    number: int = connection.scalars(bump.returning(names.c.last_version)).one()
    row = {"name": name, "version": number, "summary": summary, "content": content}
    if fitted_on is not None:
        row |= {"session_revision": fitted_on.revision, "next_serial": fitted_on.next_serial}
        noted.samples[name] = fitted_on
    connection.execute(versions.insert(), row)
    noted.versions.add((name, number))
    return number


def read(connection: Connection, name: str, number: int) -> Stored:
    query = sa.select(versions.c.content, versions.c.session_revision).where(_is(name, number))
    if (row := connection.execute(query).first()) is None:
        raise no_version(name, number)
    return Stored(*row)


def size(connection: Connection, name: str, number: int) -> int:
    query = sa.select(sa.func.length(versions.c.content)).where(_is(name, number))
    if (n_bytes := connection.scalar(query)) is None:
        raise no_version(name, number)
    return int(n_bytes)


def require(connection: Connection, name: str, number: int) -> None:
    if not connection.scalar(sa.select(sa.exists().where(_is(name, number)))):
        raise no_version(name, number)


def summaries(
    connection: Connection, only: str | None, after: tuple[str, int], limit: int
) -> list[tuple[str, int, bytes]]:
    key = (versions.c.name, versions.c.version)
    query = sa.select(*key, versions.c.summary).where(sa.tuple_(*key) > after)
    if only is not None:
        query = query.where(versions.c.name == only)
    return [tuple(row) for row in connection.execute(query.order_by(*key).limit(limit))]


def fitted_on(connection: Connection, name: str, serial: int) -> list[int]:
    """The versions that were fitted after this sample arrived."""
    saw_it = (versions.c.name == name) & (versions.c.next_serial > serial)
    return sorted(connection.scalars(sa.select(versions.c.version).where(saw_it)))


def delete(connection: Connection, name: str, number: int | None = None) -> None:
    """Delete one version, or all of a name's, with what was made from them."""
    pointers = aliases.select().where(aliases.c.name == name)
    for row in connection.execute(pointers).all():
        if number in (None, row.version):
            raise Conflict(
                f"The alias {row.alias!r} points at '{name}@{row.version}'; "
                "move or delete the alias first."
            )
    if number is None:
        for table in (versions, alias_moves):
            connection.execute(table.delete().filter_by(name=name))
        sources.forget_session(connection, name)
    elif connection.execute(versions.delete().where(_is(name, number))).rowcount:
        sources.forget_version(connection, name, number)
    else:
        raise no_version(name, number)


def no_version(name: str, number: int) -> NotFound:
    return NotFound(f"Model {name!r} has no version {number}.")


def no_alias(name: str, alias: str) -> NotFound:
    return NotFound(f"Model {name!r} has no alias {alias!r}.")


def _is(name: str, number: int) -> sa.ColumnElement[bool]:
    return (versions.c.name == name) & (versions.c.version == number)
