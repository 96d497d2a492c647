"""Sharing the first compilation among the cores, since Numba compiles on one."""

import gc
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module

from statpredict.core.cores import available_cores
from statpredict.core.kernel_cache import say_compiling
from statpredict.core.kernels import make_kernels_of, postponing, unmade
from statpredict.service.jobs.orphans import defer_to_parent

# Each takes about 300 MiB, and more of them would only wait for the slowest module.
_MOST_HELPERS = 4


@contextmanager
def compiling_on_all_cores() -> Iterator[None]:
    """Helpers compile the kernels that the block imports, and this process loads their work."""
    with postponing():
        yield
    modules = sorted(unmade, key=lambda module: len(unmade[module]), reverse=True)
    missing = [module for module in modules if unmade[module][-1].awaits_caching()]
    if (count := min(len(missing), available_cores(), _MOST_HELPERS)) > 1:
        say_compiling()
        helpers = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), defer_to_parent)
        # What a helper that died left undone is compiled below.
        with suppress(BrokenExecutor), helpers:
            list(helpers.map(_compile, missing))
    for module in modules:
        make_kernels_of(module)


def _compile(module: str) -> None:
    gc.disable()  # The process is short-lived, and the compiler makes many objects.
    with postponing():
        import_module(module)
    make_kernels_of(module)
