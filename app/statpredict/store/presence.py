"""Tells which server processes of this machine are alive, however long the database is locked."""

import fcntl
from pathlib import Path


class Presence:
    """Each process locks one byte of a shared, empty file. The system unlocks it when it dies."""

    def __init__(self, path: Path, owner: str) -> None:
        self._file = path.open("a+b")
        fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _offset(owner))

    def is_here(self, owner: str) -> bool:
        """For another process's `owner` only: a process's own locks never stand in its way."""
        try:
            fcntl.lockf(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, _offset(owner))
        except (BlockingIOError, PermissionError):
            return True
        fcntl.lockf(self._file, fcntl.LOCK_UN, 1, _offset(owner))
        return False

    def close(self) -> None:
        self._file.close()


def _offset(owner: str) -> int:
    return int(owner[-15:], 16)
