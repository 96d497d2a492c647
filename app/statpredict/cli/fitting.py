"""The command that fits a model to a file, and the list of models to choose from."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from statpredict.cli.options import (
    Decimal,
    Encoding,
    FilePath,
    Header,
    Id,
    Sheet,
    Target,
    Url,
    Weight,
    name_from,
    typed_value,
)
from statpredict.errors import Invalid


def fit(
    file: FilePath,
    target: Target,
    name: Annotated[str | None, Option(show_default="the file's name")] = None,
    task: Annotated[
        str | None, Option(help="As `catalog` lists.", show_default="guessed from the target")
    ] = None,
    model: Annotated[str, Option(metavar="KIND", help="As `catalog` lists.")] = "auto",
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A model's option, such as k=5.")
    ] = None,
    classes: Annotated[
        list[str] | None, Option(metavar="CLASS", help="Declare each; others are then refused.")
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

    name = name or name_from(Path(file.name.removesuffix(".gz")).stem)
    options = {"kind": model, **dict(map(_name_and_value, option or ()))}
    label = _label(positive)
    costs = {"false_negative": false_negative, "false_positive": false_positive}
    declared = Declarations(
        loss=_loss(loss, label, costs),
        classes=classes and list(map(_label, classes)),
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
            fitted = client.fit(
                name, options, folds=typed_value(folds), seed=seed, progress=progress
            )
    print(display.summary(fitted, stored, guessed=task is None))


def catalog(url: Url = None) -> None:
    """List the server's model families, with their tasks and options."""
    from statpredict.cli import display
    from statpredict.client import Client

    with Client(url) as client:
        print(display.families(client.catalog()))


def _label(text: str | None) -> Any:
    return value if isinstance(value := typed_value(text), int | str) else text


def _range(text: str | None) -> list[Any] | None:
    if text is not None and text.count(",") != 1:
        raise Invalid(f"--range takes LOW,HIGH, such as 0,1, not {text!r}.")
    return None if text is None else [typed_value(end.strip() or None) for end in text.split(",")]


def _name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"--option takes NAME=VALUE, such as k=5, not {text!r}.")
    return name, typed_value(value)


def _loss(text: str | None, positive: object, costs: dict[str, float | None]) -> Any:
    given = {name: cost for name, cost in costs.items() if cost is not None}
    if not given:
        return typed_value(text)
    if positive is None or text is not None:
        raise Invalid("--false-negative and --false-positive need --positive, and no --loss.")
    return {"kind": "binary_costs", "positive": positive, **given}
