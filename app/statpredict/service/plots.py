"""Pictures: the server checks the request, and a job worker draws."""

from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.features import names_in
from statpredict.bayes.rules import in_model_order
from statpredict.errors import Invalid
from statpredict.models.losses import BinaryCosts
from statpredict.models.model import Model
from statpredict.models.tasks import TASKS
from statpredict.models.tasks.task import PredictOptions
from statpredict.service import studies
from statpredict.service.distributions import own_distribution
from statpredict.service.jobs.job import Runner, Work
from statpredict.service.predicting import check_predict_options
from statpredict.service.replies import Reply
from statpredict.service.samples import snapshot
from statpredict.service.service import Service
from statpredict.service.sessions import find
from statpredict.store.registry import Version
from statpredict.store.samples import Snapshot
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.text import name_key, quoted

Picture = Literal["regions", "effect", "fit", "margins", "confusion", "tree"]
Format = Literal["svg", "png"]

_OWN_OPTIONS: dict[str, tuple[Picture, ...]] = {
    "x": ("regions", "effect", "fit"),
    "y": ("regions",),
    "level": ("fit",),
    "depth": ("tree",),
}


class Output(NamedTuple):
    format: Format
    narrow: bool
    """Laid out for a phone."""


class PlotRequest(NamedTuple):
    """What a request asks of a model's picture."""

    picture: Picture
    asked: PredictOptions
    mistakes: dict[str, float]
    """`false_negative` and `false_positive`, where they were given in place of a loss."""
    distribution: Distribution | None
    x: str | None
    y: str | None
    depth: int | None


def model_picture(service: Service, ref: str, request: PlotRequest, output: Output) -> Work:
    version = service.registry.get(ref)
    model = version.model
    _check_applies(version, request)
    request = request._replace(
        asked=_predict_options(model, request),
        distribution=_distribution(service, version, request),
    )
    features = _features(model, request)
    fitted_here = version.session_revision is not None
    if request.picture != "tree" and not fitted_here and request.distribution is None:
        raise Invalid(
            f"Model {version.ref!r} was not fitted here, so it has no samples to draw. "
            "Give a `distribution` to draw some from."
        )

    def run(job: Runner) -> Reply:
        needs_samples = fitted_here and request.picture != "tree"
        stored = snapshot(service, version.name)[1] if needs_samples else None
        target = find(service, version.name).definition.schema.target if fitted_here else None
        task = partial(_draw_model, version.ref, model, stored, target, request, features, output)
        return {"content": job.parallel_map([task])[0]}

    return Work(run)


def study_picture(service: Service, study_id: str, output: Output) -> Work:
    task = partial(_draw_study, studies.find(service, study_id), output)
    return Work(lambda job: {"content": job.parallel_map([task])[0]})


def _check_applies(version: Version, request: PlotRequest) -> None:
    model = version.model
    pictures = TASKS[model.task].pictures_of(model.options)
    if request.picture not in pictures:
        raise Invalid(
            f"The picture {request.picture!r} does not apply to {model.task} model "
            f"{version.ref!r}, which has {listed(pictures)}."
        )
    given = {"x": request.x, "y": request.y, "level": request.asked.level, "depth": request.depth}
    for option, owners in _OWN_OPTIONS.items():
        if given[option] is not None and request.picture not in owners:
            raise Invalid(f"`{option}` applies to {listed(owners)}, not to {request.picture!r}.")


def _predict_options(model: Model, request: PlotRequest) -> PredictOptions:
    asked = request.asked
    if request.mistakes:
        if asked.loss is not None:
            raise Invalid("Give either `loss`, or `false_negative` and `false_positive`.")
        if len(model.classes) != 2:
            raise Invalid(
                "`false_negative` and `false_positive` need two classes; "
                f"the model has {len(model.classes):,}."
            )
        positive = model.loss.positive if isinstance(model.loss, BinaryCosts) else model.classes[1]
        costs = BinaryCosts(kind="binary_costs", positive=positive, **request.mistakes)
        asked = asked._replace(loss=costs)
    check_predict_options(model, asked)
    if model.classes:
        model.rule(asked.loss, asked.priors)  # Refuses costs and priors of other classes.
    elif asked.priors is not None:
        raise Invalid("Priors apply to classes, and a regression has none.")
    return asked


def _distribution(service: Service, version: Version, request: PlotRequest) -> Distribution | None:
    """The request's, or else the version's own, if that can be drawn beside the model."""
    if request.distribution is not None:
        return _drawable(version.model, request.distribution)
    if (own := own_distribution(service, version)) is not None:
        with suppress(Invalid):
            return _drawable(version.model, own)
    return None


def _drawable(model: Model, distribution: Distribution) -> Distribution:
    if distribution.task != model.task:
        raise Invalid(
            f"The distribution is for {distribution.task}; the model is for {model.task}."
        )
    if not model.blueprint.all_numeric:
        raise Invalid("A distribution can be drawn only for a model whose features are numeric.")
    names_in(model, distribution)  # Refuses other features.
    if (positions_of(model.classes, distribution.labels) < 0).any():
        raise Invalid(
            f"The distribution's classes are {listed(distribution.labels)}; "
            f"the model's are {listed(model.classes)}."
        )
    return in_model_order(distribution)  # Ties go to the later class.


def _features(model: Model, request: PlotRequest) -> tuple[int | None, int | None]:
    """The places of the features that the request chose."""
    names = model.blueprint.names
    places = {name_key(name): place for place, name in enumerate(names)}
    for name in (request.x, request.y):
        if name is not None and name_key(name) not in places:
            raise Invalid(f"The model uses no feature {quoted(name)}; it uses {listed(names)}.")
    x, y = (None if name is None else places[name_key(name)] for name in (request.x, request.y))
    if y is not None and len(names) == 1:
        raise Invalid("The model has one feature, so there is no `y` to choose.")
    if y is not None and x == y:
        raise Invalid(f"`x` and `y` are both {quoted(names[y])}; choose two features.")
    return x, y


def _draw_model(
    ref: str,
    model: Model,
    stored: Snapshot | None,
    target: str | None,
    request: PlotRequest,
    features: tuple[int | None, int | None],
    output: Output,
) -> bytes:
    from statpredict.plots.canvas import render
    from statpredict.plots.scenes import effect, models, tree
    from statpredict.plots.scenes.context import PlotContext

    samples = None if stored is None else stored.samples()
    context = PlotContext(ref, model, request.asked, samples, request.distribution, target)
    scenes = {
        "regions": partial(models.draw_regions, context, *features),
        "effect": partial(effect.draw_effect, context, features[0]),
        "fit": partial(models.draw_fit, context, features[0]),
        "margins": partial(models.draw_margins, context),
        "confusion": partial(models.draw_confusion, context),
        "tree": partial(tree.draw_tree, context, request.depth),
    }
    return render(scenes[request.picture], *output)


def _draw_study(study: Reply, output: Output) -> bytes:
    from statpredict.plots.canvas import render
    from statpredict.plots.scenes.studies import draw_study

    return render(partial(draw_study, study), *output)
