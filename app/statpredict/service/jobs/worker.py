"""One worker process, which can be killed without harm to any other."""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from io import BufferedRWPair
from multiprocessing.util import Finalize
from typing import Any

from statpredict.core.cores import keep_libraries_on_one_thread
from statpredict.core.parallel import progress_listener
from statpredict.errors import StatpredictError, TooLarge, Unavailable
from statpredict.service.jobs.orphans import defer_to_parent
from statpredict.service.jobs.preload import load_fitting_code
from statpredict.service.jobs.sharing import Parcel, unpack_task

DIED = "The job's worker process died, perhaps for want of memory. Nothing was changed."
_NICENESS = 10
_PROGRESS_SECONDS = 0.05


class Worker:
    """The server's end. One thread at a time talks to a worker, and any thread may kill it.

    The server sends a `Parcel`. The worker answers with any number of floats, its progress, and
    then with a tuple that holds the result, or with an exception.
    """

    def __init__(self) -> None:
        self.progress = 0.0
        self.idle_since = time.monotonic()
        self.held: frozenset[int] = frozenset()
        """The keys of the shared values that the process has."""
        self._killed = False
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._channel = ours.makefile("rwb")
            self._process = multiprocessing.get_context("spawn").Process(
                target=_serve, args=(theirs,)
            )
            self._process.start()
        # At exit Python waits for its children, and this one would wait for a task.
        self._kill = Finalize(self, self._process.kill, exitpriority=0)

    @property
    def is_alive(self) -> bool:
        return not self._killed and self._process.is_alive()

    def run(self, parcel: Parcel) -> Any:
        self.progress = 0.0
        missing = {key: value for key, value in parcel.values.items() if key not in self.held}
        self.held = (self.held & parcel.keep).union(missing)
        try:
            _send(self._channel, parcel._replace(values=missing))
            while isinstance(answer := pickle.load(self._channel), float):
                self.progress = answer
        except Exception as error:  # Whatever it was, the rest of the answer is still unread.
            self.kill()
            raise Unavailable(DIED) from error
        if isinstance(answer, Exception):
            raise answer
        return answer[0]

    def clear(self) -> None:
        """Drop the shared values. For a new worker, this waits until it has started."""
        self.run(Parcel(pickle.dumps(int), {}, frozenset()))

    def kill(self) -> None:
        self._killed = True
        self._kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):  # It may hold bytes that can no longer be sent.
            self._channel.close()


def call_pickled(task: bytes) -> bytes:
    return pickle.dumps(pickle.loads(task)())


def _send(channel: BufferedRWPair, message: object) -> None:
    # Protocol 5 writes an array from its own memory, and reads it into place.
    pickle.dump(message, channel, 5)
    channel.flush()


def _serve(connection: socket.socket) -> None:
    defer_to_parent()
    # A signal to the whole process group must leave it to the server to drain its jobs.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)  # Predictions come first.
    keep_libraries_on_one_thread()
    gc.disable()  # What is imported lives on, so collecting it would only take time.
    load_fitting_code()
    gc.freeze()
    gc.enable()
    values: dict[int, object] = {}
    with suppress(EOFError, ConnectionError), connection, connection.makefile("rwb") as channel:
        progress_listener.set(_reporter(channel))
        while True:
            channel.write(_answer(pickle.load(channel), values))
            channel.flush()


def _answer(parcel: Parcel, values: dict[int, object]) -> bytes:
    """Pickled whole before any is sent, so that a failure to pickle can be reported too."""
    for key in values.keys() - parcel.keep:
        del values[key]
    values.update(parcel.values)
    try:
        return pickle.dumps((unpack_task(parcel.pickled, values)(),), 5)
    except StatpredictError as refusal:
        return pickle.dumps(refusal)
    except MemoryError:
        return pickle.dumps(TooLarge("The job ran out of memory. Nothing was changed."))
    except Exception:
        return pickle.dumps(RuntimeError(f"A task failed in its worker:\n{traceback.format_exc()}"))


def _reporter(channel: BufferedRWPair) -> Callable[[float], None]:
    due = 0.0

    def report(share: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _PROGRESS_SECONDS
            _send(channel, float(share))

    return report
