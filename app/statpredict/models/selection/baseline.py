"""The loss of a constant prediction, which a model's validated loss is set beside."""

import numpy as np

from statpredict.core.arrays import Mask, Vector
from statpredict.models.averages import mean_loss
from statpredict.models.encoded import Encoded
from statpredict.models.selection.held_out import Validation
from statpredict.models.selection.problem import Problem


def baseline_loss(problem: Problem, validation: Validation | None) -> float:
    """In time, the constant is held to the model's own test: later blocks, from their past.

    The best constant of the whole table knows the future, and is scored on rows that no fold is.
    """
    task, rows, loss = problem.task, problem.rows, problem.spec.loss
    if validation is None or validation.periods is None or task.shape.is_structured:
        return task.baseline(rows, loss)
    samples, times = validation.samples, problem.grouping.in_time().times
    assert samples is not None
    assert times is not None
    outputs = np.zeros((len(times), task.n_outputs(problem.classes)))
    for period in np.unique(validation.periods):
        block = samples[validation.periods == period]
        outputs[block] = _constant(rows, times < times[block].min())
    return mean_loss(task.trial(outputs, rows, loss).losses[samples], validation.weights)


def _constant(rows: Encoded, past: Mask) -> Vector:
    """The outputs of a model that sees no feature."""
    weights = rows.weights[past]
    if not rows.classes:
        first = rows.targets[past][0]  # So that the mean of a constant is exact.
        return np.array([first + mean_loss(rows.targets[past] - first, weights)])
    shares = np.bincount(rows.truth[past], weights, len(rows.classes)) / weights.sum()
    return np.asarray(np.log(np.maximum(shares, 1e-300)))
