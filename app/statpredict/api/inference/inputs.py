"""Input tensors, as the rows that /v1 takes."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statpredict.api.inference.messages import Input
from statpredict.core.budget import charge
from statpredict.core.turns import as_list
from statpredict.errors import Invalid, Malformed
from statpredict.models.model import Model
from statpredict.service.replies import Reply
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.labels import listed
from statpredict.tables.text import name_key, quoted

JSON_LENGTH_HEADER = "inference-header-content-length"
_BYTES_A_ROW = 240

Cells = list[Any] | NDArray[Any]
"""A tensor's values, flat: an array, or a list where they are few or not all numbers."""

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("u1"),
    "BF16": np.dtype("<u2"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}


def describe_inputs(blueprint: Blueprint) -> list[Reply]:
    if blueprint.positional and blueprint.all_numeric:
        return [{"name": "x", "datatype": "FP64", "shape": [-1, len(blueprint.names)]}]
    return [
        {"name": one.name, "datatype": "FP64" if one.takes_numbers else "BYTES", "shape": [-1, 1]}
        for one in blueprint.features
    ]


def split_body(body: bytes, json_length: bytes | None) -> tuple[bytes, memoryview]:
    """The JSON, and the binary tensors that follow it."""
    if json_length is None:
        return body, memoryview(b"")
    if not (json_length.isdigit() and len(json_length) < 19 and 0 < int(json_length) <= len(body)):
        raise Malformed(
            f"Inference-Header-Content-Length is {quoted(json_length.decode('latin-1'))}; "
            f"expected the length of the JSON that starts this body of {len(body):,} bytes."
        )
    return body[: int(json_length)], memoryview(body)[int(json_length) :]


def count_cells(tensors: Sequence[Input]) -> int:
    return sum(prod(tensor.shape) for tensor in tensors)


def read_rows(model: Model, tensors: Sequence[Input], binary: memoryview) -> object:
    """The `x` of a prediction. For a sequence model, the rows are one chain."""
    blueprint, cells = model.blueprint, _read_cells(tensors, binary)
    rows: Cells
    if len(tensors) > 1 or _is_a_feature(tensors[0], blueprint):
        rows = _named_rows(tensors, cells)
    else:
        rows = _table_rows(tensors[0], cells[0], blueprint)
    if model.shape.chained:
        return [rows if isinstance(rows, list) else rows.tolist()]
    return rows


def _is_column(tensor: Input) -> bool:
    return tensor.shape[1:] in ([], [1])


def _is_a_feature(tensor: Input, blueprint: Blueprint) -> bool:
    return _is_column(tensor) and name_key(tensor.name) in map(name_key, blueprint.inputs)


def _table_rows(tensor: Input, cells: Cells, blueprint: Blueprint) -> Cells:
    if not blueprint.positional:
        raise Invalid(
            f"Send one tensor for each of {listed(blueprint.names)}: the model's session named no "
            "`features`, so the order of a table's columns would be a guess."
        )
    is_flat_column = len(tensor.shape) == len(blueprint.names) == 1
    width = 1 if is_flat_column else tensor.shape[-1]
    if isinstance(cells, list) and blueprint.all_numeric:
        with suppress(TypeError, OverflowError):  # The table reader names an odd cell.
            cells = np.frombuffer(array("d", cells))
    if isinstance(cells, np.ndarray) and blueprint.all_numeric and not np.isnan(cells.min()):
        return cells.astype(np.float64, copy=False).reshape(-1, width)
    charge(_BYTES_A_ROW * (len(cells) // width), "Reading these tensors")
    values = _as_list(cells)
    return [values[start : start + width] for start in range(0, len(values), width)]


def _named_rows(tensors: Sequence[Input], cells: Sequence[Cells]) -> list[dict[str, Any]]:
    charge(_BYTES_A_ROW * len(cells[0]), "Reading these tensors")
    columns: dict[str, list[Any]] = {}
    for tensor, column in zip(tensors, cells, strict=True):
        if not _is_column(tensor) or len(column) != len(cells[0]):
            raise Invalid(
                f"Input {quoted(tensor.name)} has the shape {tensor.shape}; each of several inputs "
                f"is one feature, of shape [{tensors[0].shape[0]}] or [{tensors[0].shape[0]}, 1]."
            )
        if tensor.name in columns:
            raise Invalid(f"There are two inputs named {quoted(tensor.name)}.")
        columns[tensor.name] = _as_list(column)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _as_list(cells: Cells) -> list[Any]:
    """NaN is a tensor's way to say null."""
    if isinstance(cells, list):
        return cells
    return [None if cell != cell else cell for cell in as_list(cells)]


def _read_cells(tensors: Sequence[Input], binary: memoryview) -> list[Cells]:
    cells: list[Cells] = []
    used = 0
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            cells.append(_from_json(tensor))
            continue
        if tensor.data is not None and len(tensor.data):
            raise _misfit(tensor, "it has both `data` and a `binary_data_size`")
        if used + size > len(binary):
            raise _misfit(tensor, f"{len(binary) - used:,} of its {size:,} bytes follow the JSON")
        cells.append(_from_bytes(tensor, binary[used : used + size]))
        used += size
    if used < len(binary):
        raise Invalid(f"{len(binary):,} bytes follow the JSON, but the inputs claim {used:,}.")
    return cells


def _from_json(tensor: Input) -> Cells:
    cells: Cells = [] if tensor.data is None else tensor.data
    width = prod(tensor.shape[1:])
    if isinstance(cells, np.ndarray):
        # Rows of the wrong width are all wrong, so the check below needs only the first.
        cells = cells.ravel() if cells.shape[1:] in ((), (width,)) else cells[:1].tolist()
    if len(cells) and type(cells[0]) is list:
        for index, row in enumerate(cells):
            if type(row) is not list or len(row) != width:
                raise _misfit(tensor, f"row {index} of its `data` is {quoted(row)}")
        cells = list(chain.from_iterable(cells))
    if len(cells) != prod(tensor.shape):
        raise _misfit(tensor, f"its `data` has {len(cells):,} values")
    return cells


def _from_bytes(tensor: Input, content: memoryview) -> Cells:
    if tensor.datatype == "BYTES":
        return _texts(tensor, bytes(content))
    dtype = _DTYPES[tensor.datatype]
    if len(content) != (expected := prod(tensor.shape) * dtype.itemsize):
        raise _misfit(tensor, f"it has {len(content):,} bytes, not {expected:,}")
    # A copy is aligned, whereas these bytes start wherever the JSON ended.
    values: NDArray[Any] = np.frombuffer(bytearray(content), dtype)
    if tensor.datatype == "BF16":  # The upper half of an FP32.
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(np.bool_) if tensor.datatype == "BOOL" else values


def _texts(tensor: Input, content: bytes) -> list[str]:
    """Each text is its length, in four bytes, and then its UTF-8."""
    texts: list[str] = []
    end, count = 0, prod(tensor.shape)
    while end < len(content) and len(texts) < count:
        start = end + 4
        end = start + int.from_bytes(content[end:start], "little")
        try:
            texts.append(content[start:end].decode())
        except UnicodeDecodeError:
            raise _misfit(tensor, f"its value {len(texts)} is not UTF-8") from None
    if (end, len(texts)) != (len(content), count):
        raise _misfit(tensor, f"its bytes are not {count:,} texts, each after its length")
    return texts


def _misfit(tensor: Input, fault: str) -> Invalid:
    return Invalid(
        f"Input {quoted(tensor.name)} is {tensor.datatype} of shape {tensor.shape}, but {fault}."
    )
