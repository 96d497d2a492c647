"""The command that predicts a file."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from statpredict.cli.options import (
    Decimal,
    Encoding,
    FilePath,
    Group,
    Header,
    Id,
    Ref,
    Sheet,
    Unknown,
    Url,
)
from statpredict.errors import Invalid


def predict(
    model: Ref,
    file: FilePath,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .xlsx file.", show_default="stdout")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The truth, for margins or residuals.")
    ] = None,
    level: Annotated[float | None, Option(help="Add intervals or sets, such as at 0.9.")] = None,
    unknown: Unknown = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Repeat it in the output; '*' is all.")
    ] = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    url: Url = None,
) -> None:
    """Predict each row of a file, as CSV or an Excel workbook."""
    from statpredict.cli import display
    from statpredict.client import Client, File

    table = File(
        file, target, None, id_column, group, decimal, encoding, sheet=sheet, header=header
    )
    if output and output.exists() and output.samefile(file):
        raise Invalid(f"The output would overwrite {file}; choose another.")
    with Client(url) as client, display.bar(f"Predicting {file.name}"):
        content = client.predict_as_csv(model, table, keep or (), level=level, unknown=unknown)
    if output and output.suffix.lower() == ".xlsx":
        from statpredict.cli.spreadsheet import as_workbook

        content = as_workbook(content)
    if output:
        output.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
