"""What the commands show. Users' text is never read as markup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from statpredict.cli.spelling import in_own_words
from statpredict.client import Progress, Reply


@contextmanager
def bar(description: str) -> Iterator[Callable[[str], Progress]]:
    """A bar on stderr, if that is a terminal. Gives a way to start a step of known progress."""
    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as live:
        task = live.add_task(description, total=None)

        def step(description: str) -> Progress:
            live.update(task, description=description, total=1)
            return lambda share: live.update(task, completed=share)

        yield step


def summary(model: Reply, upload: Reply, guessed: bool) -> str:
    options = dict(model["model"])
    kind = options.pop("kind")
    chosen = [f"{name}={shown(value)}" for name, value in options.items() if value is not None]
    rows = [
        ("model", model["ref"]),
        ("task", model["task"] + (" (guessed; --task sets it)" if guessed else "")),
        ("options", f"{kind}: {' '.join(chosen)}"),
        ("chosen from", f"{len(model['candidates'])} candidates" if model["candidates"] else ""),
        ("samples", f"{model['n_samples']:,}"),
        ("skipped", f"{upload['skipped']:,}" if upload["skipped"] else ""),
        ("features", ", ".join(model["features"])),
        *(("read as", f"{name}: {how}") for name, how in _parsed(model)),
        ("classes", ", ".join(map(str, model["classes"] or ()))),
        ("validation loss", f"{shown(model['validation_loss'])} ({model['loss']['kind']})"),
        ("95% interval", " to ".join(map(shown, model["validation_interval"] or ()))),
        ("typical error", _root_mean_square(model)),
        ("validated", _scheme(model["validation"]) if model["validation"] else ""),
        ("baseline loss", shown(model["baseline_loss"])),
        ("comparison", _standing(model["against_promoted"]) if model["against_promoted"] else ""),
        *(("note", in_own_words(note)) for note in upload["notes"] + model["notes"]),
    ]
    return aligned([row for row in rows if row[1]])


def _root_mean_square(model: Reply) -> str:
    """A squared loss in the target's own units."""
    if model["loss"]["kind"] != "squared" or model["validation_loss"] is None:
        return ""
    return f"{shown(model['validation_loss'] ** 0.5)} (RMSE)"


def _parsed(model: Reply) -> list[tuple[str, str]]:
    """The features that were read as dates or text, which a user may not expect."""
    read_as = model["read_as"].items()
    return [(name, how) for name, how in read_as if how.startswith("dates") or how.endswith("text")]


def listing(models: Sequence[Reply]) -> str:
    header = (
        "MODEL",
        "TASK",
        "KIND",
        "SAMPLES",
        "VALIDATION",
        "FOLDS",
        "BASELINE",
        "CREATED",
        "ALIASES",
    )
    rows = [
        (
            model["ref"],
            model["task"],
            model["model"]["kind"],
            f"{model['n_samples']:,}",
            shown(model["validation_loss"]),
            model["validation"]["scheme"] if model["validation"] else "-",
            shown(model["baseline_loss"]),
            shown(model["created_at"])[:10],
            ",".join(model["aliases"]),
        )
        for model in models
    ]
    return aligned([header, *rows])


def families(catalog: Reply) -> str:
    rows = [
        (
            family["kind"],
            ",".join(family["tasks"]),
            " ".join(name for name in family["options"]["properties"] if name != "kind"),
        )
        for family in catalog["families"]
    ]
    return aligned([("KIND", "TASKS", "OPTIONS"), *rows])


def _standing(standing: Reply) -> str:
    promoted, verdict = standing["promoted"], standing["verdict"]
    if verdict is None:
        return f"none with {promoted}: too few held-out samples are new to it"
    return (
        f"{'a tie with' if verdict == 'tie' else verdict + ' than'} {promoted} on "
        f"{standing['n_samples']:,} samples that it never saw: {shown(standing['loss'])} against "
        f"{shown(standing['promoted_loss'])}, a difference of {standing['difference']:+.3g} "
        f"± {standing['standard_error']:.2g}"
    )


def _scheme(validation: Reply) -> str:
    folds, by, group = validation["folds"], validation["by"], validation.get("group")
    if validation["scheme"] == "time":
        apart = f", of other values of {group}" if group else ""
        return f"{folds} blocks in order of {by or 'arrival'}, each on earlier rows{apart}"
    return f"{folds} fold{'s' * (folds > 1)}, " + (f"by {by}" if by else "at random")


def shown(value: object) -> str:
    """Options come out as `--option` takes them."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4g}"
    return "-" if value is None else str(value)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
