"""The commands that judge versions and sessions."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from statpredict.cli.options import (
    Decimal,
    Encoding,
    ExitCode,
    FilePath,
    Group,
    Header,
    Id,
    Ref,
    Sheet,
    Truth,
    Unknown,
    Url,
    Weight,
    typed_value,
)
from statpredict.errors import Conflict, Invalid

if TYPE_CHECKING:
    from statpredict.client import Client, File

NewRows = Annotated[
    Path | None, Argument(metavar="[FILE]", help="New rows.", show_default="the session's samples")
]
AsJson = Annotated[bool, Option("--json", help="Print the server's whole reply.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result, as .svg or .png.")]
OtherLoss = Annotated[str | None, Option(metavar="JSON", help="In place of the model's.")]

_EXIT_CODES = {"steady": ExitCode.FINE, "drifted": ExitCode.LOOK, "worse": ExitCode.WORSE}


def evaluate(
    context: typer.Context,
    model: Ref,
    file: NewRows = None,
    target: Truth = None,
    max_loss: Annotated[
        float | None, Option(help="Exit with 4 if the loss on unseen samples is above it.")
    ] = None,
    loss: OtherLoss = None,
    unknown: Unknown = None,
    weight: Weight = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Measure a version's loss on labelled rows, and say which of them it was fitted on."""
    result = _report(
        context,
        model,
        lambda client, rows: client.evaluate(model, rows, loss=typed_value(loss), unknown=unknown),
    )
    if max_loss is not None:
        honest = result["unseen_loss" if result["n_seen"] else "empirical_loss"]
        if honest is None:
            raise Conflict("--max-loss needs samples that the version was not fitted on.")
        raise typer.Exit(ExitCode.WORSE if honest > max_loss else ExitCode.FINE)


def compare(
    context: typer.Context,
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Such as name@1 name@2.")],
    file: FilePath,
    target: Truth = None,
    loss: OtherLoss = None,
    unknown: Unknown = None,
    weight: Weight = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    plot: Plot = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Rank versions on those of a file's rows that none of them was fitted on."""
    _report(
        context,
        models[0],
        lambda client, rows: client.compare(models, rows, loss=typed_value(loss), unknown=unknown),
    )


def monitor(
    context: typer.Context,
    model: Ref,
    file: NewRows = None,
    target: Truth = None,
    weight: Weight = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    plot: Plot = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what has changed since the fit.

    Exits with 3 if the rows have drifted, and with 4 if the loss is worse.
    """
    result = _report(context, model, lambda client, rows: client.monitor(model, rows))
    raise typer.Exit(_EXIT_CODES[result["verdict"]])


def importance(
    context: typer.Context,
    model: Ref,
    file: NewRows = None,
    target: Truth = None,
    weight: Weight = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    plot: Plot = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what each feature is worth in held-out loss."""
    _report(context, model, lambda client, rows: client.importance(model, rows))


def diagnose(
    context: typer.Context,
    name: Annotated[str, Argument(metavar="NAME", help="The session, or a version of it.")],
    plot: Plot = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what would help most: more data, another model or better features."""
    judged: dict[str, Any] = {"ref" if "@" in name else "session": name}
    _report(context, name, lambda client, _: client.run_study("diagnose", **judged))


def _report(
    context: typer.Context, ref: str, ask: Callable[["Client", Any], dict[str, Any]]
) -> dict[str, Any]:
    """Put the running command's file to the server, and show the reply as its options ask."""
    from statpredict.cli import display, reports
    from statpredict.client import Client

    options, command = context.params, context.command.name or ""
    plot = options.get("plot") and Path(options["plot"])
    if plot and plot.suffix.lower() not in (".svg", ".png"):
        raise Invalid(f"--plot takes a name that ends in .svg or .png, not {plot.name!r}.")
    with Client(options["url"]) as client:
        with display.bar(f"Studying {ref}"):
            result = ask(client, _rows(client, ref, options, command == "monitor"))
        print(json.dumps(result) if options["as_json"] else reports.REPORTS[command](result))
        if plot:
            is_png = plot.suffix.lower() == ".png"
            plot.write_bytes(client.study_picture(result["id"], "png" if is_png else "svg"))
    return result


def _rows(
    client: "Client", ref: str, options: dict[str, Any], may_lack_labels: bool
) -> "File | None":
    from statpredict.cli.uploading import with_known_target, without_chains
    from statpredict.client import File

    if options.get("file") is None:
        if options.get("target") is not None:
            raise Invalid("--target names a column of FILE, but no file was given.")
        return None
    names = ("file", "target", "weight", "id_column", "group", "decimal", "encoding")
    table = File(
        *(options[name] for name in names), sheet=options["sheet"], header=options["header"]
    )
    table = with_known_target(client, table, ref, if_filled=may_lack_labels)
    return without_chains(client, table, client.model(ref)["task"])[0] if table.group else table
