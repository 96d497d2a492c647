"""A table that finds the leaves of many trees at once, without walking them.

Each value is binned once, among all the thresholds on its column. A block of trees has one bit
for each of its leaves, and for each column and bin a mask of the leaves that such a value can
reach. The AND of a row's masks leaves one bit a tree: the row's leaf. This is the idea of
QuickScorer (Lucchese et al., 2015), with the masks of all the thresholds combined beforehand.

Bins that a block does not tell apart share a mask, so the table grows in step with the forest.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from statpredict.core.arrays import Indices, Matrix, OutMatrix, OutVector, Vector
from statpredict.core.kernels import inlined, kernel
from statpredict.models.families.boosting.arrays import Ints, OutWords, SingleMatrix, Words
from statpredict.models.families.boosting.binning import GAP
from statpredict.models.families.boosting.forest import NUMERIC, Forest
from statpredict.models.families.boosting.walking import rule_out_leaves
from statpredict.models.families.lanes import reducer

LARGEST_TABLE = 96 * 2**20
"""In bytes. Trees that do not fit are left out, as are those with more leaves than _BITS."""

_BITS = 64
_WORDS = 16
_ALL = np.uint64(2**_BITS - 1)
_ROWS_AT_ONCE = 256
_SCORES = 4

_intersect = reducer("and_", -1, _WORDS)
_sum_several, _sum_one = reducer("fadd", 0.0, _SCORES), reducer("fadd", 0.0, 1)

Bins = tuple[Indices, Indices, Vector]
"""The columns that the forest tests, where each one's bins start, and each bin's greatest value.
A column's last two bins end at infinity and hold its gaps."""
Trees = tuple[Indices, Indices, Indices]
"""Each block's first tree, and each tree's first leaf: as a bit of the block, and in the forest."""
Tests = tuple[Indices, Indices, Indices, Ints]
"""A test is a block's use of a column. These are each block's first test; each test's column in
`Bins` and its start in the lookup; and the lookup, which says where each bin's mask starts."""


class MaskTable:
    def __init__(self, forest: Forest, largest: int = LARGEST_TABLE) -> None:
        (columns, bin_starts, tops), column_of, bin_of = _bins(forest)
        sizes, width = np.diff(forest.starts), max(len(bin_starts) - 1, 1)
        trees = np.flatnonzero(sizes < _BITS)
        block_of, bits = np.divmod(_pack(sizes[trees] + 1), _WORDS * _BITS)
        splits = _ranges(forest.starts[trees], sizes[trees])
        keys, test_of = np.unique(
            np.repeat(block_of, sizes[trees]) * width + column_of[splits], return_inverse=True
        )
        test_block, test_column = np.divmod(keys, width)
        n_bins = np.diff(bin_starts)[test_column]
        categorical = np.bincount(test_of, forest.subset[splits] != NUMERIC, len(keys)) > 0

        # Keep the leading blocks whose tests fit.
        most_masks = np.where(categorical, n_bins, np.minimum(n_bins, np.bincount(test_of) + 2))
        too_large = test_block[np.cumsum(4 * n_bins + 8 * _WORDS * most_masks) > largest]
        n_blocks = too_large.min(initial=block_of.max(initial=-1) + 1)
        tree_starts = np.searchsorted(block_of, np.arange(n_blocks + 1))
        test_starts = np.searchsorted(test_block, np.arange(n_blocks + 1))
        trees, self.n_tests = trees[: tree_starts[-1]], int(test_starts[-1])
        n_bins, kept = n_bins[: self.n_tests], test_of < self.n_tests
        splits, test_of = splits[kept], test_of[kept]

        # A mask serves the bins up to one after which some split of the block changes sides.
        lookup_starts = np.cumsum(n_bins) - n_bins
        is_last = np.repeat(categorical[: self.n_tests], n_bins)
        is_last[lookup_starts[test_of] + bin_of[splits]] = True
        is_last[lookup_starts + n_bins - 2] = is_last[lookup_starts + n_bins - 1] = True
        lasts = np.flatnonzero(is_last)
        lookup = np.repeat(
            np.arange(len(lasts), dtype=np.int32) * _WORDS, np.diff(lasts, prepend=-1)
        )
        mask_starts = np.searchsorted(lasts, np.append(lookup_starts, len(lookup)))
        owners = np.repeat(np.arange(self.n_tests), np.diff(mask_starts))
        examples = tops[bin_starts[test_column[owners]] + lasts - lookup_starts[owners]]
        masks, room = _aligned(len(lasts) * _WORDS), np.empty(2 * _BITS, np.uint64)
        rule_out_leaves(
            forest.splits, trees, bits, test_of, mask_starts, examples, _WORDS, masks, room
        )

        # Every array passed to a kernel slows a small call, so these go as one, led by their edges.
        parts = [columns, bin_starts, tree_starts, bits, forest.starts[trees] + trees]
        parts += [test_starts, test_column, lookup_starts]
        edges = np.cumsum([len(parts) + 1, *map(len, parts)])
        self._arrays = np.concatenate([edges, *parts]), tops, lookup, masks, forest.values
        self.n_bytes = masks.nbytes + lookup.nbytes
        self.left_out = np.setdiff1d(np.arange(forest.n_trees), trees)
        """The trees that the table does not hold."""

    def outputs(self, x: Matrix, base: Vector, scale: float) -> Matrix:
        """For each row `base`, with its leaves' values times `scale` added to the last columns."""
        outputs = np.empty((len(x), len(base)))
        _add_leaves(x, base, scale, outputs, *self._arrays)
        return outputs


def _bins(forest: Forest) -> tuple[Bins, Indices, Indices]:
    """The bins, each split's column among them, and the last bin that a numeric one sends left."""
    columns, column_of = np.unique(forest.column, return_inverse=True)
    bin_of, tops = np.zeros_like(column_of), [np.empty(0)]
    # Past the last code that a set treats unlike a gap, all codes can share a bin.
    in_set = np.unpackbits(forest.subsets, axis=1, count=GAP, bitorder="little")
    n_codes = [
        ((in_set != side) * np.arange(1, GAP + 1, dtype="u1")).max(axis=1) for side in (0, 1)
    ]
    order = column_of.argsort()
    for own in np.split(order, np.cumsum(np.bincount(column_of)))[: len(columns)]:
        if forest.subset[own[0]] == NUMERIC:
            cuts, bin_of[own] = np.unique(forest.threshold[own], return_inverse=True)
        else:
            counts = np.choose(forest.gap_left[own], [one[forest.subset[own]] for one in n_codes])
            cuts = np.nextafter(np.arange(counts.max() + 1.0), -1)
        tops.append(np.append(cuts, [np.inf, np.nan]))
    starts = np.cumsum([len(one) for one in tops])
    return (columns.astype(np.int64), starts, np.concatenate(tops)), column_of, bin_of


def _pack(sizes: Indices) -> Indices:
    """The first bit of each run of bits, where none may cross from one word into the next."""
    firsts, free = [], 0
    for size in sizes.tolist():
        if free % _BITS + size > _BITS:
            free += -free % _BITS
        firsts.append(free)
        free += size
    return np.array(firsts, np.int64)


def _ranges(starts: Indices, sizes: Indices) -> Indices:
    """The ranges of these starts and sizes, end to end."""
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def _aligned(size: int) -> OutWords:
    """Words of ones, placed so that a mask spans as few cache lines as it can."""
    words = np.full(size + _WORDS, _ALL)
    first = -words.ctypes.data // 8 % _WORDS
    return words[first : first + size]


@inlined
def _bin_of(value: float, tops: Vector) -> int:
    """A binary search with no branch to mispredict."""
    low, size = np.uint64(0), np.uint64(len(tops) - 1)
    while size > 1:
        half = size >> np.uint64(1)
        low += half * np.uint64(tops[low + half - np.uint64(1)] < value)
        size -= half
    return len(tops) - 1 if np.isnan(value) else np.int64(low)  # type: ignore[return-value]


@inlined
def _leaf(reached: Words, bit: int, first_leaf: int) -> np.uint64:
    word = reached[np.uint64(bit) // np.uint64(_BITS)] >> np.uint64(bit) % np.uint64(_BITS)
    return np.uint64(first_leaf) + trailing_zeros(word)  # type: ignore[no-any-return]


@inlined
def _sum_block(
    reached: Words, block: int, trees: Trees, values: SingleMatrix, found: OutWords, sums: OutVector
) -> None:
    """Put in `sums` the values of the leaves that a row has reached in the block."""
    tree_starts, bits, first_leaves = trees
    first, stop = np.uint64(tree_starts[block]), np.uint64(tree_starts[block + 1])
    if len(sums) == 1:
        total = 0.0
        for tree in range(first, stop):
            total += values[_leaf(reached, bits[tree], first_leaves[tree]), 0]
        sums[0] = total
        return
    for tree in range(first, stop):
        found[tree - first] = _leaf(reached, bits[tree], first_leaves[tree]) * np.uint64(len(sums))
    score, count = 0, np.int64(stop - first)
    while score + _SCORES <= len(sums):
        _sum_several(sums[score:], values[0, score:], found, count)
        score += _SCORES
    for rest in range(score, len(sums)):
        _sum_one(sums[rest:], values[0, rest:], found, count)


@inlined
def _find_masks(binned: Words, block: int, tests: Tests, found: OutWords) -> int:
    """List where a row's masks for the block start, and return their number."""
    test_starts, column, lookup_starts, lookup = tests
    first, stop = np.uint64(test_starts[block]), np.uint64(test_starts[block + 1])
    for test in range(first, stop):
        own = binned[np.uint64(column[test])]
        found[test - first] = lookup[np.uint64(lookup_starts[test]) + own]
    return np.int64(stop - first)  # type: ignore[return-value]


@kernel
def _add_leaves(
    x: Matrix,
    base: Vector,
    scale: float,
    outputs: OutMatrix,
    joined: Indices,
    tops: Vector,
    lookup: Ints,
    masks: Words,
    values: SingleMatrix,
) -> None:
    a, b, c, d, e, f, g, h, end = joined[:9]
    columns, bin_starts = joined[a:b], joined[b:c]
    trees = joined[c:d], joined[d:e], joined[e:f]
    tests = joined[f:g], joined[g:h], joined[h:end], lookup
    for row in range(len(x)):
        for column in range(len(base)):
            outputs[row, column] = base[column]
    most, width, n_scores = min(len(x), _ROWS_AT_ONCE), len(columns), values.shape[1]
    room, sums = np.empty(_WORDS * (_BITS + most) + most * width, np.uint64), np.empty(n_scores)
    found, reached, binned = room, room[_WORDS * _BITS :], room[_WORDS * (_BITS + most) :]
    skipped = outputs.shape[1] - n_scores
    # Many rows pass through a block while its masks are in the cache.
    for first in range(0, len(x), _ROWS_AT_ONCE):
        n_rows = min(most, len(x) - first)
        for j in range(width):
            own = tops[bin_starts[j] : bin_starts[j + 1]]
            for row in range(n_rows):
                binned[row * width + j] = _bin_of(x[first + row, columns[j]], own)
        for block in range(len(trees[0]) - 1):
            for row in range(n_rows):
                count = _find_masks(binned[row * width :], block, tests, found)
                _intersect(reached[row * _WORDS :], masks, found, count)
            for row in range(n_rows):
                _sum_block(reached[row * _WORDS :], block, trees, values, found, sums)
                for score in range(n_scores):
                    outputs[first + row, skipped + score] += scale * sums[score]
