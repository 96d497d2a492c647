"""One budget of memory and cores for all of the requests that a server process is answering.

Each request has a `Claim`, to which any code may `charge` what it is about to allocate. Outside a
request, as in a job's worker or with an exported model, a charge does nothing.
"""

import asyncio
import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from statpredict.errors import TooLarge, Unavailable

MIB = 2**20

# A request of more than this needs a core, and leaves an eighth of the memory to smaller ones.
_LARGE_BYTES = 16 * MIB
_MEMORY_WAIT_SECONDS, _CORE_WAIT_SECONDS = 2.0, 10.0
_POLL_SECONDS = 0.02
# Each waits on one of the 40 threads that small requests need too.
_MOST_WAITING = 16
_NEVER = 2**30


class Budget:
    def __init__(self, n_bytes: int, request_bytes: int, cores: int) -> None:
        self.n_bytes, self.cores = n_bytes, cores
        self.large_bytes = n_bytes * 7 // 8
        self.request_bytes = min(request_bytes, self.large_bytes)
        self.used_bytes = self.used_cores = self.n_waiting = 0
        self.changed = threading.Condition()
        self._thresholds = gc.get_threshold()

    def take_bytes(self, n_bytes: int, room: int) -> bool:
        with self.changed:
            if self.used_bytes + n_bytes > room:
                return False
            self.used_bytes += n_bytes
            return True

    def take_core(self) -> bool:
        with self.changed:
            if self.used_cores >= self.cores:
                return False
            self.used_cores += 1
            # A full collection would visit each of a large body's rows, and stop all threads.
            gc.set_threshold(*self._thresholds[:2], _NEVER)
            return True

    def give_back(self, n_bytes: int, cores: int) -> None:
        with self.changed:
            self.used_bytes -= n_bytes
            self.used_cores -= cores
            if cores and not self.used_cores:
                gc.set_threshold(*self._thresholds)
            self.changed.notify_all()

    def wait_for(self, take: Callable[[], bool], seconds: float) -> bool:
        with self.changed:
            self.n_waiting += 1
            try:
                return self.changed.wait_for(take, seconds * (self.n_waiting <= _MOST_WAITING))
            finally:
                self.n_waiting -= 1


class Claim:
    """What one request holds. It is made on the event loop, which it never blocks."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._loop_thread = threading.get_ident()
        self._patience = _MEMORY_WAIT_SECONDS
        self._n_bytes = 0
        self._has_core = False
        self.is_over = False

    def add(self, n_bytes: int, work: str) -> None:
        self._check(n_bytes, work)
        may_wait = threading.get_ident() != self._loop_thread
        if may_wait and not self._has_core and self._n_bytes + n_bytes > _LARGE_BYTES:
            self._has_core = self._budget.wait_for(self._budget.take_core, _CORE_WAIT_SECONDS)
            if not self._has_core:
                raise _busy("cores")
        started = time.monotonic()
        if not self._budget.wait_for(lambda: self._take(n_bytes), self._patience * may_wait):
            raise _busy("memory")
        self._patience -= time.monotonic() - started

    async def add_part(self, n_bytes: int, to_come: int, work: str) -> None:
        """Take part of a body if the rest would fit too. So of several large bodies the furthest
        on is finished, and a client holds no more than it has sent."""
        self._check(n_bytes + to_come, work)
        while not self._take(n_bytes, to_come):
            if self._patience <= 0:
                raise _busy("memory")
            self._patience -= _POLL_SECONDS
            await asyncio.sleep(_POLL_SECONDS)

    def keep_only(self, n_bytes: int) -> None:
        """The work is over: give back the core, and the memory beyond this."""
        freed = max(self._n_bytes - n_bytes, 0)
        self._budget.give_back(freed, self._has_core)
        self._n_bytes, self._has_core = self._n_bytes - freed, False

    def pass_on(self) -> Callable[[object], None]:
        """Leave the memory to a job, which may outlive the request and calls this at its end."""
        n_bytes, self._n_bytes = self._n_bytes, 0
        self.keep_only(0)
        return lambda _: self._budget.give_back(n_bytes, 0)

    def _take(self, n_bytes: int, to_come: int = 0) -> bool:
        is_large = self._n_bytes + n_bytes + to_come > _LARGE_BYTES
        room = self._budget.large_bytes if is_large else self._budget.n_bytes
        if taken := self._budget.take_bytes(n_bytes, room - to_come):
            self._n_bytes += n_bytes
        return taken

    def _check(self, n_bytes: int, work: str) -> None:
        """Waiting would not help a request that is too large by itself."""
        if self._n_bytes + n_bytes > self._budget.request_bytes:
            raise too_much_memory(work, self._n_bytes + n_bytes, self._budget.request_bytes)


current_claim: ContextVar[Claim | None] = ContextVar("current_claim", default=None)


def charge(n_bytes: float, work: str) -> None:
    """Add to the current request's memory, after a brief wait if others hold it."""
    # A callback keeps the context in which it was set, which may outlive the request.
    if (claim := current_claim.get()) is not None and not claim.is_over:
        claim.add(int(n_bytes), work)


@contextmanager
def claiming(claim: Claim | None) -> Iterator[None]:
    """Charges within go to this claim. With None, they are for memory in another process."""
    token = current_claim.set(claim)
    try:
        yield
    finally:
        current_claim.reset(token)
        if claim is not None:
            claim.is_over = True
            claim.keep_only(0)


def too_much_memory(work: str, n_bytes: float, limit: int) -> TooLarge:
    return TooLarge(
        f"{work} would need about {n_bytes / MIB:,.0f} MiB of memory; "
        f"the limit is {limit / MIB:,.0f} MiB."
    )


def _busy(resource: str) -> Unavailable:
    return Unavailable(
        f"Other requests hold the server's {resource}. Try again, or send smaller batches."
    )
