"""Compiling a helper only as a part of the kernels that call it.

Numba optimises every helper, its own included, and makes machine code of it. It then does both
again within each caller, and only that copy ever runs. Skipping the first saves much time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock

# How the names of the wrappers start, through which Python and C call a compiled function.
_WRAPPERS = ("_ZN7cpython", "cfunc.")


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        own = _definitions(self._final_module)
        is_function = self._object_caching_enabled  # Numba's runtime is a library too.
        if not is_function or any(one.name.startswith(_WRAPPERS) for one in own):
            super()._optimize_final_module()
            return
        self._shared_module = self._final_module.clone()  # What its callers link in.
        for one in _definitions(self._shared_module):
            if one.linkage == Linkage.external:
                one.linkage = Linkage.linkonce_odr
        for one in own:
            one.linkage = Linkage.available_externally  # LLVM makes no machine code of these.


def _definitions(module: Any) -> list[Any]:
    return [one for one in module.functions if not one.is_declaration]


@contextmanager
def linking_helpers(codegen: Any) -> Iterator[None]:
    """Applies to the block alone, since the process may have other users of Numba."""
    with global_compiler_lock:
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            yield
        finally:
            codegen._library_class = usual
