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
from statpredict.errors import Busy, StatpredictError, Unavailable
from statpredict.service.jobs.backend import Backend
from statpredict.service.jobs.job import Cancelled, Job, Work
from statpredict.service.jobs.turns import Turns
from statpredict.service.replies import Reply, problem, to_json
from statpredict.store.jobs import JobRecords

Result = TypeVar("Result")

_SERVER_GONE = Unavailable("The server that ran this job stopped before the job ended.")

logger = logging.getLogger(__name__)


class InServer:
    """Runs brief work on the calling thread."""

    def parallel_map(self, tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
        return serial_map(tasks)

    def seal(self) -> None:
        """Nothing can cancel such work."""


class JobQueue:
    def __init__(self, backend: Backend, records: JobRecords, limits: Limits, width: int) -> None:
        self.backend = backend
        self._records = records
        self._limits = limits
        self._width = width
        self._turns = Turns(backend)
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._coordinators = ThreadPoolExecutor(width, "job")

    def __len__(self) -> int:
        return len(self._jobs)

    def submit(self, work: Work, recorded: bool) -> Job:
        """A job that nobody waits for is `recorded`, so that it can be looked up and cancelled."""
        self.backend.require_workers()
        job = Job(
            self.backend,
            self._turns,
            self._records if recorded else None,
            self._limits.max_job_seconds,
        )
        with self._lock:
            if len(self._jobs) >= self._width + self._limits.max_queued_jobs:
                raise Busy(f"The queue is full: {self._limits.max_queued_jobs} jobs are waiting.")
            if recorded:
                self._records.create(job.id)
            job.future = self._coordinators.submit(job.run, work)
            self._jobs[job.id] = job
        job.future.add_done_callback(lambda _: self._conclude(job))
        return job

    def describe(self, job_id: str) -> Reply:
        _, status, progress, outcome = self._records.get(job_id)
        if status in ("queued", "running") and (job := self._jobs.get(job_id)):
            status, progress = job.status, job.progress
        content = None if outcome is None else orjson.Fragment(outcome)
        return {
            "id": job_id,
            "status": status,
            "progress": progress,
            "result": content if status == "succeeded" else None,
            "error": (content or problem(_SERVER_GONE)) if status == "failed" else None,
        }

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
                self._conclude(job)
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

    def _conclude(self, job: Job) -> None:
        # If the database is away, the job stays listed and `tend` tries again.
        with suppress(Unavailable):
            if job.records is not None:
                if (error := _error_of(job.future)) is None:
                    job.records.finish(job.id, "succeeded", 1.0, to_json(job.future.result()))
                else:
                    job.records.finish(job.id, "failed", job.progress, to_json(problem(error)))
            self._jobs.pop(job.id, None)


def _error_of(future: Future[Any]) -> StatpredictError | None:
    error = _SERVER_GONE if future.cancelled() else future.exception()
    if error is None or isinstance(error, StatpredictError):
        return error
    logger.error("job failed", exc_info=error)
    return StatpredictError("The job failed unexpectedly; the server's log has the cause.")
