"""How mixed a node is."""

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.models.families.family import Design
from statpredict.models.families.tree.options import TreeOptions

BALANCING_PSEUDO_COUNT = 3.0
"""Added to each class's size, so that a class of one or two samples cannot shape the tree."""


def class_weights(design: Design, options: TreeOptions) -> Vector:
    """What each class's samples count for in impurity, with a mean of 1. Empty for a regression."""
    if not design.classes or not options.balanced:
        return np.ones(len(design.classes))
    weights = 1 / (design.class_shares + BALANCING_PSEUDO_COUNT / design.weights.sum())
    return np.asarray(weights / (weights @ design.class_shares))


def impurity(counts: Matrix, options: TreeOptions) -> Vector:
    """For each row of class counts, their total times their Gini index or entropy in bits."""
    shares = counts / np.maximum(counts @ np.ones(counts.shape[1]), 1e-300)[:, None]
    surprise = 1 - shares if options.criterion == "gini" else -np.log2(np.maximum(shares, 1e-300))
    return np.asarray(np.einsum("nk,nk->n", counts, surprise))


def root_impurity(design: Design, options: TreeOptions) -> float:
    if design.classes:
        counts = design.class_shares * class_weights(design, options)
        return float(impurity(counts[None], options)[0])
    shares = design.weights / design.weights.sum()
    y = design.y - design.y.min()
    return float(shares @ (y - shares @ y) ** 2)
