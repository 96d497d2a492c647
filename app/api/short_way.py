"""Small predictions, answered on the event loop: bytes to NumPy, through the kernels, to bytes.

It answers what is quick and sound, and declines the rest, so every rule and every error message
belongs to the ordinary route alone.
"""

import asyncio
import re
from time import perf_counter

from app.api.guard import Guard
from app.api.metrics import Metrics
from app.api.predictions import PredictRequest
from app.models.tasks.task import Terms
from app.service import predicting
from app.service.replies import Reply, to_json
from app.service.service import Service
from app.store.registry import Version
from app.tables.json_body import decode_json

_ROUTE = "/v1/models/{ref}/predict"
_URL = re.compile(rb"/v1/models/([\w.-]+(?:(?:@|%40)[\w.-]+)?)/predict")
_OWN_TERMS = Terms()

# Work beyond these would hold up other requests, and goes to a thread.
_MOST_BYTES = 2**20
_MOST_NANOSECONDS = 3e6
_NANOSECONDS_AN_OUTPUT = 60

_COUNTING_DELAY_SECONDS = 0.002


class ShortWay:
    def __init__(self, service: Service, guard: Guard, metrics: Metrics) -> None:
        self._registry, self._limits = service.registry, service.limits
        self._most_bytes = min(_MOST_BYTES, service.limits.max_body_bytes)
        self._guard, self._metrics = guard, metrics
        self._durations: list[float] = []

    def admit(self, url: bytes, header_list: list[tuple[bytes, bytes]]) -> str | None:
        """The model's ref, if this is a small JSON prediction from someone who may ask for it."""
        if (match := _URL.fullmatch(url)) is None:
            return None
        headers = dict(header_list)
        formats = headers.get(b"content-type", b"") + headers.get(b"accept", b"")
        if (
            not 0 < int(headers.get(b"content-length", 0)) <= self._most_bytes
            or b"csv" in formats.lower()
            or self._guard.objection_to_sender(headers, predicts=True)
        ):
            return None
        return match[1].decode().replace("%40", "@")

    def answer(self, ref: str, body: bytes) -> bytes | None:
        started = perf_counter()
        version = self._registry.at_hand(ref)
        try:
            if version is None or (reply := self._predict(version, decode_json(body))) is None:
                return None
            content = to_json(reply)
        except Exception:  # The ordinary route meets the same error, and reports it.
            return None
        if not self._durations:
            asyncio.get_running_loop().call_later(_COUNTING_DELAY_SECONDS, self._count)
        self._durations.append(perf_counter() - started)
        return content

    def _predict(self, version: Version, document: dict[str, object]) -> Reply | None:
        model, rows = version.model, document["x"]
        predictor = model.predictor
        row_cost = predictor.row_cost + _NANOSECONDS_AN_OUTPUT * predictor.n_outputs
        if predicting.count_rows(model, rows) * row_cost > _MOST_NANOSECONDS:
            return None
        if len(document) == 1 and (x := predicting.read_quickly(model, rows)) is not None:
            return predicting.answer(version, predictor.outputs(x), _OWN_TERMS)
        request = PredictRequest.model_validate(document)
        return predicting.predict(
            version, request.batch(), request.terms, request.unknown, self._limits
        )

    def _count(self) -> None:
        durations, self._durations = self._durations, []
        self._metrics.record("POST", _ROUTE, 200, durations)
