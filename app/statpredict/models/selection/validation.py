"""Cross-validation: choosing among candidates, and an honest loss for having chosen."""

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.parallel import report_progress
from statpredict.models.families import Options
from statpredict.models.selection.folds import DEFAULT_FOLDS, FoldChoice, Parts, Split
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.tasks.task import Trial

LEAST_TO_VALIDATE = 10
LEAST_TO_TUNE = 30

# Losses this close are equal, so that rounding never picks the more complex model.
_TIE = 1e-9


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


def candidates_for(problem: Problem, options: Options) -> list[Options]:
    if not options.automatic or not can_tune(problem):
        return [options.plain()]
    return problem.task.candidates(problem.rows, options, problem.spec.loss)


class CrossValidation:
    """Nested cross-validation in which each set of training parts is fitted once.

    Tuning without fold i holds out each other fold j in turn, and the fit without i and j serves
    fold j's tuning too. Five folds so take 10 inner fits and 5 outer ones, which also make the
    final choice.
    """

    def __init__(self, problem: Problem, candidates: list[Options], choice: FoldChoice) -> None:
        self._problem = problem
        self._candidates = candidates
        self._folds = problem.folds(choice)
        self._weights = problem.task.loss_weights(problem.samples, problem.spec.loss)
        self._part_losses: dict[Parts, Matrix] = {}
        self._fold_trials: dict[Parts, list[Trial]] = {}
        self._tests = dict(self._folds.splits)
        inner = {one.train for train in self._tests for one in self._folds.within(train)}
        self._n_fits = 1 + len(inner.union(self._tests) if len(candidates) > 1 else self._tests)

    def best(self) -> Options:
        return self._candidates[self._choose(self._folds.splits)]

    def validate(self, resolved: Options) -> Validation:
        """The loss of the whole procedure, and conformal scores for the options it ended in."""
        final = self._choose(self._folds.splits)
        trials = []
        for train in self._tests:
            chosen = self._choose(self._folds.within(train))
            if self._candidates[final].automatic:  # The family chooses anew in each fold.
                self._try(train, [self._candidates[final], resolved])
                validating, calibrating = self._fold_trials[train]
            else:
                self._ensure_tried(train)
                validating, calibrating = (self._fold_trials[train][k] for k in (chosen, final))
            trials.append(validating._replace(nonconformity=calibrating.nonconformity))
        return Validation.of(self._problem, self._folds, trials)

    def _choose(self, splits: list[Split]) -> int:
        """The simplest of the candidates with the least loss over the splits, if there are any."""
        if len(self._candidates) == 1:
            return 0
        totals = np.zeros(len(self._candidates))
        for train, test in splits:
            self._ensure_tried(train)
            totals += self._part_losses[train][:, sorted(test)].sum(axis=1)
        return int(np.argmax(totals <= totals.min() + _TIE * abs(totals.min())))

    def _ensure_tried(self, train: Parts) -> None:
        if train not in self._part_losses:
            self._try(train, self._candidates)

    def _try(self, train: Parts, candidates: list[Options]) -> None:
        """Fit the candidates on some parts, and try them on all the other samples."""
        problem, training = self._problem, self._folds.members(train)
        rows, others = problem.hold_out(training)
        trials = list(problem.task.trials(rows, candidates, problem.spec.loss, others))
        parts, n_parts = self._folds.parts[~training], self._folds.parts.max() + 1
        shares = self._weights[~training] / self._weights.sum()
        self._part_losses[train] = np.array(
            [np.bincount(parts, trial.scores * shares, n_parts) for trial in trials]
        )
        if train in self._tests:
            tested = self._folds.members(self._tests[train])[~training]
            self._fold_trials[train] = [trial.of(tested) for trial in trials]
        report_progress(len(self._part_losses) / self._n_fits)
