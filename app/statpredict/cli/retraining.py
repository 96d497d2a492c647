"""The command that adds rows to a session and fits it again."""

from contextlib import suppress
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
    Sheet,
    Truth,
    Url,
    Weight,
)
from statpredict.cli.versions import print_move
from statpredict.errors import Conflict

if TYPE_CHECKING:
    from statpredict.client import Client


def retrain(
    name: Annotated[str, Argument(metavar="NAME", help="The session.")],
    file: FilePath,
    target: Truth = None,
    weight: Weight = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    promote_if_better: Annotated[
        bool,
        Option("--promote-if-better", help="Exits with 3 for a tie, and with 4 if it is worse."),
    ] = False,
    url: Url = None,
) -> None:
    """Add a file's rows to a session, and repeat the fit of the version that NAME serves.

    A row whose id exists replaces it.
    """
    from statpredict.cli import display
    from statpredict.cli.uploading import with_known_target, without_chains
    from statpredict.client import Client, File

    table = File(
        file, target, weight, id_column, group, decimal, encoding, sheet=sheet, header=header
    )
    with Client(url) as client, display.bar(f"Reading {file.name}") as step:
        table = with_known_target(client, table, name)
        table, _ = without_chains(client, table, client.session(name)["task"])
        stored = client.add_samples(name, table)
        print(f"Samples: {stored['added']:,} added, {stored['replaced']:,} replaced.")
        if promote_if_better:
            _pin_served_version(client, name)
        fitted = client.retrain(name, progress=step(f"Fitting {name}"))
    print(display.summary(fitted, stored, guessed=False))
    if promote_if_better:
        with Client(url) as client:
            raise typer.Exit(_promote_if_better(client, fitted))


def _pin_served_version(client: "Client", name: str) -> None:
    """With nothing promoted, the plain name would serve the new version before it is judged."""
    if (latest := client.session(name)["latest_version"]) is not None:
        with suppress(Conflict):
            print_move(client.set_alias(name, "production", latest, if_version=None))


def _promote_if_better(client: "Client", fitted: dict[str, Any]) -> ExitCode:
    """The first version has nothing to beat."""
    standing, rival = fitted["against_promoted"], None
    if standing is not None:
        if standing["verdict"] != "better":
            print(f"{fitted['ref']} was not promoted.")
            return ExitCode.WORSE if standing["verdict"] == "worse" else ExitCode.LOOK
        rival = int(standing["promoted"].partition("@")[2])
    print_move(client.set_alias(fitted["name"], "production", fitted["version"], if_version=rival))
    return ExitCode.FINE
