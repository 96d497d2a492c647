"""Choosing among families: all run the first fold, and only those with a chance run the rest.

Each entrant is a family's path of candidates, such as a linear model's penalties. No fit is
nested. Instead each sample's loss is that of the candidate which the other samples would have
chosen, so the winner's luck does not reach the validated loss.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from statpredict.core.arrays import Indices, Mask, Vector
from statpredict.core.parallel import ParallelMap, Sealed
from statpredict.errors import Invalid
from statpredict.models.auto import Candidate
from statpredict.models.averages import mean_loss, standard_error
from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.folds import DEFAULT_FOLDS, FoldChoice
from statpredict.models.selection.heats import (
    Clock,
    Heat,
    averaged,
    first_groups,
    is_bagged,
    run_heat,
)
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.search import Search, candidates_for, fitted_on_all
from statpredict.models.selection.standings import Standings

Split = tuple[Mask, Mask]
"""The samples to learn from, and those to be scored."""

# A large table is first screened on about this many rows, where a hopeless entrant costs little.
_SCREEN_ROWS = 3_000
_SCREEN_ABOVE = 2 * _SCREEN_ROWS
_MOST_AFTER_SCREEN = 4
# Under a time limit, the share of what is left that one round's stoppable fits may take.
_ROUND_SHARE = 0.4


class Race(Search):
    cells_worth_spreading = 2_000
    heat_runner: Callable[..., Heat | Invalid | None] = staticmethod(run_heat)
    """A study's race runs heats that keep more."""

    def __init__(
        self,
        problem: Problem,
        models: list[Options],
        choice: FoldChoice,
        deadline: float = math.inf,
    ) -> None:
        """`models` are the entrants, simplest first. `deadline` is as `time.time` counts."""
        self.models, self._deadline = models, deadline
        self._paths = [candidates_for(problem, options) for options in models]
        self._bagged = [is_bagged(problem, path[0]) for path in self._paths]
        for options in models:  # Encoded once here, and not again by each task.
            _ = problem.for_family(options).grouped_rows
        self._folds = problem.folds(choice)
        self._weights = problem.task.loss_weights(problem.samples, problem.spec.loss)
        self._groups = problem.grouping.groups
        self._rows_a_sample = problem.size.rows / len(problem.samples)
        self._running = list(range(len(models)))
        self._heats: list[list[tuple[Indices, Heat]]] = [[] for _ in models]
        """Each entrant's heats so far, with the samples that each scored."""
        self._seconds_a_split = np.zeros(len(models))

    def run(self, problem: Sealed[Problem], parallel_map: ParallelMap, share: float) -> None:
        members = self._folds.members
        # From the last: in time, that has the most to learn from, and so says the most.
        splits = [(members(train), members(test)) for train, test in self._folds.splits[::-1]]
        if len(self.models) > 1 and (screen := self._screen(splits[0])):
            self._round(problem, [screen], partial(parallel_map, share=0.1 * share))
            self._seconds_a_split *= splits[0][0].sum() / screen[0].sum()
            # A bagged model gains the most from more rows, so a few cannot rule it out.
            self._drop(self._bagged, _MOST_AFTER_SCREEN, splits_left=1)
            for entrant in self._running:
                self._heats[entrant] = []
        step, done = math.ceil(len(splits) / DEFAULT_FOLDS), 0
        # Entrants are dropped after one fifth of the splits, and again after two.
        ends = [step, 2 * step, len(splits)] if len(self.models) > 1 else [len(splits)]
        for end in ends:
            if done and (
                done >= len(splits) or not (affordable := self._drop_after(len(splits) - done))
            ):
                break
            some = splits[done : min(end, done + affordable) if done else end]
            self._round(
                problem, some, partial(parallel_map, share=0.9 * share * len(some) / len(splits))
            )
            done += len(some)
        self._folds = replace(self._folds, splits=self._folds.splits[-done:])
        for heats in self._heats:
            heats.reverse()

    def conclude(self, problem: Problem) -> tuple[Model, Validation]:
        standings = self._standings(self._running)
        entrant, candidate = standings.winner()
        options, heats = self._paths[entrant][candidate], [heat for _, heat in self._heats[entrant]]
        # A model for the future must learn from the latest rows, which no fold in time does.
        if self._bagged[entrant] and self._folds.periods is None:
            model = averaged(problem, options, heats)
        else:
            model = fitted_on_all(problem, options)
        trials = [heat.trials.open()[candidate] for heat in heats]
        validation = Validation.of(problem, self._folds, trials)
        return model, replace(validation, losses=self._unflattered_losses(standings))

    def winner(self) -> int:
        """Its place among the models."""
        return self._standings(self._running).winner().entrant

    def finishers(self) -> dict[int, tuple[list[Options], list[Heat]]]:
        """By its place, each entrant that ran every split: its path, and its heats in order."""
        return {
            one: (self._paths[one], [heat for _, heat in self._heats[one]]) for one in self._running
        }

    def candidates(self, resolved: Options) -> tuple[Candidate, ...]:
        """The winner, whose options came to `resolved`, and then the others by their losses."""
        found = {one: self._candidate(one) for one, heats in enumerate(self._heats) if heats}
        winner = replace(found.pop(self.winner()), model=resolved)
        return (winner, *sorted(found.values(), key=lambda one: one.loss))

    def _round(self, problem: Sealed[Problem], splits: list[Split], run: ParallelMap) -> None:
        # Slow entrants come last, and start first so that the workers finish together. Under a
        # time limit the quick ones must have their turn.
        order = self._running[:: 1 if math.isfinite(self._deadline) else -1]
        pairs, in_time = list(product(order, splits)), self._folds.periods is not None
        tasks = [
            partial(
                self.heat_runner,
                problem,
                self._paths[one],
                split,
                in_time,
                self._clock(one, len(splits)),
            )
            for one, split in pairs
        ]
        outcomes = iter(run(tasks))
        results = {entrant: [next(outcomes) for _ in splits] for entrant in order}
        finished = [one for one in self._running if all(isinstance(r, Heat) for r in results[one])]
        if not finished:
            raise next(r for each in results.values() for r in each if isinstance(r, Invalid))
        self._running = finished
        for entrant in finished:
            heats = [result for result in results[entrant] if isinstance(result, Heat)]
            tested = [np.flatnonzero(test) for _, test in splits]
            self._heats[entrant] += zip(tested, heats, strict=True)
            self._seconds_a_split[entrant] = np.mean([heat.seconds for heat in heats])

    def _clock(self, entrant: int, n_splits: int) -> Clock:
        """Once the race is under way, what runs has been planned to fit in the time."""
        if not math.isfinite(self._deadline):
            return Clock()
        left = max(self._deadline - time.time(), 0.0)
        n_stoppable = n_splits * max(sum(self._bagged[one] for one in self._running), 1)
        may_be_late = self._heats[entrant] or entrant == self._running[0]
        return Clock(math.inf if may_be_late else self._deadline, _ROUND_SHARE * left / n_stoppable)

    def _screen(self, split: Split) -> Split | None:
        """Some whole groups from each side of a large split."""
        if split[0].sum() * self._rows_a_sample <= _SCREEN_ABOVE:
            return None
        count = int(_SCREEN_ROWS / self._rows_a_sample)
        train, test = (first_groups(side, self._groups, count) for side in split)
        return train, test

    def _drop(self, spared: list[bool], most: int, splits_left: int) -> None:
        """Keep the `most` best that have a chance, and of them those that there is time for."""
        standings = self._standings(self._running)
        hopeful = [one for one in standings.order[:most] if not standings.is_hopeless(one)]
        kept = [one for one in standings.order if spared[one] or one in hopeful]
        while kept[1:] and self._splits_in_time(kept) < splits_left:
            kept.pop()
        self._running = sorted(kept)

    def _drop_after(self, splits_left: int) -> int:
        """Gives how many more splits there is time for."""
        self._drop([False] * len(self.models), len(self.models), splits_left)
        return int(min(self._splits_in_time(self._running), splits_left))

    def _splits_in_time(self, entrants: list[int]) -> float:
        """The time of one more split is kept for the final fit."""
        seconds = float(self._seconds_a_split[entrants].sum())
        return max((self._deadline - time.time()) / max(seconds, 1e-6) - 1, 0.0)

    def _standings(self, entrants: list[int]) -> Standings:
        """Of entrants that have run the same heats."""
        samples = self._samples(entrants[0])
        scores = {one: np.hstack([heat.scores for _, heat in self._heats[one]]) for one in entrants}
        return Standings(scores, self._weights[samples], self._groups[samples])

    def _samples(self, entrant: int) -> Indices:
        return np.concatenate([samples for samples, _ in self._heats[entrant]])

    def _losses(self, entrant: int, candidate: int) -> Vector:
        heats = self._heats[entrant]
        return np.concatenate([heat.trials.open()[candidate].losses for _, heat in heats])

    def _unflattered_losses(self, standings: Standings) -> Vector:
        """Each fifth of the groups is judged by the winner among the other four fifths."""
        groups = self._groups[self._samples(self._running[0])]
        fifths = np.unique(groups, return_inverse=True)[1] % DEFAULT_FOLDS
        losses = np.empty(len(groups))
        for fifth in np.unique(fifths):
            own = fifths == fifth
            judges = standings if own.all() else standings.among(~own)
            losses[own] = self._losses(*judges.winner())[own]
        return losses

    def _candidate(self, entrant: int) -> Candidate:
        best, samples = self._standings([entrant]).best[entrant], self._samples(entrant)
        losses, weights = self._losses(entrant, best), self._weights[samples]
        error = standard_error(losses, weights, self._groups[samples])
        return Candidate(
            self._paths[entrant][best], mean_loss(losses, weights), error, len(samples)
        )
