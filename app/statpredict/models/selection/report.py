"""Completing a fitted model with its losses, its calibration and its notes."""

from dataclasses import replace

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.models.averages import mean_loss
from statpredict.models.evaluation import encode
from statpredict.models.model import Model
from statpredict.models.profiles.profiling import profile_of
from statpredict.models.selection.baseline import baseline_loss
from statpredict.models.selection.calibration.conformal import Calibration
from statpredict.models.selection.calibration.intervals import Intervals
from statpredict.models.selection.calibration.residuals import Residuals, learn_intervals
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.notes import data_notes, validation_notes
from statpredict.models.selection.problem import Problem
from statpredict.models.tasks.task import PredictOptions

# Scoring a k-NN model on all of its own samples takes quadratic time, so it stops at this.
_SCORING_NANOSECONDS = 1e9


def reported(problem: Problem, model: Model, validation: Validation | None) -> Model:
    """The model with what its own samples show of it, and what held-out samples showed."""
    task, scored, notes = problem.task, np.arange(len(problem.samples)), model.notes
    if (share := _SCORING_NANOSECONDS / (problem.size.rows * model.predictor.row_cost)) < 1:
        order = problem.grouping.groups.argsort(kind="stable")
        scored = np.sort(order[: int(share * len(order)) + 1])
        notes += (f"empirical_loss was measured on {len(scored):,} samples drawn at random.",)
    rows, _ = encode(
        model, problem.samples.take(scored) if share < 1 else problem.samples, "impute"
    )
    outputs = model.predictor.outputs(rows.x)
    losses = task.losses(model, outputs, PredictOptions(), rows)
    baseline = baseline_loss(problem, validation)
    model = replace(
        model,
        empirical_loss=mean_loss(losses, task.loss_weights(rows.samples, model.loss)),
        baseline_loss=baseline,
        profile=profile_of(model, problem),
        notes=(*notes, *data_notes(problem)),
    )
    if validation is None:
        return model
    if validation.nonconformity is not None:
        assert validation.samples is not None
        held_out = validation.samples, validation.nonconformity
        if model.shape.numeric:
            model = replace(model, intervals=_intervals(problem, model, validation, *held_out))
        elif (own := task.nonconformity(outputs, rows)) is not None:
            floor = _calibrate(problem, scored, own)
            model = replace(model, calibration=_calibrate(problem, *held_out).at_least(floor))
    return replace(
        model,
        validation_loss=validation.loss,
        standard_error=validation.standard_error,
        validation_interval=validation.interval(model.empirical_loss),
        validation=validation.scheme,
        notes=(*model.notes, *validation_notes(problem, validation, baseline)),
    )


def _intervals(
    problem: Problem, model: Model, validation: Validation, samples: Indices, residuals: Vector
) -> Intervals:
    assert model.options is not None
    rows = problem.for_family(model.options).rows
    low, high = problem.spec.schema.range or (None, None)
    if low is None and rows.targets.min() >= 0 and (high is None or high > 0):
        low = 0.0
    prediction = rows.targets[samples] - residuals
    weights, groups, periods = validation.weights, validation.groups, validation.periods
    held_out = Residuals(residuals, prediction, weights, groups, periods, samples)
    return learn_intervals(held_out, rows.x, (low, high))


def _calibrate(problem: Problem, samples: Indices, nonconformity: Vector) -> Calibration:
    weights, classes = problem.samples.weights[samples], problem.rows.truth[samples]
    return Calibration.of(nonconformity, weights, classes, len(problem.classes))
