"""Stacking: one calibrated prediction from several models' held-out outputs."""

from collections.abc import Sequence

import numpy as np

from statpredict.core.arrays import Cube, Indices, Matrix, Vector
from statpredict.core.distinct import renumbered
from statpredict.models.decision import log_probabilities
from statpredict.models.encoded import Encoded
from statpredict.models.selection.racing.heats import first_groups
from statpredict.models.selection.splitting.folds import DEFAULT_FOLDS

_MOST_FITTED = 20_000
# No model is trusted to be surer than this, or its one confident error would decide its weight.
_LEAST_LOG_PROBABILITY = -12.0
# How many samples' worth of pull there is toward the plain average of the models.
_PULL = 2.0


def blended(outputs: Sequence[Matrix], rows: Encoded) -> Matrix:
    """Log-probabilities or numbers. Each fifth of the groups is blended as the others suggest."""
    assert rows.groups is not None
    if rows.classes:
        each = [np.maximum(log_probabilities(one), _LEAST_LOG_PROBABILITY) for one in outputs]
        stacked = np.stack(each, axis=2)
    else:
        stacked = np.stack(outputs, axis=2)
    fifths = renumbered(rows.groups) % DEFAULT_FOLDS
    blend = np.empty(stacked.shape[:2])
    for fifth in np.unique(fifths):
        own = fifths == fifth
        fitted = first_groups(own if own.all() else ~own, rows.groups, _MOST_FITTED)
        weights = rows.weights[fitted] / rows.weights[fitted].mean()
        if rows.classes:
            shares, offsets = _pool(stacked[fitted], rows.truth[fitted], weights)
        else:
            shares, offsets = _combine(stacked[fitted, 0], rows.targets[fitted], weights)
        blend[own] = stacked[own] @ shares + offsets
    return log_probabilities(blend) if rows.classes else blend


def _pool(logs: Cube, truth: Indices, weights: Vector) -> tuple[Vector, Vector]:
    """The models' powers and the classes' offsets that have the least log loss.

    No power is negative: a fold's model leans away from that fold's labels, which would tell.
    """
    from scipy.optimize import minimize

    _, n_classes, n_models = logs.shape
    flat, is_true = logs.reshape(-1, n_models), truth[:, None] == np.arange(n_classes)
    average = np.append(np.full(n_models, 1 / n_models), np.zeros(n_classes))

    def objective(point: Vector) -> tuple[float, Vector]:
        log_p = log_probabilities(
            (flat @ point[:n_models]).reshape(-1, n_classes) + point[n_models:]
        )
        errors, away = (np.exp(log_p) - is_true) * weights[:, None], point - average
        gradient = np.append(errors.ravel() @ flat, errors.sum(axis=0))
        return _PULL / 2 * away @ away - weights @ log_p[is_true], gradient + _PULL * away

    limits = [(0, None)] * n_models + [(None, None)] * n_classes
    found = minimize(objective, average, jac=True, bounds=limits, tol=1e-6).x
    return found[:n_models], found[n_models:]


def _combine(predictions: Matrix, targets: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """Non-negative least squares, with an offset."""
    from scipy.optimize import nnls

    both = np.column_stack([predictions, targets])
    means = np.average(both, 0, weights)
    centred = (both - means) * np.sqrt(weights)[:, None]
    centred /= np.abs(centred[:, -1]).max() or 1.0
    shares = nnls(centred[:, :-1], centred[:, -1], maxiter=100 * len(means))[0]
    return shares, means[-1:] - means[:-1] @ shares
