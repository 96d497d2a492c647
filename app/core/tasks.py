"""What numerical code sees of the job system: progress, and spreading work over workers."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Protocol, TypeVar

Result = TypeVar("Result")

progress_listener: ContextVar[Callable[[float], None] | None] = ContextVar(
    "progress_listener", default=None
)


def report_progress(share: float) -> None:
    """Say what share of the running task is done."""
    if listener := progress_listener.get():
        listener(share)


class Spread(Protocol):
    """Runs tasks, each a `partial` of a module's function on plain data, and keeps their order."""

    def __call__(self, tasks: Sequence[Callable[[], Result]], /) -> list[Result]: ...


def in_turn(tasks: Sequence[Callable[[], Result]]) -> list[Result]:
    """The `Spread` that uses no workers."""
    return [task() for task in tasks]
