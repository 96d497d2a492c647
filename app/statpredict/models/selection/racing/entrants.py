"""One entrant of a race, with the heats that it has run."""

from collections.abc import Sequence

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.errors import StatpredictError
from statpredict.models.families import FAMILIES, Options
from statpredict.models.model import Model
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.racing.heats import (
    FAILURES,
    Heat,
    Split,
    as_refusal,
    averaged,
    is_bagged,
    typical,
)
from statpredict.models.selection.search import candidates_for, fitted_on_all
from statpredict.models.tasks.task import Trial

# Enough to outvote one block in which the level jumped, where stopping is a matter of chance.
_LATEST_HEATS = 3


class Entrant:
    """A family's path of candidates, such as a linear model's penalties."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.options, self.path = options, [options]
        self.failure: StatpredictError | None = None
        try:
            _ = problem.for_family(options).grouped_rows  # Encoded once, and not by each task.
            self.path = candidates_for(problem, options)
        except FAILURES as error:
            self.failure = as_refusal(error)
        self.is_bagged = is_bagged(problem, self.path[0])
        self.seconds_a_split = 0.0
        self.forget()

    def forget(self) -> None:
        self.heats: list[Heat] = []
        self.samples: Indices = np.zeros(0, np.int64)
        """Those that the heats scored, heat after heat."""

    def record(self, splits: Sequence[Split], heats: list[Heat]) -> None:
        """A race goes from the last split to the first, so these come before those that it has."""
        self.heats = heats + self.heats
        self.samples = np.concatenate([*(np.flatnonzero(test) for _, test in splits), self.samples])
        self.seconds_a_split = float(np.mean([heat.seconds for heat in heats]))

    @property
    def scores(self) -> Matrix:
        """(candidates, samples)."""
        return np.hstack([heat.scores for heat in self.heats])

    @property
    def in_words(self) -> str:
        return FAMILIES[self.options.kind].in_words(self.options)

    def trials(self, candidate: int) -> list[Trial]:
        return [heat.trials.open()[candidate] for heat in self.heats]

    def losses(self, candidate: int) -> Vector:
        return np.concatenate([trial.losses for trial in self.trials(candidate)])

    def settled_by(self, heats: Sequence[Heat]) -> Options:
        """A bagged entrant's options as the latest of these heats resolved them."""
        return typical(self.options, heats[-_LATEST_HEATS:])

    def settle(self) -> None:
        """From now on it is one model with fixed options, and no average."""
        self.path, self.is_bagged = [self.settled_by(self.heats)], False

    def final_model(self, problem: Problem, candidate: int) -> Model:
        options = self.path[candidate]
        if self.is_bagged:
            return averaged(problem, options, self.heats)
        return fitted_on_all(problem, options)
