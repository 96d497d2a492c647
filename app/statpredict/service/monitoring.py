"""Studies of fitted versions: how they compare, whether they still hold, and what drives them."""

from collections.abc import Sequence
from functools import partial

from statpredict.core.parallel import ParallelMap
from statpredict.errors import Invalid
from statpredict.models.evaluation import require_labels
from statpredict.models.losses import Loss
from statpredict.models.selection.problem import ProblemSpec
from statpredict.models.tasks import TASKS
from statpredict.service.fitting import spec_of
from statpredict.service.jobs.job import Work
from statpredict.service.origins import origins_of, require_origin
from statpredict.service.replies import Reply
from statpredict.service.service import Service
from statpredict.service.sessions import find
from statpredict.service.studies import kept
from statpredict.store.registry import Version
from statpredict.studies.importance import importance_by_refits, importance_on_rows
from statpredict.studies.monitor import monitor
from statpredict.studies.new_rows import NewRows
from statpredict.studies.rivals import Rival, compare_versions
from statpredict.tables.batch import Batch
from statpredict.tables.encoding.blueprint import Unknown
from statpredict.tables.labels import listed


def comparison_of_versions(
    service: Service, refs: Sequence[str], batch: Batch, loss: Loss | None, unknown: Unknown
) -> Work:
    versions = {version.ref: version for version in map(service.registry.get, refs)}
    first, *others = (version.model for version in versions.values())
    if any(model.task != first.task for model in others):
        raise Invalid(f"The models {listed(list(versions))} are not all for the same task.")
    if loss is None and any(model.loss != first.loss for model in others):
        raise Invalid("The models were fitted under different losses; give a `loss` for all.")
    common = loss or first.loss
    TASKS[first.task].check_loss(common)

    def study(parallel_map: ParallelMap) -> Reply:
        origins = origins_of(service, *versions.values())
        entrants = {
            ref: Rival(version.model, origin)
            for (ref, version), origin in zip(versions.items(), origins, strict=True)
        }
        found = compare_versions(entrants, batch, common, unknown, service.limits, parallel_map)
        return found | {"bayes_loss": None}

    return kept(service, "compare", common, study)


def monitoring(service: Service, ref: str, batch: Batch | None) -> Work:
    version = service.registry.get(ref)
    model = version.model
    rows = None if batch is None else NewRows.read(model, batch, service.limits)

    def study(parallel_map: ParallelMap) -> Reply:
        history = None
        if rows is None:
            history = require_origin(service, version)
        elif rows.labelled or model.profile is None:
            (history,) = origins_of(service, version)
        spec = None if history is None else _spec(service, version, 0)
        (found,) = parallel_map([partial(monitor, model, rows, history, spec)])
        return {"model": version.ref, **found}

    return kept(service, "monitor", model.loss, study)


def importance(
    service: Service, ref: str, batch: Batch | None, repeats: int | None, seed: int
) -> Work:
    version = service.registry.get(ref)
    model = version.model
    rows = None if batch is None else NewRows.read(model, batch, service.limits)
    if rows is not None:
        require_labels(rows.samples)

    def study(parallel_map: ParallelMap) -> Reply:
        if rows is not None:
            (history,) = origins_of(service, version)
            found = importance_on_rows(model, rows, history, seed, repeats, parallel_map)
        else:
            history, spec = require_origin(service, version), _spec(service, version, seed)
            found = importance_by_refits(model, history, spec, repeats, parallel_map)
        return {"model": version.ref, **found}

    return kept(service, "importance", model.loss, study)


def _spec(service: Service, version: Version, seed: int) -> ProblemSpec:
    return spec_of(service, find(service, version.name), seed, version.model.loss)
