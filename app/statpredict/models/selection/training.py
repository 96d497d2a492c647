"""From samples to a model, with its losses and its notes."""

from dataclasses import replace

import numpy as np

from statpredict.models.averages import mean_loss
from statpredict.models.encoded import Encoded
from statpredict.models.evaluation import encode
from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.conformal import Calibration
from statpredict.models.selection.folds import FoldChoice
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.validation import (
    LEAST_TO_TUNE,
    CrossValidation,
    Validation,
    calibrate,
    can_tune,
    can_validate,
    candidates_for,
)
from statpredict.models.tasks.task import PredictOptions
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.table import Samples
from statpredict.tables.text import quoted

# Scoring a k-NN model on all of its own samples takes quadratic time, so it stops at this.
_SCORING_NANOSECONDS = 20e9


def train(
    samples: Samples,
    spec: ProblemSpec,
    options: Options,
    validate: bool = True,
    folds: FoldChoice = None,
) -> Model:
    """The whole job of a fit: tune, validate, fit on everything and measure."""
    problem = Problem(samples, spec)
    problem.check(options)
    model, validation = fit(problem, options, validate and can_validate(problem), folds)
    baseline = problem.task.baseline(problem.rows, spec.loss)
    model = _scored(problem, model, None if validation is None else validation.calibration)
    notes = (*model.notes, *_data_notes(problem, options))
    if validation is None:
        return replace(model, baseline_loss=baseline, notes=notes)
    return replace(
        model,
        baseline_loss=baseline,
        validation_loss=validation.loss,
        standard_error=validation.standard_error,
        notes=(*notes, *_validation_notes(problem, validation, baseline)),
    )


def fit(
    problem: Problem, options: Options, validate: bool = False, folds: FoldChoice = None
) -> tuple[Model, Validation | None]:
    """A model with its "auto" options chosen, but none of its losses filled in.

    The caller has checked that the options apply and are within the limits.
    """
    candidates = candidates_for(problem, options)
    crossed = CrossValidation(problem, candidates, folds) if validate or candidates[1:] else None
    chosen = crossed.best() if crossed else candidates[0]
    rows = problem.rows.grouped(problem.grouping.groups) if chosen.automatic else problem.rows
    fitted = problem.task.fit(rows, chosen, problem.spec.loss)
    model = Model(
        task=problem.task.name,
        blueprint=problem.blueprint,
        predictor=fitted.predictor,
        loss=problem.spec.loss,
        classes=problem.classes,
        priors=fitted.priors,
        options=fitted.options,
        n_samples=len(problem.samples),
        notes=(*problem.notes, *fitted.notes),
    )
    return model, crossed.validate(fitted.options) if crossed and validate else None


def _scored(problem: Problem, model: Model, calibration: Calibration | None) -> Model:
    """The model with what its own samples show."""
    task, rows, notes = problem.task, problem.rows, model.notes
    scored = np.arange(len(problem.samples))
    if (share := _SCORING_NANOSECONDS / (len(rows.x) * model.predictor.row_cost)) < 1:
        groups = problem.grouping.groups
        scored = np.flatnonzero(groups <= share * groups.max())
        rows, _ = encode(model, problem.samples.take(scored), "impute")
        notes += (f"empirical_loss was measured on {len(scored):,} samples drawn at random.",)
    outputs = model.predictor.outputs(rows.x)
    losses = task.losses(model, outputs, PredictOptions(), rows)
    if calibration and (nonconformity := task.nonconformity(outputs, rows)) is not None:
        calibration = calibration.at_least(calibrate(problem, scored, nonconformity))
    loss = mean_loss(losses, task.loss_weights(rows.samples, model.loss))
    return replace(model, empirical_loss=loss, calibration=calibration, notes=notes)


def _data_notes(problem: Problem, options: Options) -> list[str]:
    notes = []
    if options.automatic and not can_tune(problem):
        notes.append(
            f"With fewer than {LEAST_TO_TUNE} samples, {' and '.join(options.automatic)} "
            "could not be tuned, so this is the plain model."
        )
    declared = problem.spec.schema.classes or ()
    if absent := [declared[k] for k in np.flatnonzero(positions_of(declared, problem.classes) < 0)]:
        notes.append(f"No sample has the class {listed(absent)}, so the model never predicts it.")
    return notes


def _validation_notes(problem: Problem, validation: Validation, baseline: float) -> list[str]:
    notes = []
    if copies := problem.grouping.copies:
        notes.append(
            f"Copies of other samples: {copies:,} of {len(problem.samples):,}. Validation held "
            "each out together with its original, so that the copies do not flatter the model."
        )
    if counter := _counter_of_sorted_rows(problem.rows):
        notes.append(
            f"Feature {quoted(counter)} looks like the row number of a table that was sorted by "
            "its labels. If so, it gives them away, and validation_loss is far too low: list it "
            "in the session's `ignore`."
        )
    if validation.loss >= baseline - 1e-9 * abs(baseline):
        notes.append("On held-out samples this model is no better than a constant prediction.")
    return notes


def _counter_of_sorted_rows(rows: Encoded) -> str | None:
    """A feature, beside others, that counts the samples one by one in the order of their labels."""
    y = rows.targets if rows.codes is None else rows.truth
    if rows.x.shape[1] < 2 or not LEAST_TO_TUNE <= len(rows.samples) == len(y):
        return None
    # The first rows rule out nearly every column, which spares a pass over the table.
    first = np.sort(rows.x[:LEAST_TO_TUNE], axis=0)
    for column in np.flatnonzero((first % 1 == 0).all(axis=0) & np.diff(first, axis=0).all(axis=0)):
        values = rows.x[:, column]
        if np.ptp(values) != len(y) - 1 or len(np.unique(values)) < len(y):
            continue
        steps = np.diff(y[values.argsort()])
        in_order = (steps.min() >= 0) != (steps.max() <= 0)
        if np.count_nonzero(steps) < len(rows.classes) if rows.classes else in_order:
            return rows.columns.features[column]
    return None
