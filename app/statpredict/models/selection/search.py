"""What every way of choosing and validating a model has in common."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar

from statpredict.core.arrays import Vector
from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.errors import Invalid, TooLarge
from statpredict.models.bounded import bounded
from statpredict.models.families import FAMILIES, Options
from statpredict.models.families.family import Fitted
from statpredict.models.model import Model
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.splitting.folds import DEFAULT_FOLDS

LEAST_TO_VALIDATE = 10
LEAST_TO_TUNE = 30


class Search(ABC):
    """It is planned by a worker, run by the job's coordinator and concluded by a worker.

    It holds no rows, so that the coordinator, which is a thread of the server, stays light.
    """

    cells_worth_spreading: ClassVar[int]
    """With fewer cells, one worker is done before another has started."""

    @abstractmethod
    def run(self, problem: Sealed[Problem], parallel_map: ParallelMap, share: float) -> None:
        """Make the fits, as rounds of tasks that do not depend on each other."""

    @abstractmethod
    def conclude(self, problem: Problem) -> tuple[Model, Validation | None]:
        """The model, with none of its losses filled in, and what held-out samples showed."""


def can_validate(problem: Problem) -> bool:
    return _has_enough(problem, problem.samples.weights, LEAST_TO_VALIDATE, groups=2)


def can_tune(problem: Problem) -> bool:
    """Whether there is enough to choose "auto" options by. A few long chains are enough."""
    samples = problem.samples
    return _has_enough(problem, samples.weights[samples.row_owners], LEAST_TO_TUNE, DEFAULT_FOLDS)


def _has_enough(problem: Problem, weights: Vector, least: int, groups: int) -> bool:
    """Weight 2 counts as the row given twice, provided that there are groups to hold out."""
    if len(problem.samples) >= least:
        return True
    return bool(weights.sum() >= least and problem.grouping.n_groups >= groups)


def default_models(problem: Problem) -> list[Options]:
    """Every family's usual candidates that apply and are within the limits, simplest first."""
    models = []
    for family in FAMILIES.values():
        for options in family.default_candidates(problem.for_family(family.defaults).size):
            with suppress(Invalid, TooLarge):
                problem.check(options)
                models.append(options)
    return models


def candidates_for(problem: Problem, options: Options) -> list[Options]:
    """The values of the "auto" options that are worth trying, simplest first."""
    if not options.automatic or not can_tune(problem):
        return [options.plain()]
    return problem.task.candidates(problem.for_family(options).rows, options, problem.spec.loss)


def fitted_on_all(problem: Problem, options: Options) -> Model:
    problem = problem.for_family(options)
    rows = problem.grouped_rows if options.automatic else problem.rows
    return as_model(problem, problem.task.fit(rows, options, problem.spec.loss))


def as_model(problem: Problem, fitted: Fitted[Any]) -> Model:
    return Model(
        task=problem.task.name,
        blueprint=problem.for_family(fitted.options).blueprint,
        predictor=bounded(fitted.predictor, problem.spec.schema.range),
        loss=problem.spec.loss,
        classes=problem.classes,
        priors=fitted.priors,
        options=fitted.options,
        n_samples=problem.n_given,
        notes=(*problem.notes, *fitted.notes),
    )
