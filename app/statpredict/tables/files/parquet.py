"""Parquet files. Numbers stay numbers, and dates and times become ISO text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.tables.batch import TableFile
from statpredict.tables.files.grid import Cells, Grid, numbered, texts_of
from statpredict.tables.files.unpacking import BYTES_A_CELL, check_cells, check_unpacked
from statpredict.tables.text import quoted

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SMALL_BATCH_BYTES = 2**28


def read_parquet(file: TableFile, expected: set[str], limits: Limits) -> Grid:
    try:
        return _read(file, limits)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise Invalid(f"The file cannot be read as Parquet: {str(error)[:200]}") from error


def _read(file: TableFile, limits: Limits) -> Grid:
    plain = pq.ParquetFile(pa.BufferReader(file.content))
    metadata = plain.metadata
    limits.check_columns(metadata.num_columns, "The file")
    fields = [field for field in plain.schema_arrow if not _PANDAS_INDEX.fullmatch(field.name)]
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    n_rows = sum(max(group.num_rows, 0) for group in groups)
    check_cells(n_rows * max(len(fields), 1), limits)
    check_unpacked(sum(group.total_byte_size for group in groups), limits)
    limits.check_memory(2 * BYTES_A_CELL * n_rows * len(fields), "Reading the file")
    names = [field.name for field in fields]
    if len(set(names)) < len(names):
        raise Invalid(f"The file has the column {quoted(max(names, key=names.count))} twice.")
    texts = [field for field in fields if _holds_strings(field.type)]
    scalars = [field.name for field in fields if _is_scalar(field.type)]
    table = plain.read(scalars)
    found = {name: _from_scalars(_whole(table[name])) for name in scalars}
    found |= _read_strings(file, plain, texts, limits)
    if any(len(cells) != n_rows for cells in found.values()):
        raise Invalid("The file cannot be read as Parquet: its columns differ in length.")
    return Grid(
        [name.strip() for name in names] if file.header else numbered(len(names)),
        [found[name] if name in found else pa.nulls(n_rows, pa.float64()) for name in names],
        np.arange(n_rows),
        "Row",
        # A file of nothing but text was not given types.
        typed=len(texts) < len(fields) or len(fields) == 1,
        notes=tuple(
            f"Column {quoted(field.name)} is read as empty: it holds {quoted(str(field.type))}."
            for field in fields
            if field.name not in found and field.type != pa.null()
        ),
    )


def _whole(column: Any) -> Any:
    """`combine_chunks` would copy even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _holds_strings(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_scalar(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(kind == pa.uuid() or pa.types.is_decimal(kind) or pa.types.is_primitive(kind))


def _from_scalars(cells: Any) -> Cells:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return pa.array(texts_of(_from_scalars(cells.dictionary_decode()))).dictionary_encode()
    if pa.types.is_duration(kind):
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), False), _PER_SECOND[kind.unit])
    if pa.types.is_temporal(kind):
        return _iso_texts(cells).fill_null("")
    if kind == pa.uuid():
        return pa.array([str(cell or "") for cell in cells.to_pylist()], pa.string())
    if pa.types.is_decimal(kind):
        # Whole decimals are how databases export long ids, whose digits must all stay.
        digits = cells.cast(pa.string())
        with suppress(pa.ArrowInvalid):
            return digits.cast(pa.float64() if kind.scale else pa.int64())
        return digits.fill_null("")
    if pa.types.is_floating(kind):
        return cells.cast(pa.float64())
    return cells


def _iso_texts(cells: Any) -> Cells:
    kind = cells.type
    if pa.types.is_date(kind):
        return cells.cast(pa.date32()).cast(pa.string())
    is_moment = pa.types.is_timestamp(kind)
    with suppress(pa.ArrowInvalid):  # Whole seconds are written without a fraction.
        cells = cells.cast(pa.timestamp("s", kind.tz) if is_moment else pa.time32("s"))
    if is_moment and kind.tz:
        return pc.strftime(cells, "%Y-%m-%dT%H:%M:%S%Ez")
    return pc.replace_substring(cells.cast(pa.string()), " ", "T")


def _read_strings(
    file: TableFile, plain: Any, fields: list[Any], limits: Limits
) -> dict[str, Cells]:
    """One stored string can fill any number of cells, so their size is summed before they are."""
    columns, n_bytes = {}, 0
    leaves = {plain.schema.column(at).path: at for at in range(plain.metadata.num_columns)}
    names = [field.name for field in fields]
    coded = pq.ParquetFile(
        pa.BufferReader(file.content), metadata=plain.metadata, read_dictionary=names
    )
    for field in fields:
        parts = [pa.array([], pa.string())]
        for part in _coded_parts(plain, coded, field.name, leaves[field.name]):
            strings = part.dictionary.cast(pa.string())
            strings.validate(full=True)
            size = pc.sum(pc.binary_length(strings).take(part.indices)).as_py() or 0
            check_unpacked(n_bytes := n_bytes + size, limits)
            limits.check_memory(2 * size, "Reading the file")
            parts.append(pc.utf8_trim_whitespace(strings).take(part.indices).fill_null(""))
        cells = pa.concat_arrays(parts)
        is_category = pa.types.is_dictionary(field.type)
        columns[field.name] = cells.dictionary_encode() if is_category else cells
    return columns


def _coded_parts(plain: Any, coded: Any, name: str, leaf: int) -> Iterator[Any]:
    """A column of strings, as arrays in which each distinct string stands once."""
    for group in range(plain.metadata.num_row_groups):
        chunk = plain.metadata.row_group(group).column(leaf)
        if not any(encoding.startswith("DELTA") for encoding in chunk.encodings):
            yield from coded.read_row_group(group, [name]).column(0).chunks
            continue
        # pyarrow cannot read these as a dictionary. No string is longer than the whole chunk.
        n_rows = max(_SMALL_BATCH_BYTES // max(chunk.total_uncompressed_size, 1), 1)
        for batch in plain.iter_batches(n_rows, [group], [name]):
            yield batch.column(0).cast(pa.string()).dictionary_encode()
