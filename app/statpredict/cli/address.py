"""Where a server is about to listen."""

import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from statpredict.errors import Invalid
from statpredict.settings import Settings

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def free_address(host: str | None, port: int | None) -> tuple[str, int] | None:
    """Refuses one that is taken, and picks a port for 0. None for settings that `serve` refuses."""
    options: dict[str, Any] = {"host": host, "port": port}
    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError:
        return None
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        with socket.create_server((settings.host, settings.port), family=family) as probe:
            return settings.host, probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise Invalid(f"Cannot listen on {settings.host}:{settings.port}: {cause}.") from None


def url_when_up(host: str, port: int) -> str:
    """Waits for this process's server to listen."""
    host = _LOOPBACK_OF.get(host, host)
    while True:
        with suppress(OSError), socket.create_connection((host, port)):
            return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        time.sleep(0.05)


def greeting(url: str) -> str:
    return f"Open {url}/ for the workbench, or {url}/docs for the API. Ctrl-C stops the server."


def greet_when_up(host: str, port: int) -> None:
    def greet() -> None:
        print(greeting(url_when_up(host, port)), file=sys.stderr)

    threading.Thread(target=greet, daemon=True).start()
