"""What the order of a file's rows shows: columns that count the rows, and subjects of a panel."""

import re

import numpy as np

from statpredict.core.arrays import Indices, Matrix, Vector
from statpredict.tables.table import Samples

_ROW_NUMBER_NAME = re.compile(
    r"#|index|idx|obs|line|(?:(?:row|obs|line|record|serial|s[lr]?)\W?_? ?)?(?:no|nr|num|number)\.?"
    r"|row|serial",
    re.IGNORECASE,
)
_LEAST_COUNTED = 30
# Classes count as sorted if they change at most this share as often as shuffled ones would.
_CHANGES = 0.1
_LEAST_SUBJECTS, _LEAST_VISITS = 20, 3
_ROWS_LOOKED_AT = 2000


def is_row_counter(samples: Samples, position: int) -> bool:
    """Whether a column numbers the rows from the top, and is named so or orders their labels."""
    column = samples.x.values[:, position]
    # The first rows rule out nearly every column, which spares a pass over the table.
    first = column[:_LEAST_COUNTED]
    if samples.lengths is not None or position in samples.x.levels or (first % 1 != 0).any():
        return False
    if len(np.unique(first)) < _LEAST_COUNTED or (column % 1 != 0).any():
        return False
    numbers = np.unique(column)
    # Half of its rows may have been held out, or the file may have been posted twice.
    if numbers[0] < 0 or 2 * len(numbers) < max(numbers[-1], len(column)):
        return False
    if _ROW_NUMBER_NAME.fullmatch(samples.x.names[position]):
        return True
    if numbers[0] > _LEAST_COUNTED / 3:
        return False
    labels = first_labels(samples)[column.argsort()]
    return _are_sorted_targets(labels) if samples.codes is None else _are_sorted_classes(labels)


def panel_subject(samples: Samples, candidates: list[int]) -> int | None:
    """The column that names the subjects of a panel, whatever it is called.

    Each subject's rows stand together, another column (the visit) counts up afresh within each,
    and a third (such as the sex) is fixed for each.
    """
    if samples.lengths is not None or len(candidates) < 3:
        return None
    values = samples.x.values[:_ROWS_LOOKED_AT, candidates]
    steps = np.diff(values, axis=0)
    n_runs = np.count_nonzero(steps, axis=0) + 1
    for at in np.flatnonzero((n_runs >= _LEAST_SUBJECTS) & (_LEAST_VISITS * n_runs <= len(values))):
        column = values[:, at]
        is_id = not (column % 1 != 0).any() and len(np.unique(column)) == n_runs[at]
        if is_id and _have_visits_and_traits(steps[:, at], np.delete(steps, at, axis=1)):
            return candidates[at]
    return None


def first_labels(samples: Samples) -> Vector | Indices:
    """Each row's target or class; for a ranking, its first object."""
    if samples.codes is not None:
        return samples.codes[:, 0]
    assert samples.targets is not None
    return samples.targets


def _are_sorted_classes(labels: Vector | Indices) -> bool:
    counts = np.unique(labels, return_counts=True)[1]
    if_shuffled = len(labels) - counts @ counts / len(labels)
    return bool(np.count_nonzero(np.diff(labels)) < max(len(counts), _CHANGES * if_shuffled))


def _are_sorted_targets(targets: Vector | Indices) -> bool:
    steps = np.diff(targets)
    # Sorted measurements rise by fits and starts, and a function of the column rises smoothly.
    jumps = np.abs(np.diff(steps)).mean() > np.abs(steps).mean() / 2
    return bool(jumps and (steps.min() >= 0) != (steps.max() <= 0))


def _have_visits_and_traits(subject_steps: Vector, other_steps: Matrix) -> bool:
    within, between = other_steps[subject_steps == 0], other_steps[subject_steps != 0]
    restarts = ((within > 0).mean(axis=0) > 0.9) & ((between < 0).mean(axis=0) > 0.8)
    fixed = (within == 0).all(axis=0) & (between != 0).any(axis=0)
    return bool(restarts.any() and fixed.any())
