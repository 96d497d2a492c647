"""Fitting a race into its time. Instants are as `time.time` counts, since workers may be remote."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

# The share of the time left that one round's stoppable fits may take between them.
_ROUND_SHARE = 0.4


class Clock(NamedTuple):
    """What the time allows one heat."""

    latest_start: float = math.inf
    seconds: float = math.inf
    """For a fit that can stop early."""
    latest_end: float = math.inf
    """Likewise."""

    def seconds_from(self, start: float) -> float | None:
        seconds = min(self.seconds, self.latest_end - start)
        return seconds if math.isfinite(seconds) else None


class Pace(NamedTuple):
    deadline: float = math.inf
    """The user's. The race is planned to end by then, from how long its heats have taken."""
    cutoff: float = math.inf
    """The server's. It changes nothing until it has come, and then the race ends at once."""

    @property
    def is_planned(self) -> bool:
        return math.isfinite(self.deadline)

    @property
    def is_cut_off(self) -> bool:
        return time.time() > self.cutoff

    def clock(self, n_stoppable: int, is_planned_for: bool, is_needed: bool) -> Clock:
        """For one heat of a round that has `n_stoppable` fits which can stop early.

        A heat that was planned for may start after the deadline. One that is needed, so that the
        race has a result, may start at any time.
        """
        latest_start = self.cutoff if is_planned_for else min(self.deadline, self.cutoff)
        seconds = _ROUND_SHARE * self._seconds_left / max(n_stoppable, 1)
        return Clock(math.inf if is_needed else latest_start, seconds, self.cutoff)

    def splits_in_time(self, seconds_a_split: Sequence[float]) -> float:
        """How many more splits entrants of these speeds can run, with time for the final fit."""
        return max(self._seconds_left / max(sum(seconds_a_split), 1e-6) - 1, 0.0)

    @property
    def _seconds_left(self) -> float:
        return max(self.deadline - time.time(), 0.0)


UNHURRIED = Pace()
