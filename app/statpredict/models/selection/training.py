"""From samples to a model, with its losses and its notes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

from statpredict.core.parallel import ParallelMap, Sealed, serial_map
from statpredict.errors import Invalid
from statpredict.models.auto import AutoOptions, ModelChoice, simplest
from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem, ProblemSpec
from statpredict.models.selection.racing.heats import is_bagged
from statpredict.models.selection.racing.pace import Pace
from statpredict.models.selection.racing.race import Race
from statpredict.models.selection.report import reported
from statpredict.models.selection.search import (
    LEAST_TO_TUNE,
    Search,
    can_tune,
    can_validate,
    candidates_for,
    default_models,
)
from statpredict.models.selection.splitting.folds import FoldChoice
from statpredict.models.selection.validation import CrossValidation
from statpredict.tables.table import Samples

Result = TypeVar("Result")

# A race ends at this share of a job's time limit, which leaves the rest for the final fit.
_CUTOFF_SHARE = 0.6


class Trained(NamedTuple):
    problem: Problem
    model: Model
    validation: Validation | None


@dataclass(frozen=True)
class Training:
    """The whole job of a fit: choose, tune, validate, fit on everything and measure."""

    load: Callable[[], Samples]
    spec: ProblemSpec
    choice: ModelChoice
    validate: bool = True
    folds: FoldChoice = None

    def run(self, parallel_map: ParallelMap, finish: Callable[[Trained], Result]) -> Result:
        """Only workers load the samples. `finish` runs on the one that ends the fit."""
        (started,) = parallel_map([partial(self._start, finish)], 0.05)
        if not isinstance(started, _Planned):
            return started
        started.search.run(started.problem, parallel_map, 0.9)
        return parallel_map([partial(self._end, started, finish)], 0.05)[0]

    def _start(self, finish: Callable[[Trained], Result]) -> "_Planned | Result":
        began, problem = time.time(), Problem(self.load(), self.spec)
        problem.check(simplest(self.choice))
        search = plan(
            problem, self.choice, self.validate and can_validate(problem), self.folds, began
        )
        planned = _Planned(Sealed(problem), search)
        if problem.size.rows * problem.size.columns >= search.cells_worth_spreading:
            return planned
        search.run(planned.problem, serial_map, 1)
        return self._end(planned, finish)

    def _end(self, planned: "_Planned", finish: Callable[[Trained], Result]) -> Result:
        problem, search = planned.problem.open(), planned.search
        model, validation = search.conclude(problem)
        if isinstance(self.choice, AutoOptions) and isinstance(search, Race) and model.options:
            model = replace(model, candidates=search.candidates(model.options))
        model = replace(model, notes=(*model.notes, *_untuned(problem, self.choice, search)))
        validation = validation if self.validate and can_validate(problem) else None
        return finish(Trained(problem, reported(problem, model, validation), validation))


class _Planned(NamedTuple):
    problem: Sealed[Problem]
    search: Search


def train(
    samples: Samples,
    spec: ProblemSpec,
    choice: ModelChoice,
    validate: bool = True,
    folds: FoldChoice = None,
) -> Model:
    """A `Training` in this process."""
    training = Training(lambda: samples, spec, choice, validate, folds)
    return training.run(serial_map, lambda trained: trained.model)


def fit(
    problem: Problem, choice: ModelChoice, validate: bool = False, folds: FoldChoice = None
) -> tuple[Model, Validation | None]:
    """A model with none of its losses filled in, in this process.

    The caller has checked that the choice applies and is within the limits.
    """
    search = plan(problem, choice, validate, folds, time.time())
    search.run(Sealed(problem), serial_map, 1)
    return search.conclude(problem)


def preferred(problem: Problem, choice: AutoOptions) -> Options:
    """The entrant that `auto` would fit to these samples, with its options still untuned."""
    race = plan(problem, choice, False, None, time.time())
    if not isinstance(race, Race):
        return simplest(choice)
    race.run(Sealed(problem), serial_map, 1)
    return race.winner().options


def plan(
    problem: Problem, choice: ModelChoice, validate: bool, folds: FoldChoice, began: float
) -> Search:
    options = simplest(choice)
    if isinstance(choice, AutoOptions):
        if _can_race(problem, folds) and (models := default_models(problem)):
            cutoff = began + _CUTOFF_SHARE * problem.spec.limits.max_job_seconds
            return Race(problem, models, folds, Pace(began + (choice.seconds or math.inf), cutoff))
    elif is_bagged(problem, options) and _can_race(problem, folds):
        return Race(problem, [options], folds)
    return CrossValidation(problem, candidates_for(problem, options), folds, validate)


def _can_race(problem: Problem, folds: FoldChoice) -> bool:
    try:
        return can_tune(problem) and bool(problem.folds(folds).splits)
    except Invalid:  # A fit that must be validated is then refused for the same cause.
        return False


def _untuned(problem: Problem, choice: ModelChoice, search: Search) -> list[str]:
    few = f"With fewer than {LEAST_TO_TUNE} samples"
    if isinstance(choice, AutoOptions):
        cause = "For want of folds or memory" if can_tune(problem) else few
        raced = isinstance(search, Race)
        return [] if raced else [f"{cause}, no models were compared; this is the simplest."]
    if not choice.automatic or can_tune(problem):
        return []
    return [
        f"{few}, {' and '.join(choice.automatic)} could not be tuned, so this is the plain model."
    ]
