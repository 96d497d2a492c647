"""Putting samples to a model: reading them by its blueprint, and measuring its loss on them."""

from typing import Any, NamedTuple

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.errors import Invalid
from statpredict.models.averages import loss_interval, mean_loss
from statpredict.models.encoded import Encoded
from statpredict.models.model import Model
from statpredict.models.selection.problem import counted
from statpredict.models.selection.uncertainty import Draws
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.tables.encoding.blueprint import Flagged, Unknown
from statpredict.tables.table import Label, Samples


class Evaluation(NamedTuple):
    n_samples: int
    empirical_loss: float
    interval: tuple[float, float]
    classes: tuple[Label, ...]
    confusion: Matrix | None
    metrics: dict[str, Any]


def encode(model: Model, samples: Samples, unknown: Unknown) -> tuple[Encoded, Flagged]:
    """The samples in the model's columns, and the cells that were filled in or are unusual."""
    x, flagged = model.blueprint.encode(samples.x, unknown)
    return Encoded.of(x, model.blueprint.columns, samples, model.classes), flagged


def scored(model: Model, samples: Samples, unknown: Unknown) -> Encoded:
    """The labelled samples that count toward a loss."""
    # Encoding first keeps the row numbers in its messages those that the user sent.
    rows, _ = encode(model, samples, unknown)
    require_labels(samples)
    if not samples.weights.any():
        raise Invalid("There is nothing to measure: every sample has weight 0.")
    return rows if samples.weights.all() else encode(model, counted(samples), unknown)[0]


def require_labels(samples: Samples) -> None:
    if samples.targets is None and samples.codes is None:
        fix = "send y with x" if samples.x.lines is None else "name their column in `?target=`"
        raise Invalid(f"Measuring a loss needs labels: {fix}.")


def sample_losses(model: Model, rows: Encoded, asked: PredictOptions) -> tuple[Vector, Vector]:
    """Each sample's loss, and its weight in the mean."""
    task = TASKS[model.task]
    losses = task.losses(model, model.predictor.outputs(rows.x), asked, rows)
    return losses, task.loss_weights(rows.samples, asked.loss or model.loss)


def evaluate(
    model: Model,
    rows: Encoded,
    outputs: Matrix,
    asked: PredictOptions,
    groups: Indices | None = None,
) -> Evaluation:
    """In the interval, the samples of one of the `groups` count as one draw."""
    task = TASKS[model.task]
    losses = task.losses(model, outputs, asked, rows)
    weights = task.loss_weights(rows.samples, asked.loss or model.loss)
    metrics, confusion, bounds = task.assess(model, outputs, asked, rows)
    draws = Draws(losses, weights) if groups is None else Draws.of(losses, weights, groups)
    return Evaluation(
        len(rows.samples),
        mean_loss(losses, weights),
        loss_interval(*draws, bounds),
        rows.classes,
        confusion,
        metrics,
    )
