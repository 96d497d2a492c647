"""One worker process, which can be killed without harm to any other."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import TypeVar

from statpredict.core.cores import keep_libraries_on_one_thread
from statpredict.core.parallel import progress_listener
from statpredict.errors import TooLarge, Unavailable
from statpredict.service.jobs.preload import load_fitting_code

Result = TypeVar("Result")

_NICENESS = 10


class Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.progress = context.RawValue(ctypes.c_double)
        self.idle_since = time.monotonic()
        self.killed = False
        self._executor = ProcessPoolExecutor(1, context, _start, (self.progress,))
        self._pid = self._executor.submit(os.getpid)
        self._executor.submit(load_fitting_code)

    def submit(self, task: Callable[[], Result]) -> Future[Result]:
        """Raises BrokenProcessPool if the process has died."""
        self.progress.value = 0.0
        return self._executor.submit(task)

    def kill(self) -> None:
        if not self.killed:
            self.killed = True
            self._pid.add_done_callback(self._kill)

    def _kill(self, pid: Future[int]) -> None:
        # The executor refuses work once its process is gone, when the id may be another's.
        with suppress(BrokenProcessPool, ProcessLookupError):
            self._executor.submit(int)
            os.kill(pid.result(), getattr(signal, "SIGKILL", signal.SIGTERM))
        self._executor.shutdown(wait=False)


def outcome(future: Future[Result]) -> Result:
    """A task's result, with its worker's troubles put in the user's terms."""
    try:
        return future.result()
    except BrokenProcessPool as error:
        raise Unavailable(
            "The job's worker process died, perhaps for want of memory. Nothing was changed."
        ) from error
    except MemoryError as error:
        raise TooLarge("The job ran out of memory. Nothing was changed.") from error


def call_pickled(task: bytes) -> bytes:
    return pickle.dumps(pickle.loads(task)())


def _start(progress: ctypes.c_double) -> None:
    # A signal to the whole process group must leave it to the server to drain its jobs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)  # Predictions come first.
    keep_libraries_on_one_thread()
    progress_listener.set(partial(setattr, progress, "value"))
    threading.Thread(target=_end_with_the_server, daemon=True).start()


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
