"""Sessions: a task, a model's options and a loss, with samples to fit them on."""

from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import Body, Response
from pydantic import Field

from statpredict.api.http.replies import MAY_ANSWER_LATER, AsJob, Page, View, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.routes import examples
from statpredict.api.routes.models import ModelView
from statpredict.api.routes.parameters import Cursor, Name, NewName, PageSize, Seed, example
from statpredict.bayes.distributions import Distribution
from statpredict.core.spec import Spec
from statpredict.models.auto import AUTO, ModelChoice
from statpredict.models.losses import Loss
from statpredict.service import fitting, sessions
from statpredict.tables.labels import ClassLabel
from statpredict.tables.schema import Kind, Role, Schema
from statpredict.tables.shapes import TaskName
from statpredict.tables.table import Label

router = router_for("Sessions")
fits = router_for("Fitting")
deletions = router_for("Deleting")

Folds = Annotated[int, Field(ge=2, le=1000)] | Literal["time"] | None
Bound = Annotated[float, Field(ge=-1e150, le=1e150)] | None


class NewSession(Spec):
    task: TaskName
    model: ModelChoice = AUTO
    name: NewName | None = None
    """Made up if absent."""
    loss: Loss | None = None
    """By default squared, zero-one, Kendall or Hamming loss, as the task calls for."""
    target: str | None = None
    """What `y` is called in pictures. By default, as the first file names it."""
    features: list[str] | None = None
    """By default named by the first samples, or else x0, x1 and so on."""
    categorical: list[str] = Field(default_factory=list)
    """Features whose numbers are codes for categories."""
    text: list[str] = Field(default_factory=list)
    """Features to read as free text, even where they show no relation to the target."""
    ignore: list[str] = Field(default_factory=list)
    """Features that are stored but not fitted."""
    classes: list[ClassLabel] | None = None
    """The classes' order, by default sorted. Other labels are then refused."""
    positive: ClassLabel | None = None
    """The class that goes last, and that a positive score stands for."""
    group: str | None = None
    """The feature whose rows are held out together, such as a patient. It is not fitted. If absent,
    a column named like an id whose values repeat; null turns that guess off."""
    time: str | None = None
    """The date or number that orders the rows: each block is validated on those before it. If
    absent, a date by which the rows arrive sorted; null turns that guess off."""
    range: Annotated[list[Bound], Field(min_length=2, max_length=2)] | None = None
    """The least and greatest value of a regression's target, which bound its predictions and
    intervals. Either end may be null."""
    distribution: Distribution | None = None
    """Where the samples come from, if known: the default for `evaluate`, studies and pictures."""

    def table_schema(self) -> Schema:
        return Schema(
            self.task,
            features=None if self.features is None else tuple(self.features),
            target=self.target,
            categorical=tuple(self.categorical),
            text=tuple(self.text),
            ignore=tuple(self.ignore),
            classes=None if self.classes is None else tuple(self.classes),
            positive=self.positive,
            group=self.group,
            time=self.time,
            guesses=tuple(role for role in get_args(Role) if role not in self.model_fields_set),
            range=None if self.range is None else (self.range[0], self.range[1]),
        )


class SessionView(View):
    name: str
    task: TaskName
    model: ModelChoice
    loss: Loss
    target: str | None
    features: list[str] | None
    categorical: list[str]
    text: list[str]
    ignore: list[str]
    classes: list[Label] | None
    positive: Label | None
    group: str | None
    time: str | None
    guesses: list[Role]
    """Which of `group` and `time` each fit looks for by itself."""
    range: tuple[float | None, float | None] | None
    distribution: Distribution | None
    types: dict[str, Kind | None]
    """Each feature's type; null while all of its values have been missing."""
    units: dict[str, str]
    """The sign, such as `%` or `$`, that a file wrote on a column's numbers. 12% is 0.12."""
    n_samples: int
    latest_version: int | None


class FitRequest(Spec):
    model: ModelChoice | None = None
    """Replaces the session's options for this fit."""
    validates: bool = Field(True, alias="validate")
    """Measure the loss on held-out samples, and calibrate intervals and sets."""
    folds: Folds = None
    """By default five; "time" validates each block of samples on those that came before it, even
    in a session that has no `time`."""
    seed: Seed = 0


@router.post("/sessions", status_code=201, response_model=SessionView)
def create_session(
    body: Annotated[NewSession, Body(openapi_examples=example(examples.SESSION))],
    service: TheService,
) -> Response:
    """Start here. A session holds samples, and each fit of them adds a model of the same name."""
    view = sessions.create(
        service, body.name, body.table_schema(), body.model, body.loss, body.distribution
    )
    return json_reply(view, 201, {"Location": f"/v1/sessions/{view['name']}"})


@router.get("/sessions", response_model=Page[SessionView])
def list_sessions(service: TheService, cursor: Cursor = "", limit: PageSize = 100) -> Response:
    return json_reply(sessions.page(service, cursor, limit))


@router.get("/sessions/{name}", response_model=SessionView)
def get_session(name: Name, service: TheService) -> Response:
    return json_reply(sessions.describe(service, name))


@fits.post(
    "/sessions/{name}/fit", status_code=201, response_model=ModelView, responses=MAY_ANSWER_LATER
)
async def fit(
    name: Name,
    service: TheService,
    job: AsJob,
    body: Annotated[FitRequest | None, Body(openapi_examples=example({}))] = None,
) -> Response:
    """Tune, validate and fit the session's samples, and register the model as a new version."""
    body = body or FitRequest()
    work = partial(fitting.fit, service, name, body.model, body.validates, body.folds, body.seed)
    return await job.reply(work, 201)


@deletions.delete("/sessions/{name}", status_code=204, response_class=Response)
def delete_session(name: Name, service: TheService) -> None:
    """Removes its samples and models too. Refused while an alias points at one of them."""
    sessions.delete(service, name)
