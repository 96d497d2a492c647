"""Lists, arrays and data frames as JSON. They are known by their methods, so none is imported."""

import json
import math
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from statpredict.errors import Invalid

_MICROSECONDS = {"M": "datetime64[us]", "m": "timedelta64[us]"}
_MISSING_TYPES = {"NAType", "NaTType"}
_TEXT_TYPES = {"Interval", "Period", "UUID"}


def to_json(value: object) -> bytes:
    try:
        return _dump(value)
    except ValueError:  # There is a NaN, which is worth a search only now.
        return _dump(_finite(value, ()))


def take(values: Any, rows: slice) -> Any:
    """By position, whatever the index of a frame or a series."""
    return getattr(values, "iloc", values)[rows]


def as_rows(x: Any) -> Any:
    """A series that stands for a row keeps its names."""
    if isinstance(x, list) and x and hasattr(x[0], "to_dict") and not is_frame(x[0]):
        return [row.to_dict() if hasattr(row, "to_dict") else row for row in x]
    return x


def as_column(values: Any) -> Any:
    """Labels, weights or ids may be a frame: of one column, or of one a place in a ranking."""
    if not is_frame(values):
        return values
    columns = [values[name].to_list() for name in values.columns]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def _dump(value: object) -> bytes:
    text = json.dumps(
        value, default=_plain, allow_nan=False, check_circular=False, separators=(",", ":")
    )
    return text.encode()


def _finite(value: object, place: tuple[object, ...]) -> object:
    """The value with None for each NaN."""
    if isinstance(value, float):
        if math.isinf(value):
            field, *steps = place or ["An option"]
            path = f"{field}" + "".join(f"[{step!r}]" for step in steps)
            raise Invalid(f"{path} is {value}; a number must be finite, or NaN if it is missing.")
        return None if math.isnan(value) else value
    if value is None or isinstance(value, str | int):
        return value
    # Most cells are finite floats, which are passed without the cost of a call.
    if isinstance(value, list | tuple):
        return [
            cell if type(cell) is float and cell - cell == 0 else _finite(cell, (*place, index))
            for index, cell in enumerate(value)
        ]
    if isinstance(value, dict):
        return {
            key: cell if type(cell) is float and cell - cell == 0 else _finite(cell, (*place, key))
            for key, cell in value.items()
        }
    return _finite(_plain(value), place)


def _plain(value: Any) -> object:
    """One step toward what JSON holds."""
    kind = type(value).__name__
    if kind in _MISSING_TYPES:
        return None
    if is_frame(value):
        return _frame_rows(value)
    if hasattr(value, "to_list"):
        return value.to_list()
    if hasattr(value, "tolist"):
        return _array_cells(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if kind in _TEXT_TYPES:
        return str(value)
    raise Invalid(f"A value of type {kind} cannot be sent; use numbers, strings, dates or None.")


def _array_cells(array: Any) -> object:
    dtype = getattr(array, "dtype", None)
    # NumPy's lists hold finer times as bare integers, and long doubles as they are.
    if coarser := {**_MICROSECONDS, "g": "float64"}.get(getattr(dtype, "char", "")):
        array = array.astype(coarser)
    return array.tolist()


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns")


def column_names(frame: Any) -> list[str] | None:
    """None if the columns are only numbered, and so go by their order."""
    names = list(frame.columns)
    keys = list(map(str, names))
    if len(set(keys)) < len(keys):
        twice = next(key for key in keys if keys.count(key) > 1)
        raise Invalid(f"The frame has two columns named {twice!r}.")
    return None if names == list(range(len(names))) else keys


def _frame_rows(frame: Any) -> list[Any]:
    keys = column_names(frame)
    rows = zip(*(_column_cells(frame[name]) for name in frame.columns), strict=True)
    return list(rows) if keys is None else [dict(zip(keys, row, strict=False)) for row in rows]


def _column_cells(column: Any) -> list[Any]:
    cells: list[Any] = column.to_list()
    if str(column.dtype) != "category":
        return cells
    # As text, numeric codes stay categories.
    return [None if gap else str(cell) for cell, gap in zip(cells, column.isna(), strict=True)]
