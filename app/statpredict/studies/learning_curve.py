"""Would more data help: each model's loss against the number of samples that it learns from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from statpredict.core.arrays import Indices
from statpredict.core.parallel import ParallelMap, Sealed, serial_map
from statpredict.errors import Invalid
from statpredict.models.averages import mean_loss, standard_error
from statpredict.models.encoded import Encoded
from statpredict.models.evaluation import encode, sample_losses
from statpredict.models.families import Options
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.search import candidates_for
from statpredict.models.selection.splitting.folds import DEFAULT_FOLDS
from statpredict.models.selection.validation import CrossValidation
from statpredict.models.tasks.task import PredictOptions
from statpredict.studies.repeats import batches, with_progress
from statpredict.studies.sources import Data, TrainingSet, Truth, seed_of
from statpredict.tables.encoding.blueprint import learn_blueprint

# Scoring more samples than this costs time, and adds little to a mean over repeats.
_MOST_SCORED = 4000
_USUAL_STEPS, _LARGEST_DRAWN = 5, 800


class Point(NamedTuple):
    """One repeat's result for one model and size."""

    empirical_loss: float
    expected_loss: float
    shared_error: float = 0.0
    """The standard error that repeats cannot lower, since they all score the same samples."""


Grid = list[list[Point]]
"""One repeat's points, by size and then by model."""


def learning_curve(
    source: Data | Truth,
    models: Sequence[Options],
    sizes: Sequence[int],
    repeats: int,
    parallel_map: ParallelMap,
) -> dict[str, Any]:
    least = None
    if isinstance(source, Truth):
        (least,) = parallel_map([source.bayes_loss], 0)
        measure = partial(_on_truth, source, models, sizes)
    else:
        measure = partial(_on_data, source, models, sizes)
    grids = list(chain(*parallel_map([partial(measure, batch) for batch in batches(repeats)])))
    return {"bayes_loss": least, "curves": _curves(models, sizes, grids)}


def usual_sizes(n_samples: int | None) -> list[int]:
    """Sizes that double. The largest leaves some to score that are both late and of new groups."""
    largest = n_samples * 3 // 5 if n_samples else _LARGEST_DRAWN
    return sorted({max(largest >> halvings, 1) for halvings in range(_USUAL_STEPS)})


def _curves(
    models: Sequence[Options], sizes: Sequence[int], grids: Sequence[Grid]
) -> list[dict[str, Any]]:
    empirical, expected, shared = np.array(grids).T
    deviations = expected - expected.mean(axis=2, keepdims=True)
    scatter = np.hypot.reduce(deviations, axis=2) / np.sqrt(len(grids) * (len(grids) - 1))
    return [
        {
            "model": options,
            "sizes": sizes,
            "empirical_loss": empirical[place].mean(axis=1),
            "expected_loss": expected[place].mean(axis=1),
            "standard_error": np.hypot(scatter[place], shared[place].mean(axis=1)),
        }
        for place, options in enumerate(models)
    ]


def _first_late(times: Indices, size: int = 0) -> int:
    """The time from which samples are scored: the last fifth's, or later if `size` needs it."""
    early = max(size, len(times) - len(times) // DEFAULT_FOLDS)
    start = int(np.searchsorted(np.bincount(times).cumsum(), early)) + 1
    last = int(times.max())
    return min(start, last) if np.count_nonzero(times < last) >= max(size, 1) else start


class Subsample:
    """Some of a problem's samples to learn from, and others to score.

    Five repeats in a row turn one shuffle by a fifth each, so that all samples are scored alike.
    Where the samples are ordered in time, the latest are scored and some earlier ones are learned.
    """

    def __init__(self, problem: Problem, size: int, repeat: int) -> None:
        spec, groups = problem.spec, problem.grouping.groups
        shuffle, turn = divmod(repeat, DEFAULT_FOLDS)
        count = int(groups.max()) + 1
        places = np.random.default_rng(seed_of(spec, shuffle)).permutation(count)
        keys = (places[groups] + turn * count // DEFAULT_FOLDS) % count
        order = keys.argsort(kind="stable")
        early = late = np.ones(len(order), np.bool_)
        if (times := problem.grouping.times) is not None:
            late = times >= _first_late(times, size)
            early = ~late
        inside = order[early[order]][:size]
        # No sample is scored whose group, or whose copy, was learned from.
        unseen = late & ~np.isin(groups, groups[inside])
        self.held_out: Indices = order[unseen[order]][-_MOST_SCORED:]
        if not len(self.held_out):
            raise Invalid(
                f"A size of {size:,} leaves none of the {len(order):,} samples to score, other "
                "than copies of those that it learns from or others of their groups or times; "
                "ask for a smaller one."
            )
        grouping = partial(replace(problem.grouping, groups=keys).take, inside)
        samples = problem.samples.take(inside)
        blueprint, _ = learn_blueprint(samples, spec.schema, spec.limits, like=problem.blueprint)
        self._training = TrainingSet(samples, spec, problem.classes, blueprint, grouping)
        scored = problem.samples.take(np.concatenate([inside[:_MOST_SCORED], self.held_out]))
        self._scored = scored
        self._values, _ = blueprint.read(problem.samples.take(self.held_out).x, "impute")
        self._weights = problem.task.loss_weights(scored, spec.loss)
        self._groups, self._share = groups[self.held_out], len(self.held_out) / len(order)

    def measure(self, options: Options) -> Point:
        training = self._training.for_family(options)
        candidates = candidates_for(training, training.tunable(options))
        if len(candidates) > 1:
            candidates = [
                CrossValidation(training, candidates, None, False).best(
                    Sealed(training), serial_map, 1
                )
            ]
        rows, blueprint = training.grouped_rows, training.blueprint
        # The training rows count as the model saw them. Read again, a text would know its label.
        n_own_rows = len(self._scored.row_owners) - len(self._values)
        x = np.vstack([rows.x[:n_own_rows], blueprint.matrix(self._values)])
        scored = Encoded.of(
            x, blueprint.columns, self._scored, training.classes, training.schema.range
        )
        (trial,) = training.task.trials(rows, candidates, training.spec.loss, scored)
        inside, outside = np.split(trial.losses, [-len(self.held_out)])
        own_weights, weights = np.split(self._weights, [len(inside)])
        error = standard_error(outside, weights, self._groups) * self._share**0.5
        return Point(mean_loss(inside, own_weights), mean_loss(outside, weights), error)


def _on_data(
    data: Data, models: Sequence[Options], sizes: Sequence[int], batch: range
) -> list[Grid]:
    problem = data.problem()
    for options in models:
        problem.check(options)

    def points(subsample: Subsample) -> list[Point]:
        return [subsample.measure(options) for options in models]

    return [
        [points(Subsample(problem, size, repeat)) for size in sizes]
        for repeat in with_progress(batch)
    ]


def _on_truth(
    truth: Truth, models: Sequence[Options], sizes: Sequence[int], batch: range
) -> list[Grid]:
    def points(training: TrainingSet) -> list[Point]:
        own = training.samples.take(slice(_MOST_SCORED))
        return [
            Point(
                mean_loss(*sample_losses(model, encode(model, own, None)[0], PredictOptions())),
                truth.expected_loss(model),
            )
            for model in map(training.model, models)
        ]

    return [
        [points(truth.training_set(size, repeat)) for size in sizes]
        for repeat in with_progress(batch)
    ]
