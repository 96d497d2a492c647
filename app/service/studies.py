"""Running studies as jobs, and keeping their results."""

from collections.abc import Callable, Sequence
from functools import partial
from uuid import uuid4

import orjson

from app.core.tasks import Spread
from app.errors import Invalid
from app.models.folds import FoldChoice
from app.models.losses import Loss
from app.models.options import Options
from app.models.tasks import TASKS
from app.service.jobs.job import Runner, Work
from app.service.replies import Reply, to_json
from app.service.service import Service
from app.service.subjects import Subject
from app.store import studies
from app.studies.bias_variance import bias_variance
from app.studies.bounds import bayes_bounds
from app.studies.compare import compare, compare_fitted
from app.studies.diagnose import diagnose
from app.studies.learning_curve import learning_curve
from app.studies.sources import Data, Truth
from app.tables.batch import Batch
from app.tables.blueprint import Unknown
from app.tables.labels import listed


def comparison(
    subject: Subject, n: int | None, models: Sequence[Options] | None, folds: FoldChoice
) -> Work:
    subject.check_data(models or (), n)
    return _of_samples(subject, n, "compare", lambda data, run: compare(data, models, folds, run))


def comparison_of_versions(
    service: Service, refs: Sequence[str], batch: Batch, loss: Loss | None, unknown: Unknown
) -> Work:
    models = {version.ref: version.model for version in map(service.registry.get, refs)}
    first, *others = models.values()
    if any(model.task != first.task for model in others):
        raise Invalid(f"The models {listed(list(models))} are not all for the same task.")
    if loss is None and any(model.loss != first.loss for model in others):
        raise Invalid("The models were fitted under different losses; give a `loss` for all.")
    common = loss or first.loss
    TASKS[first.task].check_loss(common)
    study = partial(compare_fitted, models, batch, common, unknown, service.limits)
    return _kept(service, "compare", common, lambda run: {**study(run), "bayes_loss": None})


def curves(subject: Subject, models: Sequence[Options], sizes: Sequence[int], repeats: int) -> Work:
    if (count := subject.n_samples) and max(sizes) >= count:
        raise Invalid(
            f"A size of {max(sizes):,} leaves nothing to score: the session has {count:,} samples."
        )
    subject.check_fits(models, sizes, repeats)
    return _study(
        subject,
        "learning-curve",
        lambda run: learning_curve(subject.source(), models, sizes, repeats, run),
    )


def decomposition(
    subject: Subject, models: Sequence[Options], sizes: Sequence[int] | None, repeats: int
) -> Work:
    subject.require_single_answers("bias-variance")
    count = subject.n_samples
    if sizes is None and count is None:
        raise Invalid("With a distribution, give `n`, the size of each training set.")
    if sizes and count and max(sizes) > count:
        raise Invalid(f"n is {max(sizes):,}, but the session has only {count:,} samples.")
    subject.check_fits(models, sizes or [count or 0], repeats)
    return _study(
        subject,
        "bias-variance",
        lambda run: bias_variance(subject.source(), models, sizes, repeats, run),
    )


def bounds(subject: Subject, n: int | None) -> Work:
    subject.require_single_answers("bayes-bounds")
    if (kind := subject.setting.loss.kind) != "zero_one":
        raise Invalid(
            f"The bounds hold for classification under the loss 'zero_one' only, not {kind!r}."
        )
    subject.check_data((), n)
    return _of_samples(subject, n, "bayes-bounds", bayes_bounds)


def diagnosis(subject: Subject, n: int | None, model: Options | None) -> Work:
    subject.require_single_answers("diagnose")
    options = model or subject.options
    subject.check_data([options], n)
    return _of_samples(subject, n, "diagnose", lambda data, run: diagnose(data, options, run))


def find(service: Service, study_id: str) -> Reply:
    with service.database.read() as connection:
        result: Reply = orjson.loads(studies.get(connection, study_id))
    return result


def delete(service: Service, study_id: str) -> None:
    with service.database.write() as connection:
        studies.delete(connection, study_id)


def _of_samples(
    subject: Subject, n: int | None, kind: str, study: Callable[[Data, Spread], Reply]
) -> Work:
    """A study of samples alone, beside the Bayes loss of the distribution that gave them."""

    def run(spread: Spread) -> Reply:
        least = spread([subject.of.bayes_loss], 0)[0] if isinstance(subject.of, Truth) else None
        return {**study(subject.data(n), spread), "bayes_loss": least}

    return _study(subject, kind, run)


def _study(subject: Subject, kind: str, study: Callable[[Spread], Reply]) -> Work:
    return _kept(subject.service, kind, subject.setting.loss, study)


def _kept(service: Service, kind: str, loss: Loss, study: Callable[[Spread], Reply]) -> Work:
    def run(job: Runner) -> Reply:
        result = {"id": uuid4().hex, "kind": kind, "loss": loss, **study(job.spread)}
        job.seal()
        with service.database.write() as connection:
            studies.add(connection, result["id"], to_json(result))
        return result

    return Work(run)
