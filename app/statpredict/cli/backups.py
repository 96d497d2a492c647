"""The commands that work on the database itself, and so run on the server's machine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DataDir = Annotated[Path | None, Option(show_default="your data folder")]


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="A new file.")], data_dir: DataDir = None
) -> None:
    """Copy the database to one file, while the service runs."""
    from statpredict.store.backup import back_up

    back_up(*_database(data_dir), file)
    print(f"Wrote {file}, of {file.stat().st_size:,} bytes.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A backup.")], data_dir: DataDir = None
) -> None:
    """Put a backup into an empty data folder, or an empty PostgreSQL database."""
    from statpredict.store import backup

    backup.restore(*_database(data_dir), file)
    print(f"Restored {file}.")


def _database(data_dir: Path | None) -> tuple[str | None, Path]:
    from statpredict.settings import read_settings

    settings = read_settings()
    return settings.database_url, data_dir or settings.data_dir
