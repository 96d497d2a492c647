"""The kinds of file that hold a table. The client imports this module, so it needs no NumPy."""

from typing import Literal

FileFormat = Literal["csv", "workbook", "parquet"]

MEDIA_TYPES: dict[FileFormat, str] = {
    "csv": "text/csv",
    "workbook": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
