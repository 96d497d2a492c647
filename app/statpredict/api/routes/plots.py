"""Pictures of models and studies."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Path, Query, Request, Response

from statpredict.api.http.replies import LongWork
from statpredict.api.http.routing import TheService, router_for
from statpredict.api.http.validation import validated
from statpredict.api.routes.parameters import Ref, example
from statpredict.bayes.distributions import Distribution
from statpredict.core.spec import Spec
from statpredict.errors import Invalid, Malformed
from statpredict.models.losses import Loss, Priors
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import plots
from statpredict.service.jobs.job import Work
from statpredict.service.plots import Format, Output, Picture, PlotRequest
from statpredict.tables.json.body import decode_json

router = router_for("Pictures")

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
# An SVG that is opened by itself is a page of this origin, and it holds users' text.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PICTURE: dict[int | str, dict[str, Any]] = {
    200: {"description": "The picture.", "content": {kind: {} for kind in _MEDIA_TYPES.values()}}
}

# The API page would show an SVG as its source text.
FileFormat = Annotated[Format, Query(alias="format", openapi_examples=example("png"))]
Narrow = Annotated[bool, Query(description="Lay it out for a phone, with the legend above.")]


def _text(description: str) -> Any:
    return Query(description=description)


def _cost(mistake: str) -> Any:
    return Query(gt=0, le=1e100, description=f"With two classes, the cost of {mistake}.")


class _JsonOptions(Spec):
    loss: Loss | None = None
    priors: Priors | None = None
    distribution: Distribution | None = None


@router.get("/models/{ref}/plots/{picture}", response_class=Response, responses=_PICTURE)
async def draw_model(
    ref: Ref,
    picture: Annotated[Picture, Path(openapi_examples=example("regions"))],
    service: TheService,
    http_request: Request,
    file_format: FileFormat = "svg",
    narrow: Narrow = False,
    x: Annotated[str | None, _text("The feature across `regions`, `effect` or `fit`.")] = None,
    y: Annotated[str | None, _text("The feature up `regions`.")] = None,
    level: Annotated[
        float | None, Query(gt=0, lt=1, description="The interval of `fit`; 0.9 by default.")
    ] = None,
    depth: Annotated[
        int | None, Query(ge=1, description="The levels of `tree` to show; 3 by default.")
    ] = None,
    loss: Annotated[str | None, _text("A loss, as JSON, in place of the model's.")] = None,
    false_negative: Annotated[float | None, _cost("missing a positive")] = None,
    false_positive: Annotated[float | None, _cost("a false alarm")] = None,
    priors: Annotated[str | None, _text("Priors, as JSON, in place of the model's.")] = None,
    distribution: Annotated[
        str | None, _text("A distribution, as JSON, whose Bayes boundary or true mean to add.")
    ] = None,
) -> Response:
    """A classifier has `regions`, `effect`, `margins` and `confusion`, a regression has `fit`, and
    a tree also has `tree`. By default they show the features that move the predictions most."""

    def prepare() -> Work:
        given = _from_json(loss=loss, priors=priors, distribution=distribution)
        costs = {"false_negative": false_negative, "false_positive": false_positive}
        mistakes = {name: cost for name, cost in costs.items() if cost is not None}
        asked = PredictOptions(given.loss, given.priors, level)
        request = PlotRequest(picture, asked, mistakes, given.distribution, x, y, depth)
        return plots.model_picture(service, ref, request, Output(file_format, narrow))

    return await _reply(LongWork(service, http_request), prepare, file_format)


@router.get("/studies/{study_id}/plot", response_class=Response, responses=_PICTURE)
async def draw_study(
    study_id: str,
    service: TheService,
    http_request: Request,
    file_format: FileFormat = "svg",
    narrow: Narrow = False,
) -> Response:
    """Take the id from a study's reply."""
    prepare = partial(plots.study_picture, service, study_id, Output(file_format, narrow))
    return await _reply(LongWork(service, http_request), prepare, file_format)


def _from_json(**texts: str | None) -> _JsonOptions:
    document = {}
    for name, text in texts.items():
        try:
            document[name] = None if text is None else decode_json(text.encode())
        except Malformed as error:
            raise Invalid(str(error).replace("The body", f"`{name}`", 1)) from None
    options: _JsonOptions = validated(_JsonOptions, document)
    return options


async def _reply(job: LongWork, prepare: Callable[[], Work], file_format: Format) -> Response:
    content = (await job.result(prepare))["content"]
    return Response(content, 200, {"Content-Security-Policy": _POLICY}, _MEDIA_TYPES[file_format])
