"""Asking a model: predictions, their reasons, and its loss."""

from functools import partial
from typing import Annotated, Any

from fastapi import Body, Request, Response
from pydantic import Field

from statpredict.api.http.replies import (
    MAY_ANSWER_LATER,
    AsJob,
    View,
    csv_reply,
    json_reply,
    wants_csv,
)
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import GIVES_CSV, TAKES_CSV, Answers, Ids, RowsBody, Weights, X, Y
from statpredict.api.routes import examples
from statpredict.api.routes.distributions import EstimateView
from statpredict.api.routes.parameters import Ref, Tolerance, example
from statpredict.bayes.distributions import Distribution
from statpredict.models.losses import Loss, Priors
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import evaluating, predicting
from statpredict.service.spreadsheet import prediction_as_csv
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.table import Label, SampleId

router = router_for("Predictions")

Numbers = list[float] | list[list[float]]


class Asking(RowsBody):
    loss: Loss | None = None
    """Replaces the model's loss for this request."""
    priors: Priors | None = None
    """Replace the training priors for this request."""
    unknown: Unknown = None
    """By default, a missing value is filled in where training had some too, and a new category
    joins the rare ones. "impute" fills in the others as well, and "refuse" lets none pass."""


class PredictRequest(Asking):
    x: X
    y: Y = None
    ids: Ids = None
    """Echoed in the reply."""
    level: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Asks for intervals or sets that hold the truth this often."""

    @property
    def asked(self) -> PredictOptions:
        return PredictOptions(self.loss, self.priors, self.level)


class Prediction(View):
    """One entry a row in each list. For a sequence, the lists nest by chain."""

    model: str
    prediction: Answers
    imputed: list[tuple[int, str]] | list[tuple[int, int, str]]
    """Each row and feature that was filled in; for a sequence, each chain, row and feature."""
    classes: list[Label] | None = None
    """For a ranking, the objects."""
    pairs: list[tuple[Label, Label]] | None = None
    """For a ranking: each probability is that a pair's first object comes before its second."""
    probabilities: list[list[float]] | list[list[list[float]]] | None = None
    score: Numbers | None = None
    """With two classes, the evidence for the second, in log-odds. Its sign is the prediction."""
    confidence: Numbers | None = None
    """The evidence for the prediction over the runner-up, in log-odds."""
    margin: Numbers | None = None
    """With `y`, the evidence for it over the best other class; negative for a wrong answer."""
    risk: Numbers | None = None
    """Under costs, the prediction's expected cost."""
    residual: list[float] | None = None
    """For a regression with `y`: y − prediction."""
    interval: list[tuple[float, float]] | None = None
    sets: list[list[Label]] | None = None
    ids: list[SampleId | None] | None = None


class Explanation(Prediction):
    explanations: list[dict[str, Any]]
    """`contributions` by feature, which with `base` sum to the score (the confidence with more
    than two classes, the prediction in a regression); or `neighbours`; or the tree's `path`."""


class EvaluateRequest(Asking):
    x: X | None = None
    """By default, the session's samples."""
    y: Y = None
    weights: Weights = None
    distribution: Distribution | None = None
    """The truth, where it is known, for the expected and the Bayes loss."""
    tolerance: Tolerance = 1e-4


class EvaluationView(View):
    model: str
    n_samples: int | None
    empirical_loss: float | None
    in_sample: bool
    """The samples are those that were fitted, so trust `validation_loss` instead."""
    validation_loss: float | None
    interval: tuple[float, float] | None
    """On new samples, bounds the expected loss at 95%."""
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
    version = service.registry.get(ref)
    reply = predicting.predict(version, body.batch(), body.asked, body.unknown, service.limits)
    if wants_csv(request):
        return csv_reply(prediction_as_csv(reply, version.model.task))
    return json_reply(reply)


@router.post("/models/{ref}/explain", response_model=Explanation, openapi_extra=TAKES_CSV)
def explain(ref: Ref, body: Query, service: TheService) -> Response:
    """A prediction, with each row's reasons."""
    version = service.registry.get(ref)
    return json_reply(
        predicting.explain(version, body.batch(), body.asked, body.unknown, service.limits)
    )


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
