"""Compiled functions.

A kernel is compiled at import, for its annotated types alone, so that no request waits for a
compiler: an argument of another type or layout is a TypeError. Numba checks no bounds, and its
cache sees edits to the kernel's own file only, so a kernel calls helpers of that file only.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core.typeinfer import register_dispatcher

from statpredict.core.kernel_cache import KernelCache
from statpredict.core.kernel_linking import linking_helpers

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {bool: numba.boolean, int: numba.int64, float: numba.float64}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Kernel(NamedTuple):
    dispatcher: Any
    signature: tuple[object, ...]

    def make(self) -> None:
        """Load it from the cache, or else compile it."""
        codegen = self.dispatcher.targetctx.codegen()
        # It is registered so that it may call itself.
        with register_dispatcher(self.dispatcher), linking_helpers(codegen):
            self.dispatcher.compile(self.signature)
        self.dispatcher.disable_compile()

    def awaits_caching(self) -> bool:
        """Whether the cache lacks it, and would take it from another process."""
        cache: KernelCache = self.dispatcher._cache
        return not cache.holds(self.signature, self.dispatcher.targetctx) and cache.is_writable()


unmade: defaultdict[str, list[Kernel]] = defaultdict(list)
"""By module, the kernels that were defined while `postponing`."""
_is_postponing = ContextVar("is_postponing", default=False)


@contextmanager
def postponing() -> Iterator[None]:
    """Kernels that are imported meanwhile must not be called until `make_kernels_of` has run."""
    token = _is_postponing.set(True)
    try:
        yield
    finally:
        _is_postponing.reset(token)


def make_kernels_of(module: str) -> None:
    for one in unmade.pop(module, ()):
        one.make()


def kernel(function: Function) -> Function:
    """Compile a function for calls from Python."""
    return _compile(function, fastmath=False)


def reordering_kernel(function: Function) -> Function:
    """Compile a function whose sums may be taken in any order, which lets them be vectorised."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Compile a helper, which allocates nothing, into the kernels that call it."""
    # Without Numba's runtime it takes no atomic reference counts, which would dominate a hot loop.
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    # Python never calls it, and the wrappers for that would take longer to compile than it does.
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
    dispatcher = numba.njit(fastmath=fastmath, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    unmade[function.__module__].append(Kernel(dispatcher, signature))
    if not _is_postponing.get():
        make_kernels_of(function.__module__)
    return cast(Function, dispatcher)


def _numba_type(hint: Any) -> object:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_origin(hint) is tuple:
        return numba.types.Tuple([_numba_type(part) for part in get_args(hint)])
    if hasattr(hint, "_fields"):  # A named tuple, whose parts must have just these types.
        parts = get_type_hints(hint, include_extras=True).values()
        return numba.types.BaseTuple.from_types([_numba_type(part) for part in parts], hint)
    (layout,) = hint.__metadata__
    element = numba.from_dtype(np.dtype(layout.dtype))
    return numba.types.Array(element, layout.ndim, "C", readonly=not layout.writable)
