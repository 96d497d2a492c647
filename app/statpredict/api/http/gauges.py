"""The gauges of /metrics: how full the budget, the job queue and the model cache are."""

from functools import partial

from statpredict.api.http.metrics import Metrics
from statpredict.core.budget import Budget
from statpredict.service.service import Service
from statpredict.settings import Settings

_READING_SECONDS = 1.0


def watch_budget(metrics: Metrics, budget: Budget) -> None:
    metrics.gauge("memory_used_bytes", "The memory that requests hold.", lambda: budget.used_bytes)
    metrics.gauge("memory_budget_bytes", "The most they may hold.", lambda: budget.n_bytes)
    metrics.gauge("large_requests", "Large requests at work.", lambda: budget.used_cores)
    metrics.gauge("large_requests_limit", "The most that work at once.", lambda: budget.cores)
    metrics.gauge("waiting_requests", "Those that wait for the budget.", lambda: budget.n_waiting)


def watch_service(metrics: Metrics, service: Service, settings: Settings) -> None:
    jobs, usage = service.jobs, service.registry.usage
    for status in ("queued", "running"):
        metrics.gauge("jobs", "Jobs under way.", partial(jobs.count, status), status=status)
    metrics.gauge("queued_jobs_limit", "Jobs that may wait.", lambda: settings.max_queued_jobs)
    metrics.gauge("cached_models", "Versions in memory.", lambda: usage()[0])
    metrics.gauge("model_cache_bytes", "Their estimated memory.", lambda: usage()[1])
    metrics.gauge(
        "model_cache_limit_bytes", "The most they may take.", lambda: settings.model_cache_bytes
    )
    # A scrape reaches one process, which sees the others' last readings.
    service.repeat(metrics.read_gauges, _READING_SECONDS)
