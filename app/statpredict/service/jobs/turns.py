"""How jobs that run at the same time divide the workers."""

import threading
from typing import NamedTuple

from statpredict.service.jobs.backend import Backend


class _Load(NamedTuple):
    n_running: int
    n_waiting: int


class Turns:
    """A lone job has every worker, and a free worker goes to the job that has the fewest."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._loads: dict[object, _Load] = {}
        self._lock = threading.Lock()

    def take(self, job: object, n_running: int, n_waiting: int) -> int:
        """How many of its waiting tasks a job may start now: at least one, if it runs none."""
        with self._lock:
            others = [load for other, load in self._loads.items() if other != job]
            most = self._backend.capacity - sum(load.n_running for load in others)
            most = min([most, *(load.n_running + 1 for load in others if load.n_waiting)])
            granted = min(max(max(most, 1) - n_running, 0), n_waiting)
            self._loads[job] = _Load(n_running + granted, n_waiting - granted)
        return granted

    def leave(self, job: object) -> None:
        with self._lock:
            self._loads.pop(job, None)
