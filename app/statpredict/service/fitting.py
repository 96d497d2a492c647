"""Fitting a session's samples into a new version."""

from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from statpredict.core.budget import claiming
from statpredict.core.packing import pack
from statpredict.errors import NotFound
from statpredict.models.auto import ModelChoice, simplest
from statpredict.models.families.family import Size
from statpredict.models.losses import Loss
from statpredict.models.selection.problem import ProblemSpec
from statpredict.models.selection.splitting.folds import FoldChoice
from statpredict.models.selection.training import Trained, Training
from statpredict.models.tasks import TASKS
from statpredict.service.jobs.job import Runner, Work
from statpredict.service.models import register
from statpredict.service.replies import Reply
from statpredict.service.samples import require_samples, snapshot
from statpredict.service.service import Service
from statpredict.service.sessions import find
from statpredict.store import origins, sessions
from statpredict.store.origins import Origin
from statpredict.store.samples import Snapshot
from statpredict.store.sessions import Session, require_same
from statpredict.studies.rivals import Rival, standing_against


def fit(
    service: Service,
    name: str,
    options: ModelChoice | None,
    validate: bool,
    folds: FoldChoice,
    seed: int,
) -> Work:
    asked = find(service, name)
    chosen = options or asked.definition.options
    check_fit(service, asked, chosen)

    def run(job: Runner) -> Reply:
        session, stored = snapshot(service, name)
        require_same(asked, session)
        spec = spec_of(service, session, seed)
        request = {"model": chosen.model_dump(), "validate": validate, "folds": folds, "seed": seed}
        training = Training(stored.samples, spec, chosen, validate, folds)
        finish = partial(_finish, request, _promoted(service, name, stored))
        content = training.run(job.parallel_map, finish)

        def origin(connection: Connection) -> Session:
            require_same(session, sessions.get(connection, name))
            return session

        job.seal()
        return register(service, name, content, origin)

    return Work(run)


def check_fit(service: Service, session: Session, choice: ModelChoice) -> None:
    """Refuse at once what is sure to be refused when the job has had its turn."""
    schema, options = session.definition.schema, simplest(choice)
    task, ignored = TASKS[schema.task], schema.ignored()
    task.check_options(options)
    require_samples(session)
    types = schema.column_types().items()
    numeric = sum(kind == "numeric" and name not in ignored for name, kind in types)
    with claiming(None):
        task.check_size(Size(session.n_samples, max(numeric, 1), 1), options, service.limits)


def spec_of(service: Service, session: Session, seed: int, loss: Loss | None = None) -> ProblemSpec:
    return ProblemSpec(
        session.definition.schema, loss or session.definition.loss, seed, service.limits
    )


def _promoted(service: Service, name: str, stored: Snapshot) -> tuple[str, Rival] | None:
    try:
        version = service.registry.get(f"{name}@production")
        with service.database.read() as connection:
            serial = origins.next_serial(connection, name, version.number)
    except NotFound:
        return None
    return version.ref, Rival(version.model, Origin(stored, serial))


def _finish(request: dict[str, Any], promoted: tuple[str, Rival] | None, trained: Trained) -> bytes:
    problem, model, held_out = trained
    if promoted is not None:
        model = replace(model, against_promoted=standing_against(*promoted, problem, held_out))
    return pack(model.stamped(request))
