"""Data frames and large arrays as Parquet, which the server reads by the rules of a file.

That is quicker than JSON, and a frame from `read_csv` is read as its file would have been.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from statpredict.client.encoding import column_names, is_frame
from statpredict.client.files import COLUMN_OPTIONS


@dataclass(frozen=True)
class ColumnarRows:
    table: Any
    query: dict[str, str]
    """The options that name the columns which are not features."""

    @classmethod
    def of(cls, x: Any, beside: Mapping[str, Any]) -> Self | None:
        """None for cells that only JSON can hold, or whose fault only JSON's reader can name."""
        try:
            if is_frame(x):
                names, columns = column_names(x), [_from_series(x[name]) for name in x.columns]
            else:
                names, columns = None, list(map(pa.array, x.T.astype("float64", order="C")))
            others = {COLUMN_OPTIONS[name]: _beside(values) for name, values in beside.items()}
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            return None
        if not columns or not all(map(_is_plain, [*columns, *others.values()])):
            return None
        if not is_frame(x) and "target" in others and others["target"].null_count:
            return None  # A file's row with no target is skipped, but an array's is refused.
        query = {} if names else {"header": "false"}
        names = names or [str(number) for number in range(1, len(columns) + 1)]
        for option in others:
            name = str(len(names) + 1) if "header" in query else f"({option})"
            while name in names:
                name += "_"
            query[option] = name
            names.append(name)
        return cls(pa.table([*columns, *others.values()], names), query)

    def encode(self, rows: slice) -> bytes:
        """Unpacked, since packing numbers takes longer than sending them."""
        sink = pa.BufferOutputStream()
        pq.write_table(
            self.table[rows], sink, compression="none", use_dictionary=False, write_statistics=False
        )
        return bytes(sink.getvalue())

    @property
    def n_bytes(self) -> int:
        """As the server's limit counts them."""
        return max(int(self.table.nbytes), 8 * len(self.table) * int(self.table.num_columns))


def _from_series(series: Any) -> Any:
    if hasattr(series, "to_arrow"):
        return series.to_arrow()
    if str(series.dtype) == "category":
        # As text, numeric codes stay categories.
        return pa.array(series.cat.rename_categories(str))
    try:
        return pa.array(series)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # pandas reads a long file in pieces, and so can leave numbers among a column's strings.
        if not set(map(type, series.dropna())) <= {str, int, float, bool}:
            raise
        return pa.array(series.astype("string"))


def _beside(values: Any) -> Any:
    cells = values.to_arrow() if hasattr(values, "to_arrow") else pa.array(values, from_pandas=True)
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def _is_plain(cells: Any) -> bool:
    kind = cells.type
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())
    kinds = (pa.types.is_primitive, pa.types.is_decimal, pa.types.is_dictionary)
    return is_text or any(is_kind(kind) for is_kind in kinds)
