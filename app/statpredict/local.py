"""An exported model that predicts in the caller's process, through the server's own code."""

from collections.abc import Sized
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np
import orjson

from statpredict.api.http.bodies import read_body, unpacked
from statpredict.api.http.rows import PredictRequest
from statpredict.client.connection import without_none
from statpredict.client.options import PredictOptions
from statpredict.client.replies import PredictionReply
from statpredict.client.rows import OutgoingRows, Table
from statpredict.core.limits import Limits
from statpredict.models.model import Model
from statpredict.service import predicting, queries
from statpredict.service.replies import to_json
from statpredict.store.model_file import read_model

_LIMITS = Limits()


def load(path: str | PathLike[str]) -> "LocalModel":
    """Open an exported model. Its replies name it after the file, such as `churn@3`."""
    file = Path(path)
    return LocalModel(file.stem, read_model(file.read_bytes()))


@dataclass(frozen=True)
class LocalModel:
    ref: str
    model: Model = field(repr=False)

    def predict(
        self,
        x: Table,
        y: Sized | None = None,
        *,
        ids: Sized | None = None,
        **options: Unpack[PredictOptions],
    ) -> PredictionReply:
        """Takes what `Client.predict` takes, and gives its reply or raises its error."""
        # Reading JSON would only give such a matrix back, so it is passed beside the request.
        is_matrix = _is_plain_matrix(x)
        rows = OutgoingRows([] if is_matrix else x, y=y, ids=ids)
        sent = rows.payload(options)
        content_type, query = sent.headers["Content-Type"], list(without_none(sent.query).items())
        content = unpacked(sent.content or b"", sent.headers.get("Content-Encoding", ""), _LIMITS)
        request = read_body(PredictRequest, content, content_type, query, _LIMITS)
        batch = request.batch()
        if is_matrix:
            batch = batch._replace(x=np.ascontiguousarray(x, np.float64))
        asking = (self, batch, request.asked, request.unknown, _LIMITS)
        prediction = queries.with_notes(predicting.predict, *asking)
        return PredictionReply(orjson.loads(to_json(prediction)), rows.index)


def _is_plain_matrix(x: object) -> bool:
    return (
        type(x) is np.ndarray and x.ndim == 2 and x.dtype.kind == "f" and bool(np.isfinite(x).all())
    )
