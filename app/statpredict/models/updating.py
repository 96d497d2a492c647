"""Updating a generative classifier from its counts, means and scatters."""

import numpy as np

from statpredict.models.encoded import Encoded, labels_present
from statpredict.models.families.family import Design
from statpredict.models.families.generative import GenerativeFamily, GenerativePredictor
from statpredict.models.families.generative.options import GenerativeOptions
from statpredict.models.losses import Priors
from statpredict.models.model import Model
from statpredict.tables.schema import Schema, order_classes
from statpredict.tables.table import Samples


def can_update(model: Model) -> bool:
    return isinstance(model.predictor, GenerativePredictor) and model.options is not None


def updated(model: Model, samples: Samples | None, schema: Schema, priors: Priors | None) -> Model:
    """The model that a refit with the same encoding and options would give."""
    assert isinstance(model.predictor, GenerativePredictor)
    assert isinstance(model.options, GenerativeOptions)
    design = _design(model, samples, schema)
    model.loss.matrix(design.classes)  # Refuses a new class that the costs do not cover.
    options = model.options if priors is None else model.options.having(priors=priors)
    fitted = GenerativeFamily().update(model.predictor, model.classes, design, options)
    return Model(
        task=model.task,
        blueprint=model.blueprint,
        predictor=fitted.predictor,
        loss=model.loss,
        classes=design.classes,
        priors=fitted.priors,
        options=fitted.options,
        n_samples=model.n_samples + len(design.y),
        notes=fitted.notes,
    )


def _design(model: Model, samples: Samples | None, schema: Schema) -> Design:
    columns = model.blueprint.columns
    if samples is None or not samples.weights.any():
        x = np.empty((0, len(columns.names)))
        return Design(x, np.empty(0, np.int64), np.empty(0), model.classes, columns)
    samples = samples.take(np.flatnonzero(samples.weights))
    classes = order_classes(schema, [*model.classes, *labels_present(samples)])
    rows = Encoded.of(model.blueprint.encode(samples.x, "impute")[0], columns, samples, classes)
    return Design(rows.x, rows.truth, rows.weights, classes, columns)
