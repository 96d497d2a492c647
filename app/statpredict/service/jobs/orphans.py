"""No process outlives the one that started it, even if that one is killed."""

import multiprocessing
import threading
from collections.abc import Callable


def when_orphaned(end: Callable[[], object]) -> None:
    """Call `end` once the process that spawned this one has gone."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        end()

    threading.Thread(target=watch, name="orphan", daemon=True).start()
