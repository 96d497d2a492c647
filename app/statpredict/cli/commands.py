"""The list of commands. Each imports what it needs when it runs, so that `serve` starts quickly."""

from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option
from typer.main import get_group

from statpredict.cli import (
    backups,
    example,
    fitting,
    judging,
    predicting,
    retraining,
    serving,
    spelling,
    versions,
)

cli = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serving.serve,
    "demo": serving.demo,
    "example": example.example,
    "fit": fitting.fit,
    "predict": predicting.predict,
    "evaluate": judging.evaluate,
    "compare": judging.compare,
    "monitor": judging.monitor,
    "importance": judging.importance,
    "diagnose": judging.diagnose,
    "retrain": retraining.retrain,
    "promote": versions.promote,
    "rollback": versions.rollback,
    "models": versions.models,
    "export": versions.export,
    "import": versions.import_file,
    "catalog": fitting.catalog,
    "backup": backups.backup,
    "restore": backups.restore,
}
for _name, _command in _COMMANDS.items():
    cli.command(_name)(_command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("statpredict", version("statpredict"))
        raise typer.Exit


@cli.callback()
def about(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Supervised prediction as a web service."""
    commands = get_group(cli).commands
    # A session's declarations are options of `fit` alone.
    spelling.speak_as(commands[context.invoked_subcommand or "fit"], commands["fit"])
