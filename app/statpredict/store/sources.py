"""What a job or a study was made from, so that an erasure can reach it.

The store notes each session's samples and each version that it hands out while `tracking`, so work
need not declare what it reads. The notes are saved with the work's result.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.errors import Conflict, NotFound
from statpredict.store import sessions
from statpredict.store.sessions import Session
from statpredict.store.tables import jobs, sources, studies, versions

# In the table, version 0 stands for a session's samples. No session can have these two names.
_SAMPLES, _ANYTHING, _STUDY = 0, "*", "study:"


class Erased(Conflict):
    """Samples were erased after the work had read them."""


@dataclass
class Sources:
    samples: dict[str, Session] = field(default_factory=dict)
    """Each session as it was when its samples were read."""
    versions: set[tuple[str, int]] = field(default_factory=set)
    studies: set[str] = field(default_factory=set)

    def require_samples(self, connection: Connection, lock: bool = True) -> None:
        """With `lock`, no erasure comes between this check and the end of the transaction."""
        for name, then in sorted(self.samples.items()):
            now = sessions.get(connection, name, lock)
            sessions.require_same(then, now)
            if now.erasures != then.erasures:
                raise Erased(
                    f"Samples of session {name!r} were erased while the job ran, "
                    "so nothing was stored. Send the request again."
                )

    def are_intact(self, connection: Connection) -> bool:
        """Whether all of them still exist, as they then do until the transaction ends."""
        try:
            self.require_samples(connection)
        except (NotFound, Conflict):
            return False
        queries: list[sa.Select[str]] = [
            sa.select(versions.c.name).filter_by(name=name, version=number)
            for name, number in sorted(self.versions)
        ]
        queries += [sa.select(studies.c.id).filter_by(id=one) for one in sorted(self.studies)]
        return all(connection.scalar(query.with_for_update(read=True)) for query in queries)

    def save(self, connection: Connection, record_id: str) -> None:
        rows = [
            *((name, _SAMPLES, session.next_serial) for name, session in self.samples.items()),
            *((name, number, None) for name, number in self.versions),
            *((_STUDY + study_id, _SAMPLES, None) for study_id in self.studies),
        ]
        if rows:
            connection.execute(sources.insert().values([(record_id, *row) for row in rows]))


_current: ContextVar[Sources | None] = ContextVar("sources", default=None)


@contextmanager
def tracking(noted: Sources) -> Iterator[None]:
    token = _current.set(noted)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Sources:
    """Outside `tracking`, notes go nowhere."""
    return _current.get() or Sources()


def names_of(connection: Connection, record_ids: Sequence[str]) -> dict[str, list[str]]:
    """For each record, the sessions and models that it was made from."""
    names: dict[str, list[str]] = {record_id: [] for record_id in record_ids}
    query = sa.select(sources.c.record, sources.c.name).where(sources.c.record.in_(record_ids))
    for record_id, name in connection.execute(query.distinct().order_by(sources.c.name)):
        names[record_id].append(name)
    return names


def forget_samples(connection: Connection, name: str, serial: int) -> list[str]:
    """Erase the outcomes and studies that saw this sample or a later one. Returns the studies."""
    saw_it = (sources.c.name == name) & (sources.c.next_serial > serial)
    _erase_outcomes(connection, saw_it)
    return _delete_studies(connection, saw_it)


def forget_session(connection: Connection, name: str) -> None:
    _erase_outcomes(connection, sources.c.name == name)
    _delete_studies(connection, sources.c.name == name)


def forget_version(connection: Connection, name: str, number: int) -> None:
    """Its `monitor` studies go too, since they quote its categories. Others hold only figures."""
    used_it = (sources.c.name == name) & (sources.c.version == number)
    _erase_outcomes(connection, used_it)
    monitors = sa.select(studies.c.id).where(studies.c.kind == "monitor").correlate(None)
    _delete_studies(connection, used_it & sources.c.record.in_(monitors))


def forget_study(connection: Connection, study_id: str) -> None:
    _erase_outcomes(connection, sources.c.name == _STUDY + study_id)
    drop(connection, [study_id])


def drop(connection: Connection, record_ids: Sequence[str] | sa.Select[str]) -> None:
    connection.execute(sources.delete().where(sources.c.record.in_(record_ids)))


def _erase_outcomes(connection: Connection, made_from: sa.ColumnElement[bool]) -> None:
    records = sa.select(sources.c.record).where(made_from | (sources.c.name == _ANYTHING))
    connection.execute(
        jobs.update().where(jobs.c.id.in_(records)).values(outcome=None, erased=True)
    )
    drop(connection, sa.select(jobs.c.id).where(jobs.c.id.in_(records)))


def _delete_studies(connection: Connection, made_from: sa.ColumnElement[bool]) -> list[str]:
    records = sa.select(sources.c.record).where(made_from)
    doomed = studies.delete().where(studies.c.id.in_(records))
    deleted: list[str] = sorted(connection.scalars(doomed.returning(studies.c.id)))
    for study_id in deleted:  # There may be more than one statement can list.
        drop(connection, [study_id])
    return deleted
