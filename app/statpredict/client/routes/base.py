"""What every group of methods works with."""

from statpredict.client.connection import Connection


class Routes:
    def __init__(self, server: Connection, part_bytes: int) -> None:
        self._server, self._part_bytes = server, part_bytes
