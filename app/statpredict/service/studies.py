"""Running studies as jobs, and keeping their results."""

from collections.abc import Callable, Sequence
from uuid import uuid4

import orjson

from statpredict.core.parallel import ParallelMap
from statpredict.errors import Conflict, Invalid
from statpredict.models.auto import ModelChoice
from statpredict.models.losses import Loss
from statpredict.models.selection.splitting.folds import FoldChoice
from statpredict.service.jobs.job import Runner, Work
from statpredict.service.replies import Reply, page_of, to_json
from statpredict.service.service import Service
from statpredict.service.study_input import StudyInput, study_input_of
from statpredict.store import studies
from statpredict.store.clock import cursor_after, rfc_3339
from statpredict.store.registry import Version
from statpredict.studies.bias_variance import bias_variance
from statpredict.studies.bounds import bayes_bounds
from statpredict.studies.compare import compare
from statpredict.studies.diagnose import Subject, diagnose
from statpredict.studies.learning_curve import learning_curve, usual_sizes
from statpredict.studies.sources import Data, Truth


def comparison(
    study_input: StudyInput, n: int | None, models: Sequence[ModelChoice] | None, folds: FoldChoice
) -> Work:
    study_input.check_data(models or (), n)
    return _of_samples(
        study_input, n, "compare", lambda data, run: compare(data, models, folds, run)
    )


def curves(
    study_input: StudyInput,
    models: Sequence[ModelChoice] | None,
    sizes: Sequence[int] | None,
    repeats: int,
) -> Work:
    models, sizes = models or [study_input.options], sizes or usual_sizes(study_input.n_samples)
    study_input = study_input.drawing_afresh()
    if (count := study_input.n_samples) and max(sizes) >= count:
        raise Invalid(
            f"A size of {max(sizes):,} leaves nothing to score: the session has {count:,} samples."
        )
    study_input.check_fits(models, sizes, repeats)
    return _study(
        study_input,
        "learning-curve",
        lambda run: learning_curve(
            study_input.source(), study_input.resolved(models, max(sizes), run), sizes, repeats, run
        ),
    )


def decomposition(
    study_input: StudyInput,
    models: Sequence[ModelChoice] | None,
    sizes: Sequence[int] | None,
    repeats: int,
) -> Work:
    study_input.require_single_answers("bias-variance")
    models = models or [study_input.options]
    if (drawing := study_input.drawing_afresh()) is not study_input:
        own_size = [study_input.n_samples] if study_input.n_samples else None
        study_input, sizes = drawing, sizes or own_size
    count = study_input.n_samples
    if sizes is None and count is None:
        raise Invalid("With a distribution, give `n`, the size of each training set.")
    if sizes and count and max(sizes) > count:
        raise Invalid(f"n is {max(sizes):,}, but the session has only {count:,} samples.")
    study_input.check_fits(models, sizes or [count or 0], repeats)
    return _study(
        study_input,
        "bias-variance",
        lambda run: bias_variance(
            study_input.source(),
            study_input.resolved(models, max(sizes or [0]), run),
            sizes,
            repeats,
            run,
        ),
    )


def bounds(study_input: StudyInput, n: int | None) -> Work:
    study_input.require_single_answers("bayes-bounds")
    study_input.check_data((), n)
    return _of_samples(study_input, n, "bayes-bounds", bayes_bounds)


def diagnosis(
    study_input: StudyInput, n: int | None, model: ModelChoice | None, version: Version | None
) -> Work:
    """Of `model` or `version`; by default of the version that the session serves, if any."""
    study_input.require_single_answers("diagnose")
    if model is None:
        version = version or study_input.served()
    subject = Subject.of(version.model) if version else Subject(model or study_input.options)
    study_input.check_data([subject.choice], n)
    source = study_input.drawing_afresh().of
    truth = source if isinstance(source, Truth) else None
    judged = {"ref": version and version.ref}
    return _of_samples(
        study_input, n, "diagnose", lambda data, run: judged | diagnose(data, subject, truth, run)
    )


def diagnosis_of_version(service: Service, ref: str, loss: Loss | None, seed: int) -> Work:
    version = service.registry.get(ref)
    if version.session_revision is None:
        raise Conflict(f"Model {version.ref!r} was not fitted here, so it has no samples.")
    study_input = study_input_of(service, version.name, None, loss or version.model.loss, seed)
    return diagnosis(study_input, None, None, version)


def find(service: Service, study_id: str) -> Reply:
    with service.database.read() as connection:
        result: Reply = orjson.loads(studies.get(connection, study_id))
    return result


def page(service: Service, cursor: str, limit: int) -> Reply:
    with service.database.read() as connection:
        found = studies.page(connection, cursor, limit + 1)
    return page_of(
        found,
        limit,
        lambda one: one._asdict() | {"created_at": rfc_3339(one.created_at)},
        lambda one: cursor_after(one.created_at, one.id),
    )


def delete(service: Service, study_id: str) -> None:
    with service.database.deleting(in_bulk=True) as connection:
        studies.delete(connection, study_id)
    service.database.scrub()


def _of_samples(
    study_input: StudyInput, n: int | None, kind: str, study: Callable[[Data, ParallelMap], Reply]
) -> Work:
    """A study of samples alone, beside the Bayes loss of the distribution that gave them."""
    truth = study_input.truth

    def run(parallel_map: ParallelMap) -> Reply:
        result = study(study_input.data(n), parallel_map)
        if "bayes_loss" not in result:
            result["bayes_loss"] = parallel_map([truth.bayes_loss], 0)[0] if truth else None
        return result

    return _study(study_input, kind, run)


def _study(study_input: StudyInput, kind: str, study: Callable[[ParallelMap], Reply]) -> Work:
    return kept(study_input.service, kind, study_input.spec.loss, study)


def kept(service: Service, kind: str, loss: Loss, study: Callable[[ParallelMap], Reply]) -> Work:
    """A study as a job whose result is stored."""

    def run(job: Runner) -> Reply:
        result = {"id": uuid4().hex, "kind": kind, "loss": loss, **study(job.parallel_map)}
        job.seal()
        with service.database.write() as connection:
            studies.add(connection, result["id"], kind, to_json(result))
        return result

    return Work(run)
