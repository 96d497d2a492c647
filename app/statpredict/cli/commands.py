"""The commands and their options. Each imports what it needs, so that `serve` starts quickly."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from statpredict.cli import backups
from statpredict.errors import Invalid, NotFound

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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
Weight = Annotated[str | None, Option(metavar="COLUMN", help="The column of weights.")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The column of ids.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Marks a sequence's chains.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="If the file's numbers leave it open.")]
Encoding = Annotated[str, Option(help="The file's character set.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet.", show_default="the first")]
Header = Annotated[bool, Option(help="With none, the columns are named 1, 2, 3 and so on.")]
IfVersion = Annotated[
    int | None, Option(metavar="NUMBER", help="Only if the alias points at this version.")
]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("statpredict", version("statpredict"))
        raise typer.Exit


@cli.callback()
def about(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Supervised prediction as a web service."""


@cli.command()
def serve(
    host: Host = None,
    port: Port = None,
    data_dir: Annotated[Path | None, Option(show_default="your data folder")] = None,
    workers: Annotated[int | None, Option(show_default="1")] = None,
) -> None:
    """Run the service. Each option is also a STATPREDICT_* variable."""
    from statpredict.api.http import server
    from statpredict.cli.address import free_address, greet_when_up

    if (address := free_address(host, port)) and sys.stderr.isatty():
        host, port = address
        greet_when_up(host, port)
    server.serve(host=host, port=port, data_dir=data_dir, workers=workers)


@cli.command()
def demo(
    host: Host = None,
    port: Port = None,
    data_dir: Annotated[Path | None, Option(show_default="a temporary folder")] = None,
) -> None:
    """Run the service with example sessions, loaded and fitted."""
    from statpredict.cli.demo import serve_demo

    serve_demo(host, port, data_dir)


@cli.command()
def fit(
    file: FilePath,
    target: Target,
    name: Annotated[str | None, Option(show_default="the file's name")] = None,
    task: Annotated[
        str | None, Option(help="As `catalog` lists.", show_default="guessed from the target")
    ] = None,
    model: Annotated[str, Option(metavar="KIND", help="As `catalog` lists.")] = "linear",
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A model's option, such as k=5.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="CLASS", help="The class to detect.")] = None,
    false_negative: Annotated[float | None, Option(help="The cost of missing it.")] = None,
    false_positive: Annotated[float | None, Option(help="The cost of a false alarm.")] = None,
    loss: Annotated[str | None, Option(metavar="JSON", help="Any other loss.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out.")] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Its numbers are codes.")
    ] = None,
    text: Annotated[list[str] | None, Option(metavar="COLUMN", help="It is free text.")] = None,
    weight: Weight = None,
    id_column: Id = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Marks a sequence's chains; in other tasks, --hold-out."),
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    hold_out: Annotated[
        str | None, Option(metavar="COLUMN", help="Its rows are held out together, in any task.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Validate on later rows, in its order.")
    ] = None,
    no_group: Annotated[bool, Option("--no-group", help="Take no id for a group.")] = False,
    no_time: Annotated[bool, Option("--no-time", help="Take no date for the time.")] = False,
    bounds: Annotated[
        str | None, Option("--range", metavar="LOW,HIGH", help="Bounds the target; omit an end.")
    ] = None,
    folds: Annotated[
        str | None, Option(metavar="NUMBER|time", help="How to validate.", show_default="5")
    ] = None,
    seed: int = 0,
    replace: Annotated[
        bool,
        Option("--replace", help="Delete a differing session of this name, with its models."),
    ] = False,
    url: Url = None,
) -> None:
    """Fit a model to a file. Fitting the same file again adds a version."""
    from statpredict.cli import display
    from statpredict.cli.uploading import Upload, guess_task, without_chains
    from statpredict.client import Client, Declarations, File

    stem = Path(file.name.removesuffix(".gz")).stem
    name = name or re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")[:64] or "model"
    options = {"kind": model, **dict(map(_name_and_value, option or ()))}
    label = _label(positive)
    costs = {"false_negative": false_negative, "false_positive": false_positive}
    declared = Declarations(
        loss=_loss(loss, label, costs),
        positive=label,
        ignore=ignore,
        categorical=categorical,
        text=text,
        range=_range(bounds),
    )
    table = File(
        file, target, weight, id_column, group, decimal, encoding, sheet=sheet, header=header
    )
    if time or no_time:
        declared["time"] = time
    with Client(url) as client, display.bar(f"Reading {file.name}") as step:
        chosen = task or guess_task(client, table, options, declared)
        table, shared = without_chains(client, table, chosen)
        if hold_out or shared or no_group:
            declared["group"] = hold_out or shared
        with Upload(client, table, chosen, options, declared).as_session(name, replace) as stored:
            progress = step(f"Fitting {name}")
            fitted = client.fit(name, options, folds=_value(folds), seed=seed, progress=progress)
    print(display.summary(fitted, stored, guessed=task is None))


@cli.command()
def retrain(
    name: Annotated[str, Argument(metavar="NAME", help="The session.")],
    file: FilePath,
    target: Target,
    weight: Weight = None,
    id_column: Id = None,
    group: Group = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    header: Header = True,
    url: Url = None,
) -> None:
    """Add a file's rows to a session, and repeat the fit of the version that NAME serves.

    A row whose id exists replaces it.
    """
    from statpredict.cli import display
    from statpredict.cli.uploading import without_chains
    from statpredict.client import Client, File

    table = File(
        file, target, weight, id_column, group, decimal, encoding, sheet=sheet, header=header
    )
    with Client(url) as client, display.bar(f"Reading {file.name}") as step:
        table, _ = without_chains(client, table, client.session(name)["task"])
        stored = client.add_samples(name, table)
        print(f"Samples: {stored['added']:,} added, {stored['replaced']:,} replaced.")
        fitted = client.retrain(name, progress=step(f"Fitting {name}"))
    print(display.summary(fitted, stored, guessed=False))


@cli.command()
def promote(
    model: Annotated[str, Argument(metavar="MODEL", help="Such as name@3 or name@latest.")],
    alias: str = "production",
    if_version: IfVersion = None,
    url: Url = None,
) -> None:
    """Point an alias at a version, unless someone else moves it meanwhile."""
    from statpredict.client import Client

    if "@" not in model:
        raise Invalid(f"Say which version to promote, such as {model}@latest.")
    name, seen = model.partition("@")[0], if_version
    with Client(url) as client:
        if seen is None:
            with suppress(NotFound):
                seen = client.model(f"{name}@{alias}")["version"]
        version = client.model(model)["version"]
        _print_move(client.set_alias(name, alias, version, if_version=seen))


@cli.command()
def rollback(
    name: Annotated[str, Argument(metavar="NAME", help="The model's name.")],
    alias: str = "production",
    if_version: IfVersion = None,
    url: Url = None,
) -> None:
    """Undo an alias's last move. Each further rollback goes one move further back."""
    from statpredict.client import Client

    with Client(url) as client:
        if if_version is None:
            _print_move(client.roll_back(name, alias))
        else:
            _print_move(client.roll_back(name, alias, if_version=if_version))


@cli.command()
def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A name, name@3 or name@alias.")],
    file: FilePath,
    output: Annotated[Path | None, Option("--output", "-o", show_default="stdout")] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The truth, for margins or residuals.")
    ] = None,
    level: Annotated[float | None, Option(help="Add intervals or sets, such as at 0.9.")] = None,
    unknown: Annotated[
        Literal["impute", "refuse"] | None, Option(help="For gaps and new categories.")
    ] = None,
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
    """Predict each row of a file, as CSV."""
    from statpredict.cli import display
    from statpredict.client import Client, File

    table = File(
        file, target, None, id_column, group, decimal, encoding, sheet=sheet, header=header
    )
    if output and output.exists() and output.samefile(file):
        raise Invalid(f"The output would overwrite {file}; choose another.")
    with Client(url) as client, display.bar(f"Predicting {file.name}"):
        content = client.predict_as_csv(model, table, keep or (), level=level, unknown=unknown)
    if output:
        output.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()


@cli.command()
def models(
    name: Annotated[str | None, Argument(help="Only this name's versions.")] = None, url: Url = None
) -> None:
    """List the versions in the registry."""
    from statpredict.cli import display
    from statpredict.client import Client

    with Client(url) as client:
        print(display.listing(client.models(name)))


@cli.command()
def catalog(url: Url = None) -> None:
    """List the server's model families, with their tasks and options."""
    from statpredict.cli import display
    from statpredict.client import Client

    with Client(url) as client:
        print(display.families(client.catalog()))


cli.command()(backups.backup)
cli.command()(backups.restore)


def _print_move(move: dict[str, Any]) -> None:
    name, previous = move["name"], move["previous"]
    before = "" if previous is None else f"; it was {name}@{previous}"
    print(f"{name}@{move['alias']} is now {name}@{move['version']}{before}.")


def _value(text: str | None) -> Any:
    """What is typed stands for the JSON that it spells, or else for itself."""
    with suppress(ValueError, TypeError):
        return json.loads(text or "", parse_constant=str)
    return text


def _label(text: str | None) -> Any:
    return value if isinstance(value := _value(text), int | str) else text


def _range(text: str | None) -> list[Any] | None:
    if text is not None and text.count(",") != 1:
        raise Invalid(f"--range takes LOW,HIGH, such as 0,1, not {text!r}.")
    return None if text is None else [_value(end.strip() or None) for end in text.split(",")]


def _name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"--option takes NAME=VALUE, such as k=5, not {text!r}.")
    return name, _value(value)


def _loss(text: str | None, positive: object, costs: dict[str, float | None]) -> Any:
    given = {name: cost for name, cost in costs.items() if cost is not None}
    if not given:
        return _value(text)
    if positive is None or text is not None:
        raise Invalid("--false-negative and --false-positive need --positive, and no --loss.")
    return {"kind": "binary_costs", "positive": positive, **given}
