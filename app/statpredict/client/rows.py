"""Rows on their way to the server: whole, or in parts whose replies are joined again."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from typing import Any

from statpredict.client.connection import Payload, without_none
from statpredict.client.encoding import as_column, as_rows, take, to_json
from statpredict.errors import Invalid, StatpredictError

# A reply can be far larger than its request.
_MOST_ROWS = 200_000
_ROWS_MEASURED = 64
_ALL = slice(0, None)


@dataclass(frozen=True)
class Csv:
    """A file for the server to read as it is, and the columns that are not features."""

    content: bytes = field(repr=False)
    target: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"


Table = Sized | Csv
"""A list of rows, an array, a data frame, or a CSV file."""


class OutgoingRows:
    def __init__(self, x: Table | None, **beside: Sized | None) -> None:
        """`beside` has one entry a row: `y`, `weights` or `ids`."""
        self._x = as_rows(x)
        self._beside = {name: as_column(values) for name, values in without_none(beside).items()}

    def payload(self, options: Mapping[str, object], span: slice = _ALL) -> Payload:
        if not isinstance(self._x, Csv):
            return Payload.json(**self._fields(span), **options)
        if self._beside:
            raise Invalid(f"With a CSV file, `{next(iter(self._beside))}` comes from a column.")
        named = dict(vars(self._x))
        headers = {"Content-Type": f"text/csv; charset={named.pop('encoding')}"}
        query = {name: to_json(value).decode() for name, value in without_none(options).items()}
        return Payload(named.pop("content"), headers, named | query)

    def spans(self, part_bytes: int) -> list[slice]:
        """Runs of rows that take about so many bytes each."""
        if isinstance(self._x, Mapping) or not isinstance(self._x, Sized) or len(self._x) < 2:
            return [_ALL]
        count = len(self._x)
        for name, values in self._beside.items():
            if len(values) != count:
                raise Invalid(f"`{name}` has {len(values):,} entries, but `x` has {count:,}.")
        stride = max(count // _ROWS_MEASURED, 16)
        try:
            measured = len(to_json(self._fields(slice(0, None, stride))))
        except Invalid:  # The whole meets the same fault, and names its true row.
            return [_ALL]
        size = min(max(part_bytes * len(range(0, count, stride)) // measured, 1), _MOST_ROWS)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _fields(self, span: slice) -> dict[str, Any]:
        fields = {"x": self._x, **self._beside}
        return fields if span == _ALL else {name: take(one, span) for name, one in fields.items()}


def in_later_part(error: StatpredictError, span: slice, outcome: str = "") -> StatpredictError:
    return type(error)(f"Counting row {span.start:,} as row 0: {error}{outcome}")
