"""Studies of one fitted version: does it still hold, and what drives it."""

from typing import Annotated

from fastapi import Body, Response
from pydantic import Field

from statpredict.api.http.replies import MAY_ANSWER_LATER, AsJob
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import TAKES_CSV, Ids, RowsBody, Weights, X, Y
from statpredict.api.routes import examples
from statpredict.api.routes.monitoring_views import Importance, Monitoring
from statpredict.api.routes.parameters import Seed, example
from statpredict.service import monitoring

router = router_for("Studies")


class VersionRequest(RowsBody):
    ref: Annotated[str, Field(max_length=130)]
    """A name, `name@3` or `name@alias`."""
    x: X | None = None
    y: Y = None
    weights: Weights = None
    ids: Ids = None
    """A sample with the id of one that the version was fitted on does not count toward a loss."""


class ImportanceRequest(VersionRequest):
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None
    """How often each feature is shuffled: by default 5 times, or fewer on over 4,000 rows."""
    seed: Seed = 0


_EXAMPLE = {"ref": examples.NAME}


@router.post(
    "/studies/monitor",
    response_model=Monitoring,
    responses=MAY_ANSWER_LATER,
    openapi_extra=TAKES_CSV,
)
async def monitor(
    body: Annotated[VersionRequest, Body(openapi_examples=example(_EXAMPLE | examples.QUERY))],
    service: TheService,
    job: AsJob,
) -> Response:
    """Has anything changed since the fit? Sets new rows beside the training rows: `x`, with `y` if
    it is known, or by default the samples that the session has had since."""
    return await job.reply(lambda: monitoring.monitoring(service, body.ref, body.batch_if_any()))


@router.post(
    "/studies/importance",
    response_model=Importance,
    responses=MAY_ANSWER_LATER,
    openapi_extra=TAKES_CSV,
)
async def importance(
    body: Annotated[ImportanceRequest, Body(openapi_examples=example(_EXAMPLE))],
    service: TheService,
    job: AsJob,
) -> Response:
    """What is each feature worth? The rise in loss when it is shuffled: on the new rows `x` and
    `y`, or by default on the version's own samples, each held out from a refit."""
    rows = body.batch_if_any()
    return await job.reply(
        lambda: monitoring.importance(service, body.ref, rows, body.repeats, body.seed)
    )
