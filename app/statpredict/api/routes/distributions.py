"""Known distributions: their Bayes loss, and samples from them."""

from functools import partial
from typing import Annotated, Literal

from fastapi import Body, Response
from pydantic import Field

from statpredict.api.http.replies import MAY_ANSWER_LATER, AsJob, View, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.routes import examples
from statpredict.api.routes.parameters import Seed, Tolerance, example
from statpredict.bayes.distributions import Distribution
from statpredict.core.spec import Spec
from statpredict.models.losses import Loss
from statpredict.service import distributions
from statpredict.tables.table import Label

router = router_for("Distributions")


class EstimateView(View):
    value: float
    error: float
    """Bounds the distance to the true value; with sampling, 99.9% of the time."""
    method: Literal["closed_form", "quadrature", "sampling"]


class BayesLossRequest(Spec):
    distribution: Distribution
    loss: Loss | None = None
    tolerance: Tolerance = 1e-4


class BayesLossView(EstimateView):
    classes: list[Label] | None
    confusion: list[list[float]] | None
    """The Bayes rule's P(prediction | truth), with the truth in rows."""


class SampleRequest(Spec):
    distribution: Distribution
    n: int = Field(ge=1, lt=2**62)
    seed: Seed = 0


class Drawn(View):
    x: list[list[float]]
    y: list[Label | float]


_EXAMPLE = {"distribution": examples.DISTRIBUTION}


@router.post("/bayes-loss", response_model=BayesLossView, responses=MAY_ANSWER_LATER)
async def bayes_loss(
    body: Annotated[BayesLossRequest, Body(openapi_examples=example(_EXAMPLE))], job: AsJob
) -> Response:
    """The least expected loss that any model can have."""
    return await job.reply(
        partial(distributions.least_loss, body.distribution, body.loss, body.tolerance)
    )


@router.post("/distributions/sample", response_model=Drawn)
def sample(
    body: Annotated[SampleRequest, Body(openapi_examples=example(_EXAMPLE | {"n": 5}))],
    service: TheService,
) -> Response:
    """Draw samples, ready to post to a session."""
    return json_reply(distributions.draw(body.distribution, body.n, body.seed, service.limits))
