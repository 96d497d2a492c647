"""A model's loss on samples and under a distribution."""

from functools import partial

from statpredict.bayes.distributions import Distribution
from statpredict.bayes.loss import bayes_loss, expected_loss
from statpredict.errors import Conflict
from statpredict.models.evaluation import Evaluation, evaluate, scored
from statpredict.models.model import Model
from statpredict.models.tasks.task import PredictOptions
from statpredict.service.distributions import is_brief
from statpredict.service.jobs.job import Work
from statpredict.service.predicting import check_predict_options, outputs_for, read
from statpredict.service.replies import Reply
from statpredict.service.samples import snapshot
from statpredict.service.service import Service
from statpredict.store.registry import Version
from statpredict.tables.batch import Batch
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.table import Samples

_UNDER_A_DISTRIBUTION = ("expected_loss", "bayes_loss", "excess_loss")


def evaluate_model(
    service: Service,
    ref: str,
    batch: Batch | None,
    asked: PredictOptions,
    unknown: Unknown,
    distribution: Distribution | None,
    tolerance: float,
) -> Work:
    version = service.registry.get(ref)
    model = version.model
    check_predict_options(model, asked)
    reply: Reply = {"model": version.ref, **dict.fromkeys(Evaluation._fields)}
    reply |= {"in_sample": False, "validation_loss": None, **dict.fromkeys(_UNDER_A_DISTRIBUTION)}
    if batch is not None:
        reply |= _on_samples(
            service, model, read(model, batch, asked, service.limits), asked, unknown
        )
    elif version.session_revision is not None or distribution is None:
        reply |= _in_sample(service, version, asked, unknown)
    if distribution is None:
        return Work(lambda _: reply, is_brief=True)
    task = partial(_under_distribution, model, distribution, asked, tolerance)
    return Work(lambda job: reply | job.parallel_map([task])[0], is_brief(distribution, model))


def training_samples(service: Service, version: Version) -> Samples:
    """The samples of the session that the version was fitted in, as they are now."""
    if version.session_revision is None:
        raise Conflict(
            f"Model {version.ref!r} was not fitted here, so it has no samples; send some."
        )
    return snapshot(service, version.name)[1].samples()


def _in_sample(
    service: Service, version: Version, asked: PredictOptions, unknown: Unknown
) -> Reply:
    model, samples = version.model, training_samples(service, version)
    as_validated = asked.priors is None and asked.loss in (None, model.loss)
    return _on_samples(service, model, samples, asked, unknown or "impute") | {
        "in_sample": True,
        "interval": None,
        "validation_loss": model.validation_loss if as_validated else None,
    }


def _on_samples(
    service: Service, model: Model, samples: Samples, asked: PredictOptions, unknown: Unknown
) -> Reply:
    rows = scored(model, samples, unknown)
    reply = evaluate(model, rows, outputs_for(model, rows.x, service.limits), asked)._asdict()
    confusion = reply["confusion"]
    if confusion is not None and (rows.weights == 1).all():
        reply["confusion"] = confusion.astype(int)
    return reply | {"classes": reply["classes"] or None}


def _under_distribution(
    model: Model, distribution: Distribution, asked: PredictOptions, tolerance: float
) -> Reply:
    expected = expected_loss(model, distribution, asked.loss, asked.priors, tolerance)
    least, _ = bayes_loss(distribution, asked.loss or model.loss, tolerance)
    # No model beats the Bayes rule: a negative difference is the two estimates' error.
    excess = max(expected.value - least.value, 0.0)
    return dict(zip(_UNDER_A_DISTRIBUTION, (expected, least, excess), strict=True))
