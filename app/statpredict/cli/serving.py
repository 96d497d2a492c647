"""The commands that run the service."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from statpredict.cli.options import Host, Port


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


def demo(
    host: Host = None,
    port: Port = None,
    data_dir: Annotated[Path | None, Option(show_default="a temporary folder")] = None,
) -> None:
    """Run the service with example sessions, loaded and fitted."""
    from statpredict.cli.demo import serve_demo

    serve_demo(host, port, data_dir)
