"""JSON arrays of numbers, read straight into NumPy while other threads run.

Each number gets the bits that `float()` gives it, by the method of Lemire, "Number Parsing at a
Gigabyte per Second" (2021). Anything unusual is declined, and left to the general reader.
"""

from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic
from numpy import uint64 as u64
from numpy.typing import NDArray

from statpredict.core.arrays import Layout, OutIndices
from statpredict.core.kernels import inlined, kernel
from statpredict.tables.batch import Chains

Text = Annotated[NDArray[np.uint8], Layout(np.uint8, 1)]
Words = Annotated[NDArray[u64], Layout(u64, 1)]
OutWords = Annotated[NDArray[u64], Layout(u64, 1, writable=True)]

_OPEN, _CLOSE, _BRACE, _COMMA, _MINUS, _PLUS, _POINT, _ZERO, _LOWER_E = b"[]},-+.0e"
_DECLINED = -1
_MOST_DIGITS = 19  # What 64 bits always hold.
_EXACT_DIGITS = 15  # What a float always holds.
# Within these powers of ten, no number is subnormal or infinite.
_LEAST_POWER, _MOST_POWER = -300, 280
_TENS = 10 ** np.arange(9, dtype=u64)
_FLOAT = np.dtype(np.float64)
_FLOAT_TENS = np.array([float(10**k) for k in range(23)])
_EACH_BYTE = 0x0101010101010101


def read_array(
    text: Text, start: int, depth: int, most: int
) -> tuple[NDArray[Any] | Chains, int] | None:
    """The list, rows or chains at `start`, and where they end. `most` bounds their numbers.

    The text must end in a brace. No loop passes over one, so none needs to watch for the end.
    """
    if start >= len(text) or text[-1] != _BRACE:
        return None
    bits, lengths = np.empty(most, u64), np.empty(most if depth == 3 else 0, np.int64)
    end, count, width, n_chains = _read_table(text, start, depth, _FIVES, bits, lengths)
    if end == _DECLINED:
        return None
    shape = (count // width, width) if depth > 1 else (count,)
    values: NDArray[Any] = np.ndarray(shape, _FLOAT, bits)
    return Chains(values, lengths[:n_chains].copy()) if n_chains else values, end


def _leading_bits(power: int) -> tuple[int, int]:
    """The first 128 bits of 5 ** power, as two words, rounded as the method's proof asks."""
    if power >= 0:
        value: int = 5**power << 128
    else:
        divisor = 5**-power
        size = divisor.bit_length()
        value = 2 ** (size + 127 if power >= -27 else 2 * size + 128) // divisor + 1
    return divmod(value >> (value.bit_length() - 128), 2**64)


_FIVES = np.array([_leading_bits(q) for q in range(_LEAST_POWER, _MOST_POWER + 1)], u64).ravel()


@intrinsic  # type: ignore[untyped-decorator]
def _high_product(_: Any, first: Any, second: Any) -> Any:
    """The upper word of the 128-bit product of two words."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(one, wide) for one in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _load_word(_: Any, text: Any, at: Any) -> Any:
    """Eight bytes from any place, the first in the lowest bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(text)(context, builder, arguments[0]).data
        first = builder.gep(data, [arguments[1]])
        return builder.load(builder.bitcast(first, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(text, types.int64), generate


@inlined
def _byte(text: Text, at: int) -> int:
    return np.int64(text[u64(at)])  # type: ignore[return-value]


@inlined
def _past_spaces(text: Text, at: int) -> int:
    while True:
        byte = _byte(text, at)
        if byte > 32 or not (byte == 32 or byte == 10 or byte == 13 or byte == 9):
            return at
        at += 1


@inlined
def _digits(text: Text, at: int, value: Any) -> tuple[int, Any]:
    """Where the digits end, and `value` with them appended. It may wrap around."""
    while True:
        digit = u64(_byte(text, at) - _ZERO)
        if digit > u64(9):
            return at, value
        at, value = at + 1, value * u64(10) + digit


@inlined
def _joined(digits: Any) -> Any:
    """The number that eight digits make. Neighbours join into two digits, then four, then eight."""
    digits = (digits * u64(10 << 8 | 1) >> u64(8)) & u64(0x00FF00FF00FF00FF)
    digits = (digits * u64(100 << 16 | 1) >> u64(16)) & u64(0x0000FFFF0000FFFF)
    return digits * u64(10_000 << 32 | 1) >> u64(32)


@inlined
def _many_digits(text: Text, at: int, value: Any) -> tuple[int, Any]:
    """As `_digits`, eight at a time."""
    while at + 8 <= len(text):
        digits = _load_word(text, at) ^ u64(_ZERO * _EACH_BYTE)
        # Adding 118 sets the top bit of a byte that is over 9.
        others = ((digits + u64(118 * _EACH_BYTE)) | digits) & (u64(_EACH_BYTE) << u64(7))
        if others:
            count = trailing_zeros(others) >> u64(3)
            # In two steps, since a shift by all 64 bits is undefined.
            digits = digits << u64(8) << (u64(56) - u64(8) * count)
            value = value * _TENS[count] + _joined(digits)
            return at + np.int64(count), value  # type: ignore[return-value]
        at, value = at + 8, value * u64(10**8) + _joined(digits)
    return _digits(text, at, value)


@inlined
def _nearest_float(digits: Any, power: int, fives: Words) -> Any:
    """The bits of the float that is nearest to digits × 10 ** power."""
    if digits == 0:
        return u64(0)
    zeros = leading_zeros(digits)
    digits <<= zeros
    place = u64(2 * (power - _LEAST_POWER))
    high, low = _high_product(digits, fives[place]), digits * fives[place]
    if high & u64(511) == u64(511):  # Only then can the second word carry into the mantissa.
        carry = _high_product(digits, fives[place + u64(1)])
        low += carry
        high += u64(low < carry)
    top = high >> u64(63)
    mantissa = high >> (top + u64(9))  # With one more bit, to round by.
    is_tie = low <= u64(1) and -4 <= power <= 23 and mantissa << (top + u64(9)) == high
    if not (is_tie and mantissa & u64(3) == u64(1)):
        mantissa += u64(1)
    # 217706 / 2 ** 16 is log2(10). The mantissa's leading bit adds the last 1 to the exponent.
    exponent = (217_706 * power >> 16) + 1085 + np.int64(top) - np.int64(zeros)
    return (u64(exponent) << u64(52)) + (mantissa >> u64(1))


@inlined
def _number(text: Text, at: int, fives: Words) -> tuple[int, Any]:
    """Where the number ends, and its bits."""
    negative = _byte(text, at) == _MINUS
    first = at + negative
    at, digits = _digits(text, first, u64(0))
    whole_end, count, power = at, at - first, 0
    if count == 0 or (count > 1 and _byte(text, first) == _ZERO):
        return _DECLINED, digits
    if _byte(text, at) == _POINT:
        at, digits = _many_digits(text, at + 1, digits)
        power = whole_end + 1 - at
        count -= power
        if power == 0:
            return _DECLINED, digits
    while count > _MOST_DIGITS and (_byte(text, first) == _ZERO or _byte(text, first) == _POINT):
        count -= _byte(text, first) == _ZERO  # Leading zeros take no room.
        first += 1
    if _byte(text, at) | 32 == _LOWER_E:
        sign = _byte(text, at + 1)
        first = at + 1 + (sign == _MINUS) + (sign == _PLUS)
        at, exponent = _digits(text, first, u64(0))
        if not 0 < at - first <= 4:
            return _DECLINED, digits
        power += -np.int64(exponent) if sign == _MINUS else np.int64(exponent)  # type: ignore[assignment]
    elif count <= _EXACT_DIGITS and -power < len(_FLOAT_TENS):
        # Both are floats exactly, so their quotient is rounded just once.
        quotient = np.float64(np.int64(digits)) / _FLOAT_TENS[u64(-power)]
        return at, np.float64(quotient).view(u64) | (u64(negative) << u64(63))
    # An integer too long for a float may be a category's code, and must keep its digits.
    is_long_integer = at == whole_end and digits >= u64(2**53)
    if is_long_integer or count > _MOST_DIGITS or not _LEAST_POWER <= power <= _MOST_POWER:
        return _DECLINED, digits
    return at, _nearest_float(digits, power, fives) | (u64(negative) << u64(63))


@inlined
def _row(text: Text, at: int, fives: Words, bits: OutWords, count: int) -> tuple[int, int]:
    """Where the row ends, and the count of numbers with its own."""
    separator = _OPEN
    while _byte(text, at) == separator and count < len(bits):
        at, bits[u64(count)] = _number(text, _past_spaces(text, at + 1), fives)
        if at == _DECLINED:
            return at, count
        at, count, separator = _past_spaces(text, at), count + 1, _COMMA
    return at + 1 if separator == _COMMA and _byte(text, at) == _CLOSE else _DECLINED, count


@kernel
def _read_table(
    text: Text, at: int, depth: int, fives: Words, bits: OutWords, lengths: OutIndices
) -> tuple[int, int, int, int]:
    """The end, and the counts of numbers, columns and chains."""
    count = width = n_chains = 0
    declined = (_DECLINED, 0, 0, 0)
    if depth == 3:
        at = _past_spaces(text, at + 1)
    while True:
        separator, n_rows = _OPEN, 0
        while _byte(text, at) == separator:
            before = count
            at, count = _row(text, _past_spaces(text, at + (depth > 1)), fives, bits, count)
            width = width or count
            if at == _DECLINED or count - before != width:
                return declined
            if depth == 1:
                return at, count, width, 0
            at, separator, n_rows = _past_spaces(text, at), _COMMA, n_rows + 1
        if n_rows == 0 or _byte(text, at) != _CLOSE:
            return declined
        if depth == 2:
            return at + 1, count, width, 0
        lengths[n_chains] = n_rows
        at, n_chains = _past_spaces(text, at + 1), n_chains + 1
        if _byte(text, at) != _COMMA:
            return (at + 1, count, width, n_chains) if _byte(text, at) == _CLOSE else declined
        at = _past_spaces(text, at + 1)
