"""The `statpredict` command. Job workers import this module, so it imports little itself."""

from pathlib import Path
from typing import Annotated

import typer

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@cli.callback()
def about() -> None:
    """Supervised prediction as a web service."""


@cli.command()
def serve(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: Annotated[Path | None, typer.Option(show_default="your data folder")] = None,
    workers: Annotated[int | None, typer.Option(min=1, show_default="1")] = None,
) -> None:
    """Run the service. Each option is also a STATPREDICT_* variable."""
    from app.api import server

    server.serve(host=host, port=port, data_dir=data_dir, workers=workers)


def main() -> None:
    cli()
