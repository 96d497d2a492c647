"""Vector instructions for the innermost loops, which Numba would otherwise leave scalar.

LLVM lowers them to whatever the processor has. Numba's cache does not see edits to this file, so
clear `__pycache__` after one.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Lanewise = Callable[[Any, Any, Any, Any], None]


def lanewise(instruction: str, width: int) -> Lanewise:
    """A function `(target, at, source, start)` for kernels, on two arrays of one type.

    It combines `width` elements of `source` into as many of `target` by an LLVM instruction, such
    as "fadd". `at` and `start` count elements from the arrays' beginnings, and are not checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(position: int) -> Any:
            kind, index_kind = signature.args[position : position + 2]
            array = context.make_array(kind)(context, builder, arguments[position])
            index = context.cast(builder, arguments[position + 1], index_kind, types.intp)
            return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

        element = signature.args[0].dtype
        vector = ir.VectorType(context.get_data_type(element), width)
        target, source, alignment = address(0), address(2), element.bitwidth // 8
        operands = (builder.load(one, typ=vector, align=alignment) for one in (target, source))
        builder.store(getattr(builder, instruction)(*operands), target, align=alignment)

    def declare(_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
        return types.void(target, at, source, start), generate

    return cast(Lanewise, intrinsic(declare))
