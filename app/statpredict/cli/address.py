"""Where a server is about to listen."""

import socket
from typing import Any

from pydantic import ValidationError

from statpredict.errors import Invalid
from statpredict.settings import Settings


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
