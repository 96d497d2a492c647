"""Putting rows to a version."""

from collections.abc import Mapping, Sequence, Sized
from typing import Unpack, cast

from statpredict.client.connection import Reply, path
from statpredict.client.options import DecisionOptions, PredictOptions, Tagged
from statpredict.client.replies import PredictionReply
from statpredict.client.routes.base import Routes
from statpredict.client.rows import OutgoingRows, Table, in_later_part, notes_of
from statpredict.errors import StatpredictError
from statpredict.prediction import Prediction, join


class PredictionRoutes(Routes):
    def predict(
        self,
        ref: str,
        x: Table,
        y: Sized | None = None,
        *,
        ids: Sized | None = None,
        **options: Unpack[PredictOptions],
    ) -> PredictionReply:
        return self._in_parts(ref, "predict", OutgoingRows(x, y=y, ids=ids), options)

    def predict_as_csv(
        self, ref: str, x: Table, keep: Sequence[str] = (), **options: Unpack[PredictOptions]
    ) -> bytes:
        """The reply as a CSV file, from one request. `keep` names columns of `x` to repeat."""
        body = (
            OutgoingRows(x, as_file=True)
            .payload(options, keep=keep)
            .with_header("Accept", "text/csv")
        )
        url = path("models", ref, "predict")
        return self._server.send("POST", url, body, repeatable=True).content

    def explain(self, ref: str, x: Table, **options: Unpack[PredictOptions]) -> PredictionReply:
        return self._in_parts(ref, "explain", OutgoingRows(x), options)

    def evaluate(
        self,
        ref: str,
        x: Table | None = None,
        y: Sized | None = None,
        *,
        weights: Sized | None = None,
        ids: Sized | None = None,
        distribution: Tagged | None = None,
        tolerance: float | None = None,
        **options: Unpack[DecisionOptions],
    ) -> Reply:
        fields = {"distribution": distribution, "tolerance": tolerance, **options}
        body = OutgoingRows(x, y=y, weights=weights, ids=ids).payload(fields)
        return self._server.run_job(path("models", ref, "evaluate"), body)

    def _in_parts(
        self, ref: str, action: str, rows: OutgoingRows, options: Mapping[str, object]
    ) -> PredictionReply:
        replies, notes = [], []
        for span in rows.spans(self._part_bytes):
            try:
                url, body = path("models", ref, action), rows.payload(options, span)
                replies.append(self._server.ask("POST", url, body, repeatable=True))
            except StatpredictError as error:
                if not span.start:
                    raise
                raise in_later_part(error, span) from None
            notes += notes_of(replies[-1], span)
            ref = replies[0]["model"]  # A fit or a promotion meanwhile must not mix two versions.
        joined = join(cast(list[Prediction], replies)) if replies[1:] else replies[0]
        return PredictionReply({**joined, "notes": notes} if notes else joined, rows.index)
