"""One job: a coordinator that hands its tasks to the back end and waits for them."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol, TypeVar
from uuid import uuid4

from statpredict.errors import StatpredictError, TooLarge
from statpredict.service.jobs.backend import Backend
from statpredict.service.jobs.tasks import Tasks
from statpredict.service.jobs.turns import Turns
from statpredict.store.jobs import JobRecords, Status

Result = TypeVar("Result")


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

    def __init__(
        self, backend: Backend, turns: Turns, records: JobRecords | None, seconds: float
    ) -> None:
        self.id = uuid4().hex
        self.records = records
        self.status: Status = "queued"
        self._tasks = Tasks(backend, turns, self._check)
        self._seconds = seconds
        self._deadline = float("inf")
        self._stop: StatpredictError | None = None

    @property
    def progress(self) -> float:
        return self._tasks.progress

    def run(self, work: Work) -> dict[str, Any]:
        self.status, self._deadline = "running", time.monotonic() + self._seconds
        self._check()
        try:
            return work.run(self)
        finally:
            self._tasks.release()

    def stop(self, reason: StatpredictError) -> None:
        self._stop = reason

    def parallel_map(self, tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
        return self._tasks.parallel_map(tasks, share)

    def seal(self) -> None:
        self._check()
        if self.records is not None and not self.records.seal(self.id):
            raise Cancelled("The job was cancelled.")

    def _check(self) -> None:
        if self._stop is not None:
            raise self._stop
        if time.monotonic() > self._deadline:
            raise TooLarge(f"The job was stopped at the time limit of {self._seconds:g} seconds.")
