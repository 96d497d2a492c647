"""Tells which server processes of this machine are alive, however long the database is locked."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "presence-"


class Presence:
    """Each process locks an empty file of its own. The system unlocks it when the process dies.

    Where the file cannot be made or opened, as on a full disk, the process counts as absent, and
    only its heartbeats show that it is alive.
    """

    def __init__(self, folder: Path, owner: str) -> None:
        self._folder = folder
        for path in folder.glob(f"{_PREFIX}*"):  # Clears away the files of those that died.
            self.is_here(path.name.removeprefix(_PREFIX))
        own = folder / (_PREFIX + owner)
        self._lock = FileLock(own, thread_local=False)
        with suppress(OSError):
            # Another process that is starting may clear the file away before it is locked.
            while not own.exists():
                self._lock.release()
                self._lock.acquire()

    def is_here(self, owner: str) -> bool:
        lock = FileLock(self._folder / (_PREFIX + owner), blocking=False)
        try:
            lock.acquire()
        except OSError as error:
            return isinstance(error, Timeout)
        _remove(lock)
        return False

    def close(self) -> None:
        _remove(self._lock)


def _remove(lock: FileLock) -> None:
    # Removed first, or its owner might lock it in between. On Windows the release removes it.
    with suppress(OSError):
        Path(lock.lock_file).unlink()
    lock.release()
