"""Transitions that are counted in the labels, for families that classify one row at a time."""

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.models.families.family import Design
from statpredict.models.families.votes import prior_votes
from statpredict.models.tasks.sequence.decoding import LARGEST_TRANSITION
from statpredict.tables.table import first_rows


def count_transitions(y: Indices, weights: Vector, lengths: Indices, n_classes: int) -> Matrix:
    """The weight of each step from one label to the next, and last of each first label."""
    previous = np.roll(y, 1)
    previous[first_rows(lengths)] = n_classes
    counts = np.bincount(previous * n_classes + y, weights, (n_classes + 1) * n_classes)
    return counts.astype(np.float64).reshape(-1, n_classes)


def smoothed_transitions(design: Design, lengths: Indices, smoothing: float) -> Matrix:
    """ln p(next | previous), smoothed toward the classes' shares as votes are."""
    y = design.y.astype(np.int64)
    counts = count_transitions(y, design.weights, lengths, len(design.classes))
    counts += prior_votes(design, smoothing)
    logs: Matrix = np.log(counts) - np.log(counts.sum(axis=1, keepdims=True))
    return np.maximum(logs, -LARGEST_TRANSITION)
