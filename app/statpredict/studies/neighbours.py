"""The error of one nearest neighbour, which tends to at most twice the Bayes loss."""

import numpy as np

from statpredict.models.averages import mean_loss
from statpredict.models.families.knn.options import KnnOptions
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.racing.heats import first_groups

# With no smoothing, a class's probability is its share of the tied nearest neighbours.
_NEAREST = KnnOptions(k=1, standardize=True, smoothing=1e-12)
_MOST_SEARCHED, _MOST_SCORED = 5_000, 300


def nearest_neighbour_error(problem: Problem) -> float | None:
    """On some held-out samples of each fold. None unless the loss is zero-one."""
    if problem.spec.loss.kind != "zero_one":
        return None
    folds, groups, rows = problem.folds(), problem.grouping.groups, problem.grouped_rows
    mistakes, weights = [], []
    for train, test in folds.splits:
        searched = rows.take(first_groups(folds.members(train), groups, _MOST_SEARCHED))
        scored = rows.take(first_groups(folds.members(test), groups, _MOST_SCORED))
        (trial,) = problem.task.trials(searched, [_NEAREST], problem.spec.loss, scored)
        assert trial.nonconformity is not None
        mistakes.append(-np.expm1(-trial.nonconformity).round(9))  # Undoes the smoothing.
        weights.append(scored.weights)
    return mean_loss(np.concatenate(mistakes), np.concatenate(weights))
