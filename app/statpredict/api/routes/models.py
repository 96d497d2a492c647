"""The registry: immutable versions and their files."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, model_validator

from statpredict.api.http.replies import MAY_ANSWER_LATER, AsJob, Page, View, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import TAKES_CSV, Ids, RowsBody, Weights, X, Y
from statpredict.api.routes import examples
from statpredict.api.routes.parameters import NAME, Cursor, NewName, PageSize, Ref, example
from statpredict.bayes.distributions import Distribution
from statpredict.bayes.rules import bayes_model
from statpredict.core.spec import Spec
from statpredict.models.families import Options
from statpredict.models.given import GivenTask, linear_model
from statpredict.models.losses import Loss, Priors
from statpredict.models.model import Model
from statpredict.models.selection.splitting.scheme import Scheme
from statpredict.models.standing import Standing
from statpredict.service import models, updating
from statpredict.tables.labels import ClassLabel
from statpredict.tables.shapes import TaskName
from statpredict.tables.table import Label

router = router_for("Models")
deletions = router_for("Deleting")

Number = Annotated[float, Field(ge=-1e150, le=1e150)]
FILE: dict[str, Any] = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


class Given(View):
    """The model was given, not fitted."""

    kind: Literal["given"]


class CandidateView(View):
    model: Options
    loss: float
    standard_error: float
    n_samples: int
    """The held-out samples that it was tried on: fewer if it was dropped early."""


class ModelView(View):
    ref: str
    name: str
    version: int
    aliases: list[str]
    task: TaskName
    model: Options | Given
    """Every option as resolved."""
    loss: Loss
    features: list[str]
    """The features that a prediction asks for."""
    read_as: dict[str, str] | None = None
    """How each feature was read, in words. Absent from lists for a version of an early release."""
    ranges: dict[str, tuple[float, float] | None] | None = None
    """Each feature of numbers, with its least and greatest in training where those are known.
    Absent from lists like `read_as`."""
    categories: dict[str, list[str]]
    classes: list[Label] | None
    n_samples: int
    empirical_loss: float | None
    """The loss on the samples that were fitted, which flatters the model."""
    validation_loss: float | None
    """The loss on held-out samples: the figure to expect on new ones."""
    standard_error: float | None
    validation_interval: tuple[float, float] | None
    """Holds the expected loss on new samples 95% of the time."""
    validation: Scheme | None
    """How samples were held out: at random, by a group, or forward in time."""
    against_promoted: Standing | None
    """How it compared, when it was fitted, with the version that `production` pointed at."""
    baseline_loss: float | None
    """The loss of the best constant prediction."""
    parameters: dict[str, Any]
    """One of over 1,000 numbers is null in a list, and one of over 2,000,000 always."""
    candidates: list[CandidateView] | None
    """What `auto` tried, the winner first. The winner has the best probabilities, or is the
    simplest of those that tie, so its `loss` need not be the least."""
    notes: list[str]
    request: dict[str, Any] | None
    """The body of a fit that would make this version again; null for a given model."""
    created_at: datetime | None
    """Null, like `validation` and `request`, for a version of an early release."""


class GivenModel(Spec):
    """Either a distribution, for its Bayes rule, or a task and coefficients."""

    name: NewName
    distribution: Distribution | None = None
    task: GivenTask | None = None
    coefficients: list[list[Number]] | list[Number] | None = None
    """One row for a regression or two classes (the log-odds); otherwise one row a class."""
    intercept: list[Number] | Number | None = None
    features: list[str] | None = None
    classes: list[ClassLabel] | None = None
    """By default -1 and 1 for one row, and otherwise 0, 1, 2 and so on."""
    loss: Loss | None = None

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        linear = (self.coefficients, self.intercept, self.features, self.classes)
        if self.distribution is None and (self.task is None or self.coefficients is None):
            raise ValueError("give a distribution, or a task and coefficients")
        if self.distribution is not None and (
            any(part is not None for part in linear)
            or self.task not in (None, self.distribution.task)
        ):
            raise ValueError("a distribution sets the task, features, classes and coefficients")
        return self

    def build(self) -> Model:
        if self.distribution is not None:
            return bayes_model(self.distribution, self.loss)
        assert self.task is not None
        assert self.coefficients is not None
        return linear_model(
            self.task, self.coefficients, self.intercept, self.features, self.classes, self.loss
        )


class UpdateRequest(RowsBody):
    x: X | None = None
    y: Y = None
    weights: Weights = None
    ids: Ids = None
    priors: Priors | None = None


@router.get("/models", response_model=Page[ModelView])
def list_models(
    service: TheService,
    name: Annotated[str | None, Query(description="Only this name's versions.")] = None,
    cursor: Cursor = "",
    limit: PageSize = 100,
) -> Response:
    """Every version, by name and number."""
    return json_reply(models.page(service, name, cursor, limit))


@router.get("/models/{ref}", response_model=ModelView)
def get_model(ref: Ref, service: TheService) -> Response:
    return json_reply(models.describe(service, ref))


@router.post(
    "/models/{ref}/update",
    status_code=201,
    response_model=ModelView,
    responses=MAY_ANSWER_LATER,
    openapi_extra=TAKES_CSV,
)
async def update_model(
    ref: Ref,
    body: Annotated[UpdateRequest, Body(openapi_examples=example(examples.QUERY))],
    service: TheService,
    job: AsJob,
) -> Response:
    """Make a new version of a generative model from new samples, which join the session, or from
    new priors. The old samples are not read, so the new version's losses are null."""
    work = partial(updating.update, service, ref, body.batch_if_any(), body.priors)
    return await job.reply(work, 201)


@router.post("/models", status_code=201, response_model=ModelView)
def give_model(
    body: Annotated[
        GivenModel,
        Body(openapi_examples=example({"name": "best", "distribution": examples.DISTRIBUTION})),
    ],
    service: TheService,
) -> Response:
    """Register a model that is given, not fitted."""
    return json_reply(models.give(service, body.name, body.build()), 201)


@router.get("/models/{ref}/export", response_class=Response, responses={200: FILE})
def export_model(ref: Ref, service: TheService) -> Response:
    """The model as one file, with no pickle. A k-NN model's file holds its samples."""
    exact, content = models.export_file(service, ref)
    headers = {"Content-Disposition": f'attachment; filename="{exact}.statpredict"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post(
    "/models/import",
    status_code=201,
    response_model=ModelView,
    openapi_extra={"requestBody": {"required": True, **FILE}},
)
async def import_model(
    name: Annotated[str, Query(pattern=NAME, openapi_examples=example(examples.COPY))],
    request: Request,
    service: TheService,
) -> Response:
    """Register an exported file as the next version of a name that is not a session's."""
    view = await run_in_threadpool(models.import_file, service, name, await request.body())
    return json_reply(view, 201)


@deletions.delete("/models/{ref}", status_code=204, response_class=Response)
def delete_model(
    ref: Annotated[str, Path(max_length=90, description="A fit's `ref`, such as `fruit@1`.")],
    service: TheService,
) -> None:
    """Takes a version number, which is never used again. Refused while an alias points at it."""
    models.delete(service, ref)
