"""One job: a coordinator that hands its tasks to the back end and waits for them."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple, Protocol, TypeVar
from uuid import uuid4

from statpredict.errors import StatpredictError, TooLarge
from statpredict.service.jobs.backend import Backend, Running
from statpredict.store.jobs import JobRecords, Status

Result = TypeVar("Result")

_POLL_SECONDS = 0.05


class Cancelled(StatpredictError):
    """The job was cancelled, which its record says already."""

    status = 409


class Runner(Protocol):
    """What a piece of work may ask of the job that runs it."""

    def parallel_map(
        self, tasks: Sequence[Callable[[], Result]], share: float = 1
    ) -> list[Result]: ...

    def seal(self) -> None:
        """Call before storing anything: a job that has been cancelled must leave no trace."""


class Work(NamedTuple):
    """A request that has passed its checks."""

    run: Callable[[Runner], dict[str, Any]]
    is_brief: bool = False
    """Takes less time than a worker does to start, and so may run in the server."""


class Job:
    future: Future[dict[str, Any]]

    def __init__(self, backend: Backend, records: JobRecords | None, seconds: float) -> None:
        self.id = uuid4().hex
        self.records = records
        self.status: Status = "queued"
        self.progress = 0.0
        self._backend = backend
        self._seconds = seconds
        self._deadline = float("inf")
        self._stop: StatpredictError | None = None

    def run(self, work: Work) -> dict[str, Any]:
        self.status, self._deadline = "running", time.monotonic() + self._seconds
        self._check()
        return work.run(self)

    def stop(self, reason: StatpredictError) -> None:
        self._stop = reason

    def parallel_map(self, tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
        results: dict[int, Result] = {}
        running: dict[int, Running[Result]] = {}
        before = self.progress
        try:
            while len(results) < len(tasks):
                self._check()
                # Submitting only what can run lets other jobs' tasks take turns with these.
                started = len(results) + len(running)
                for index in range(started, min(len(tasks), len(results) + self._backend.capacity)):
                    running[index] = self._backend.submit(tasks[index])
                wait([task.future for task in running.values()], _POLL_SECONDS, FIRST_COMPLETED)
                for index in [index for index, task in running.items() if task.future.done()]:
                    results[index] = running.pop(index).future.result()
                done = len(results) + sum(task.progress() for task in running.values())
                self.progress = max(self.progress, min(before + share * done / len(tasks), 1.0))
        finally:
            for task in running.values():
                task.kill()
        return [results[index] for index in range(len(tasks))]

    def seal(self) -> None:
        self._check()
        if self.records is not None and not self.records.seal(self.id):
            raise Cancelled("The job was cancelled.")

    def _check(self) -> None:
        if self._stop is not None:
            raise self._stop
        if time.monotonic() > self._deadline:
            raise TooLarge(f"The job was stopped at the time limit of {self._seconds:g} seconds.")
