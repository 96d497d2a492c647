"""The familiar figures beside the loss. Each is weighted, and None where it is undefined."""

from typing import Any

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.averages import mean_loss
from statpredict.models.decision import Rule, log_probabilities

_MARGIN_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def regression_metrics(targets: Vector, prediction: Vector, weights: Vector) -> dict[str, Any]:
    residuals = targets - prediction
    squared = mean_loss(residuals**2, weights)
    spread = variance(targets, weights)
    return {
        "rmse": squared**0.5,
        "mae": mean_loss(np.abs(residuals), weights),
        "r2": 1 - squared / spread if spread > squared * 1e-300 else None,
    }


def variance(targets: Vector, weights: Vector) -> float:
    centred = targets - targets[0]
    return mean_loss((centred - mean_loss(centred, weights)) ** 2, weights)


def confusion_matrix(truth: Indices, choice: Indices, weights: Vector, size: int) -> Matrix:
    cells = np.bincount(truth * size + choice, weights, size * size)
    return cells.astype(np.float64).reshape(size, size)


def confusion_metrics(confusion: Matrix) -> dict[str, Any]:
    right, predicted, true = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)
    return {
        "accuracy": float(right.sum() / true.sum()),
        "precision": _ratios(right, predicted),
        "recall": _ratios(right, true),
        "f1": _ratios(2 * right, predicted + true),
    }


def probability_metrics(
    outputs: Matrix, rule: Rule, truth: Indices, weights: Vector
) -> dict[str, Any]:
    """With more than two classes, AUC is the mean of each class's AUC against the rest."""
    n_classes = outputs.shape[1]
    if truth.max() >= n_classes:
        return dict.fromkeys(("log_loss", "auc", "margin_quantiles"))
    log_p = log_probabilities(outputs + rule.shift)
    if n_classes == 2:
        areas = [_auc(outputs[:, 1] - outputs[:, 0], truth == 1, weights)]
    else:
        areas = [_auc(log_p[:, k], truth == k, weights) for k in np.unique(truth)]
    defined = [area for area in areas if area is not None]
    margins = np.quantile(
        rule.decide(outputs, truth).margin,
        _MARGIN_QUANTILES,
        weights=weights,
        method="inverted_cdf",
    )
    return {
        "log_loss": mean_loss(-log_p[np.arange(len(truth)), truth], weights),
        "auc": float(np.mean(defined)) if defined else None,
        "margin_quantiles": dict(zip(map(str, _MARGIN_QUANTILES), margins.tolist(), strict=True)),
    }


def _auc(scores: Vector, positive: Any, weights: Vector) -> float | None:
    _, ranks = np.unique(scores, return_inverse=True)
    positives = np.bincount(ranks, weights * positive)
    negatives = np.bincount(ranks, weights * ~positive)
    if not (positives.any() and negatives.any()):
        return None
    beaten = (negatives.cumsum() - negatives / 2) / negatives.sum()
    return float(positives @ beaten / positives.sum())


def _ratios(parts: Vector, wholes: Vector) -> list[float | None]:
    return [
        float(part / whole) if whole else None for part, whole in zip(parts, wholes, strict=True)
    ]
