"""The back end on this machine: workers that start when needed and retire when idle."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Generic, TypeVar

from statpredict.service.jobs.worker import Worker, outcome

Result = TypeVar("Result")


class PoolTask(Generic[Result]):
    future: Future[Result]

    def __init__(self, lock: threading.Lock) -> None:
        self.worker: Worker | None = None
        self.killed = False
        self._lock = lock

    def progress(self) -> float:
        worker = self.worker
        return 0.0 if worker is None else float(worker.progress.value)

    def kill(self) -> None:
        with self._lock:
            self.killed = True
            if self.worker is not None:
                self.worker.kill()


class Pool:
    def __init__(self, capacity: int, idle_seconds: float) -> None:
        self.capacity = capacity
        self._idle_seconds = idle_seconds
        self._idle: list[Worker] = []
        self._n_busy = 0
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(capacity, "task")

    def require_workers(self) -> None:
        """One can always be started."""

    def submit(self, task: Callable[[], Result]) -> PoolTask[Result]:
        running: PoolTask[Result] = PoolTask(self._lock)
        running.future = self._threads.submit(self._run, task, running)
        return running

    def prepare(self) -> None:
        with self._lock:
            if self._idle:
                self._idle[-1].idle_since = time.monotonic()
            elif not self._n_busy:
                self._idle.append(Worker())

    def tend(self) -> None:
        self._retire(time.monotonic() - self._idle_seconds)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._retire(time.monotonic())

    def _run(self, task: Callable[[], Result], running: PoolTask[Result]) -> Result:
        with self._lock:
            if running.killed:
                raise CancelledError
            worker, future = self._assign(task)
            running.worker = worker
            self._n_busy += 1
        try:
            return outcome(future)
        finally:
            with self._lock:
                running.worker = None
                self._n_busy -= 1
                if not worker.killed:
                    worker.idle_since = time.monotonic()
                    self._idle.append(worker)

    def _assign(self, task: Callable[[], Result]) -> tuple[Worker, Future[Result]]:
        # The most recent worker goes first, so that spare ones stay idle and retire.
        while self._idle:
            worker = self._idle.pop()
            try:
                return worker, worker.submit(task)
            except BrokenProcessPool:
                worker.kill()
        worker = Worker()
        return worker, worker.submit(task)

    def _retire(self, idle_before: float) -> None:
        with self._lock:
            while self._idle and self._idle[0].idle_since <= idle_before:
                self._idle.pop(0).kill()
