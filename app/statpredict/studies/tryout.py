"""The fits behind `bayes-bounds` and `diagnose`: `auto`'s race, and learning curves on its folds.

A second race has only the features that the label depends on, where those are few.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.errors import StatpredictError, TooLarge
from statpredict.models.families import Options
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.racing.entrants import Entrant
from statpredict.models.selection.racing.heats import (
    Heat,
    Split,
    first_groups,
    is_bagged,
    run_detailed_heat,
)
from statpredict.models.selection.racing.pace import Clock
from statpredict.models.selection.racing.race import Race
from statpredict.models.selection.search import default_models
from statpredict.studies.relevance import relevant_features
from statpredict.studies.sources import Data
from statpredict.tables.encoding.blueprint import learn_blueprint

# The second race is run if it leaves out at least a quarter of the features.
_MOST_KEPT = 0.75
# It must be quick, so after each round only one in so many of its entrants goes on.
_THINNING = 3
_CURVE_SHARES = (0.25, 0.5)


class Entry(NamedTuple):
    """An entrant, with the problem that it is given."""

    options: Options
    """As asked for, with any "auto" still in it."""
    path: list[Options]
    problem: Sealed[Problem]
    features: tuple[str, ...] | None = None
    """Where it is given only some of them."""

    @classmethod
    def of(
        cls, entrant: Entrant, problem: Sealed[Problem], features: tuple[str, ...] | None = None
    ) -> "Entry":
        return cls(entrant.options, entrant.path, problem, features)

    def is_like(self, other: "Entry") -> bool:
        return (self.options, self.features) == (other.options, other.features)


class HeldOut(NamedTuple):
    """What an entrant's best candidate made of the samples that it had not learned from."""

    options: Options
    features: tuple[str, ...] | None
    outputs: Matrix
    losses: Vector
    scores: Vector
    size: int
    """The mean number of samples that it learned from."""
    empirical_loss: float


class Run(NamedTuple):
    """An entrant's heats, one a split."""

    entry: Entry
    splits: list[Split]
    heats: list[Heat]

    def held_out(self, weights: Vector) -> HeldOut:
        """For a worker, since it opens the heats."""
        tested = np.concatenate([np.flatnonzero(test) for _, test in self.splits])
        scores, order = np.hstack([heat.scores for heat in self.heats]), tested.argsort()
        best = int(np.argmin(scores @ (weights[tested] / weights.sum())))
        details = [heat.detail.open() for heat in self.heats if heat.detail]
        return HeldOut(
            self.entry.path[best],
            self.entry.features,
            np.vstack([detail.outputs[best] for detail in details])[order],
            np.concatenate([heat.trials.open()[best].losses for heat in self.heats])[order],
            scores[best, order],
            round(float(np.mean([train.sum() for train, _ in self.splits]))),
            float(np.mean([detail.empirical_losses[best] for detail in details])),
        )


class _DetailedRace(Race):
    heat_runner = staticmethod(run_detailed_heat)

    def __init__(
        self, problem: Problem, models: list[Options], features: tuple[str, ...] | None = None
    ) -> None:
        super().__init__(problem, models, None)
        self.problem, self.features = Sealed(problem), features

    def _keep(self, best_first: list[int], n_splits: int) -> int:
        most = max(len(self._running) // _THINNING, 1) if self.features else None
        return super()._keep(best_first[:most], n_splits)

    def runs(self, splits: list[Split]) -> list[Run]:
        """Of the entrants that finished, the winner first."""
        return [
            Run(Entry.of(one, self.problem, self.features), splits, one.heats)
            for one in self.finishers()
        ]


class Tryout:
    """Planned by a worker and run by the job's coordinator, for which it holds no rows."""

    def __init__(self, data: Data) -> None:
        problem = data.problem()
        self.models = default_models(problem)
        if not self.models:
            raise TooLarge("Fitting any of the default models would pass the limit on memory.")
        self._races = [_DetailedRace(problem, self.models)]
        self.problem = self._races[0].problem
        features = relevant_features(problem)
        if 0 < len(features) <= _MOST_KEPT * len(set(problem.rows.columns.features)):
            narrow = _with_only(problem, features)
            self._races.append(_DetailedRace(narrow, _quick_models(narrow), features))
        folds = problem.folds()
        self._splits = [(folds.members(train), folds.members(test)) for train, test in folds.splits]
        self._groups, self._in_time = problem.grouping.groups, folds.periods is not None

    def entry(self, options: Options) -> Entry:
        """For a worker. It refuses options that cannot be fitted."""
        problem = self.problem.open()
        problem.check(options)
        if (entrant := Entrant(problem, options)).failure:
            raise entrant.failure
        return Entry.of(entrant, self.problem)

    def race(self, parallel_map: ParallelMap, share: float) -> list[Run]:
        """The entrants that finished. The first is the one that `auto` would fit."""
        for race in self._races:
            race.run(race.problem, parallel_map, share / len(self._races))
        return [run for race in self._races for run in race.runs(self._splits)]

    def run(self, entry: Entry, parallel_map: ParallelMap, share: float) -> Run:
        """One more entrant, on the same splits."""
        return self._runs([(entry, self._splits)], parallel_map, share)[0]

    def curves(
        self, runs: Sequence[Run], parallel_map: ParallelMap, share: float
    ) -> list[list[Run]]:
        """Each run, after its like on a quarter and on half of the training samples."""
        plans = list(product((run.entry for run in runs), map(self._thinned, _CURVE_SHARES)))
        smaller = iter(self._runs(plans, parallel_map, share))
        return [[*(next(smaller) for _ in _CURVE_SHARES), run] for run in runs]

    def _thinned(self, kept: float) -> list[Split]:
        """Splits that score the same samples as the race, and learn from a share as many."""
        splits, groups = self._splits, self._groups
        sizes = [train.sum() for train, _ in splits]
        if not self._in_time and len(splits) > 3:
            # Two fits are enough: a small training set can avoid half of the folds at once.
            halves = splits[: len(splits) // 2], splits[len(splits) // 2 :]
            splits = [
                (np.all([train for train, _ in half], 0), np.any([test for _, test in half], 0))
                for half in halves
            ]
        thinned, n_groups = [], int(groups.max()) + 1
        for turn, ((train, test), size) in enumerate(zip(splits, sizes, strict=False)):
            # Each split starts from other groups, so that no one training set's luck is in all.
            turned = (groups + turn * n_groups // len(splits)) % n_groups
            thinned.append((first_groups(train, turned, round(kept * size)), test))
        return thinned

    def _runs(
        self, plans: list[tuple[Entry, list[Split]]], parallel_map: ParallelMap, share: float
    ) -> list[Run]:
        tasks = [
            partial(run_detailed_heat, entry.problem, entry.path, split, self._in_time, Clock())
            for entry, splits in plans
            for split in splits
        ]
        heats = iter(map(_unless_refused, parallel_map(tasks, share)))
        return [Run(entry, splits, [next(heats) for _ in splits]) for entry, splits in plans]


def _unless_refused(outcome: Heat | StatpredictError) -> Heat:
    if isinstance(outcome, StatpredictError):
        raise outcome
    return outcome


def _quick_models(problem: Problem) -> list[Options]:
    """`auto`'s entrants with one slow one at most, and no search for k-NN's k."""
    models = default_models(problem)
    slow = [options for options in models if is_bagged(problem, options)]
    neighbours = KnnOptions(k=math.isqrt(len(problem.samples) // 4) | 1, standardize=True)
    return [
        neighbours if isinstance(options, KnnOptions) else options
        for options in models
        if options not in slow[1:]
    ]


def _with_only(problem: Problem, features: tuple[str, ...]) -> Problem:
    """The same samples, classes and groups, and so the same folds."""
    samples, grouping = problem.samples, problem.grouping
    others = tuple(name for name in samples.x.names if name not in features)
    schema = replace(problem.schema, ignore=others)
    blueprint, _ = learn_blueprint(samples, schema, problem.spec.limits, grouping=lambda: grouping)
    narrow = Problem(samples, problem.spec, problem.classes, blueprint)
    narrow.grouping = grouping
    return narrow
