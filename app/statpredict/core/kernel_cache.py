"""Where compiled kernels are kept between starts.

Numba's own cache passes over a folder that it cannot write to, even one that holds the kernel, and
raises if it can write nowhere. This one reads from any folder and writes where it can.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from numba.core import caching, config
from numba.core.runtime import rtsys


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Looks in NUMBA_CACHE_DIR, or else beside the source, and then in the user's cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        own = caching.UserProvidedCacheLocator if config.CACHE_DIR else caching.InTreeCacheLocator
        self._folders = [_cache_in(one)(function) for one in (own, caching.UserWideCacheLocator)]

    def holds(self, signature: object, context: Any) -> bool:
        for folder in self._folders:
            key = folder._index_key(signature, context.codegen())
            with suppress(OSError):
                if key in folder._cache_file._load_index():
                    return True
        return False

    def is_writable(self) -> bool:
        for folder in self._folders:
            with suppress(OSError):
                folder._impl.locator.ensure_cache_path()
                return True
        return False

    def load_overload(self, signature: object, context: object) -> object:
        # Compiled code needs only Numba's runtime. Numba's own `load_overload` would also import
        # all that its compiler knows, and SciPy's linear algebra with that.
        rtsys.initialize(context)
        for folder in self._folders:
            with suppress(OSError):
                if (compiled := folder._load_overload(signature, context)) is not None:
                    return compiled
        say_compiling()
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        for folder in self._folders:
            with suppress(OSError):
                folder.save_overload(signature, compiled)
                return


def has_compiled() -> bool:
    """Whether this process needed a kernel that was not in the cache."""
    return say_compiling.cache_info().currsize > 0


@cache  # Once a process.
def say_compiling() -> None:
    logging.getLogger(__name__).info(
        "Compiling for this processor, which may take half a minute. Later starts are quick."
    )


@cache
def _cache_in(locator: type) -> type:
    """Numba's cache in the one folder that `locator` names, whether or not it is writable."""

    class Locator(locator):  # type: ignore[misc]
        @classmethod
        def from_function(cls, function: object, path: str) -> object:
            return cls(function, path)

    class Implementation(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = Implementation

    return Cache
