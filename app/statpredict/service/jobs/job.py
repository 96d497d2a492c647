"""One job: work that can be stopped, and that starts again if its samples are erased."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeVar
from uuid import uuid4

from statpredict.errors import StatpredictError, TooLarge, Unavailable
from statpredict.service.jobs.backend import Backend
from statpredict.service.jobs.tasks import Tasks
from statpredict.service.jobs.turns import Turns
from statpredict.store.database import Database
from statpredict.store.jobs import JobRecords, Status
from statpredict.store.sources import Erased, Sources, tracking

Result = TypeVar("Result")

_RESTARTS = 2
_LOOK_SECONDS = 0.5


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


class JobContext(NamedTuple):
    backend: Backend
    turns: Turns
    database: Database
    seconds: float
    """The time limit."""


class Job:
    future: Future[dict[str, Any]]

    def __init__(
        self, prepare: Callable[[], Work], context: JobContext, records: JobRecords | None
    ) -> None:
        """`prepare` checks the request, now and whenever the job starts again."""
        self.id = uuid4().hex
        self.records = records
        self.status: Status = "queued"
        self._prepare, self._context = prepare, context
        self._tasks = Tasks(context.backend, context.turns)
        self._deadline = self._next_look = float("inf")
        self._stop: StatpredictError | None = None
        self._begin()

    @property
    def progress(self) -> float:
        return self._tasks.progress

    def run(self, runner: Runner | None = None) -> dict[str, Any]:
        """Its tasks go to the back end, unless another `runner` is given."""
        self.status, self._deadline = "running", time.monotonic() + self._context.seconds
        self._next_look = time.monotonic() + _LOOK_SECONDS
        for _ in range(_RESTARTS):
            with suppress(Erased):
                return self._attempt(runner or self)
            self._set_cancellable(True)
            self._tasks.progress = 0.0
            self._begin()
        return self._attempt(runner or self)

    def stop(self, reason: StatpredictError) -> None:
        self._stop = reason

    def parallel_map(self, tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
        return self._tasks.run(tasks, share, self._check)

    def seal(self) -> None:
        self._check()
        self._set_cancellable(False)

    def _begin(self) -> None:
        self.sources = Sources()
        with tracking(self.sources):
            self.work = self._prepare()

    def _attempt(self, runner: Runner) -> dict[str, Any]:
        self._check()
        try:
            with tracking(self.sources):
                return self.work.run(runner)
        finally:
            self._tasks.release()

    def _set_cancellable(self, cancellable: bool) -> None:
        if self.records is not None and not self.records.set_cancellable(self.id, cancellable):
            raise Cancelled("The job was cancelled.")

    def _check(self) -> None:
        if self._stop is not None:
            raise self._stop
        if time.monotonic() > self._deadline:
            seconds = self._context.seconds
            raise TooLarge(f"The job was stopped at the time limit of {seconds:g} seconds.")
        if self.sources.samples and time.monotonic() > self._next_look:
            # Only to stop early: the store checks again when it is given the result.
            with suppress(Unavailable), self._context.database.read() as connection:
                self.sources.require_samples(connection, lock=False)
            self._next_look = time.monotonic() + _LOOK_SECONDS
