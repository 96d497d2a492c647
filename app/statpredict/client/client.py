"""The client. Options and replies are those of the HTTP API, which /docs describes."""

import os
from typing import Self

from statpredict.client.connection import Connection
from statpredict.client.routes.models import ModelRoutes
from statpredict.client.routes.predictions import PredictionRoutes
from statpredict.client.routes.studies import StudyRoutes


class Client(ModelRoutes, PredictionRoutes, StudyRoutes):
    """A statpredict server. A refusal raises the error of `statpredict.errors` that has its status.

    Tables of more than about `part_bytes` are added and predicted in parts.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 900,
        retries: int = 3,
        part_bytes: int = 32 * 2**20,
    ) -> None:
        url = url or os.environ.get("STATPREDICT_URL") or "http://127.0.0.1:8000"
        api_key = api_key or os.environ.get("STATPREDICT_API_KEY")
        super().__init__(Connection(url, api_key, timeout, retries), part_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()
