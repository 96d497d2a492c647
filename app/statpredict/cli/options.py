"""The options and exit codes that several commands share."""

import json
import re
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

Host = Annotated[str | None, Option(show_default="127.0.0.1")]
Port = Annotated[int | None, Option(show_default="8000")]
Url = Annotated[
    str | None,
    Option(
        help="The server, whose key is read from STATPREDICT_API_KEY.",
        show_default="STATPREDICT_URL, or http://127.0.0.1:8000",
    ),
]
FilePath = Annotated[
    Path, Argument(metavar="FILE", help="A .csv, .csv.gz, .xlsx or .parquet file.")
]
Target = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
Truth = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column of true answers.", show_default="the session's"),
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="The column of weights.")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The column of ids.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Marks a sequence's chains.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="If the file's numbers leave it open.")]
Encoding = Annotated[str, Option(help="The file's character set.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet.", show_default="the first table")]
Header = Annotated[bool, Option(help="With none, the columns are named 1, 2, 3 and so on.")]
IfVersion = Annotated[
    int | None, Option(metavar="NUMBER", help="Only if the alias points at this version.")
]
Ref = Annotated[str, Argument(metavar="MODEL", help="A name, name@3 or name@alias.")]
Unknown = Annotated[Literal["impute", "refuse"] | None, Option(help="For gaps and new categories.")]


class ExitCode(IntEnum):
    """What a scheduled job can act on. An error exits with 1, and a wrong command line with 2."""

    FINE = 0
    LOOK = 3
    """The rows have drifted, or a new version is not clearly better."""
    WORSE = 4


def typed_value(text: str | None) -> Any:
    """What is typed stands for the JSON that it spells, or else for itself."""
    with suppress(ValueError, TypeError):
        return json.loads(text or "", parse_constant=str)
    return text


def name_from(stem: str) -> str:
    """A name that the server takes, from a file's."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")[:64] or "model"
