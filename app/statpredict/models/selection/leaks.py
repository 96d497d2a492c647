"""Finding a feature that all but gives the target away, as one recorded after the fact does."""

import numpy as np

from statpredict.core.arrays import Vector
from statpredict.core.distinct import stable_order
from statpredict.models.selection.problem import Problem
from statpredict.models.selection.splitting.roles import comparable

_MOST_ROWS = 4000
# How far neighbours' labels may differ, as a share of how far those of any two samples do.
_CLASSES_DIFFER, _RANKS_DIFFER = 0.06, 0.02
# With fewer samples outside the commonest label, some feature may part them from it by luck.
_LEAST_UNCOMMON = 15


def leaking_feature(problem: Problem) -> str | None:
    """One of several features, in whose order neighbouring samples have nearly the same label."""
    samples, fitted = problem.samples, problem.blueprint.names
    if len(fitted) < 2 or problem.spec.schema.shape.is_structured:
        return None
    # One sample a group, in the groups' shuffled order, which then breaks a feature's ties.
    groups = problem.grouping.groups
    some = np.flatnonzero(groups < _MOST_ROWS)
    chosen = some[np.unique(groups[some], return_index=True)[1]]
    rows = problem.rows
    labels = (rows.truth if problem.classes else rows.targets)[chosen]
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(chosen) - counts.max() < _LEAST_UNCOMMON:
        return None
    # Ranks keep a few huge targets from deciding the matter.
    ranks = (counts.cumsum() - counts / 2)[codes]

    def unlikeness(column: Vector) -> float:
        """Below 1 for a leak."""
        steps = np.diff(ranks[stable_order(column)])
        if problem.classes:
            by_chance = 1 - np.square(counts / len(chosen)).sum()
            return float(np.mean(steps != 0) / by_chance / _CLASSES_DIFFER)
        return float(np.mean(steps**2) / (2 * ranks.var()) / _RANKS_DIFFER)

    table, used = samples.x.take(chosen), set(fitted)
    scores = [
        (unlikeness(comparable(table, position)), name)
        for position, name in enumerate(table.names)
        if name in used
    ]
    score, name = min(scores)
    return name if score < 1 else None
