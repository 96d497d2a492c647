"""What numerical code sees of the job system: progress, and spreading work over workers."""

import pickle
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Generic, Protocol, TypeVar

Result = TypeVar("Result")

progress_listener: ContextVar[Callable[[float], None] | None] = ContextVar(
    "progress_listener", default=None
)


def report_progress(share: float) -> None:
    """Say what share of the running task is done."""
    if listener := progress_listener.get():
        listener(share)


class ParallelMap(Protocol):
    def __call__(self, tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
        """Run tasks, each a `partial` of a module's function on plain data, keeping their order.

        `share` is the part of the whole job that they make, for its progress. Tasks must not change
        their arguments: a worker is sent a large array once, and its tasks all see that one copy.
        """


def serial_map(tasks: Sequence[Callable[[], Result]], share: float = 1) -> list[Result]:
    """The `ParallelMap` that uses no workers."""
    return [task() for task in tasks]


class Sealed(Generic[Result]):
    """A value that one task makes for later ones. The server passes it on without unpickling it."""

    def __init__(self, value: Result) -> None:
        self._value = value

    def open(self) -> Result:
        return self._value

    def __reduce__(self) -> tuple[object, ...]:
        return _Pickled, (pickle.dumps(self._value, pickle.HIGHEST_PROTOCOL),)


class _Pickled(Sealed[Result]):
    def __init__(self, content: bytes) -> None:
        self._content = content

    def open(self) -> Result:
        value: Result = pickle.loads(self._content)
        return value

    def __reduce__(self) -> tuple[object, ...]:
        return _Pickled, (self._content,)
