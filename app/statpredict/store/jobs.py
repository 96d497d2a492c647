"""The records of jobs that answer later, which any worker or replica can read and cancel."""

import time
from collections.abc import Mapping
from typing import Literal, NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from statpredict.errors import NotFound
from statpredict.store import clock, sources
from statpredict.store.database import Database
from statpredict.store.presence import Presence
from statpredict.store.sources import Sources
from statpredict.store.tables import jobs

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_Condition = sa.ColumnElement[bool]

SILENCE_SECONDS = 10
_KEPT_SECONDS = 7 * 24 * 3600
_UNFINISHED = jobs.c.status.in_(("queued", "running"))


class JobRecord(NamedTuple):
    id: str
    request: str | None
    created_at: float
    status: Status
    progress: float
    erased: bool = False
    """The outcome went with the samples, the version or the study that it was made from."""
    outcome: bytes | None = None
    """The result or the error, as JSON. A job that failed with none lost its server."""


_COLUMNS = [jobs.c[name] for name in JobRecord._fields]


class JobRecords:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._owner = uuid4().hex
        self._presence = Presence(database.folder, self._owner)

    def close(self) -> None:
        self._presence.close()

    def create(self, job_id: str, request: str) -> None:
        record = jobs.insert().values(
            id=job_id,
            request=request,
            owner=self._owner,
            status="queued",
            progress=0,
            cancellable=True,
        )
        with self._database.write() as connection:
            now = clock.now(connection)
            expired = jobs.c.heartbeat < now - _KEPT_SECONDS
            sources.drop(connection, sa.select(jobs.c.id).where(expired))
            connection.execute(jobs.delete().where(expired))
            connection.execute(record.values(heartbeat=now, created_at=now))

    def get(self, job_id: str) -> JobRecord:
        self._fail_orphans(jobs.c.id == job_id)
        with self._database.read() as connection:
            row = connection.execute(sa.select(*_COLUMNS).where(jobs.c.id == job_id)).first()
        if row is None:
            raise NotFound(f"There is no job {job_id!r}.")
        return JobRecord(*row)

    def page(self, status: Status | None, cursor: str, limit: int) -> list[JobRecord]:
        """The newest first, without their outcomes."""
        self._fail_orphans(sa.true())
        query = clock.newest_first(jobs, cursor, limit).add_columns(*_COLUMNS[1:-1])
        if status is not None:
            query = query.where(jobs.c.status == status)
        with self._database.read() as connection:
            return [JobRecord(*row) for row in connection.execute(query)]

    def beat(self, states: Mapping[str, tuple[Status, float]]) -> list[str]:
        """Record that these jobs are alive. Returns those that were ended from elsewhere."""
        if not states:
            return []
        with self._database.write(urgent=True) as connection:
            return [
                job_id
                for job_id, (status, progress) in states.items()
                if not _change(connection, job_id, status=status, progress=progress)
            ]

    def cancel(self, job_id: str) -> bool:
        with self._database.write() as connection:
            return _change(connection, job_id, jobs.c.cancellable, status="cancelled")

    def set_cancellable(self, job_id: str, cancellable: bool) -> bool:
        """False if a cancel came first."""
        with self._database.write() as connection:
            return _change(connection, job_id, cancellable=cancellable)

    def finish(
        self, job_id: str, status: Status, progress: float, outcome: bytes, made_from: Sources
    ) -> None:
        with self._database.write() as connection:
            intact = made_from.are_intact(connection)
            ending = {"outcome": outcome} if intact else {"erased": True}
            if _change(connection, job_id, status=status, progress=progress, **ending) and intact:
                made_from.save(connection, job_id)

    def _fail_orphans(self, among: _Condition) -> None:
        """Fail the jobs whose server has died."""
        with self._database.read() as connection:
            # No heartbeat gets through an outage, so an owner has some time after one.
            if time.monotonic() < self._database.back_since + SILENCE_SECONDS:
                return
            silent = _UNFINISHED & (jobs.c.heartbeat < clock.now(connection) - SILENCE_SECONDS)
            query = sa.select(jobs.c.id, jobs.c.owner).where(among, silent)
            suspects = connection.execute(query.where(jobs.c.owner != self._owner)).all()
        # Nor does one get past a long write to SQLite, all of whose servers are on this machine.
        if orphans := [job_id for job_id, owner in suspects if not self._presence.is_here(owner)]:
            with self._database.write() as connection:
                for job_id in orphans:
                    _change(connection, job_id, silent, status="failed")


def _change(
    connection: sa.Connection, job_id: str, *conditions: _Condition, **values: object
) -> bool:
    """Only an unfinished job changes, so the first ending stands."""
    update = jobs.update().where(jobs.c.id == job_id, _UNFINISHED, *conditions)
    return connection.execute(update.values(heartbeat=clock.now(connection), **values)).rowcount > 0
