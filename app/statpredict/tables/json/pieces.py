"""Large JSON, decoded a piece at a time, since one call to orjson holds up all other threads."""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from statpredict.core.budget import charge
from statpredict.core.kernels import inlined, kernel
from statpredict.tables.json.numbers import Text

PIECE_BYTES = 2**17
_DEEPEST = 16
# orjson's working memory, and the text at four bytes a character.
_BYTES_A_BYTE = 16
_QUOTE, _BACKSLASH, _COMMA, _COLON, _OPEN, _CLOSE, _BRACKET, _POINT, _ZERO = b'"\\,:{}[.0'
_LONG_DIGITS = 19
_KEY = re.compile(rb'[ \t\r\n]*+("(?:[^"\\]++|\\.)*+")[ \t\r\n]*+:')


class NotJson(Exception):
    def __init__(self, cause: str, offset: int) -> None:
        self.cause, self.offset = cause, offset


def decode(body: bytes, start: int, end: int, depth: int = 0) -> Any:
    """The value that `body[start:end]` spells."""
    if end - start <= PIECE_BYTES:
        return _loads(body[start:end], start)
    text = np.frombuffer(body, np.uint8)
    start, end = _trimmed(text, start, end)
    brackets = body[start : start + 1] + body[end - 1 : end]
    if end - start <= PIECE_BYTES or brackets[0] not in b"[{":
        charge(_BYTES_A_BYTE * (end - start), "Reading this body")
        return _loads(body[start:end], start)
    if brackets not in (b"[]", b"{}"):
        raise NotJson("unexpected end of data", end)
    if depth == _DEEPEST:
        raise NotJson("it is nested too deeply", start)
    whole = _loads(brackets, start)
    add = whole.extend if brackets == b"[]" else whole.update
    start, end = _trimmed(text, start + 1, end - 1)
    while start < end:
        cut = _cut(text, start, end, PIECE_BYTES)
        add(_members(body, start, cut, brackets, depth))
        start = cut + 1
        if start == end:
            raise NotJson("trailing comma is not allowed", cut)
    return whole


def _members(body: bytes, start: int, end: int, brackets: bytes, depth: int) -> Any:
    """A list or dictionary of several small members, or of one large one."""
    if end - start <= PIECE_BYTES:
        if members := _loads(brackets[:1] + body[start:end] + brackets[1:], start - 1):
            return members
        raise NotJson("unexpected character", end)
    if brackets == b"[]":
        return [decode(body, start, end, depth + 1)]
    if key := _KEY.match(body, start, min(end, start + 8 * PIECE_BYTES)):
        return {_loads(key[1], key.start(1)): decode(body, key.end(), end, depth + 1)}
    raise NotJson("expected a key", start)


def _loads(piece: bytes, offset: int) -> Any:
    try:
        value = orjson.loads(piece)
    except orjson.JSONDecodeError as error:
        raise NotJson(error.msg, offset + len(error.doc[: error.pos].encode())) from None
    # orjson rounds an integer past 64 bits to a float, but it may be a code.
    if _may_hold_long_integer(np.frombuffer(piece, np.uint8)):
        with suppress(RecursionError):
            return json.loads(piece)
    return value


@inlined
def _closing_quote(text: Text, at: int, end: int) -> int:
    at += 1
    while at < end and text[at] != _QUOTE:
        at += 2 if text[at] == _BACKSLASH else 1
    return at


@inlined
def _nesting(byte: Any) -> int:
    """1 for an opening bracket and -1 for a closing one. One bit tells square from curly."""
    return int(byte | 32 == _OPEN) - int(byte | 32 == _CLOSE)


@inlined
def _is_space(byte: Any) -> bool:
    return bool(byte == 32 or byte == 10 or byte == 13 or byte == 9)


@kernel
def _may_hold_long_integer(text: Text) -> bool:
    digits = longest = 0
    for byte in text:
        is_digit = _ZERO <= byte <= _ZERO + 9
        # The digits of a fraction count up from far below zero.
        digits = digits + 1 if is_digit else -len(text) * (byte == _POINT)
        longest = max(longest, digits)
    return longest >= _LONG_DIGITS


@kernel
def _trimmed(text: Text, start: int, end: int) -> tuple[int, int]:
    while start < end and _is_space(text[start]):
        start += 1
    while start < end and _is_space(text[end - 1]):
        end -= 1
    return start, end


@kernel
def _cut(text: Text, start: int, end: int, size: int) -> int:
    """The end of the last member within `size` bytes, or else of the first."""
    at, depth, last = start, 0, -1
    while at < end and (last < 0 or at - start <= size):
        if text[at] == _QUOTE:
            at = _closing_quote(text, at, end)
        elif text[at] == _COMMA and depth == 0:
            last = at
        else:
            depth += _nesting(text[at])
        at += 1
    return end if last < 0 or end - start <= size else last


@inlined
def _spells(text: Text, start: int, end: int, word: Text) -> bool:
    same = end - start == len(word)
    for at in range(len(word) * same):
        same &= text[start + at] == word[at]
    return same


@kernel
def find_array(text: Text, key: Text, level: int) -> tuple[int, int]:
    """Where the first value of `key` within `level` brackets starts, and how many `[` open it."""
    at, depth, end, follows_key = 0, 0, len(text), False
    while at < end and not (text[at] == _COLON and depth == level and follows_key):
        if text[at] == _QUOTE:
            opening, at = at, _closing_quote(text, at, end)
            follows_key = at < end and _spells(text, opening + 1, at, key)
        else:
            depth += _nesting(text[at])
        at += 1
    start, depth = _trimmed(text, at + 1, end)[0], 0
    for byte in text[start:]:
        if not (byte == _BRACKET or _is_space(byte)):
            break
        depth += byte == _BRACKET
    return start, depth
