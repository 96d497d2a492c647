"""One heap for all of a server process, so that any request can reuse what another has freed.

Otherwise large requests that came one after another would add up, past the memory budget.
"""

import ctypes
import os
import platform

_M_ARENA_MAX = -8  # From malloc.h.


def share_one_heap() -> None:
    """By default glibc gives each thread a heap, and Arrow reserves a gigabyte for its own."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
