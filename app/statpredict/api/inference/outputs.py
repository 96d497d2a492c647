"""A prediction's reply, as output tensors."""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from math import comb
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from statpredict.api.http.blocks import to_json_in_blocks
from statpredict.api.inference.inputs import JSON_LENGTH_HEADER
from statpredict.api.inference.messages import Datatype, InferenceRequest, OutputName
from statpredict.core.budget import charge
from statpredict.errors import Invalid
from statpredict.models.model import Model
from statpredict.prediction import Prediction, by_row
from statpredict.service.replies import Reply, to_json
from statpredict.store.registry import Version
from statpredict.tables.labels import listed

_LABEL_DATATYPES: dict[type, Datatype] = {bool: "BOOL", int: "INT64", str: "BYTES"}
_FEW_ROWS = 16


class Offer(NamedTuple):
    """An output that a model has."""

    source: str
    """Its field in a `Prediction`."""
    datatype: Datatype = "FP64"
    width: int = 1


class Message(NamedTuple):
    content: bytes
    headers: dict[str, str]


def describe_outputs(model: Model) -> list[Reply]:
    return [
        {"name": name, "datatype": offer.datatype, "shape": [-1, offer.width]}
        for name, offer in _offers(model).items()
    ]


def write_message(version: Version, request: InferenceRequest, prediction: Prediction) -> Message:
    model = version.model
    offers = _offers(model)
    fields: Mapping[str, Any] = by_row(prediction) if model.shape.chained else prediction
    tensors: list[Reply] = []
    binary: list[bytes] = []
    for name, as_binary in _requested(request, offers).items():
        source, datatype, width = offers[name]
        rows = fields[source]
        if datatype == "FP64":
            cells: Any = np.asarray(rows).ravel()
        else:
            cells = rows if width == 1 else list(chain.from_iterable(rows))
        parts: dict[str, Any] = {name: cells}
        if width > 1 and _wants_columns(request):
            headings = enumerate(_headings(source, prediction))
            parts, width = {f"{name}_{heading}": cells[at::width] for at, heading in headings}, 1
        for part, data in parts.items():
            tensor: Reply = {"name": part, "datatype": datatype, "shape": [len(rows), width]}
            if as_binary:
                binary.append(_as_bytes(data, datatype, model))
                tensor["parameters"] = {"binary_data_size": len(binary[-1])}
            else:
                tensor["data"] = data
            tensors.append(tensor)
    head = {"model_name": version.name, "model_version": str(version.number), "outputs": tensors}
    write = to_json if len(rows) <= _FEW_ROWS else to_json_in_blocks
    text = write(head if request.id is None else {"id": request.id, **head})
    if not binary:
        return Message(text, {"content-type": "application/json"})
    headers = {"content-type": "application/octet-stream", JSON_LENGTH_HEADER: str(len(text))}
    return Message(b"".join([text, *binary]), headers)


def _wants_columns(request: InferenceRequest) -> bool:
    """MLServer's pandas codec makes each tensor one column, whatever its shape."""
    parameters = request.parameters
    return not request.outputs and parameters is not None and parameters.content_type == "pd"


def _headings(source: str, prediction: Prediction) -> Sequence[object]:
    """What the columns of a wide output stand for: places in a ranking, pairs or classes."""
    if source == "prediction":
        return range(1, len(prediction["classes"]) + 1)
    pairs = prediction.get("pairs", ())
    return [f"{first}>{second}" for first, second in pairs] or prediction["classes"]


def _offers(model: Model) -> dict[OutputName, Offer]:
    if model.shape.numeric:
        return {"predict": Offer("prediction")}
    count, ranks = len(model.classes), model.shape.ranked
    datatype = _LABEL_DATATYPES[type(model.classes[0])]
    offers: dict[OutputName, Offer] = {
        "predict": Offer("prediction", datatype, count if ranks else 1),
        "predict_proba": Offer("probabilities", width=comb(count, 2) if ranks else count),
        "confidence": Offer("confidence"),
    }
    if count == 2 and not ranks:
        offers["score"] = Offer("score")
    return offers


def _requested(
    request: InferenceRequest, offers: dict[OutputName, Offer]
) -> dict[OutputName, bool]:
    """Each output that is wanted, and whether in binary."""
    by_default = request.parameters is not None and request.parameters.binary_data_output
    if not request.outputs:
        return dict.fromkeys(offers, by_default)
    wanted = {}
    for output in request.outputs:
        if output.name not in offers:
            raise Invalid(f"The model has no output {output.name!r}, only {listed(list(offers))}.")
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = by_default if own is None else own
    return wanted


def _as_bytes(cells: Any, datatype: Datatype, model: Model) -> bytes:
    if datatype == "FP64":
        return np.asarray(cells, "<f8").tobytes()
    if datatype == "BYTES":
        framed = _framed(model.classes)
        # The bytes are copied twice on their way into the reply.
        charge(3 * len(cells) * max(map(len, framed.values())), "Writing the reply")
        return "".join(itemgetter(*cells)(framed)).encode("latin-1")
    return bytes(cells) if datatype == "BOOL" else struct.pack(f"<{len(cells)}q", *cells)


@lru_cache(maxsize=64)
def _framed(labels: Sequence[str]) -> dict[str, str]:
    """Each label's length and UTF-8, a character a byte, since texts join quicker than bytes."""
    return {
        label: (len(label.encode()).to_bytes(4, "little") + label.encode()).decode("latin-1")
        for label in labels
    }
