"""Completing a fitted model with its losses, its calibration and its notes."""

from dataclasses import replace

import numpy as np

from statpredict.core.arrays import Indices, Vector
from statpredict.models.averages import mean_loss
from statpredict.models.evaluation import encode
from statpredict.models.model import Model
from statpredict.models.profiles.profiling import profile_of
from statpredict.models.selection.conformal import Calibration
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.notes import data_notes, validation_notes
from statpredict.models.selection.problem import Problem
from statpredict.models.tasks.task import PredictOptions

# Scoring a k-NN model on all of its own samples takes quadratic time, so it stops at this.
_SCORING_NANOSECONDS = 20e9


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
    baseline = task.baseline(problem.rows, model.loss)
    model = replace(
        model,
        empirical_loss=mean_loss(losses, task.loss_weights(rows.samples, model.loss)),
        baseline_loss=baseline,
        profile=profile_of(model, problem),
        notes=(*notes, *data_notes(problem)),
    )
    if validation is None:
        return model
    calibration = None
    if (own := task.nonconformity(outputs, rows)) is not None:
        assert validation.samples is not None
        assert validation.nonconformity is not None
        held_out = _calibrate(problem, validation.samples, validation.nonconformity)
        calibration = held_out.at_least(_calibrate(problem, scored, own))
    return replace(
        model,
        validation_loss=validation.loss,
        standard_error=validation.standard_error,
        validation_interval=validation.interval(model.empirical_loss),
        validation=validation.scheme,
        calibration=calibration,
        notes=(*model.notes, *validation_notes(problem, validation, baseline)),
    )


def _calibrate(problem: Problem, samples: Indices, nonconformity: Vector) -> Calibration:
    strata = problem.task.strata(problem.rows)
    return Calibration.of(
        nonconformity,
        problem.samples.weights[samples],
        np.zeros_like(samples) if strata is None else strata[samples],
        max(len(problem.classes), 1),
    )
