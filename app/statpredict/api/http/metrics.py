"""Prometheus metrics, by route template and summed over all workers."""

import os
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from statpredict.service import flag_counts
from statpredict.settings import SHARED_FOLDER_VARIABLE

_BUCKETS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, float("inf"))
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._gauges: dict[str, Gauge] = {}
        self._readings: list[tuple[Gauge, Callable[[], float]]] = []
        self._requests = Counter(
            "statpredict_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self._registry,
        )
        self._seconds = Histogram(
            "statpredict_request_seconds",
            "The time taken to answer a request.",
            ["method", "route"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._cells = {
            kind: Counter(
                f"statpredict_{kind}_cells",
                f"Cells that predictions listed as {kind}.",
                ["model", "version"],
                registry=self._registry,
            )
            for kind in ("imputed", "unusual")
        }

    def gauge(self, name: str, meaning: str, read: Callable[[], float], **labels: str) -> None:
        """Report what `read` gives, summed over the processes that are alive."""
        if name not in self._gauges:
            self._gauges[name] = Gauge(
                f"statpredict_{name}",
                meaning,
                list(labels),
                registry=self._registry,
                multiprocess_mode="livesum",
            )
        gauge = self._gauges[name]
        self._readings.append((gauge.labels(**labels) if labels else gauge, read))

    def read_gauges(self) -> None:
        for gauge, read in self._readings:
            gauge.set(read())
        for (kind, ref), count in flag_counts.take().items():
            name, _, number = ref.partition("@")
            self._cells[kind].labels(name, number).inc(count)

    def record(self, method: str, route: str, status: int, durations: list[float]) -> None:
        """Count several requests at once, at about the cost of one."""
        method = method if method in _METHODS else "other"
        self._requests.labels(method, route, status).inc(len(durations))
        # The library observes one value a call, which costs a sixth as much as a prediction.
        histogram = self._seconds.labels(method, route)
        histogram._sum.inc(sum(durations))
        durations.sort()
        counted = 0
        for bucket, bound in zip(histogram._buckets, _BUCKETS, strict=True):
            if (within := bisect_right(durations, bound)) > counted:
                bucket.inc(within - counted)
                counted = within

    def exposition(self) -> bytes:
        self.read_gauges()
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        for path in Path(os.environ[SHARED_FOLDER_VARIABLE]).glob("gauge_livesum_*.db"):
            if not psutil.pid_exists(int(path.stem.rpartition("_")[2])):
                path.unlink(missing_ok=True)
        everyone = CollectorRegistry()
        MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)
