"""Choosing among families: all run the first fold, and only those with a chance run the rest.

No fit is nested. Instead each sample's loss is that of the candidate which the other samples would
have chosen, so the winner's luck does not reach the validated loss.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from statpredict.core.arrays import Vector
from statpredict.core.distinct import renumbered
from statpredict.core.parallel import ParallelMap, Sealed, serial_map
from statpredict.errors import StatpredictError
from statpredict.models.auto import Candidate
from statpredict.models.averages import mean_loss, standard_error
from statpredict.models.families import Options
from statpredict.models.model import Model
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.racing.entrants import Entrant
from statpredict.models.selection.racing.heats import (
    FAILURES,
    Heat,
    Outcome,
    Split,
    as_refusal,
    encode_ahead,
    first_groups,
    run_heat,
)
from statpredict.models.selection.racing.pace import UNHURRIED, Clock, Pace
from statpredict.models.selection.racing.standings import Standings
from statpredict.models.selection.search import Search
from statpredict.models.selection.splitting.folds import DEFAULT_FOLDS, FoldChoice

# A large table is first screened on about this many rows, where a hopeless entrant costs little.
_SCREEN_ROWS = 3_000
_SCREEN_ABOVE = 2 * _SCREEN_ROWS
_MOST_AFTER_SCREEN = 4
_SCREEN_SHARE = 0.1
# Bagged entrants take most of the time and differ little, so from this many rows on, only the best
# of them runs the last round. From this many cells on, it alone runs the second too.
_ONE_BAGGED_ROWS, _ONE_BAGGED_CELLS = 1_000, 4_000_000


class Race(Search):
    cells_worth_spreading = 2_000
    heat_runner: Callable[..., Outcome] = staticmethod(run_heat)
    """A study's race runs heats that keep more."""

    def __init__(
        self, problem: Problem, models: list[Options], choice: FoldChoice, pace: Pace = UNHURRIED
    ) -> None:
        """`models` are simplest first, and an entrant goes by its place among them."""
        self._folds, self._pace = problem.folds(choice), pace
        self.entrants = [Entrant(problem, options) for options in models]
        self._in_time = self._folds.periods is not None
        self._weights = problem.task.loss_weights(problem.samples, problem.spec.loss)
        self._groups = problem.grouping.groups
        self._size = problem.size
        self._rows_a_sample = self._size.rows / len(problem.samples)
        self._running: list[int] = []
        self._was_cut_off = False
        splits = self._splits()
        encode_ahead(problem, splits[-1:] if pace.is_planned else splits, self._in_time)

    def run(self, problem: Sealed[Problem], parallel_map: ParallelMap, share: float) -> None:
        splits = self._splits()
        # If all that were still running fail, those that had been dropped start again.
        while not self._running:
            self._line_up()
            self._screen(problem, splits[-1], partial(parallel_map, share=_SCREEN_SHARE * share))
            self._run_splits(problem, splits, parallel_map, (1 - _SCREEN_SHARE) * share)
            if self._in_time:
                self._settle(problem, splits, partial(parallel_map, share=0))
        self._was_cut_off = self._pace.is_cut_off

    def conclude(self, problem: Problem) -> tuple[Model, Validation]:
        model = self._final_model(problem)
        standings = self._standings(self._running)
        winner, candidate = standings.winner()
        trials = self.entrants[winner].trials(candidate)
        folds = replace(self._folds, splits=self._folds.splits[-len(trials) :])
        return (
            replace(model, notes=(*model.notes, *self._notes(len(trials)))),
            replace(Validation.of(problem, folds, trials), losses=self._honest_losses(standings)),
        )

    def winner(self) -> Entrant:
        return self.entrants[self._standings(self._running).winner().entrant]

    def finishers(self) -> list[Entrant]:
        """Those that ran every split, the winner first."""
        winner = self.winner()
        return sorted((self.entrants[one] for one in self._running), key=lambda e: e is not winner)

    def candidates(self, resolved: Options) -> tuple[Candidate, ...]:
        """The winner, whose options came to `resolved`, and then the others by their losses."""
        found = {one: self._candidate(at) for at, one in enumerate(self.entrants) if one.heats}
        winner = replace(found.pop(self.winner()), model=resolved)
        return (winner, *sorted(found.values(), key=lambda one: one.loss))

    def _splits(self) -> list[Split]:
        members = self._folds.members
        return [(members(train), members(test)) for train, test in self._folds.splits]

    def _line_up(self) -> None:
        """All that have not failed start from nothing."""
        self._running = [at for at, one in enumerate(self.entrants) if one.failure is None]
        if not self._running:
            raise next(one.failure for one in self.entrants if one.failure is not None)
        for entrant in self.entrants:
            entrant.forget()

    def _screen(self, problem: Sealed[Problem], split: Split, run: ParallelMap) -> None:
        """Drop most entrants on some whole groups from each side of a large split."""
        n_samples = int(split[0].sum())
        if len(self._running) == 1 or n_samples * self._rows_a_sample <= _SCREEN_ABOVE:
            return
        count = int(_SCREEN_ROWS / self._rows_a_sample)
        train, test = (first_groups(side, self._groups, count) for side in split)
        self._record([(train, test)], self._round(problem, [(train, test)], run))
        if not self._running:
            return
        for one in self._running:
            self.entrants[one].seconds_a_split *= n_samples / int(train.sum())
        standings = self._standings(self._running)
        hopeful = set(standings.hopeful()) & set(standings.order[:_MOST_AFTER_SCREEN])
        # A bagged model gains the most from more rows, so a few cannot rule it out.
        kept = [one for one in standings.order if one in hopeful or self.entrants[one].is_bagged]
        self._keep(kept, n_splits=1)
        for one in self._running:
            self.entrants[one].forget()

    def _run_splits(
        self, problem: Sealed[Problem], splits: list[Split], parallel_map: ParallelMap, share: float
    ) -> None:
        """In three rounds: a fifth of the splits, another fifth, and the rest.

        The last split goes first: in time it has the most to learn from, and so says the most.
        """
        fifth = math.ceil(len(splits) / DEFAULT_FOLDS)
        sizes = [fifth, fifth, len(splits)] if len(self.entrants) > 1 else [len(splits)]
        left, affordable = len(splits), len(splits)
        for size in sizes:
            some = splits[left - min(size, affordable) : left]
            run = partial(parallel_map, share=share * len(some) / len(splits))
            outcomes = self._round(problem, some, run)
            if left < len(splits) and self._pace.is_cut_off:
                return  # Its fits were stopped half done, so the earlier rounds decide.
            self._record(some, outcomes)
            left -= len(some)
            if not left or not self._running or self._pace.is_cut_off:
                return
            affordable = self._keep(self._contenders(len(splits) - left > fifth), left)
            if not affordable:
                return

    def _settle(self, problem: Sealed[Problem], splits: list[Split], run: ParallelMap) -> None:
        """Give each bagged entrant fixed options, since in time no fold has the latest rows.

        A block's rows drift together, so stopping on some of them flatters the others too. Each
        block is therefore scored again, with the options that the other blocks resolved.
        """
        periods = self._folds.periods
        assert periods is not None
        for one in [one for one in self._running if self.entrants[one].is_bagged]:
            entrant, tasks = self.entrants[one], []
            done = splits[-len(entrant.heats) :]
            blocks = [periods[test][0] for _, test in done]
            for split, block in zip(done, blocks, strict=True):
                if others := list(compress(entrant.heats, np.not_equal(blocks, block))):
                    path = [entrant.settled_by(others)]
                    tasks.append(partial(self.heat_runner, problem, path, split, True, Clock()))
            entrant.settle()
            if tasks and not self._pace.is_cut_off:
                entrant.forget()
                self._record(done, {one: run(tasks)})

    def _contenders(self, is_last_round: bool) -> list[int]:
        """Those that are worth another round, the best first."""
        hopeful = self._standings(self._running).hopeful()
        if self._in_time:  # Until they are settled, bagged entrants are too flattered to oust any.
            plain = [one for one in self._running if not self.entrants[one].is_bagged]
            spared = self._standings(plain).hopeful() if plain else []
            hopeful += [one for one in spared if one not in hopeful]
        is_large = self._size.rows * self._size.columns >= _ONE_BAGGED_CELLS
        if not is_large and (not is_last_round or self._size.rows < _ONE_BAGGED_ROWS):
            return hopeful
        spare = [one for one in hopeful if self.entrants[one].is_bagged][1:]
        return [one for one in hopeful if one not in spare]

    def _round(
        self, problem: Sealed[Problem], splits: list[Split], run: ParallelMap
    ) -> dict[int, list[Outcome]]:
        """Each running entrant's outcome on each split."""
        # Slow entrants come last, and start first so that the workers finish together. Under a
        # deadline the quick ones must have their turn.
        order = self._running if self._pace.is_planned else self._running[::-1]
        n_stoppable = len(splits) * sum(self.entrants[one].is_bagged for one in order)
        tasks = []
        for one in order:
            entrant = self.entrants[one]
            is_needed = one == self._running[0] and not entrant.heats
            clock = self._pace.clock(n_stoppable, bool(entrant.heats), is_needed)
            heat = partial(self.heat_runner, problem, entrant.path)
            tasks += [partial(heat, split, self._in_time, clock) for split in splits]
        outcomes = iter(run(tasks))
        return {one: [next(outcomes) for _ in splits] for one in order}

    def _record(self, splits: list[Split], outcomes: dict[int, list[Outcome]]) -> None:
        """An entrant that failed a heat, or was too late for one, runs no more."""
        for one, found in outcomes.items():
            entrant, heats = self.entrants[one], [each for each in found if isinstance(each, Heat)]
            if len(heats) == len(splits):
                entrant.record(splits, heats)
            else:
                self._retire(one, next((e for e in found if isinstance(e, StatpredictError)), None))

    def _retire(self, one: int, failure: StatpredictError | None) -> None:
        self._running.remove(one)
        self.entrants[one].failure = failure

    def _keep(self, best_first: list[int], n_splits: int) -> int:
        """Go on with as many as have time for `n_splits`, or the best. Gives how many it allows."""
        entrants = [self.entrants[one] for one in best_first]
        # In time, a bagged entrant runs each split twice.
        seconds = [one.seconds_a_split * (1 + self._in_time * one.is_bagged) for one in entrants]
        while seconds[1:] and self._pace.splits_in_time(seconds) < n_splits:
            seconds.pop()
        self._running = sorted(best_first[: len(seconds)])
        return int(min(self._pace.splits_in_time(seconds), n_splits))

    def _final_model(self, problem: Problem) -> Model:
        """The winner's, or if that cannot be fitted on all of the samples, the next one's."""
        while True:
            winner, candidate = self._standings(self._running).winner()
            try:
                return self.entrants[winner].final_model(problem, candidate)
            except FAILURES as error:
                self._retire(winner, as_refusal(error))
            if not self._running:
                self.run(Sealed(problem), serial_map, 0)

    def _standings(self, entrants: list[int]) -> Standings:
        """Of entrants that have run the same heats."""
        samples = self.entrants[entrants[0]].samples
        scores = {one: self.entrants[one].scores for one in entrants}
        return Standings(scores, self._weights[samples], self._groups[samples])

    def _honest_losses(self, standings: Standings) -> Vector:
        """Each fifth of the groups, or each block of time, is judged by the others' winner."""
        samples = self.entrants[self._running[0]].samples
        parts = renumbered(self._groups[samples]) % DEFAULT_FOLDS
        if self._folds.periods is not None:
            # The first block alone shows which candidates break down on a short past, so it goes
            # by groups still. Judged by the later blocks' winner, its loss would be far too high.
            periods = self._folds.periods[samples]
            parts = np.where(periods == periods.min(), parts, DEFAULT_FOLDS + periods)
        losses = np.empty(len(samples))
        for part in np.unique(parts):
            own = parts == part
            winner, candidate = (standings if own.all() else standings.among(~own)).winner()
            losses[own] = self.entrants[winner].losses(candidate)[own]
        return losses

    def _candidate(self, one: int) -> Candidate:
        entrant, best = self.entrants[one], self._standings([one]).best[one]
        losses, weights = entrant.losses(best), self._weights[entrant.samples]
        error = standard_error(losses, weights, self._groups[entrant.samples])
        return Candidate(entrant.path[best], mean_loss(losses, weights), error, len(losses))

    def _notes(self, n_done: int) -> list[str]:
        notes = [
            f"The race went on without {one.in_words}. {one.failure}"
            for one in self.entrants
            if one.failure is not None
        ]
        if self._was_cut_off:
            notes.append("The race was ended early, to stay within the time limit of a job.")
        if n_done < len(self._folds.splits):
            notes.append(f"There was time for only {n_done} of {len(self._folds.splits)} folds.")
        return notes
