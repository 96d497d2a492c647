"""Tasks for the tests of the pool. Workers import this module, so it holds nothing else."""

import os
import time
from pathlib import Path

_seen = []


def look_at(array):
    """The array's sum, and how many copies of it this worker has been sent."""
    if not any(array is other for other in _seen):
        _seen.append(array)
    return float(array.sum()), os.getpid(), len(_seen)


def meet(folder, n):
    """Ends once `n` processes are in this function, or the folder has that many other files."""
    Path(folder, str(os.getpid())).touch()
    deadline = time.monotonic() + 300
    while len(list(Path(folder).iterdir())) < n:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return os.getpid()
