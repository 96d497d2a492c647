"""The results of studies, as JSON."""

import sqlalchemy as sa

from statpredict.errors import NotFound
from statpredict.store.tables import studies


def add(connection: sa.Connection, study_id: str, result: bytes) -> None:
    connection.execute(studies.insert().values(id=study_id, result=result))


def get(connection: sa.Connection, study_id: str) -> bytes:
    result: bytes | None = connection.scalar(
        sa.select(studies.c.result).where(studies.c.id == study_id)
    )
    if result is None:
        raise _absent(study_id)
    return result


def delete(connection: sa.Connection, study_id: str) -> None:
    if not connection.execute(studies.delete().where(studies.c.id == study_id)).rowcount:
        raise _absent(study_id)


def _absent(study_id: str) -> NotFound:
    return NotFound(f"There is no study {study_id!r}.")
