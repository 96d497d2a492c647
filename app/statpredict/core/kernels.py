"""Compiled functions.

A kernel is compiled at import, for its annotated types alone, so that no request waits for a
compiler: an argument of another type or layout is a TypeError. Numba checks no bounds, and its
cache sees edits to the kernel's own file only, so a kernel calls helpers of that file only.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core.typeinfer import register_dispatcher

from statpredict.core.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {bool: numba.boolean, int: numba.int64, float: numba.float64}
_OPTIONS = {"nogil": True, "error_model": "numpy"}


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
    with register_dispatcher(dispatcher):  # So that a kernel may call itself.
        dispatcher.compile(signature)
    dispatcher.disable_compile()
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
