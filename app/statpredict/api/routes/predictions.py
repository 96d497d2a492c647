"""Asking a model: predictions, their reasons, and its loss."""

from functools import partial
from typing import Annotated, Any

from fastapi import Body, Request, Response

from statpredict.api.http.replies import (
    MAY_ANSWER_LATER,
    AsJob,
    View,
    csv_reply,
    json_reply,
    wants_csv,
)
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import (
    GIVES_CSV,
    TAKES_CSV,
    DecisionRequest,
    Ids,
    PredictRequest,
    Weights,
    X,
    Y,
)
from statpredict.api.routes import examples
from statpredict.api.routes.distributions import EstimateView
from statpredict.api.routes.parameters import Ref, Tolerance, example
from statpredict.bayes.distributions import Distribution
from statpredict.models.tasks.task import PredictOptions
from statpredict.prediction import Explanation, Prediction
from statpredict.service import evaluating, predicting, queries
from statpredict.tables.table import Label

router = router_for("Predictions")


class EvaluateRequest(DecisionRequest):
    x: X | None = None
    """By default, the session's samples."""
    y: Y = None
    weights: Weights = None
    ids: Ids = None
    distribution: Distribution | None = None
    """The truth, where it is known, for the expected and the Bayes loss."""
    tolerance: Tolerance = 1e-4


class EvaluationView(View):
    model: str
    n_samples: int | None
    skipped: int
    """The rows of a file that had no target."""
    empirical_loss: float | None
    in_sample: bool
    """1% or more of the samples were fitted, so `empirical_loss` and `metrics` flatter."""
    n_seen: int | None
    """How many were, by id or by content; null for a model that was not fitted here."""
    unseen_loss: float | None
    """The loss on the others."""
    validation_loss: float | None
    interval: tuple[float, float] | None
    """Bounds the expected loss at 95%, by the samples that were not fitted."""
    classes: list[Label] | None
    confusion: list[list[float]] | None
    """The truth in rows and the prediction in columns."""
    metrics: dict[str, Any] | None
    expected_loss: EstimateView | None
    bayes_loss: EstimateView | None
    excess_loss: float | None
    """How far the model is from the best possible."""


Query = Annotated[PredictRequest, Body(openapi_examples=example(examples.QUERY))]


@router.post(
    "/models/{ref}/predict", response_model=Prediction, responses=GIVES_CSV, openapi_extra=TAKES_CSV
)
def predict(ref: Ref, body: Query, service: TheService, request: Request) -> Response:
    """Each row's prediction: a number, or the class of least risk with every class's probability.
    `level` adds intervals or sets, and `loss` decides under other costs. The rows may be a file,
    whose options are the query parameters, and `Accept: text/csv` gives a table back."""
    version = service.registry.get(ref)
    query = (version, body.batch(), body.asked, body.unknown, service.limits)
    if wants_csv(request):
        return csv_reply(queries.predict_as_csv(*query))
    return json_reply(queries.with_notes(predicting.predict, *query))


@router.post("/models/{ref}/explain", response_model=Explanation, openapi_extra=TAKES_CSV)
def explain(ref: Ref, body: Query, service: TheService) -> Response:
    """A prediction, with each row's reasons."""
    version = service.registry.get(ref)
    query = (version, body.batch(), body.asked, body.unknown, service.limits)
    return json_reply(queries.with_notes(predicting.explain, *query))


@router.post(
    "/models/{ref}/evaluate",
    response_model=EvaluationView,
    responses=MAY_ANSWER_LATER,
    openapi_extra=TAKES_CSV,
)
async def evaluate(
    ref: Ref,
    service: TheService,
    job: AsJob,
    body: Annotated[
        EvaluateRequest | None,
        Body(openapi_examples=example({"distribution": examples.DISTRIBUTION})),
    ] = None,
) -> Response:
    """The model's loss on samples and, given their distribution, its gap to the Bayes loss."""
    body = body or EvaluateRequest()
    rows = (body.batch_if_any(), PredictOptions(body.loss, body.priors), body.unknown)
    return await job.reply(
        partial(evaluating.evaluate_model, service, ref, *rows, body.distribution, body.tolerance)
    )
