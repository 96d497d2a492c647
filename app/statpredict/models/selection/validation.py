"""Tuning one family's options by nested cross-validation, with an honest loss for having tuned."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.search import Search, fitted_on_all
from statpredict.models.selection.splitting.folds import FoldChoice, Folds, Parts, Split
from statpredict.models.tasks.task import Trial

# Scores this close are equal, so that rounding never picks the more complex model.
_TIE = 1e-9


class _Tried(NamedTuple):
    """How the candidates did when fitted on one set of parts."""

    part_scores: Matrix
    """Each candidate's weighted score on each of the other parts."""
    trials: Sealed[list[Trial]]
    """Each candidate's, on the fold that these parts are the training set of, if any."""


class CrossValidation(Search):
    """Each set of training parts is fitted once.

    Tuning without fold i holds out each other fold j in turn, and the fit without i and j serves
    fold j's tuning too. Five folds so take 10 inner fits and 5 outer ones, which also make the
    final choice.
    """

    cells_worth_spreading = 200_000

    def __init__(
        self, problem: Problem, candidates: list[Options], choice: FoldChoice, validates: bool
    ) -> None:
        self._candidates, self._validates = candidates, validates
        self._folds = problem.folds(choice) if validates or candidates[1:] else None
        self._tuning: dict[Parts, _Tried] = {}
        self._checking: dict[Parts, _Tried] = {}
        self._model: Sealed[Model]

    def best(self, problem: Sealed[Problem], parallel_map: ParallelMap, share: float) -> Options:
        """Try the candidates on all that tuning needs, and give the one to fit on everything."""
        if self._folds is None or not self._candidates[1:]:
            return self._candidates[0]
        trains = [train for train, _ in self._folds.splits]
        if self._validates:
            trains += [inner.train for train in trains for inner in self._folds.within(train)]
        self._tuning = self._try(problem, trains, self._candidates, parallel_map, share)
        return self._candidates[self._choose(self._folds.splits)]

    def run(self, problem: Sealed[Problem], parallel_map: ParallelMap, share: float) -> None:
        tunes = len(self._candidates) > 1
        chosen = self.best(problem, parallel_map, 0.9 * share)
        checks = self._validates and (bool(chosen.automatic) or not tunes)
        ((self._model, resolved),) = parallel_map(
            [partial(_fit, problem, chosen)], (0.1 if tunes or checks else 1) * share
        )
        if self._folds is not None and checks:
            # A family that tunes itself does so anew in each fold. Intervals are calibrated for
            # the options that it ended in.
            options = [chosen, resolved] if chosen.automatic else [chosen]
            trains = [train for train, _ in self._folds.splits]
            self._checking = self._try(
                problem, trains, options, parallel_map, 0.9 * share * (not tunes)
            )

    def conclude(self, problem: Problem) -> tuple[Model, Validation | None]:
        if self._folds is None or not self._validates:
            return self._model.open(), None
        final, trials = self._choose(self._folds.splits), []
        for train, _ in self._folds.splits:
            if self._checking:
                tried, validating, calibrating = self._checking[train].trials.open(), 0, -1
            else:
                tried = self._tuning[train].trials.open()
                validating, calibrating = self._choose(self._folds.within(train)), final
            trials.append(tried[calibrating]._replace(losses=tried[validating].losses))
        return self._model.open(), Validation.of(problem, self._folds, trials)

    def _choose(self, splits: list[Split]) -> int:
        """The simplest of the candidates with the least score over the splits, if there are any."""
        totals = np.zeros(len(self._candidates))
        for train, test in splits if self._tuning else ():
            totals += self._tuning[train].part_scores[:, sorted(test)].sum(axis=1)
        return int(np.argmax(totals <= totals.min() + _TIE * abs(totals.min())))

    def _try(
        self,
        problem: Sealed[Problem],
        trains: Iterable[Parts],
        candidates: list[Options],
        parallel_map: ParallelMap,
        share: float,
    ) -> dict[Parts, _Tried]:
        assert self._folds is not None
        distinct = list(dict.fromkeys(trains))
        tasks = [partial(_try, problem, self._folds, train, candidates) for train in distinct]
        return dict(zip(distinct, parallel_map(tasks, share), strict=True))


def _fit(problem: Sealed[Problem], options: Options) -> tuple[Sealed[Model], Options]:
    model = fitted_on_all(problem.open(), options)
    return Sealed(model), model.options or options


def _try(sealed: Sealed[Problem], folds: Folds, train: Parts, candidates: list[Options]) -> _Tried:
    """Fit the candidates on some parts, and try them on all the other samples."""
    problem, training = sealed.open().for_family(candidates[0]), folds.members(train)
    rows, others = problem.hold_out(training)
    trials = list(problem.task.trials(rows, candidates, problem.spec.loss, others))
    weights = problem.task.loss_weights(problem.samples, problem.spec.loss)
    parts, shares = folds.parts[~training], weights[~training] / weights.sum()
    scores = [np.bincount(parts, trial.scores * shares, folds.parts.max() + 1) for trial in trials]
    if (test := dict(folds.splits).get(train)) is None:
        return _Tried(np.array(scores), Sealed([]))
    tested = folds.members(test)[~training]
    return _Tried(np.array(scores), Sealed([trial.of(tested) for trial in trials]))
