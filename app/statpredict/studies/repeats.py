"""Dealing a study's repeats out to a few tasks."""

from collections.abc import Iterator
from itertools import pairwise

from statpredict.core.parallel import report_progress

MOST_BATCHES = 8


def batches(repeats: int) -> list[range]:
    """The number of workers plays no part, so that sums always round the same way."""
    count = min(repeats, MOST_BATCHES)
    edges = (repeats * batch // count for batch in range(count + 1))
    return [range(start, stop) for start, stop in pairwise(edges)]


def with_progress(batch: range) -> Iterator[int]:
    for done, repeat in enumerate(batch, 1):
        yield repeat
        report_progress(done / len(batch))
