"""CSV files, with any of the usual separators."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from statpredict.core.arrays import Indices
from statpredict.core.buffer import Buffer
from statpredict.core.limits import Limits
from statpredict.core.turns import count_bytes
from statpredict.errors import Invalid
from statpredict.formats import MEDIA_TYPES
from statpredict.tables.batch import TableFile
from statpredict.tables.files.grid import Cells, Grid, is_filled, numbered
from statpredict.tables.files.header import HEAD_ROWS, Header, find_header
from statpredict.tables.text import quoted

_LINE_END = np.frombuffer(b"\n", np.uint8)
_SEPARATORS = "\t;,|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^\w\n"\\^\]])"?[\t;,|]*\n', re.IGNORECASE)
_HEAD_BYTES = 2**22
_BLOCK_CHARACTERS = 2**18
# Python's text codecs that are no character set. Some of them take quadratic time.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape"}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# How zip archives, old workbooks, Parquet and gzip files start.
_BINARY_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x1f\x8b")


def read_csv(file: TableFile, expected: set[str], limits: Limits) -> Grid:
    content = _as_utf8(file)
    head = _head(content)
    if file.header and head.strip() and b"\n" not in content:
        raise Invalid(
            "The file is a single line, so it has no rows below its header. If curl sent it, use "
            "--data-binary: -d drops the line ends."
        )
    declared = _DECLARED_SEPARATOR.match(head)
    separators = declared[1] if declared and declared[1].isascii() else _SEPARATORS
    header = find_header([row for one in separators for row in _first_rows(head, one)], expected)
    if not file.header:
        header = Header(numbered(len(header.cells)), 1 if declared else 0, header.separator)
    columns, lines = _Parser(_below(header, content), header, limits).parse()
    names = (header.names + [""] * len(columns))[: len(columns)]
    return Grid(names, columns, lines, separator=header.separator)


def _as_utf8(file: TableFile) -> bytes:
    """With plain line ends and no byte-order mark."""
    if file.content.startswith(_BINARY_STARTS):
        raise Invalid(
            "The file is binary, not CSV. Send an Excel workbook (.xlsx) with `Content-Type: "
            f"{MEDIA_TYPES['workbook']}`, Parquet with `{MEDIA_TYPES['parquet']}`, and a gzip "
            "file with `Content-Encoding: gzip`. The client and the command line go by the "
            "extension: .xlsx, .parquet or .csv.gz. Save an .xls or .ods file as .xlsx, and "
            "unpack a .zip file."
        )
    try:
        if (charset := codecs.lookup(file.charset).name) in _NOT_CHARSETS:
            raise LookupError(file.charset)
        if charset in ("utf-16", "utf-32") and not file.content.startswith(_BYTE_ORDER_MARKS):
            charset += "-le"  # As .NET sends them. Python refuses a stream that has no mark.
        text, content = io.TextIOWrapper(io.BytesIO(file.content), charset), Buffer()
        # In blocks, since one call would hold the interpreter.
        while block := text.read(_BLOCK_CHARACTERS):
            content.add((block if content.tell() else block.removeprefix("\ufeff")).encode())
    except UnicodeError as error:
        raise Invalid(
            f"The file is not {file.charset} text. Save it as UTF-8, or name its encoding, as in "
            "`Content-Type: text/csv; charset=windows-1252`."
        ) from error
    except (LookupError, ValueError) as error:
        raise Invalid(f"The charset {quoted(file.charset)} is unknown.") from error
    return content.getvalue()


def _head(content: bytes | memoryview) -> str:
    return str(content[:_HEAD_BYTES], "utf-8", "ignore")


def _below(header: Header, content: bytes) -> memoryview:
    """The lines below the header, without the line ends that close the file."""
    last = start = 0
    for _ in range(header.line):
        last, start = start, content.find(b"\n", start) + 1 or len(content)
    if f"{header.separator} ".encode() in content[last:start]:
        # pyarrow sees an opening quote only if it follows the separator at once.
        spaces = rf'("[^"]*")|(?<=[{header.separator}]) +(?=")'.encode()
        content, start = re.sub(spaces, rb"\1", content[start:]), 0
    if content.endswith(b"\n\n"):
        content = content.rstrip(b"\n")
    return memoryview(content)[start : len(content) - content.endswith(b"\n")]


def _first_rows(head: str, separator: str, count: int = HEAD_ROWS) -> Iterator[Header]:
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=separator != " ")
    # Under a wrong separator, a cell can outgrow the module's limit.
    with suppress(csv.Error):
        for cells in islice(reader, count):
            yield Header(cells, reader.line_num, separator)


class _Parser:
    """Reads the rows below a header. Either may end in separators that the other lacks."""

    def __init__(self, body: memoryview, header: Header, limits: Limits) -> None:
        self._header = header
        self._n_named = max((at + 1 for at, name in enumerate(header.names) if name), default=1)
        first = _first_rows(_head(body), header.separator)
        widths = [len(row.cells) for row in first if self._fits(row.cells)]
        self._width = max(widths, key=widths.count, default=len(header.cells))
        limits.check_columns(max(self._width, len(header.cells)), "The file's header")
        # Every row stands between two line ends. An empty first row stands for the header, and an
        # empty last one shows that no open quote has swallowed the rest.
        parts = [_LINE_END, np.frombuffer(body, np.uint8), _LINE_END, _LINE_END]
        self._content = np.concatenate(parts).data
        self._n_lines = count_bytes(self._content, "\n")
        limits.check_memory((200 + 24 * self._width) * self._n_lines, "Reading the file")
        self._uneven: dict[int, list[str]] = {}
        """The rows of another width that are sound all the same, by their place."""
        self._too_long: Any = None
        self._ragged: Any = None

    def parse(self) -> tuple[list[Cells], Indices]:
        """The columns, and each row's line."""
        columns = self._with_uneven_rows(self._read())
        lines = self._header.line + np.arange(len(columns[0]))
        if self._n_lines > len(lines):
            breaks = sum(pc.count_substring(cells, "\n").to_numpy() for cells in columns)
            lines += np.cumsum(breaks) - breaks
        if any(cells[-1].as_py() for cells in columns):
            raise Invalid(f"Line {lines[-1]} opens a quote that is never closed.")
        # As a signed byte, every byte of any space, in any script, is at most 32.
        if count_bytes(self._content, " ", np.less_equal) > len(lines):
            columns = [pc.utf8_trim_whitespace(cells) for cells in columns]
        for cells in columns[len(self._header.cells) :]:
            if (filled := is_filled(cells)).any():
                raise self._wrong_width(lines[np.argmax(filled)], self._width)
        return [cells[1:-1] for cells in columns], lines[1:-1]

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._n_named and not "".join(cells[len(self._header.cells) :]).strip()

    def _read(self) -> list[Cells]:
        names = numbered(self._width)
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(self._content),
                arrow_csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(self._content)
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._header.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=self._on_other_width,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid as error:
            if self._ragged is None:
                raise Invalid(f"The file cannot be read as CSV: {error}.") from error
            raise self._refusal(self._ragged) from error
        return [column.chunk(0) for column in table.combine_chunks().columns]

    def _on_other_width(self, row: Any) -> str:
        parsed = next(_first_rows(row.text, self._header.separator, 1), None)
        cells = parsed.cells if parsed else []
        if parsed is None or "".join(cells).strip():
            if not self._fits(cells) or "".join(cells[self._width :]).strip():
                self._ragged = row
                return "error"
            if len(cells) > self._width:
                self._too_long = self._too_long or row
        self._uneven[row.number - 1] = (cells + [""] * self._width)[: self._width]
        return "skip"

    def _with_uneven_rows(self, columns: list[Cells]) -> list[Cells]:
        if not self._uneven:
            return columns
        if self._too_long:
            # Where the last column may be empty, a stray separator further left looks the same.
            last = self._n_named - 1
            if any(
                (is_filled(cells) & ~is_filled(columns[last])).any() for cells in columns[:last]
            ):
                raise self._refusal(self._too_long)
        is_uneven = np.zeros(len(columns[0]) + len(self._uneven), dtype=np.bool_)
        is_uneven[list(self._uneven)] = True
        order = np.argsort(np.argsort(is_uneven, kind="stable"))
        return [
            pa.concat_arrays([cells, pa.array(more, pa.string())]).take(order)
            for cells, more in zip(columns, zip(*self._uneven.values(), strict=True), strict=True)
        ]

    def _refusal(self, row: Any) -> Invalid:
        start = bytes(self._content).find(b"\n%b\n" % row.text.rstrip("\n").encode())
        line = self._header.line + count_bytes(self._content[: start + 1], "\n")
        return self._wrong_width(line, row.actual_columns, f": {quoted(row.text)}")

    def _wrong_width(self, line: int, count: int, shown: str = "") -> Invalid:
        header = self._header
        model = f"the header on line {header.line}" if header.line else "the first line"
        return Invalid(
            f"Line {line} has {count} cells, but {model} has {len(header.cells)}{shown}."
        )
