"""Means over the unit cube by scrambled Sobol points, with errors from independent scramblings."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.parallel import report_progress

Seed = int | np.random.SeedSequence

_SCRAMBLINGS = 16
# Student's t on 15 degrees of freedom needs 4.07 for 99.9%; the rest pays for stopping early.
_STANDARD_ERRORS = 4.5
# A region that N points all miss has, with 99.9% confidence, a mass under this over N.
_UNSEEN = math.log(1000)
_BUDGET_NANOSECONDS = 3e9
_BATCH_VALUES = 2**18
# Further coordinates gain nothing from Sobol's sequence, and are slow to scramble.
_SOBOL_COORDINATES = 128


class SobolPoints:
    """One scrambling of Sobol's sequence."""

    def __init__(self, width: int, seed: Seed) -> None:
        self._random = np.random.default_rng(seed)
        # The engine spawns from its generator, which would change a caller's SeedSequence.
        scrambling = self._random.integers(2**63)
        self._engine = scipy.stats.qmc.Sobol(min(width, _SOBOL_COORDINATES), rng=scrambling)
        self._extra = width - self._engine.d

    def take(self, n: int) -> Matrix:
        """The next points. They are balanced when their number so far is a power of two."""
        # Coordinates are multiples of 2⁻³⁰; the middle of each step keeps them off zero.
        points: Matrix = self._engine.random(n) + 2.0**-31
        return np.hstack([points, self._random.random((n, self._extra))]) if self._extra else points


def average(
    integrand: Callable[[Matrix], Vector],
    width: int,
    row_cost: float,
    tolerance: float,
    ceiling: float | None = None,
) -> tuple[float, float]:
    """The mean of a function that is never negative, and an error that holds at 99.9%.

    The points double until the error is within `tolerance` or the budget is spent. `row_cost` is
    the function's nanoseconds a point, and `ceiling` its greatest value, where it has one.
    """
    affordable = _BUDGET_NANOSECONDS / (_SCRAMBLINGS * (row_cost + 200 + 50 * width))
    most = _power_of_two_within(max(affordable, 32))
    batch = _power_of_two_within(max(_BATCH_VALUES / (width + row_cost / 30), 32))
    streams = [SobolPoints(width, seed) for seed in range(_SCRAMBLINGS)]
    sums, largest, done, goal = np.zeros(_SCRAMBLINGS), 0.0, 0, min(most, 256)
    while ceiling and goal < most and _UNSEEN * ceiling > tolerance * goal * _SCRAMBLINGS:
        goal *= 2
    while True:
        while done < goal:
            size = min(batch, goal - done)
            for place, stream in enumerate(streams):
                values = integrand(stream.take(size))
                sums[place] += values.sum()
                largest = max(largest, float(values.max()))
            done += size
            report_progress(done / most)
        means = sums / done
        scatter = _STANDARD_ERRORS * float(means.std(ddof=1)) / math.sqrt(_SCRAMBLINGS)
        error = max(scatter, _UNSEEN * (ceiling or largest) / (done * _SCRAMBLINGS))
        if error <= tolerance or done >= most:
            return float(means.mean()), error
        goal *= 2


def _power_of_two_within(limit: float) -> int:
    return 1 << max(int(limit).bit_length() - 1, 0)
