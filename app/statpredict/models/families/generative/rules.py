"""From the classes' moments to the linear or quadratic rule that predicts with them."""

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.generative.gaussians import Gaussians, Repairs
from statpredict.models.families.generative.moments import Moments, is_diagonal, is_pooled
from statpredict.models.families.generative.predictor import GenerativePredictor
from statpredict.models.families.generative.quadratic import (
    CENTER,
    ROOT,
    SLOPES,
    QuadraticDiscriminant,
    precision_times,
)
from statpredict.models.families.linear import LinearPredictor
from statpredict.tables.encoding.columns import Columns


def classifier(
    moments: Moments, priors: Vector, shrinkage: float, columns: Columns
) -> tuple[GenerativePredictor, Repairs]:
    gaussians = Gaussians(moments, shrinkage)
    slopes, constants = _log_frequencies(moments, columns)
    build = _linear_rule if is_pooled(moments.form) else _quadratic_rule
    rule = build(moments, gaussians, slopes, constants + np.log(priors))
    repairs = gaussians.repairs
    return GenerativePredictor(moments, priors, shrinkage, ~repairs.constant, rule), repairs


def _log_frequencies(moments: Moments, columns: Columns) -> tuple[Matrix, Vector]:
    """Slopes and constants that give each class's log-probability of a row's categories.

    Every category is given one extra sample in every class (Laplace's rule).
    """
    slopes, constants = np.zeros_like(moments.means), np.zeros_like(moments.counts)
    counts = moments.counts[:, None]
    for start, stop in columns.blocks:
        seen = moments.means[:, start:stop].clip(0, 1) * counts
        if stop - start == 1:
            seen = np.hstack([counts - seen, seen])
        logs = np.log((seen + 1) / (counts + seen.shape[1]))
        if stop - start == 1:
            constants += logs[:, 0]
            logs = np.diff(logs)
        slopes[:, start:stop] = logs
    return slopes, constants


def _linear_rule(
    moments: Moments, gaussians: Gaussians, slopes: Matrix, constants: Vector
) -> LinearPredictor:
    used, root = gaussians.columns, gaussians.roots[0]
    mean = moments.shares @ moments.means
    center = moments.origin + mean
    gaps = (moments.means - mean)[:, used]
    slopes[:, used] = precision_times(root, is_diagonal(moments.form), gaps)
    # Far from 0, the nearest float to the mean is measurably off it.
    offset = np.where(moments.numeric, center - moments.origin - mean, center)
    constants = constants + slopes @ offset - np.sum(slopes[:, used] * gaps, axis=1) / 2
    frame = np.array([center, np.ones_like(center)])
    return LinearPredictor(frame, 1, np.ascontiguousarray(np.column_stack([constants, slopes])))


def _quadratic_rule(
    moments: Moments, gaussians: Gaussians, slopes: Matrix, constants: Vector
) -> QuadraticDiscriminant:
    used, diagonal = gaussians.columns, is_diagonal(moments.form)
    n_classes, depth, _ = gaussians.roots.shape
    bells = np.zeros((n_classes, ROOT + max(depth, 1), len(moments.origin)))
    bells[:, CENTER] = (moments.origin + moments.means) * moments.numeric
    bells[:, SLOPES] = slopes
    bells[:, ROOT : ROOT + depth, used] = gaussians.roots
    # A slope makes up for what each mean lost in being rounded to its centre.
    lost = (moments.means - (bells[:, CENTER] - moments.origin))[:, used]
    for k, root in enumerate(gaussians.roots):
        bells[k, SLOPES, used] = precision_times(root, diagonal, lost[k])
    constants = constants - np.sum(bells[:, SLOPES, used] * lost, axis=1) / 2
    return QuadraticDiscriminant(bells, constants + gaussians.log_scales, diagonal)
