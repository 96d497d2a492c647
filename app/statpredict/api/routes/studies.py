"""Studies: which model, would more data help, and how low could the loss be."""

from typing import Annotated, Any

from fastapi import Body, Response
from pydantic import Field

from statpredict.api.http.replies import MAY_ANSWER_LATER, AsJob, Page, View, json_reply
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.rows import TAKES_CSV, Ids, RowsBody, Weights, X, Y
from statpredict.api.routes import examples
from statpredict.api.routes.parameters import Cursor, NewName, PageSize, Seed, example
from statpredict.api.routes.sessions import Folds
from statpredict.api.routes.study_views import (
    AnyStudy,
    BayesBounds,
    Comparison,
    Decomposition,
    Diagnosis,
    LearningCurves,
)
from statpredict.bayes.distributions import Distribution
from statpredict.core.spec import Spec
from statpredict.errors import Invalid
from statpredict.models.auto import ModelChoice
from statpredict.models.families.options import Count
from statpredict.models.losses import Loss
from statpredict.models.selection.search import LEAST_TO_VALIDATE
from statpredict.service import monitoring, studies
from statpredict.service.jobs.job import Work
from statpredict.service.service import Service
from statpredict.service.study_input import StudyInput, study_input_of
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.labels import listed

router = router_for("Studies")
deletions = router_for("Deleting")

_MOST_LISTED = 50

Models = Annotated[list[ModelChoice], Field(min_length=1, max_length=_MOST_LISTED)]
Sizes = Annotated[list[Count], Field(min_length=1, max_length=_MOST_LISTED)]
Refs = Annotated[list[str], Field(min_length=1, max_length=_MOST_LISTED)]
Repeats = Annotated[int, Field(ge=2, le=10_000, description="How many training sets to fit.")]


class StudyRequest(Spec):
    session: NewName | None = None
    """The session whose samples are studied."""
    distribution: Distribution | None = None
    """A known distribution, in place of a session."""
    loss: Loss | None = None
    """By default the session's, or the task's."""
    seed: Seed = 0

    def study_input(self, service: Service) -> StudyInput:
        return study_input_of(service, self.session, self.distribution, self.loss, self.seed)


class SamplesRequest(StudyRequest):
    n: Annotated[Count, Field(ge=LEAST_TO_VALIDATE)] | None = None
    """With a distribution: how many samples to draw from it."""


class CompareRequest(SamplesRequest, RowsBody):
    models: Models | None = None
    """By default, each family's usual candidates."""
    folds: Folds = None
    refs: Refs | None = None
    """Fitted versions to compare on the new rows `x` and `y`, in place of a session."""
    x: X | None = None
    y: Y = None
    weights: Weights = None
    ids: Ids = None
    unknown: Unknown = None

    def work(self, service: Service) -> Work:
        batch = self.batch_if_any()
        if self.refs is None and batch is None:
            return studies.comparison(self.study_input(service), self.n, self.models, self.folds)
        if self.refs is None or batch is None:
            raise Invalid(
                "Comparing fitted versions takes their `refs`, with new rows `x` and `y`."
            )
        for_fitting = ("session", "distribution", "n", "models", "folds")
        if extra := [name for name in for_fitting if getattr(self, name) is not None]:
            raise Invalid(f"With `refs` nothing is fitted, so leave out {listed(extra)}.")
        return monitoring.comparison_of_versions(service, self.refs, batch, self.loss, self.unknown)


class RefittingRequest(StudyRequest):
    models: Models | None = None
    """By default the session's model, or `auto`."""


class CurveRequest(RefittingRequest):
    sizes: Sizes | None = None
    """Numbers of training samples. On a session they are fewer than it has, and by default
    double up to three fifths of them."""
    repeats: Repeats = 20


class BiasVarianceRequest(RefittingRequest):
    n: Count | Sizes | None = None
    """The size of each training set, or a list of sizes. On a session, by default all of the
    samples that are not held out."""
    repeats: Repeats = 100


class DiagnoseRequest(SamplesRequest):
    ref: str | None = None
    """A fitted version to judge, on its session's samples. By default, the one that is served."""
    model: ModelChoice | None = None
    """Options to judge in place of a version. With neither, the session's, or `auto`."""

    def work(self, service: Service) -> Work:
        if self.ref is None:
            return studies.diagnosis(self.study_input(service), self.n, self.model, None)
        extra = [name for name in ("distribution", "n", "model") if getattr(self, name)]
        if self.session not in (None, self.ref.partition("@")[0]):
            extra.append("session")
        if extra:
            raise Invalid(f"`ref` gives the model and its samples, so leave out {listed(extra)}.")
        return studies.diagnosis_of_version(service, self.ref, self.loss, self.seed)


class StudySummary(View):
    id: str
    kind: str
    created_at: str | None
    """Null for a study of format 1."""
    names: list[str]
    """The sessions and models that were studied."""


def _body(**request: object) -> Any:
    return Body(openapi_examples=example(request))


_TWO_MODELS = [{"kind": "generative"}, {"kind": "tree", "prune": 0}]
_OF_SESSION = {"session": examples.NAME}
_OF_DISTRIBUTION = {"distribution": examples.DISTRIBUTION, "models": _TWO_MODELS}


@router.post(
    "/studies/compare",
    response_model=Comparison,
    responses=MAY_ANSWER_LATER,
    openapi_extra=TAKES_CSV,
)
async def compare(
    body: Annotated[CompareRequest, _body(**_OF_SESSION)], service: TheService, job: AsJob
) -> Response:
    """Which model is best? Validates each on the same folds, or tests versions on new rows."""
    return await job.reply(lambda: body.work(service))


@router.post("/studies/learning-curve", response_model=LearningCurves, responses=MAY_ANSWER_LATER)
async def learning_curve(
    body: Annotated[CurveRequest, _body(**_OF_DISTRIBUTION, sizes=[10, 30, 100, 300])],
    service: TheService,
    job: AsJob,
) -> Response:
    """Would more data help? Each model's loss against the number of training samples."""
    return await job.reply(
        lambda: studies.curves(body.study_input(service), body.models, body.sizes, body.repeats)
    )


@router.post("/studies/bias-variance", response_model=Decomposition, responses=MAY_ANSWER_LATER)
async def bias_variance(
    body: Annotated[BiasVarianceRequest, _body(**_OF_DISTRIBUTION, n=30)],
    service: TheService,
    job: AsJob,
) -> Response:
    """Is the model too rigid or too flexible? Divides its loss into noise, bias and variance."""
    sizes = [body.n] if isinstance(body.n, int) else body.n
    return await job.reply(
        lambda: studies.decomposition(body.study_input(service), body.models, sizes, body.repeats)
    )


@router.post("/studies/bayes-bounds", response_model=BayesBounds, responses=MAY_ANSWER_LATER)
async def bayes_bounds(
    body: Annotated[SamplesRequest, _body(**_OF_SESSION)], service: TheService, job: AsJob
) -> Response:
    """How low could any model's loss be? An estimate from samples alone."""
    return await job.reply(lambda: studies.bounds(body.study_input(service), body.n))


@router.post("/studies/diagnose", response_model=Diagnosis, responses=MAY_ANSWER_LATER)
async def diagnose(
    body: Annotated[DiagnoseRequest, _body(**_OF_SESSION)], service: TheService, job: AsJob
) -> Response:
    """What would help most: more data, another model or better features?"""
    return await job.reply(lambda: body.work(service))


@router.get("/studies", response_model=Page[StudySummary])
def list_studies(service: TheService, cursor: Cursor = "", limit: PageSize = 100) -> Response:
    """The newest first."""
    return json_reply(studies.page(service, cursor, limit))


@router.get("/studies/{study_id}", response_model=AnyStudy)
def get_study(study_id: str, service: TheService) -> Response:
    """Take the id from a study's reply."""
    return json_reply(studies.find(service, study_id))


@deletions.delete("/studies/{study_id}", status_code=204, response_class=Response)
def delete_study(study_id: str, service: TheService) -> None:
    """Take the id from a study's reply."""
    studies.delete(service, study_id)
