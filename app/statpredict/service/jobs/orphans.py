"""No process outlives the one that started it, even if that one is killed."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path


def defer_to_parent() -> None:
    """Leave Ctrl-C to the process that spawned this one, end with it, and be killed before it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):  # Out of memory, Linux then kills this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    when_orphaned(partial(os._exit, 1))


def when_orphaned(end: Callable[[], object]) -> None:
    """Call `end` once the process that spawned this one has gone."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        end()

    threading.Thread(target=watch, name="orphan", daemon=True).start()
