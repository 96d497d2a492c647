"""The bounded queue of this process's jobs, and the upkeep of their records."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

import orjson

from statpredict.core.limits import Limits
from statpredict.core.parallel import serial_map
from statpredict.errors import Busy, NotFound, StatpredictError, Unavailable
from statpredict.service.jobs.backend import Backend
from statpredict.service.jobs.job import Cancelled, Job, JobContext, Work
from statpredict.service.jobs.turns import Turns
from statpredict.service.replies import Reply, page_of, problem, to_json
from statpredict.store.clock import cursor_after, rfc_3339
from statpredict.store.database import Database
from statpredict.store.jobs import JobRecord, JobRecords, Status

Result = TypeVar("Result")

_SERVER_GONE = Unavailable("The server that ran this job stopped before the job ended.")
_ERASED = NotFound(
    "The job's outcome was erased with samples, a version or a study that it was made from."
)

logger = logging.getLogger(__name__)


class InServer:
    """Runs brief work on the calling thread."""

    def parallel_map(self, tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
        return serial_map(tasks)

    def seal(self) -> None:
        """Nothing can cancel such work."""


class JobQueue:
    def __init__(
        self, backend: Backend, database: Database, records: JobRecords, limits: Limits, width: int
    ) -> None:
        self.backend = backend
        self._context = JobContext(backend, Turns(backend), database, limits.max_job_seconds)
        self._records = records
        self._limits = limits
        self._places = threading.Semaphore(width + limits.max_queued_jobs)
        self._jobs: dict[str, Job] = {}
        self._coordinators = ThreadPoolExecutor(width, "job")

    def count(self, status: Status) -> int:
        """How many of this process's jobs are queued, or running."""
        return sum(job.status == status for job in list(self._jobs.values()))

    def submit(self, prepare: Callable[[], Work], request: str | None = None) -> Job:
        """A job that nobody waits for names its `request`, and is recorded for later look-ups.

        Brief work that somebody waits for is done before this returns.
        """
        job = Job(prepare, self._context, None if request is None else self._records)
        if job.work.is_brief and request is None:
            job.future = Future()
            job.future.set_result(job.run(InServer()))
            return job
        self.backend.require_workers()
        if not self._places.acquire(blocking=False):
            raise Busy(f"The queue is full: {self._limits.max_queued_jobs} jobs are waiting.")
        try:
            if request is not None:
                self._records.create(job.id, request)
            job.future = self._coordinators.submit(job.run)
        except BaseException:
            self._places.release()
            raise
        self._jobs[job_id := job.id] = job
        # By its id, since a cycle through the future would keep the request's rows in memory.
        job.future.add_done_callback(lambda _: self._conclude(job_id))
        return job

    def abandon(self, job: Job) -> None:
        """Nobody waits for it any longer. This does not block."""
        job.stop(Cancelled("The job was cancelled."))
        job.future.cancel()

    def describe(self, job_id: str) -> Reply:
        record = self._records.get(job_id)
        content = None if record.outcome is None else orjson.Fragment(record.outcome)
        ending: Reply = {"result": None, "error": None}
        if record.erased:
            ending["error"] = problem(_ERASED)
        elif record.status == "succeeded":
            ending["result"] = content
        elif record.status == "failed":
            ending["error"] = content or problem(_SERVER_GONE)
        return self._view(record) | ending

    def page(self, status: Status | None, cursor: str, limit: int) -> Reply:
        found = self._records.page(status, cursor, limit + 1)
        return page_of(found, limit, self._view, lambda one: cursor_after(one.created_at, one.id))

    def cancel(self, job_id: str) -> Reply:
        if self._records.cancel(job_id):
            self._stop(job_id, Cancelled("The job was cancelled."))
        return self.describe(job_id)

    def tend(self) -> None:
        """Keep the records alive, obey cancels sent to other workers, and retry lost endings."""
        self.backend.tend()
        recorded = [job for job in list(self._jobs.values()) if job.records is not None]
        for job in recorded:
            if job.future.done():
                self._conclude(job.id)
        states = {job.id: (job.status, job.progress) for job in recorded if not job.future.done()}
        for job_id in self._records.beat(states):
            self._stop(job_id, Cancelled("The job was cancelled."))

    def drain(self, seconds: float) -> None:
        """Let jobs finish for a while, then end the rest."""
        wait([job.future for job in list(self._jobs.values())], seconds)
        for job_id in list(self._jobs):
            self._stop(job_id, _SERVER_GONE)
        self._coordinators.shutdown()
        self.backend.close()

    def _stop(self, job_id: str, reason: StatpredictError) -> None:
        if job := self._jobs.get(job_id):
            job.stop(reason)
            if job.records is not None:  # Otherwise a request waits to be told the reason.
                job.future.cancel()

    def _conclude(self, job_id: str) -> None:
        if (job := self._jobs.get(job_id)) is None:
            return
        # If the database is away, the job stays listed and `tend` tries again.
        with suppress(Unavailable):
            if job.records is not None:
                if (error := _error_of(job.future)) is None:
                    result = to_json(job.future.result())
                    job.records.finish(job.id, "succeeded", 1.0, result, job.sources)
                else:
                    refusal = to_json(problem(error))
                    job.records.finish(job.id, "failed", job.progress, refusal, job.sources)
            if self._jobs.pop(job_id, None):
                self._places.release()

    def _view(self, record: JobRecord) -> Reply:
        status, progress = record.status, record.progress
        if status in ("queued", "running") and (job := self._jobs.get(record.id)):
            status, progress = job.status, job.progress
        return {
            "id": record.id,
            "request": record.request,
            "created_at": rfc_3339(record.created_at),
            "status": status,
            "progress": progress,
        }


def _error_of(future: Future[Any]) -> StatpredictError | None:
    error = _SERVER_GONE if future.cancelled() else future.exception()
    if error is None or isinstance(error, StatpredictError):
        return error
    logger.error("job failed", exc_info=error)
    return StatpredictError("The job failed unexpectedly; the server's log has the cause.")
