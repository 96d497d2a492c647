"""The records of jobs that answer later, which any worker or replica can read and cancel."""

import time
from collections.abc import Mapping
from typing import Literal, NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from statpredict.errors import NotFound
from statpredict.store.database import Database
from statpredict.store.tables import jobs

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_Condition = sa.ColumnElement[bool]

SILENCE_SECONDS = 10
_KEPT_SECONDS = 7 * 24 * 3600
_UNFINISHED = jobs.c.status.in_(("queued", "running"))


class JobRecord(NamedTuple):
    id: str
    status: Status
    progress: float
    outcome: bytes | None
    """The result or the error, as JSON. A job that failed with none lost its server."""


class JobRecords:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._owner = uuid4().hex

    def create(self, job_id: str) -> None:
        now = self._database.now
        record = jobs.insert().values(
            id=job_id,
            owner=self._owner,
            heartbeat=now,
            status="queued",
            progress=0,
            cancellable=True,
        )
        with self._database.write() as connection:
            connection.execute(jobs.delete().where(jobs.c.heartbeat < now - _KEPT_SECONDS))
            connection.execute(record)

    def get(self, job_id: str) -> JobRecord:
        silent = _UNFINISHED & (jobs.c.heartbeat < self._database.now - SILENCE_SECONDS)
        orphaned = silent & (jobs.c.owner != self._owner)
        query = sa.select(jobs.c.id, jobs.c.status, jobs.c.progress, jobs.c.outcome, orphaned)
        with self._database.read() as connection:
            row = connection.execute(query.where(jobs.c.id == job_id)).first()
        if row is None:
            raise NotFound(f"There is no job {job_id!r}.")
        # No heartbeat gets through an outage, so an owner has some time after one.
        could_beat = time.monotonic() > self._database.last_away + SILENCE_SECONDS
        if row[-1] and could_beat and self._update(job_id, orphaned, status="failed"):
            return self.get(job_id)
        return JobRecord(*row[:-1])

    def beat(self, states: Mapping[str, tuple[Status, float]]) -> list[str]:
        """Record that these jobs are alive. Returns those that were ended from elsewhere."""
        if not states:
            return []
        with self._database.write() as connection:
            return [
                job_id
                for job_id, (status, progress) in states.items()
                if not self._change(connection, job_id, status=status, progress=progress)
            ]

    def cancel(self, job_id: str) -> bool:
        return self._update(job_id, jobs.c.cancellable, status="cancelled")

    def seal(self, job_id: str) -> bool:
        """Rule out a cancel from now on; False if one came first."""
        return self._update(job_id, cancellable=False)

    def finish(self, job_id: str, status: Status, progress: float, outcome: bytes) -> None:
        self._update(job_id, status=status, progress=progress, outcome=outcome)

    def _update(self, job_id: str, *conditions: _Condition, **values: object) -> bool:
        with self._database.write() as connection:
            return self._change(connection, job_id, *conditions, **values)

    def _change(
        self, connection: sa.Connection, job_id: str, *conditions: _Condition, **values: object
    ) -> bool:
        """Only an unfinished job changes, so the first ending stands."""
        update = jobs.update().where(jobs.c.id == job_id, _UNFINISHED, *conditions)
        return (
            connection.execute(update.values(heartbeat=self._database.now, **values)).rowcount > 0
        )
