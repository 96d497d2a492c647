"""What one tree may see: some of the rows, some of the columns, and some of their cuts."""

import numpy as np

from statpredict.core.arrays import Indices, Mask, OutIndices, Vector
from statpredict.core.kernels import kernel
from statpredict.models.families.boosting.arrays import OutRows, OutSlots, Words
from statpredict.models.families.boosting.binning import BINS, GAP


@kernel
def draw_rows(keys: Words, salt: int, share: float, rows: OutRows, spare: OutRows) -> int:
    """List all the rows, those drawn first, and return how many were drawn.

    Only the leading rows, which have keys, can be drawn. The draw is a multiply-shift hash.
    """
    multiplier, limit = np.uint64(2 * salt + 1), np.uint64(share * 2**32)
    drawn = passed = np.uint64(0)
    for row in range(len(keys)):
        taken = np.uint64((keys[row] * multiplier) >> np.uint64(32) < limit)
        rows[drawn] = spare[passed] = row
        drawn += taken
        passed += np.uint64(1) - taken
    for position in range(passed):
        rows[drawn + np.uint64(position)] = spare[position]
    for row in range(len(keys), len(rows)):
        rows[row] = row
    return int(drawn)


@kernel
def draw_slots(
    columns: Indices,
    sizes: Indices,
    categorical: Mask,
    most: int,
    phases: Vector,
    slots: OutSlots,
    starts: OutIndices,
) -> None:
    """Lay out a histogram of the columns: the j-th has the slots from starts[j], its gaps first.

    A numeric column's bins are merged into about `most` slots, at cuts that shift with its phase.
    Small histograms are quick to search, and over many trees every cut gets its turn.
    """
    starts[0] = 0
    for j in range(len(columns)):
        size = sizes[columns[j]]
        step = 1.0 if categorical[columns[j]] else min(1.0, most / size)
        for one in range(size):
            slots[j * BINS + one] = starts[j] + 1 + int(one * step + phases[j])
        slots[j * BINS + GAP] = starts[j]
        starts[j + 1] = slots[j * BINS + size - 1] + 1
