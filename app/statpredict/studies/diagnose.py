"""What holds a model back: the evidence, gathered from the other studies."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from statpredict.core.arrays import Cube, Matrix
from statpredict.core.parallel import ParallelMap
from statpredict.models.families import Options
from statpredict.models.selection.folds import DEFAULT_FOLDS
from statpredict.models.selection.held_out import Difference
from statpredict.studies.bounds import try_everything
from statpredict.studies.learning_curve import Grid, Subsample, curves_of, first_late
from statpredict.studies.repeats import batches, with_progress
from statpredict.studies.sources import Data
from statpredict.studies.verdict import Evidence, Trend, judge

# A small table is shuffled more often, since its curve is noisier and costs less.
_SHUFFLED_SAMPLES, _MOST_SHUFFLES = 600, 4


class Scores(NamedTuple):
    """Some repeats of a curve, with the losses of each sample kept apart for a paired test."""

    grids: list[Grid]
    totals: Cube
    """By model, size and sample."""
    counts: Matrix
    """By size and sample."""


def diagnose(data: Data, options: Options, parallel_map: ParallelMap) -> dict[str, Any]:
    survey, models, contenders, bounds = try_everything(data, [options], parallel_map, 0.6)
    losses = [contender.validation.loss for contender in contenders]
    own, best = contenders[0], contenders[np.argmin(losses)]
    leader = models[np.argmin(losses[: len(models)])]
    followed = [options] if leader == options else [options, leader]

    (sizes,) = parallel_map([partial(_sizes, data)], 0)
    shuffles = min(max(_SHUFFLED_SAMPLES // survey.n_samples, 1), _MOST_SHUFFLES)
    tasks = [
        partial(_score, data, followed, sizes, batch) for batch in batches(shuffles * DEFAULT_FOLDS)
    ]
    scores = parallel_map(tasks, 0.4)
    (trends,) = parallel_map([partial(_trends, data, followed, scores)], 0)

    evidence = Evidence(survey, own, best, trends, bounds)
    verdict, reasons = judge(evidence)
    return {
        "verdict": verdict,
        "reasons": reasons,
        "current": own.summary() | {"features": None},
        "best": best.summary() | {"features": best.features},
        "baseline_loss": survey.baseline_loss,
        "bounds": bounds,
        "slope": evidence.cleaned(-evidence.steepest.last.mean),
        "slope_error": evidence.cleaned(evidence.steepest.last.error),
        "curves": curves_of(followed, sizes, [grid for batch in scores for grid in batch.grids]),
    }


def _sizes(data: Data) -> list[int]:
    """Two doublings that end at four fifths of the samples, or where groups still leave some."""
    grouping = data.problem().grouping
    groups = grouping.groups
    if grouping.times is not None:
        groups = groups[grouping.times < first_late(grouping.times)]
    largest = len(groups)
    if grouping.times is None or grouping.named:
        largest -= max(largest // DEFAULT_FOLDS, int(np.bincount(groups).max()))
    return [max(largest // 4, 1), max(largest // 2, 1), largest]


def _score(data: Data, models: Sequence[Options], sizes: Sequence[int], batch: range) -> Scores:
    problem = data.problem()
    shape = len(sizes), len(problem.samples)
    grids, totals, counts = scores = Scores([], np.zeros((len(models), *shape)), np.zeros(shape))
    for repeat in with_progress(batch):
        grids.append([])
        for step, size in enumerate(sizes):
            subsample = Subsample(problem, size, repeat)
            points, losses = zip(*map(subsample.measure, models), strict=True)
            grids[-1].append(list(points))
            totals[:, step, subsample.held_out] += losses
            counts[step, subsample.held_out] += 1
    return scores


def _trends(data: Data, models: Sequence[Options], scores: Sequence[Scores]) -> list[Trend]:
    problem = data.problem()
    counts = np.sum([batch.counts for batch in scores], axis=0)
    scored = counts.all(axis=0)
    means = np.sum([batch.totals[..., scored] for batch in scores], axis=0) / counts[:, scored]
    weights, groups = problem.samples.weights[scored], problem.grouping.groups[scored]
    return [
        Trend(
            options,
            Difference.of(half - whole, weights, groups),
            Difference.of(quarter - whole, weights, groups),
        )
        for options, (quarter, half, whole) in zip(models, means, strict=True)
    ]
