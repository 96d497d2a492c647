"""Vector instructions for the innermost loops, which Numba would otherwise leave scalar.

LLVM lowers them to whatever the processor has. Numba's cache does not see edits to this file, so
clear `__pycache__` after one.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Operation = Callable[[Any, Any, Any, Any], None]


def adder(width: int) -> Operation:
    """A function `(target, at, source, start)` that adds `width` floats of one array to another's.

    `at` and `start` count elements from the arrays' beginnings, and are not checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, at, source, start = zip(signature.args, arguments, strict=True)
        sums = _Lanes(context, builder, target, at, width)
        sums.store(builder.fadd(sums.load(), _Lanes(context, builder, source, start, width).load()))

    return _operation(generate)


def reducer(instruction: str, identity: float, width: int) -> Operation:
    """A function `(target, source, starts, count)` that combines runs of `width` elements.

    The runs begin at the first `count` of `starts`, which are not checked. They are combined by an
    LLVM instruction, such as "fadd", in registers of `target`'s type, and then replace its first
    elements.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source, starts, (_, count) = zip(signature.args, arguments, strict=True)
        result = _Lanes(context, builder, target, (types.intp, count.type(0)), width)
        total = cgutils.alloca_once_value(builder, result.vector([identity] * width))
        with cgutils.for_range(builder, count) as loop:
            listed = _Lanes(context, builder, starts, (types.intp, loop.index), 1).load()
            start = starts[0].dtype, builder.extract_element(listed, count.type(0))
            run = _Lanes(context, builder, source, start, width).load()
            widened = builder.fpext(run, result.vector)  # It does nothing where the types agree.
            builder.store(getattr(builder, instruction)(builder.load(total), widened), total)
        result.store(builder.load(total))

    return _operation(generate)


def comparer(n_rows: int, n_panels: int, lanes: int) -> Callable[..., int]:
    """A function `(rows, row, panels, panel, limits)` that multiplies and compares in registers.

    A panel is (width + 1, lanes) floats. A row's score in a lane is its product with the lane's
    first `width` values, plus the last. The result has a bit for each score that is within its
    row's limit: by row from `row` on, then by panel from `panel` on, then by lane.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, (_, row), panels, (_, panel), limits = zip(signature.args, arguments, strict=True)
        shape = context.make_array(rows[0])(context, builder, rows[1]).shape
        width = builder.extract_value(shape, 1)
        whole = width.type

        def load(array: Any, first: Any, offset: int, step: Any, column: Any, count: int) -> Any:
            at = builder.add(builder.mul(builder.add(first, whole(offset)), step), column)
            at = types.intp, builder.mul(at, whole(count))
            values = _Lanes(context, builder, array, at, count).load()
            spread = ir.VectorType(ir.IntType(32), lanes)([lane % count for lane in range(lanes)])
            return builder.shuffle_vector(values, values, spread)

        pairs, height = list(product(range(n_rows), range(n_panels))), builder.add(width, whole(1))
        lasts = [load(panels, panel, p, height, width, lanes) for _, p in pairs]
        scores = [cgutils.alloca_once_value(builder, last) for last in lasts]
        with cgutils.for_range(builder, width) as loop:
            for (r, p), score in zip(pairs, scores, strict=True):
                factor = load(rows, row, r, width, loop.index, 1)
                values = load(panels, panel, p, height, loop.index, lanes)
                term = builder.fmul(factor, values, flags=["contract"])
                builder.store(builder.fadd(builder.load(score), term, flags=["contract"]), score)
        bits = whole(0)
        for (r, _), score in zip(pairs[::-1], scores[::-1], strict=True):
            limit = load(limits, row, r, whole(1), whole(0), 1)
            within = builder.fcmp_ordered("<=", builder.load(score), limit)
            own = builder.zext(builder.bitcast(within, ir.IntType(lanes)), whole)
            bits = builder.or_(builder.shl(bits, whole(lanes)), own)
        return bits

    def declare(_context: Any, rows: Any, row: Any, panels: Any, panel: Any, limits: Any) -> Any:
        return types.intp(rows, types.intp, panels, types.intp, limits), generate

    return cast(Callable[..., int], intrinsic(declare))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring an element into the cache. `at` counts from the array's beginning."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, flag = builder.gep(data, [arguments[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # To read, soon, as data.

    return types.void(array, types.intp), generate


class _Lanes:
    """Some consecutive elements of an array. The array and the index are each (type, value)."""

    def __init__(self, context: Any, builder: Any, array: Any, index: Any, width: int) -> None:
        kind, value = array
        self.vector = ir.VectorType(context.get_data_type(kind.dtype), width)
        self._builder, self._alignment = builder, kind.dtype.bitwidth // 8
        data = context.make_array(kind)(context, builder, value).data
        first = builder.gep(data, [context.cast(builder, index[1], index[0], types.intp)])
        self._address = builder.bitcast(first, self.vector.as_pointer())

    def load(self) -> Any:
        return self._builder.load(self._address, typ=self.vector, align=self._alignment)

    def store(self, value: Any) -> None:
        self._builder.store(value, self._address, align=self._alignment)


def _operation(generate: Callable[..., None]) -> Operation:
    def declare(_context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
        return types.void(first, second, third, fourth), generate

    return cast(Operation, intrinsic(declare))
