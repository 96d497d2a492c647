"""The `statpredict` command. Job workers import this module, so it imports nothing at first."""

import io
import sys


def main() -> None:
    from statpredict.cli.commands import cli
    from statpredict.cli.spelling import in_own_words
    from statpredict.errors import StatpredictError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows's default cannot hold all users' text.
    try:
        cli()
    except StatpredictError as error:
        sys.exit(f"Error: {in_own_words(str(error))}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"Error: {cause}.")
