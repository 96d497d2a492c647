"""Files for the server to read as they are."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from statpredict.formats import MEDIA_TYPES, FileFormat

COLUMN_OPTIONS = {"y": "target", "weights": "weight", "ids": "id"}
"""What a file calls each of the lists that go beside rows."""

_FORMATS: dict[str, FileFormat] = {
    ".xlsx": "workbook",
    ".xlsm": "workbook",
    ".parquet": "parquet",
    ".pq": "parquet",
}


@dataclass(frozen=True)
class File:
    """A table in a file, and the columns that are not features.

    The extension tells the format: `.xlsx`, `.parquet` or else CSV, with `.gz` if it is packed.
    """

    source: str | PathLike[str] | bytes = field(repr=False)
    """A path, or the bytes of a CSV file."""
    target: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    _: KW_ONLY
    sheet: str | None = None
    header: bool = True
    """Without one, columns are named "1", "2", "3" and so on."""

    @cached_property
    def content(self) -> bytes:
        is_path = isinstance(self.source, str | PathLike)
        return Path(self.source).read_bytes() if is_path else bytes(self.source)  # type: ignore[arg-type]

    def naming(self, option: str, column: str | None) -> "File":
        """The same file, with another column as its `target`, `weight`, `id` or `group`."""
        named = copy(self)
        vars(named).update({option: column}, content=self.content)  # A pipe can be read only once.
        return named

    @property
    def headers(self) -> dict[str, str]:
        name = str(self.source).lower() if isinstance(self.source, str | PathLike) else ""
        file_format = _FORMATS.get(Path(name.removesuffix(".gz")).suffix, "csv")
        charset = f"; charset={self.encoding}" if file_format == "csv" else ""
        packing = {"Content-Encoding": "gzip"} if name.endswith(".gz") else {}
        return {"Content-Type": MEDIA_TYPES[file_format] + charset, **packing}

    @property
    def layout(self) -> dict[str, str | None]:
        """The query options that say where the table is."""
        return {"sheet": self.sheet, "header": None if self.header else "false"}

    @property
    def query(self) -> dict[str, str | None]:
        options = ("target", "weight", "id", "group", "decimal")
        return {option: getattr(self, option) for option in options} | self.layout


class Csv(File):
    """A CSV file that is already in memory."""

    def __init__(self, content: bytes | str, *columns: Any, **options: Any) -> None:
        content = content.encode() if isinstance(content, str) else content
        super().__init__(content, *columns, **options)
