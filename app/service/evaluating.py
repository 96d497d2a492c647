"""A model's loss on samples and under a distribution."""

from functools import partial

from app.bayes.distributions import Distribution
from app.bayes.loss import bayes_loss, expected_loss
from app.errors import Conflict
from app.models.evaluation import Evaluation, evaluate, scored
from app.models.model import Model
from app.models.tasks.task import Terms
from app.service.distributions import is_brief
from app.service.jobs.job import Work
from app.service.predicting import check_terms, outputs_for, read
from app.service.replies import Reply
from app.service.samples import snapshot
from app.service.service import Service
from app.store.registry import Version
from app.tables.batch import Batch
from app.tables.blueprint import Unknown
from app.tables.table import Samples

_UNDER_A_DISTRIBUTION = ("expected_loss", "bayes_loss", "excess_loss")


def evaluate_model(
    service: Service,
    ref: str,
    batch: Batch | None,
    terms: Terms,
    unknown: Unknown,
    distribution: Distribution | None,
    tolerance: float,
) -> Work:
    version = service.registry.get(ref)
    model = version.model
    check_terms(model, terms)
    reply: Reply = {"model": version.ref, **dict.fromkeys(Evaluation._fields)}
    reply |= {"in_sample": False, "validation_loss": None, **dict.fromkeys(_UNDER_A_DISTRIBUTION)}
    if batch is not None:
        reply |= _on_samples(
            service, model, read(model, batch, terms, service.limits), terms, unknown
        )
    elif version.session_revision is not None or distribution is None:
        reply |= _in_sample(service, version, terms, unknown)
    if distribution is None:
        return Work(lambda _: reply, is_brief=True)
    task = partial(_under_distribution, model, distribution, terms, tolerance)
    return Work(lambda job: reply | job.spread([task])[0], is_brief(distribution, model))


def training_samples(service: Service, version: Version) -> Samples:
    """The samples of the session that the version was fitted in, as they are now."""
    if version.session_revision is None:
        raise Conflict(
            f"Model {version.ref!r} was not fitted here, so it has no samples; send some."
        )
    return snapshot(service, version.name)[1].samples()


def _in_sample(service: Service, version: Version, terms: Terms, unknown: Unknown) -> Reply:
    model, samples = version.model, training_samples(service, version)
    as_validated = terms.priors is None and terms.loss in (None, model.loss)
    return _on_samples(service, model, samples, terms, unknown or "impute") | {
        "in_sample": True,
        "interval": None,
        "validation_loss": model.validation_loss if as_validated else None,
    }


def _on_samples(
    service: Service, model: Model, samples: Samples, terms: Terms, unknown: Unknown
) -> Reply:
    rows = scored(model, samples, unknown)
    reply = evaluate(model, rows, outputs_for(model, rows.x, service.limits), terms)._asdict()
    confusion = reply["confusion"]
    if confusion is not None and (rows.weights == 1).all():
        reply["confusion"] = confusion.astype(int)
    return reply | {"classes": reply["classes"] or None}


def _under_distribution(
    model: Model, distribution: Distribution, terms: Terms, tolerance: float
) -> Reply:
    expected = expected_loss(model, distribution, terms.loss, terms.priors, tolerance)
    least, _ = bayes_loss(distribution, terms.loss or model.loss, tolerance)
    # No model beats the Bayes rule: a negative difference is the two estimates' error.
    excess = max(expected.value - least.value, 0.0)
    return dict(zip(_UNDER_A_DISTRIBUTION, (expected, least, excess), strict=True))
