"""The parts of a running service, which the use cases in this package are given."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from functools import partial

from statpredict.core.cores import available_cores
from statpredict.core.kernel_cache import has_compiled
from statpredict.errors import Unavailable
from statpredict.service.jobs.backend import Backend
from statpredict.service.jobs.orphans import when_orphaned
from statpredict.service.jobs.pool import Pool
from statpredict.service.jobs.queue import JobQueue
from statpredict.settings import Settings
from statpredict.store import sessions
from statpredict.store.change_signal import ChangeSignal
from statpredict.store.database import Database
from statpredict.store.jobs import JobRecords
from statpredict.store.registry import Registry

_REFRESH_SECONDS = 0.25
_TEND_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.limits = settings.limits
        self.database = Database(settings.database_url, settings.data_dir)
        change_signal = ChangeSignal(settings.data_dir / "beacon")
        self.registry = Registry(self.database, change_signal, settings.model_cache_bytes)
        self.registry.load_promoted()
        width = settings.job_workers or max(available_cores() // settings.workers, 1)
        backend = _backend(settings, width)
        if has_compiled():  # Then the kernels that fit need compiling too, which a worker does.
            logger.info("Compiling the code that fits, in the background. Only fits wait for it.")
            backend.prepare()
        self._records = JobRecords(self.database)
        self.jobs = JobQueue(backend, self.database, self._records, self.limits, width)
        self._drain_seconds = settings.drain_seconds
        self._closed = threading.Event()
        # A thread each, since a heartbeat may wait for a long write and a refresh must not.
        self._upkeep: list[threading.Thread] = []
        self.repeat(self.registry.refresh, _REFRESH_SECONDS)
        self.repeat(self.registry.load_promoted, _REFRESH_SECONDS)
        self.repeat(self.jobs.tend, _TEND_SECONDS)
        self.repeat(self._tend_database, _TEND_SECONDS)
        if settings.workers > 1:  # Otherwise this process would hold the port for ever.
            when_orphaned(partial(os.kill, os.getpid(), signal.SIGTERM))

    def close(self) -> None:
        self.jobs.drain(self._drain_seconds)
        self._closed.set()
        for thread in self._upkeep:
            thread.join()
        self._records.close()
        self.database.tend()
        self.database.close()

    def repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Do a chore at intervals, until the service closes."""

        def repeat() -> None:
            failing = False
            while not self._closed.wait(seconds):
                try:
                    chore()
                    failing = False
                except Exception as error:
                    if not failing:
                        known = isinstance(error, Unavailable)
                        logger.warning(error if known else "upkeep failed", exc_info=not known)
                    failing = True

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        self._upkeep.append(thread)

    def _tend_database(self) -> None:
        self.database.tend()
        while not self._closed.is_set() and sessions.sweep(self.database):
            pass


def _backend(settings: Settings, width: int) -> Backend:
    if settings.dask_address is None:
        return Pool(width, settings.job_idle_seconds)
    from statpredict.service.jobs.dask import DaskBackend

    return DaskBackend(settings.dask_address, settings.job_idle_seconds)
