"""A linear model that is given by its coefficients, not fitted."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from statpredict.errors import Invalid
from statpredict.models.decision import Rule
from statpredict.models.families.linear import LinearPredictor
from statpredict.models.losses import Loss
from statpredict.models.model import Model
from statpredict.models.tasks import TASKS
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.schema import Schema
from statpredict.tables.shapes import TaskName
from statpredict.tables.table import Label

GivenTask = Literal["regression", "classification"]


def linear_model(
    task: TaskName,
    coefficients: Sequence[Sequence[float]] | Sequence[float],
    intercept: Sequence[float] | float | None,
    features: Sequence[str] | None = None,
    classes: Sequence[Label] | None = None,
    loss: Loss | None = None,
) -> Model:
    if len({np.size(row) for row in coefficients}) != 1 or not np.size(coefficients):
        raise Invalid("The coefficients must be rows of one length, with at least one number.")
    weights = np.atleast_2d(np.array(coefficients, dtype=np.float64))
    n_rows, width = weights.shape
    offsets = np.zeros(n_rows) if intercept is None else np.array(intercept, np.float64, ndmin=1)
    if len(offsets) != n_rows:
        raise Invalid(f"The intercept has {len(offsets)} values for {n_rows} rows of coefficients.")
    if task == "classification" and classes is None:
        classes = (-1, 1) if n_rows == 1 else range(n_rows)
    names = Columns.numbered(width).names if features is None else tuple(features)
    schema = Schema(task, names, classes=None if classes is None else tuple(classes))
    labels = schema.classes or ()
    if len(names) != width:
        raise Invalid(f"There are {len(names)} features for {width} coefficients a row.")
    if n_rows != len(labels) and (n_rows != 1 or len(labels) > 2):
        raise Invalid(
            f"There are {n_rows} rows of coefficients. A regression or two classes take one, "
            "and more classes take one each."
        )
    loss = loss or TASKS[task].default_loss
    TASKS[task].check_loss(loss)
    Rule.of(loss, labels)  # Refuses costs that do not cover the classes.
    predictor = LinearPredictor.given(weights, offsets, classifies=bool(labels))
    return Model(task, Blueprint.numeric(schema.features or ()), predictor, loss, labels)
