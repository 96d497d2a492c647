"""The `statpredict` command. Job workers import this module, so it imports little at first."""

import sys

from app.core.collector import collect_seldom


def main() -> None:
    collect_seldom()
    from app.cli.commands import cli
    from app.errors import StatpredictError

    try:
        cli()
    except StatpredictError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"Error: {cause}.")
