"""The back end on a Dask cluster, which may come and go while the server runs."""

import asyncio
import logging
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Generic, TypeVar
from uuid import uuid4

import dask
from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError

from statpredict.errors import StatpredictError, Unavailable
from statpredict.service.jobs.dask_worker import (
    PROGRESS_TOPIC,
    WORKER_LOST,
    PoolPlugin,
    run_in_pool,
)
from statpredict.service.jobs.sharing import SharedValues

Result = TypeVar("Result")

_AWAY = "The Dask scheduler cannot be reached, so no job can run at present."
_NO_WORKERS = "The Dask cluster has no workers, so no job can run at present."
_WATCH_SECONDS = 0.5
_CONNECT_SECONDS = 3
_SILENCE_SECONDS = 30

logger = logging.getLogger(__name__)


class DaskTask(Generic[Result]):
    future: Future[Result]

    def __init__(self) -> None:
        self.key = f"statpredict-{uuid4().hex}"
        self.worker: str | None = None
        self.share = 0.0
        self.lost: asyncio.Queue[str] = asyncio.Queue()
        """Takes the reason why no result will come."""

    def progress(self) -> float:
        return self.share

    def kill(self) -> None:
        self.future.cancel()


class DaskBackend:
    """The client lives on an event loop of its own, so that no caller waits for the network."""

    def __init__(self, address: str, idle_seconds: float) -> None:
        # A task carries its samples, on purpose: the workers need no access to the database.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        self._address = address
        self._plugin = PoolPlugin(idle_seconds)
        self._client: Any = None
        self._threads_by_worker: dict[str, int] = {}
        self._tasks: dict[str, DaskTask[Any]] = {}
        self._looked = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._connection = self._loop.create_task(self._stay_connected())
        self._thread = threading.Thread(target=self._run_loop, name="dask", daemon=True)
        self._thread.start()

    @property
    def capacity(self) -> int:
        return max(sum(self._threads_by_worker.values()), 1)

    def require_workers(self) -> None:
        self._looked.wait(2 * _CONNECT_SECONDS)
        if not self._threads_by_worker:
            raise Unavailable(_AWAY if self._client is None else _NO_WORKERS)

    def submit(self, task: Callable[[], Result], shared: SharedValues) -> DaskTask[Result]:
        self.require_workers()
        running: DaskTask[Result] = DaskTask()
        outcome = self._outcome(running, pickle.dumps(task))
        running.future = asyncio.run_coroutine_threadsafe(outcome, self._loop)
        return running

    def release(self, shared: SharedValues) -> None:
        """Each task carries its own values, so the workers keep none."""

    def prepare(self) -> None:
        """There is no telling which worker will get the task."""

    def tend(self) -> None:
        """The event loop does the housekeeping."""

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._connection.cancel)
        self._thread.join(_CONNECT_SECONDS)

    def _run_loop(self) -> None:
        with suppress(asyncio.CancelledError), asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_until_complete(self._connection)

    async def _outcome(self, running: DaskTask[Result], task: bytes) -> Result:
        if self._client is None:
            raise Unavailable(_AWAY)
        remote = self._client.submit(run_in_pool, running.key, task, key=running.key)
        self._tasks[running.key] = running
        result, lost = asyncio.ensure_future(remote), asyncio.create_task(running.lost.get())
        try:
            await asyncio.wait([result, lost], return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise Unavailable(lost.result())
            if isinstance(answer := result.result(), StatpredictError):
                raise answer
            value: Result = pickle.loads(answer)
            return value
        except KilledWorker as error:
            raise Unavailable(WORKER_LOST) from error
        except (FutureCancelledError, OSError) as error:
            raise Unavailable(_AWAY) from error
        finally:
            del self._tasks[running.key]
            result.cancel()
            lost.cancel()
            remote.release()

    async def _stay_connected(self) -> None:
        warned = False
        while True:
            try:
                async with Client(  # type: ignore[no-untyped-call]
                    self._address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
                ) as client:
                    warned = False
                    await self._watch(client)
            except Exception as error:
                if not warned:
                    logger.warning("Dask cannot be used at present: %r", error)
                warned = True
            self._looked.set()
            await asyncio.sleep(_WATCH_SECONDS)

    async def _watch(self, client: Any) -> None:
        """Follow the workers until the connection breaks."""
        await asyncio.wait_for(client.register_plugin(self._plugin), _SILENCE_SECONDS)
        client.subscribe_topic(PROGRESS_TOPIC, self._note_progress)
        # The client would reconnect by itself, to a scheduler that knows neither of the above.
        self._client, stream = client, client.scheduler_comm
        try:
            while client.scheduler_comm is stream and not stream.closed():
                await self._count_workers()
                self._looked.set()
                await asyncio.sleep(_WATCH_SECONDS)
        finally:
            self._client, self._threads_by_worker = None, {}
            for running in self._tasks.values():
                running.lost.put_nowait(_AWAY)

    async def _count_workers(self) -> None:
        # Dask would run a dead worker's task again, though that task may be what killed it.
        placed = [(running, running.worker) for running in self._tasks.values()]
        self._threads_by_worker = await asyncio.wait_for(self._client.nthreads(), _SILENCE_SECONDS)
        for running, worker in placed:
            if worker is not None and worker not in self._threads_by_worker:
                running.lost.put_nowait(WORKER_LOST)
            elif not self._threads_by_worker:
                running.lost.put_nowait(_NO_WORKERS)

    def _note_progress(self, event: tuple[float, tuple[str, str, float]]) -> None:
        _, (key, worker, share) = event
        if running := self._tasks.get(key):
            running.worker, running.share = running.worker or worker, share
