"""The limit on a body, applied to what it holds once it is unpacked."""

import gzip
import io
import zlib

from statpredict.core.buffer import Buffer
from statpredict.core.limits import MIB, Limits
from statpredict.errors import Malformed, TooLarge

BYTES_A_CELL = 8
"""What a cell of a workbook or a Parquet file counts for, however well it was packed."""


def check_unpacked(n_bytes: int, limits: Limits) -> None:
    if n_bytes > limits.max_body_bytes:
        raise TooLarge(
            f"Unpacked, the body is larger than the limit of {limits.max_body_bytes:,} bytes. "
            "Send it in batches."
        )


def check_cells(n_cells: int, limits: Limits) -> None:
    if BYTES_A_CELL * n_cells > limits.max_body_bytes:
        raise TooLarge(
            f"The file has more than the limit of {limits.max_body_bytes // BYTES_A_CELL:,} cells. "
            "Send it in batches."
        )


def gunzip(content: bytes, limits: Limits) -> bytes:
    unpacked = Buffer()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            while chunk := file.read(MIB):
                check_unpacked(unpacked.tell() + len(chunk), limits)
                limits.check_memory(len(chunk), "Unpacking the body")
                unpacked.add(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise Malformed(f"The data is not valid gzip: {error}.") from error
    return unpacked.getvalue()
