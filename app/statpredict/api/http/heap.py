"""One heap for all of a server process's threads."""

import ctypes
import platform

_M_ARENA_MAX = -8  # From malloc.h.


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, whose freed memory no other thread can use. Large
    requests that came one after another would then add up, past the budget."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
