"""A CSV file's header and cells, as text."""

import codecs
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from statpredict.core.arrays import Indices
from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.tables.batch import TableFile
from statpredict.tables.files.header import Header, find_header
from statpredict.tables.text import quoted, unguard

Cells = Any
"""A pyarrow array of strings."""

# Python's text codecs that are no character set. Some of them take quadratic time.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape"}


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, without the cells' outer spaces."""

    names: list[str]
    columns: list[Cells]
    lines: Indices
    separator: str


def read_grid(file: TableFile, expected: set[str], limits: Limits) -> Grid:
    """`expected` holds the keys of names that the header should have, by which it is found."""
    text = _decode(file)
    header = find_header(text, expected)
    width, separator = len(header.cells), header.separator
    limits.check_columns(width, "The file's header")
    *above, body = (text + "\n").split("\n", header.line)
    limits.check_memory((200 + 24 * width) * body.count("\n"), "Reading the file")
    if f"{separator} " in above[-1]:
        # pyarrow sees an opening quote only if it follows the separator at once.
        body = re.sub(rf'("[^"]*")|(?<=[{separator}]) +(?=")', r"\1", body)
    columns, lines = _parse(body, header)
    columns = [pc.utf8_trim_whitespace(column) for column in columns]
    filled = np.zeros(len(lines), dtype=np.bool_)
    for column in columns:
        filled |= pc.binary_length(column).to_numpy() > 0
    if filled[-1]:
        raise Invalid(f"Line {lines[-1]} opens a quote that is never closed.")
    if not filled.any():
        raise Invalid(f"The file has no rows below its header on line {header.line}.")
    names = [unguard(cell.strip()) for cell in header.cells]
    return Grid(names, [column.filter(filled) for column in columns], lines[filled], separator)


def _decode(file: TableFile) -> str:
    try:
        if codecs.lookup(file.charset).name in _NOT_CHARSETS:
            raise LookupError(file.charset)
        text = file.content.decode(file.charset)
        text.encode()
    except UnicodeError as error:
        raise Invalid(
            f"The file is not {file.charset} text. Save it as UTF-8, or name its encoding, as in "
            "`Content-Type: text/csv; charset=windows-1252`."
        ) from error
    except (LookupError, ValueError) as error:
        raise Invalid(f"The charset {quoted(file.charset)} is unknown.") from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _parse(body: str, header: Header) -> tuple[list[Cells], Indices]:
    """The columns and each row's line. The last row is empty unless an open quote swallowed it."""
    skipped: list[int] = []
    ragged = []

    def on_wrong_width(row: Any) -> str:
        if row.text.replace(header.separator, "").strip():
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    names = list(map(str, range(len(header.cells))))
    # Every row stands between two line ends, and the first, empty one stands for the header.
    content = f"\n{body}\n".encode()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
            arrow_csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_wrong_width,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise Invalid(f"The file cannot be read as CSV: {error}.") from error
        start = content.find(b"\n%b\n" % ragged[0].text.rstrip("\n").encode())
        line = header.line + content.count(b"\n", 0, start + 1)
        raise Invalid(
            f"Line {line} has {ragged[0].actual_columns} cells, but the header on line "
            f"{header.line} has {len(names)}: {quoted(ragged[0].text)}."
        ) from error
    columns = [column.combine_chunks() for column in table.columns]
    lines = header.line + np.delete(np.arange(len(table) + len(skipped)), skipped)
    if content.count(b"\n") > len(table) + len(skipped):
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in columns)
        lines += np.cumsum(breaks) - breaks
    return columns, lines
