"""Predictions for rows that may have come as a file, whose reply must answer to that file."""

from collections.abc import Callable
from typing import TypeVar

from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.models.tasks.task import PredictOptions
from statpredict.prediction import Prediction, columns, forget_labels
from statpredict.service import predicting
from statpredict.service.predicting import NamedModel
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.reading import open_query
from statpredict.tables.rows import Rows
from statpredict.tables.writing import columns_as_csv

Answer = TypeVar("Answer", bound=Prediction)


def with_notes(
    ask: Callable[[NamedModel, Batch, PredictOptions, Unknown, Limits], Answer],
    version: NamedModel,
    batch: Batch,
    asked: PredictOptions,
    unknown: Unknown,
    limits: Limits,
) -> Answer:
    """A prediction or an explanation, with what there is to say on how a file was read."""
    if not isinstance(batch.x, TableFile):
        return ask(version, batch, asked, unknown, limits)
    if batch.x.keep:
        raise Invalid("`keep` adds columns to a CSV reply; ask for one with `Accept: text/csv`.")
    rows = _open(version, batch, limits)
    reply = ask(version, Batch(rows), asked, unknown, limits)
    forget_labels(reply, rows.unlabelled)
    if rows.notes:
        reply["notes"] = rows.notes
    return reply


def predict_as_csv(
    version: NamedModel, batch: Batch, asked: PredictOptions, unknown: Unknown, limits: Limits
) -> bytes:
    if not isinstance(batch.x, TableFile):
        return columns_as_csv(columns(predicting.predict(version, batch, asked, unknown, limits)))
    rows = _open(version, batch, limits)
    reply = predicting.predict(version, Batch(rows), asked, unknown, limits)
    forget_labels(reply, rows.unlabelled)
    return columns_as_csv(rows.lined_up(columns(reply)))


def _open(version: NamedModel, batch: Batch, limits: Limits) -> Rows:
    model = version.model
    return open_query(batch, model.blueprint, model.task, model.classes, limits, every_row=True)
