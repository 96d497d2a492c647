"""One job's tasks: handed to the back end as their turns come, and waited for."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from typing import TypeVar

from statpredict.service.jobs.backend import Backend, Running
from statpredict.service.jobs.sharing import SharedValues
from statpredict.service.jobs.turns import Turns

Result = TypeVar("Result")

_POLL_SECONDS = 0.05


class Tasks:
    def __init__(self, backend: Backend, turns: Turns) -> None:
        self.progress = 0.0
        self._backend, self._turns = backend, turns
        self._shared = SharedValues()

    def run(
        self,
        tasks: Sequence[Callable[[], Result]],
        share: float = 1,
        check: Callable[[], None] = lambda: None,
    ) -> list[Result]:
        """`check` is called often, and stops the tasks by raising."""
        results: dict[int, Result] = {}
        running: dict[int, Running[Result]] = {}
        before = self.progress
        self._shared.next_round()
        try:
            while len(results) < len(tasks):
                check()
                started = len(results) + len(running)
                granted = self._turns.take(self, len(running), len(tasks) - started)
                for index in range(started, started + granted):
                    running[index] = self._backend.submit(tasks[index], self._shared)
                wait([task.future for task in running.values()], _POLL_SECONDS, FIRST_COMPLETED)
                for index in [index for index, task in running.items() if task.future.done()]:
                    results[index] = running.pop(index).future.result()
                done = len(results) + sum(task.progress() for task in running.values())
                self.progress = max(self.progress, min(before + share * done / len(tasks), 1.0))
        finally:
            self._turns.leave(self)
            for task in running.values():
                task.kill()
        return [results[index] for index in range(len(tasks))]

    def release(self) -> None:
        """Drop the tasks' large values, here and in the workers."""
        self._backend.release(self._shared)
        self._shared = SharedValues()
