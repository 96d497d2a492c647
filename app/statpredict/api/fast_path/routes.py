"""Small predictions, answered on the event loop: bytes to NumPy, through the kernels, to bytes.

It answers what is quick and sound, and declines the rest, so every rule and every error message
belongs to the ordinary route alone.
"""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from time import perf_counter
from typing import ClassVar

import orjson
from pydantic import TypeAdapter

from statpredict.api.http.auth import Auth
from statpredict.api.http.metrics import Metrics
from statpredict.api.http.rows import PredictRequest
from statpredict.api.inference import inferring
from statpredict.api.inference.inputs import JSON_LENGTH_HEADER, count_cells, split_body
from statpredict.api.inference.messages import InferenceRequest
from statpredict.models.losses import Loss
from statpredict.models.model import Model
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import predicting
from statpredict.service.replies import to_json
from statpredict.service.service import Service
from statpredict.store.registry import Version
from statpredict.tables.json.body import LARGE_BYTES, decode_json

HeaderList = list[tuple[bytes, bytes]]
Answer = tuple[bytes, int, bytes]
"""The header lines that describe the content, its length, and the content."""

_MODEL_DEFAULTS = PredictOptions()
_PLAIN = {"x", "loss"}
"""With no other fields, a request is not worth a pydantic model of its own."""
_read_loss = TypeAdapter[Loss](Loss).validator.validate_python
_JSON = b"content-type: application/json\r\n"
_JSON_LENGTH = JSON_LENGTH_HEADER.encode()

# Work beyond these would hold up other requests, and goes to a thread.
_MOST_BYTES = 2**20
_MOST_REPLY_BYTES = 2**22
_MOST_TEXT_BYTES = 2**14
_MOST_TENSOR_CELLS = 2**17
_MOST_NANOSECONDS = 3e6
_NANOSECONDS_AN_OUTPUT = 60
# Under a cost matrix, the work of a row, and of reading the loss, grows with the classes squared.
_FEW_CLASSES = 30
_NANOSECONDS_A_COST = 2

_COUNTING_DELAY_SECONDS = 0.002


class FastRoute(ABC):
    """The fast path for one route."""

    route: ClassVar[str]
    url: ClassVar[bytes]
    """A pattern, whose first group is the model's ref, as the address spells it."""

    def __init__(self, service: Service, auth: Auth, metrics: Metrics, root_path: str) -> None:
        self._registry, self._limits = service.registry, service.limits
        self._most_bytes = min(_MOST_BYTES, service.limits.max_body_bytes)
        self._auth, self._metrics = auth, metrics
        root = b"(?:%b)?" % re.escape(root_path).encode() if root_path else b""
        self._match = re.compile(root + self.url).fullmatch
        self._durations: list[float] = []

    def admit(self, url: bytes, header_list: HeaderList) -> str | None:
        """The model's ref, if this is a small prediction from someone who may ask for it."""
        if (match := self._match(url)) is None:
            return None
        headers = dict(header_list)
        formats = headers.get(b"content-type", b"") + headers.get(b"accept", b"")
        if (
            not 0 < int(headers.get(b"content-length", 0)) <= self._most_bytes
            or formats.lower().find(b"csv") >= 0  # On bytes, `in` raises and catches an error.
            or b"origin" in headers  # The reply to a web page needs more headers.
            or self._auth.objection_to_sender(headers, predicts=True)
        ):
            return None
        return match[1].decode().replace("%40", "@")

    def answer(self, ref: str, headers: HeaderList, body: bytes) -> Answer | None:
        started = perf_counter()
        version = self._registry.at_hand(ref)
        try:
            if version is None or (answer := self._predict(version, headers, body)) is None:
                return None
        except Exception:  # The ordinary route meets the same error, and reports it.
            return None
        if answer[1] > _MOST_REPLY_BYTES:
            return None
        if not self._durations:
            asyncio.get_running_loop().call_later(_COUNTING_DELAY_SECONDS, self._count)
        self._durations.append(perf_counter() - started)
        return answer

    @abstractmethod
    def _predict(self, version: Version, headers: HeaderList, body: bytes) -> Answer | None: ...

    def _count(self) -> None:
        durations, self._durations = self._durations, []
        self._metrics.record("POST", self.route, 200, durations)


class PredictionRoute(FastRoute):
    route = "/v1/models/{ref}/predict"
    url = rb"/v1/models/([\w.-]+(?:(?:@|%40)[\w.-]+)?)/predict"

    def _predict(self, version: Version, headers: HeaderList, body: bytes) -> Answer | None:
        # orjson rounds an integer past 64 bits, which matters only to what `read_fast` declines.
        is_small = len(body) < LARGE_BYTES
        document = orjson.loads(body) if is_small else decode_json(body)
        model, rows = version.model, document["x"]
        if _takes_long(model, rows, len(body), "loss" in document):
            return None
        if document.keys() <= _PLAIN and (fast := predicting.read_fast(model, rows)) is not None:
            x, flagged = fast
            asked = _MODEL_DEFAULTS
            if "loss" in document:
                asked = PredictOptions(_read_loss(document["loss"]))
                predicting.check_predict_options(model, asked)
            reply = predicting.answer(version, model.predictor.outputs(x), asked, None, flagged)
        else:
            request = PredictRequest.model_validate(decode_json(body) if is_small else document)
            reply = predicting.predict(
                version, request.batch(), request.asked, request.unknown, self._limits
            )
        content = to_json(reply)
        return _JSON, len(content), content


class InferenceRoute(FastRoute):
    route = "/v2/models/{ref}/infer"
    url = rb"/v2/models/([\w.-]+(?:(?:@|%40|/versions/)[\w.-]+)?)/infer"

    def admit(self, url: bytes, header_list: HeaderList) -> str | None:
        ref = super().admit(url, header_list)
        return ref and ref.replace("/versions/", "@")

    def _predict(self, version: Version, headers: HeaderList, body: bytes) -> Answer | None:
        text, binary = split_body(body, dict(headers).get(_JSON_LENGTH))
        request = InferenceRequest.model_validate(decode_json(text, InferenceRequest.bulk))
        if count_cells(request.inputs) > _MOST_TENSOR_CELLS:
            return None
        x = inferring.read_tensors(version, request, binary, self._limits)
        if _takes_long(version.model, x, len(body), names_a_loss=False):
            return None
        content, described = inferring.infer(version, request, x, self._limits)
        lines = "".join([f"{name}: {value}\r\n" for name, value in described.items()])
        return lines.encode(), len(content), content


class FastPath:
    def __init__(self, service: Service, auth: Auth, metrics: Metrics, root_path: str) -> None:
        self.routes: tuple[FastRoute, FastRoute] = (
            PredictionRoute(service, auth, metrics, root_path),
            InferenceRoute(service, auth, metrics, root_path),
        )
        self.unfinished: set[object] = set()
        """The connections whose body has come in part."""
        self.replying: list[Callable[[], None]] = []
        """Each writes a reply that was made in this turn of the event loop."""


def _takes_long(model: Model, x: object, n_bytes: int, names_a_loss: bool) -> bool:
    if n_bytes > _MOST_TEXT_BYTES and model.blueprint.parses_text:
        return True
    predictor = model.predictor
    n_outputs = predictor.n_outputs
    row_cost = predictor.row_cost + _NANOSECONDS_AN_OUTPUT * n_outputs
    if n_outputs > _FEW_CLASSES:
        if names_a_loss:
            return True
        if model.loss.kind == "cost_matrix":
            row_cost += _NANOSECONDS_A_COST * n_outputs**2
    return predicting.count_rows(model, x) * row_cost > _MOST_NANOSECONDS
