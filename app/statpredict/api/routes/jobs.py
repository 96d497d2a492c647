"""Jobs: work that was asked for with `Prefer: respond-async`."""

from fastapi import Response

from statpredict.api.http.replies import JobSummary, JobView, Page, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.routes.parameters import Cursor, PageSize
from statpredict.store.jobs import Status

router = router_for("Jobs")


@router.get("/jobs", response_model=Page[JobSummary])
def list_jobs(
    service: TheService, status: Status | None = None, cursor: Cursor = "", limit: PageSize = 100
) -> Response:
    """The last week's jobs on all replicas, the newest first. One that a request waits for is not
    recorded."""
    return json_reply(service.jobs.page(status, cursor, limit))


@router.get("/jobs/{job_id}", response_model=JobView)
def get_job(job_id: str, service: TheService) -> Response:
    """Take the id from a request sent with `Prefer: respond-async`. A job is kept for a week."""
    return json_reply(service.jobs.describe(job_id))


@router.delete("/jobs/{job_id}", response_model=JobView)
def cancel_job(job_id: str, service: TheService) -> Response:
    """Stop the work. A job that has ended, or is storing its result, stays as it is."""
    return json_reply(service.jobs.cancel(job_id))
