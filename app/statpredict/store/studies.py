"""The results of studies, as JSON."""

from typing import NamedTuple

import sqlalchemy as sa

from statpredict.errors import NotFound
from statpredict.store import clock, sources
from statpredict.store.tables import studies


class Listed(NamedTuple):
    id: str
    kind: str
    created_at: float
    names: list[str]


def add(connection: sa.Connection, study_id: str, kind: str, result: bytes) -> None:
    """Raises `Erased` if it was made from samples that have been erased since."""
    noted = sources.current()
    noted.require_samples(connection)
    row = {"id": study_id, "kind": kind, "result": result, "created_at": clock.now(connection)}
    connection.execute(studies.insert().values(row))
    noted.save(connection, study_id)
    noted.studies.add(study_id)


def get(connection: sa.Connection, study_id: str) -> bytes:
    result: bytes | None = connection.scalar(
        sa.select(studies.c.result).where(studies.c.id == study_id)
    )
    if result is None:
        raise _absent(study_id)
    return result


def page(connection: sa.Connection, cursor: str, limit: int) -> list[Listed]:
    query = clock.newest_first(studies, cursor, limit)
    rows = connection.execute(query.add_columns(studies.c.kind, studies.c.created_at)).all()
    names = sources.names_of(connection, [row.id for row in rows])
    return [Listed(row.id, row.kind, row.created_at, names[row.id]) for row in rows]


def delete(connection: sa.Connection, study_id: str) -> None:
    if not connection.execute(studies.delete().where(studies.c.id == study_id)).rowcount:
        raise _absent(study_id)
    sources.forget_study(connection, study_id)


def _absent(study_id: str) -> NotFound:
    return NotFound(f"There is no study {study_id!r}.")
