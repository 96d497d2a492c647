"""Following rows down the trees: plain, and the definition of what a forest predicts."""

import numpy as np

from statpredict.core.arrays import Indices, Matrix, OutMatrix, OutVector, Vector
from statpredict.core.kernels import inlined, kernel
from statpredict.models.families.boosting.arrays import OutWords, SingleMatrix, Singles
from statpredict.models.families.boosting.binning import GAP
from statpredict.models.families.boosting.forest import NUMERIC, Splits


@inlined
def _goes_left(splits: Splits, split: int, value: float) -> bool:
    _, _, threshold, gap_left, subset, subsets, _ = splits
    left: bool = gap_left[split]
    if subset[split] == NUMERIC:
        left = left if np.isnan(value) else value <= threshold[split]
    elif 0 <= value < GAP:
        left = subsets[subset[split], int(value) >> 3] >> (int(value) & 7) & 1 == 1
    return left


@inlined
def _child(splits: Splits, split: int, row: Vector) -> int:
    column, children = splits[1], splits[6]
    child: int = children[split, 0 if _goes_left(splits, split, row[column[split]]) else 1]
    return child


@kernel
def walk(x: Matrix, splits: Splits, values: SingleMatrix, trees: Indices, sums: OutMatrix) -> None:
    """Add the leaf values of some trees to each row's sums."""
    starts = splits[0]
    for tree in trees:
        first = starts[tree]
        for row in range(len(x)):
            node = 0 if starts[tree + 1] > first else ~0
            while node >= 0:
                node = _child(splits, first + node, x[row])
            for k in range(values.shape[1]):
                sums[row, k] += values[first + tree + ~node, k]


@kernel
def attribute(
    x: Matrix,
    splits: Splits,
    values: Vector,
    weight: Singles,
    means: OutVector,
    totals: OutVector,
    by_column: OutMatrix,
) -> float:
    """Credit each split's column with the change in the mean leaf value that it makes for a row.

    `values` has one number a leaf, and `means` and `totals` are room for one a split. Returns the
    sum of the trees' overall means, from which the changes lead to each row's sum of leaves.
    """
    starts, column, children = splits[0], splits[1], splits[6]
    base = 0.0
    for tree in range(len(starts) - 1):
        first, leaves = starts[tree], starts[tree] + tree
        if starts[tree + 1] == first:
            base += values[leaves]
            continue
        for split in range(starts[tree + 1] - 1, first - 1, -1):
            mean = total = 0.0
            for side in range(2):
                child = np.int64(children[split, side])
                share = weight[leaves + ~child] if child < 0 else totals[first + child]
                mean += share * (values[leaves + ~child] if child < 0 else means[first + child])
                total += share
            means[split], totals[split] = mean / total, total
        base += means[first]
        for row in range(len(x)):
            node = 0
            while node >= 0:
                split = first + node
                node = _child(splits, split, x[row])
                after = values[leaves + ~node] if node < 0 else means[first + node]
                by_column[row, column[split]] += after - means[split]
    return base


@kernel
def rule_out_leaves(
    splits: Splits,
    trees: Indices,
    bits: Indices,
    test_of: Indices,
    mask_starts: Indices,
    examples: Vector,
    n_words: int,
    masks: OutWords,
    below: OutWords,
) -> None:
    """Clear from each mask of a `MaskTable` the leaves that its example value cannot reach.

    `test_of` has an entry for each split of the trees, in order. `below` is room for the leaves
    under each side of each split of one tree.
    """
    starts, children = splits[0], splits[6]
    done = 0
    for position in range(len(trees)):
        first, size = starts[trees[position]], starts[trees[position] + 1] - starts[trees[position]]
        word, shift = bits[position] >> 6, bits[position] & 63
        for node in range(size - 1, -1, -1):
            for side in range(2):
                child = np.int64(children[first + node, side])
                if child < 0:
                    below[2 * node + side] = np.uint64(1) << np.uint64(shift + ~child)
                else:
                    below[2 * node + side] = below[2 * child] | below[2 * child + 1]
            test = test_of[done + node]
            for mask in range(mask_starts[test], mask_starts[test + 1]):
                other_side = _goes_left(splits, first + node, examples[mask])
                masks[mask * n_words + word] &= ~below[2 * node + other_side]
        done += size
