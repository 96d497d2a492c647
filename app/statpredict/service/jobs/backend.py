"""The seam between jobs and whatever runs their tasks."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

from statpredict.service.jobs.sharing import SharedValues

Result = TypeVar("Result")


class Running(Protocol[Result]):
    """A submitted task. If its worker dies, its future fails with `Unavailable`."""

    future: Future[Result]

    def progress(self) -> float: ...

    def kill(self) -> None:
        """Stop the work itself, not only the wait for it."""


class Backend(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks can run at once."""

    def require_workers(self) -> None:
        """Raises `Unavailable` if no task could run at present."""

    def submit(self, task: Callable[[], Result], shared: SharedValues) -> Running[Result]:
        """`shared` is the job's, and lets workers keep its large values from task to task."""

    def release(self, shared: SharedValues) -> None:
        """The job has ended, so workers drop its values."""

    def prepare(self) -> None:
        """A task is likely to come soon."""

    def tend(self) -> None:
        """Called a few times a second, for housekeeping."""

    def close(self) -> None: ...
