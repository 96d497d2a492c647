"""Tells which server processes of this machine are alive, however long the database is locked."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "presence-"


class Presence:
    """Each process locks an empty file of its own. The system unlocks it when the process dies."""

    def __init__(self, folder: Path, owner: str) -> None:
        self._folder = folder
        for path in folder.glob(f"{_PREFIX}*"):  # Clears away the files of those that died.
            self.is_here(path.name.removeprefix(_PREFIX))
        self._lock = FileLock(folder / (_PREFIX + owner), thread_local=False)
        self._lock.acquire()

    def is_here(self, owner: str) -> bool:
        lock = FileLock(self._folder / (_PREFIX + owner), blocking=False)
        try:
            lock.acquire()
        except Timeout:
            return True
        _remove(lock)
        return False

    def close(self) -> None:
        _remove(self._lock)


def _remove(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):  # Another process may be looking at it, or have removed it.
        Path(lock.lock_file).unlink()
