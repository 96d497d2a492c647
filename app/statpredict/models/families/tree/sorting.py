"""Each column as a list of entries, `rank << 32 | row`, in order of value."""

import math

import numpy as np

from statpredict.core.arrays import OutIndexMatrix, OutIndices, OutMatrix, OutVector, Vector
from statpredict.core.kernels import kernel

Entries = OutIndexMatrix

RANK_SHIFT = 32
ROW_MASK = (1 << RANK_SHIFT) - 1


def sorted_entries(values: OutMatrix) -> Entries:
    """Sort each column's `values` in place, and give its entries."""
    # Sorting is twice as quick as argsort, so each value's last bits give way to its row.
    row_bits = (1 << values.shape[1].bit_length()) - 1
    lists = values.view(np.int64).copy()
    _tag(lists, row_bits)
    lists.sort(axis=1)
    for entries, own in zip(lists, values, strict=True):
        if not _rank(entries, own.copy(), own, row_bits):
            # Some values differed in those bits alone. A stable sort is quick on what is left.
            rows, order = entries & ROW_MASK, own.argsort(kind="stable")
            unsorted = np.empty_like(own)
            unsorted[rows], entries[:] = own, rows[order]
            _rank(entries, unsorted, own, ROW_MASK)
    return lists


@kernel
def _tag(bits: Entries, row_bits: int) -> None:
    """Turn the bits of floats into integers in the same order, which end in their rows."""
    for column in range(len(bits)):
        for row in range(bits.shape[1]):
            key = bits[column, row]
            bits[column, row] = (key ^ (key >> 63 & 2**63 - 1)) & ~row_bits | row


@kernel
def _rank(entries: OutIndices, by_row: Vector, in_order: OutVector, row_bits: int) -> bool:
    """List the values of the rows that `entries` end in, and rank them. Gives whether they rise.

    A rank is the place where the value first occurs.
    """
    rank, last, falls = 0, -math.inf, False
    for place in range(len(entries)):
        row = entries[place] & row_bits
        value = in_order[place] = by_row[row]
        rank, falls, last = rank if value == last else place, falls | (value < last), value
        entries[place] = rank << RANK_SHIFT | row
    return not falls
