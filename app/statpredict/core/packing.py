"""The file format of models and samples: a safetensors file, with no pickle.

A value is a dataclass of arrays and JSON. Its arrays are tensors, and the rest is one more tensor
of JSON text, so the dataclasses' field names are part of the format.
"""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from statpredict.core.upgrades import FORMAT, upgrade
from statpredict.errors import Invalid

Value = TypeVar("Value")
Tensors = dict[str, NDArray[Any]]

adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def pack(value: object) -> bytes:
    tensors: Tensors = {}
    fields = adapter(type(value)).dump_json(value, context=tensors)
    tensors["fields"] = np.frombuffer(fields, np.uint8)
    tensors["format"] = np.array([FORMAT])
    tensors["checksum"] = np.array([_checksum(tensors)])
    return save(tensors)


def unpack(file: bytes, kind: type[Value]) -> Value:
    """Read a packed value. Its `__post_init__` checks it, by raising ValueError."""
    try:
        tensors = load(file)
        version, checksum = tensors["format"].item(), tensors.pop("checksum").item()
        fields = tensors["fields"].tobytes()
    except (SafetensorError, KeyError, ValueError) as error:
        raise Invalid("The file is cut short, damaged or not written by statpredict.") from error
    if checksum != _checksum(tensors):
        raise Invalid("The file is damaged: its checksum does not match.")
    if version not in range(1, FORMAT + 1):
        raise Invalid(f"The file has format {version}; this release reads 1 to {FORMAT}.")
    try:
        fields = upgrade(fields, kind.__name__, int(version))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise Invalid(f"The file is inconsistent with its format, {version}.") from error
    try:
        value: Value = read_fields(kind, fields, tensors)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top level"
        raise Invalid(f"The file is inconsistent at {place}: {first['msg']}.") from error
    return value


def read_fields(kind: type, fields: bytes, tensors: Tensors) -> Any:
    # An unknown field is refused: passing over a renamed one would load its default instead.
    return adapter(kind).validate_json(fields, context=tensors, extra="forbid")


def require(condition: object, expectation: str) -> None:
    """Check one invariant of a packed dataclass, in its `__post_init__`."""
    if not condition:
        raise ValueError(f"expected {expectation}")


def _checksum(tensors: Tensors) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(np.uint8).data, checksum)
    return checksum
