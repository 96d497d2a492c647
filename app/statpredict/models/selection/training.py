"""From samples to a model, with its losses and its notes."""

from dataclasses import replace

from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.folds import FoldChoice
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.report import reported
from statpredict.models.selection.validation import (
    LEAST_TO_TUNE,
    CrossValidation,
    can_tune,
    can_validate,
    candidates_for,
)
from statpredict.tables.table import Samples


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
    if options.automatic and not can_tune(problem):
        untuned = (
            f"With fewer than {LEAST_TO_TUNE} samples, {' and '.join(options.automatic)} "
            "could not be tuned, so this is the plain model."
        )
        model = replace(model, notes=(*model.notes, untuned))
    return reported(problem, model, validation)


def fit(
    problem: Problem, options: Options, validate: bool = False, folds: FoldChoice = None
) -> tuple[Model, Validation | None]:
    """A model with its "auto" options chosen, but none of its losses filled in.

    The caller has checked that the options apply and are within the limits.
    """
    problem = problem.for_family(options)
    candidates = candidates_for(problem, options)
    crossed = CrossValidation(problem, candidates, folds) if validate or candidates[1:] else None
    chosen = crossed.best() if crossed else candidates[0]
    rows = problem.grouped_rows if chosen.automatic else problem.rows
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
