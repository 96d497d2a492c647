"""The memory, cores and files that this process may use, whether in a container or not."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil, inf
from pathlib import Path

import psutil


@cache
def available_memory(root: Path = Path("/")) -> int:
    limits = [psutil.virtual_memory().total, _rlimit("RLIMIT_AS"), _rlimit("RLIMIT_DATA")]
    for folder in _control_groups("memory", root):
        limits += _numbers(folder, "memory.max") + _numbers(folder, "memory.limit_in_bytes")
    return int(min(limits))


@cache
def core_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that a container allows, as `docker run --cpus` sets it."""
    quotas = [inf]
    for folder in _control_groups("cpu", root):
        old_style = _numbers(folder, "cpu.cfs_quota_us") + _numbers(folder, "cpu.cfs_period_us")
        match _numbers(folder, "cpu.max") or old_style:
            case [quota, period]:
                quotas.append(ceil(quota / period))
    return min(quotas)


def available_files() -> float:
    return _rlimit("RLIMIT_NOFILE")


def largest_file() -> float:
    return _rlimit("RLIMIT_FSIZE")


def _rlimit(name: str) -> float:
    if sys.platform == "win32":
        return inf
    import resource

    limit, _ = resource.getrlimit(getattr(resource, name))
    return inf if limit == resource.RLIM_INFINITY else limit


def _control_groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's Linux control group and those above it, in version 1 or 2."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip(os.sep))
            yield from (root / "sys/fs/cgroup" / controllers / one for one in (own, *own.parents))


def _numbers(folder: Path, name: str) -> list[int]:
    """Without "max" and -1, which both mean no limit."""
    return [int(word) for word in _text(folder / name).split() if word.isdigit()]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
