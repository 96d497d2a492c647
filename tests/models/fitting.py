"""Fitting and predicting on plain arrays, through the same code as the service."""

import numpy as np
from pydantic import TypeAdapter

from app.core.limits import Limits
from app.models.evaluation import encode
from app.models.losses import Loss
from app.models.options import Options
from app.models.problem import Setting
from app.models.tasks import TASKS
from app.models.tasks.task import Terms
from app.models.training import train
from app.tables.batch import Batch
from app.tables.reading import read_query, read_samples
from app.tables.schema import Schema

as_options, as_loss = TypeAdapter(Options).validate_python, TypeAdapter(Loss).validate_python


def plain(values):
    return values.tolist() if isinstance(values, np.ndarray) else values


def problem(x, y, task="classification", weights=None, loss=None, seed=0, **declared):
    """Samples and their setting."""
    batch = Batch(plain(x), plain(y), plain(weights))
    samples, schema = read_samples(batch, Schema(task, **declared), Limits())
    return samples, Setting(schema, as_loss(loss) if loss else TASKS[task].default_loss, seed)


def fit(x, y, options, *, validate=True, folds=None, **more):
    return train(*problem(x, y, **more), as_options(options), validate, folds)


def predict(model, x, y=None, **terms):
    query = read_query(Batch(plain(x), plain(y)), model.blueprint, model.task, model.classes)
    rows, _ = encode(model, query, None)
    return TASKS[model.task].answer(model, model.predictor.outputs(rows.x), Terms(**terms), rows)
