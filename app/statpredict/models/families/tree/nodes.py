"""A tree's shape, which follows from the columns that its nodes test.

Nodes are listed depth first: a node, its left subtree, then its right subtree. So a split's left
child is the next node, its right child is where the left subtree ends, and no cycle can be written.
"""

import numpy as np

from statpredict.core.arrays import Indices, OutIndices
from statpredict.core.kernels import kernel

LEAF = -1


def is_tree(column: Indices) -> bool:
    """Whether the list ends exactly when every split has both its children."""
    vacancies = 1 + np.cumsum(np.where(column == LEAF, -1, 1))
    return bool(len(column) and vacancies[-1] == 0 and (vacancies[:-1] > 0).all())


def subtree_ends(column: Indices) -> Indices:
    """For each node, the first node past its subtree."""
    ends = np.empty_like(column)
    _find_ends(column, ends)
    return ends


def ancestors_among(nodes: Indices, ends: Indices) -> Indices:
    """For each node of the tree, how many of `nodes` lie above it."""
    size = len(ends) + 1
    steps = np.bincount(nodes + 1, minlength=size) - np.bincount(ends[nodes], minlength=size)
    return np.cumsum(steps[:-1])


@kernel
def _find_ends(column: Indices, ends: OutIndices) -> None:
    for node in range(len(column) - 1, -1, -1):
        ends[node] = node + 1 if column[node] == LEAF else ends[ends[node + 1]]
