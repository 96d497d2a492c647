"""The back end on this machine: workers that start when needed and retire when idle."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import active_children
from typing import Any, Generic, TypeVar

from statpredict.errors import Unavailable
from statpredict.service.jobs.sharing import Parcel, SharedValues
from statpredict.service.jobs.worker import DIED, Worker

Result = TypeVar("Result")

# A job whose only task has waited this long behind other jobs' tasks gets a worker of its own.
_PATIENCE_SECONDS = 1.0


class PoolTask(Generic[Result]):
    future: Future[Result]

    def __init__(self, changed: threading.Condition) -> None:
        self.worker: Worker | None = None
        self.killed = False
        self._changed = changed

    def progress(self) -> float:
        worker = self.worker
        return 0.0 if worker is None else worker.progress

    def kill(self) -> None:
        with self._changed:
            self.killed = True
            if self.worker is not None:
                self.worker.kill()
            self._changed.notify_all()


class Pool:
    """A task takes the first worker that is ready, so it never waits for a slow start in vain."""

    def __init__(self, capacity: int, idle_seconds: float) -> None:
        self.capacity = capacity
        self._idle_seconds = idle_seconds
        self._idle: list[Worker] = []
        self._starting: set[Worker] = set()
        self._n_busy = self._n_waiting = self._n_failed_starts = 0
        self._changed = threading.Condition()
        # One job may have `capacity` tasks under way when each of the others brings its first.
        self._threads = ThreadPoolExecutor(2 * capacity, "task")

    def require_workers(self) -> None:
        """One can always be started."""

    def submit(self, task: Callable[[], Result], shared: SharedValues) -> PoolTask[Result]:
        running: PoolTask[Result] = PoolTask(self._changed)
        running.future = self._threads.submit(self._run, shared.pack(task), running)
        return running

    def release(self, shared: SharedValues) -> None:
        # A busy worker has dropped them already, on taking another job's task.
        keys = shared.keys()
        with self._changed:
            holders = [worker for worker in self._idle if worker.held & keys]
            self._idle = [worker for worker in self._idle if worker not in holders]
            self._n_busy += len(holders)
        for worker in holders:
            with suppress(Unavailable):
                worker.clear()
            with self._changed:
                self._n_busy -= 1
                self._put_back(worker)

    def prepare(self) -> None:
        with self._changed:
            if self._idle:
                self._idle[-1].idle_since = time.monotonic()
            elif not (self._n_busy or self._starting):
                self._start_worker()

    def tend(self) -> None:
        self._retire(time.monotonic() - self._idle_seconds)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        with self._changed:
            for worker in self._starting:
                worker.kill()
            self._retire(time.monotonic())

    def _run(self, parcel: Parcel, running: PoolTask[Any]) -> Any:
        with self._changed:
            self._n_waiting += 1
            try:
                worker = running.worker = self._take(running)
            finally:
                self._n_waiting -= 1
            self._n_busy += 1
        try:
            return worker.run(parcel)
        finally:
            with self._changed:
                running.worker = None
                self._n_busy -= 1
                self._put_back(worker)

    def _take(self, running: PoolTask[Any]) -> Worker:
        patient_until, failures = time.monotonic() + _PATIENCE_SECONDS, self._n_failed_starts
        while not running.killed:
            # The most recent worker goes first, so that spare ones stay idle and retire.
            while self._idle:
                if (worker := self._idle.pop()).is_alive:
                    return worker
                worker.close()
            if self._n_failed_starts > failures:
                raise Unavailable(DIED)
            has_room = self._n_busy + len(self._starting) < self.capacity
            if len(self._starting) < self._n_waiting and (
                has_room or time.monotonic() >= patient_until
            ):
                self._start_worker()
            self._changed.wait(_PATIENCE_SECONDS / 4)
        raise CancelledError

    def _start_worker(self) -> None:
        worker = Worker()
        self._starting.add(worker)

        def await_start() -> None:
            with suppress(Unavailable):
                worker.clear()
            with self._changed:
                self._starting.remove(worker)
                self._n_failed_starts += not worker.is_alive
                self._put_back(worker)

        threading.Thread(target=await_start, name="start", daemon=True).start()

    def _put_back(self, worker: Worker) -> None:
        if worker.is_alive:
            worker.idle_since = time.monotonic()
            self._idle.append(worker)
        else:
            worker.close()
        self._changed.notify_all()

    def _retire(self, idle_before: float) -> None:
        with self._changed:
            while self._idle and self._idle[0].idle_since <= idle_before and not self._n_waiting:
                self._idle.pop(0).close()
            active_children()  # Reaps the processes that were killed.
