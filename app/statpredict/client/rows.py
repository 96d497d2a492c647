"""Rows on their way to the server: whole, or in parts whose replies are joined again."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import fields
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from statpredict.client.connection import Payload, Reply, without_none
from statpredict.client.encoding import as_column, as_rows, is_frame, take, to_json
from statpredict.client.files import COLUMN_OPTIONS, File
from statpredict.errors import Invalid, StatpredictError
from statpredict.formats import MEDIA_TYPES
from statpredict.tables.text import is_placeholder

if TYPE_CHECKING:
    from statpredict.client.columnar import ColumnarRows

# A reply can be far larger than its request.
_MOST_ROWS = 200_000
_ROWS_MEASURED = 64
# An array of fewer cells, or a frame of a tenth as many, is quicker as JSON on the fast path.
_MANY_CELLS = 20_000
# A file's options travel in the address, whose length servers and proxies limit.
_LONGEST_QUERY = 2000
_ALL = slice(0, None)

Table = Sized | File | PathLike[str]
"""A list of rows, an array, a data frame, a file, or a file's path."""


class OutgoingRows:
    def __init__(self, x: Table | None, *, as_file: bool = False, **beside: Sized | None) -> None:
        """`beside` has one entry a row: `y`, `weights` or `ids`. A string names a column of `x`.

        With `as_file`, even the smallest frame is sent as a file, and answered as one.
        """
        self._as_file = as_file
        self._x = File(x) if isinstance(x, str | PathLike) else as_rows(x)
        self._beside = {name: as_column(values) for name, values in without_none(beside).items()}
        for name, column in list(self._beside.items()):
            if isinstance(column, str):
                self._take_column(name, column)

    @property
    def index(self) -> Any:
        """That of a pandas frame."""
        return getattr(self._x, "index", None) if is_frame(self._x) else None

    def payload(
        self, options: Mapping[str, object], span: slice = _ALL, keep: Sequence[str] = ()
    ) -> Payload:
        if misplaced := sorted(options.keys() & {one.name for one in fields(File)}):
            option = misplaced[0]
            raise Invalid(
                f"`{option}` is an option of a file, as in File(path, {option}=...). "
                "`y`, `weights` and `ids` may also name a column of a file or a data frame."
            )
        if isinstance(self._x, File):
            if self._beside:
                raise Invalid(f"With a file, `{next(iter(self._beside))}` comes from a column.")
            query = self._x.query | _as_query(options, keep)
            return Payload(self._x.content, self._x.headers, query)
        options = self._with_costs_of(span, options)
        if (columnar := self._columnar) and len(str(_as_query(options, ()))) <= _LONGEST_QUERY:
            headers = {"Content-Type": MEDIA_TYPES["parquet"]}
            return Payload(
                columnar.encode(span), headers, columnar.query | _as_query(options, keep)
            )
        if keep:
            raise Invalid("`keep` takes the columns of a file or a data frame.")
        return Payload.json(**self._fields(span), **options)

    def spans(self, part_bytes: int) -> list[slice]:
        """Runs of rows that take about so many bytes each."""
        if isinstance(self._x, Mapping) or not isinstance(self._x, Sized) or len(self._x) < 2:
            return [_ALL]
        count = len(self._x)
        for name, values in self._beside.items():
            if len(values) != count:
                raise Invalid(f"`{name}` has {len(values):,} entries, but `x` has {count:,}.")
        try:
            bytes_a_row = self._bytes_a_row(count)
        except Invalid:  # The whole meets the same fault, and names its true row.
            return [_ALL]
        size = min(max(int(part_bytes / bytes_a_row), 1), _MOST_ROWS)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _take_column(self, name: str, column: str) -> None:
        x = self._x
        if isinstance(x, File):
            self._x = x.naming(COLUMN_OPTIONS[name], column)
            del self._beside[name]
        elif is_frame(x) and column in x.columns:
            self._x, self._beside[name] = x[[one for one in x.columns if one != column]], x[column]
        else:
            raise Invalid(f"`{name}` is {column!r}, but `x` has no column of that name.")

    @cached_property
    def _columnar(self) -> "ColumnarRows | None":
        if not self._suits_parquet(self._x):
            return None
        from statpredict.client.columnar import ColumnarRows  # pyarrow loads NumPy

        return ColumnarRows.of(self._x, self._beside)

    def _suits_parquet(self, x: Any) -> bool:
        if not is_frame(x):
            is_matrix = type(x).__name__ == "ndarray" and x.ndim == 2
            return is_matrix and x.size >= _MANY_CELLS and _are_exact_as_floats(x)
        if self._as_file or "y" in self._beside or len(x) * len(x.columns) >= _MANY_CELLS // 10:
            return len(x) > 0
        # In JSON, `"29.85"` or `"?"` cannot stand in a column of numbers.
        cells = x.rows() if hasattr(x, "to_arrow") else x.to_numpy(object).tolist()
        texts = (cell for row in cells for cell in row if isinstance(cell, str))
        return any(not text[:1].isalpha() or is_placeholder(text) for text in texts)

    def _with_costs_of(self, span: slice, options: Mapping[str, object]) -> Mapping[str, object]:
        """The options for one part, where the loss lists a cost for each row."""
        loss = options.get("loss")
        if span == _ALL or not isinstance(loss, Mapping) or not isinstance(self._x, Sized):
            return options
        own = dict(loss)
        for name in own.keys() & {"false_negative", "false_positive"}:
            costs = own[name]
            if isinstance(costs, Sized) and not isinstance(costs, str):
                if len(costs) != len(self._x):
                    raise Invalid(f"`{name}` has {len(costs):,} costs, for {len(self._x):,} rows.")
                own[name] = take(costs, span)
        return {**options, "loss": own}

    def _bytes_a_row(self, count: int) -> float:
        if self._columnar:
            return self._columnar.n_bytes / count
        stride = max(count // _ROWS_MEASURED, 16)
        return len(to_json(self._fields(slice(0, None, stride)))) / len(range(0, count, stride))

    def _fields(self, span: slice) -> dict[str, Any]:
        whole = {"x": self._x, **self._beside}
        return whole if span == _ALL else {name: take(one, span) for name, one in whole.items()}


def in_later_part(error: StatpredictError, span: slice, outcome: str = "") -> StatpredictError:
    return type(error)(_from_later_part(f"{error}{outcome}", span))


def notes_of(reply: Reply, span: slice) -> list[str]:
    return [_from_later_part(note, span) if span.start else note for note in reply.get("notes", ())]


def _from_later_part(message: str, span: slice) -> str:
    return f"Counting row {span.start:,} as row 0: {message}"


def _as_query(options: Mapping[str, object], keep: Sequence[str]) -> dict[str, Any]:
    query = {name: to_json(value).decode() for name, value in without_none(options).items()}
    return {**query, "keep": [keep] if isinstance(keep, str) else list(keep)} if keep else query


def _are_exact_as_floats(array: Any) -> bool:
    if array.dtype.kind in "iu":
        return max(int(array.max(initial=0)), -int(array.min(initial=0))) <= 2**53
    return bool(array.dtype.kind == "f")
