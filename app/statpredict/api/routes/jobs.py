"""Jobs: work that was asked for with `Prefer: respond-async`."""

from fastapi import Response

from statpredict.api.http.replies import JobView, json_reply
from statpredict.api.http.routing import TheService, router_for

router = router_for("Jobs")


@router.get("/jobs/{job_id}", response_model=JobView)
def get_job(job_id: str, service: TheService) -> Response:
    """Take the id from a request sent with `Prefer: respond-async`. A job is kept for a week."""
    return json_reply(service.jobs.describe(job_id))


@router.delete("/jobs/{job_id}", response_model=JobView)
def cancel_job(job_id: str, service: TheService) -> Response:
    """Stop the work. A job that has ended, or is storing its result, stays as it is."""
    return json_reply(service.jobs.cancel(job_id))
