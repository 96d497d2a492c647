"""Pictures: the server checks the request, and a job worker draws."""

from functools import partial
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from app.bayes.distributions import Distribution
from app.bayes.features import predictor_for
from app.bayes.rules import in_model_order
from app.errors import Invalid
from app.models.losses import BinaryCosts
from app.models.model import Model
from app.models.tasks.task import Terms
from app.models.tree.predictor import TreePredictor
from app.service import studies
from app.service.jobs.job import Runner, Work
from app.service.predicting import check_terms
from app.service.replies import Reply
from app.service.samples import snapshot
from app.service.service import Service
from app.store.registry import Version
from app.store.samples import Snapshot
from app.tables.labels import listed, positions_of
from app.tables.text import name_key, quoted

Picture = Literal["regions", "fit", "margins", "confusion", "tree"]
Format = Literal["svg", "png"]

_BY_TASK: dict[str, tuple[Picture, ...]] = {
    "classification": ("regions", "margins", "confusion"),
    "regression": ("fit",),
    "sequence": ("confusion",),
    "ranking": ("confusion",),
}
_OWN_OPTIONS: dict[str, tuple[Picture, ...]] = {
    "x": ("regions", "fit"),
    "y": ("regions",),
    "level": ("fit",),
    "depth": ("tree",),
}


class Wish(NamedTuple):
    """What a request asks of a model's picture."""

    picture: Picture
    terms: Terms
    mistakes: dict[str, float]
    """`false_negative` and `false_positive`, where they were given in place of a loss."""
    distribution: Distribution | None
    x: str | None
    y: str | None
    depth: int | None


def model_picture(service: Service, ref: str, wish: Wish, file_format: Format) -> Work:
    version = service.registry.get(ref)
    model = version.model
    _check_applies(version, wish)
    wish = wish._replace(terms=_terms(model, wish), distribution=_distribution(model, wish))
    features = _features(model, wish)
    fitted_here = version.session_revision is not None
    if wish.picture != "tree" and not fitted_here and wish.distribution is None:
        raise Invalid(
            f"Model {version.ref!r} was not fitted here, so it has no samples to draw. "
            "Give a `distribution` to draw some from."
        )

    def run(job: Runner) -> Reply:
        needs_samples = fitted_here and wish.picture != "tree"
        stored = snapshot(service, version.name)[1] if needs_samples else None
        task = partial(_draw_model, version.ref, model, stored, wish, features, file_format)
        return {"content": job.spread([task])[0]}

    return Work(run)


def study_picture(service: Service, study_id: str, file_format: Format) -> Work:
    task = partial(_draw_study, studies.find(service, study_id), file_format)
    return Work(lambda job: {"content": job.spread([task])[0]})


def _check_applies(version: Version, wish: Wish) -> None:
    model = version.model
    pictures = _BY_TASK[model.task]
    if isinstance(model.predictor, TreePredictor):
        pictures += ("tree",)
    if wish.picture not in pictures:
        raise Invalid(
            f"The picture {wish.picture!r} does not apply to {model.task} model {version.ref!r}, "
            f"which has {listed(pictures)}."
        )
    given = {"x": wish.x, "y": wish.y, "level": wish.terms.level, "depth": wish.depth}
    for option, owners in _OWN_OPTIONS.items():
        if given[option] is not None and wish.picture not in owners:
            raise Invalid(f"`{option}` applies to {listed(owners)}, not to {wish.picture!r}.")


def _terms(model: Model, wish: Wish) -> Terms:
    terms = wish.terms
    if wish.mistakes:
        if terms.loss is not None:
            raise Invalid("Give either `loss`, or `false_negative` and `false_positive`.")
        if len(model.classes) != 2:
            raise Invalid(
                "`false_negative` and `false_positive` need two classes; "
                f"the model has {len(model.classes):,}."
            )
        positive = model.loss.positive if isinstance(model.loss, BinaryCosts) else model.classes[1]
        costs = BinaryCosts(kind="binary_costs", positive=positive, **wish.mistakes)
        terms = terms._replace(loss=costs)
    check_terms(model, terms)
    if model.classes:
        model.rule(terms.loss, terms.priors)  # Refuses costs and priors of other classes.
    elif terms.priors is not None:
        raise Invalid("Priors apply to classes, and a regression has none.")
    return terms


def _distribution(model: Model, wish: Wish) -> Distribution | None:
    """The request's, or else the model's own, once it is known to match the model."""
    distribution = wish.distribution
    if distribution is None:
        if model.distribution is None:
            return None
        distribution = TypeAdapter(Distribution).validate_json(model.distribution)
    if distribution.task != model.task:
        raise Invalid(
            f"The distribution is for {distribution.task}; the model is for {model.task}."
        )
    if not model.blueprint.all_numeric:
        raise Invalid("A distribution can be drawn only for a model whose features are numeric.")
    predictor_for(model, distribution.law())  # Refuses another number of features.
    if (positions_of(model.classes, distribution.labels) < 0).any():
        raise Invalid(
            f"The distribution's classes are {listed(distribution.labels)}; "
            f"the model's are {listed(model.classes)}."
        )
    return in_model_order(distribution)  # Ties go to the later class.


def _features(model: Model, wish: Wish) -> tuple[int | None, int | None]:
    """The places of the features that the request chose."""
    names = model.blueprint.names
    places = {name_key(name): place for place, name in enumerate(names)}
    for name in (wish.x, wish.y):
        if name is not None and name_key(name) not in places:
            raise Invalid(f"The model uses no feature {quoted(name)}; it uses {listed(names)}.")
    x, y = (None if name is None else places[name_key(name)] for name in (wish.x, wish.y))
    if y is not None and len(names) == 1:
        raise Invalid("The model has one feature, so there is no `y` to choose.")
    if y is not None and x == y:
        raise Invalid(f"`x` and `y` are both {quoted(names[y])}; choose two features.")
    return x, y


def _draw_model(
    ref: str,
    model: Model,
    stored: Snapshot | None,
    wish: Wish,
    features: tuple[int | None, int | None],
    file_format: Format,
) -> bytes:
    from app.plots.canvas import render
    from app.service.scenes import models, tree
    from app.service.scenes.subject import Subject

    subject = Subject(ref, model, wish.terms, stored, wish.distribution)
    scenes = {
        "regions": partial(models.draw_regions, subject, *features),
        "fit": partial(models.draw_fit, subject, features[0]),
        "margins": partial(models.draw_margins, subject),
        "confusion": partial(models.draw_confusion, subject),
        "tree": partial(tree.draw_tree, subject, wish.depth),
    }
    return render(scenes[wish.picture], file_format)


def _draw_study(study: Reply, file_format: Format) -> bytes:
    from app.plots.canvas import render
    from app.service.scenes.studies import draw_study

    return render(partial(draw_study, study), file_format)
