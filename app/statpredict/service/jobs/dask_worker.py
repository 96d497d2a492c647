"""What runs on a Dask worker. Dask cannot interrupt a thread, so tasks go to a local pool."""

import multiprocessing
from concurrent.futures import wait
from functools import partial

from distributed import Worker, WorkerPlugin, get_worker
from tornado.ioloop import PeriodicCallback

from statpredict.errors import StatpredictError, Unavailable
from statpredict.service.jobs.pool import Pool, PoolTask
from statpredict.service.jobs.sharing import SharedValues
from statpredict.service.jobs.worker import call_pickled

PROGRESS_TOPIC = "statpredict-progress"
WORKER_LOST = "The Dask worker that ran the job died or was stopped. Nothing was changed."
_POLL_SECONDS = 0.2
_TEND_MILLISECONDS = 1000


class PoolPlugin(WorkerPlugin):
    name = "statpredict-pool"
    idempotent = True  # Every replica registers it, and none may displace a pool that is at work.

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._closing = False

    def setup(self, worker: Worker) -> None:
        # A nanny starts its worker as a daemon, which may have no children in case they are
        # orphaned. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        self._worker = worker
        self._pool = Pool(worker.state.nthreads, self._idle_seconds)
        self._tending = PeriodicCallback(self._pool.tend, _TEND_MILLISECONDS)
        self._tending.start()

    def teardown(self, worker: Worker) -> None:
        self._closing = True
        self._tending.stop()
        self._pool.close()

    def run(self, key: str, task: bytes) -> bytes:
        shared = SharedValues()
        try:
            return self._follow(key, self._pool.submit(partial(call_pickled, task), shared))
        finally:
            self._pool.release(shared)

    def _follow(self, key: str, running: PoolTask[bytes]) -> bytes:
        while not running.future.done():
            # Dask marks a task as cancelled once its client has let go of it, or has gone.
            if self._closing or self._worker.state.tasks[key].state == "cancelled":
                running.kill()
                raise Unavailable(WORKER_LOST)
            self._worker.log_event(PROGRESS_TOPIC, (key, self._worker.address, running.progress()))
            wait([running.future], _POLL_SECONDS)
        return running.future.result()


def run_in_pool(key: str, task: bytes) -> bytes | StatpredictError:
    """The task and its result stay pickled, so that Dask's own processes load no kernels."""
    plugin = get_worker().plugins[PoolPlugin.name]
    assert isinstance(plugin, PoolPlugin)
    try:
        return plugin.run(key, task)
    except StatpredictError as refusal:  # Dask would log it if raised, and it may quote a sample.
        return refusal
