"""Fitting and predicting on plain arrays, through the same code as the service."""

import numpy as np
from pydantic import TypeAdapter

from statpredict.core.limits import Limits
from statpredict.models.evaluation import encode
from statpredict.models.families import Options
from statpredict.models.losses import Loss
from statpredict.models.selection.problem import ProblemSpec
from statpredict.models.selection.training import train
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.tables.batch import Batch
from statpredict.tables.reading import read_query, read_upload
from statpredict.tables.schema import Schema

as_options, as_loss = TypeAdapter(Options).validate_python, TypeAdapter(Loss).validate_python


def plain(values):
    return values.tolist() if isinstance(values, np.ndarray) else values


def problem(x, y, task="classification", weights=None, loss=None, seed=0, **declared):
    """Samples and their setting."""
    batch = Batch(plain(x), plain(y), plain(weights))
    samples, schema = read_upload(batch, Schema(task, **declared), Limits())[:2]
    return samples, ProblemSpec(schema, as_loss(loss) if loss else TASKS[task].default_loss, seed)


def fit(x, y, options, *, validate=True, folds=None, **more):
    return train(*problem(x, y, **more), as_options(options), validate, folds)


def predict(model, x, y=None, **terms):
    query = read_query(Batch(plain(x), plain(y)), model.blueprint, model.task, model.classes)
    rows, _ = encode(model, query, None)
    return TASKS[model.task].answer(
        model, model.predictor.outputs(rows.x), PredictOptions(**terms), rows
    )
