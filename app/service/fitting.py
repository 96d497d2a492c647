"""Fitting a session's samples into a new version."""

from functools import partial

from sqlalchemy import Connection

from app.core.packing import pack
from app.errors import Conflict
from app.models.family import Size
from app.models.folds import FoldChoice
from app.models.losses import Loss
from app.models.options import Options
from app.models.problem import Setting
from app.models.tasks import TASKS
from app.models.training import train
from app.service.jobs.job import Runner, Work
from app.service.models import register
from app.service.replies import Reply
from app.service.samples import require_samples, snapshot
from app.service.service import Service
from app.service.sessions import find
from app.store import sessions
from app.store.samples import Snapshot
from app.store.sessions import Session


def fit(
    service: Service,
    name: str,
    options: Options | None,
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
        setting = setting_of(service, session, seed)
        (content,) = job.spread([partial(_train, stored, setting, chosen, validate, folds)])

        def origin(connection: Connection) -> Session:
            require_same(session, sessions.get(connection, name))
            return session

        job.seal()
        return register(service, name, content, origin)

    return Work(run)


def check_fit(service: Service, session: Session, options: Options) -> None:
    """Refuse at once what is sure to be refused when the job has had its turn."""
    schema = session.definition.schema
    task, ignored = TASKS[schema.task], schema.ignored()
    task.check_options(options)
    require_samples(session)
    types = schema.column_types().items()
    numeric = sum(kind == "numeric" and name not in ignored for name, kind in types)
    task.check_size(Size(session.n_samples, max(numeric, 1), 1), options, service.limits)


def setting_of(service: Service, session: Session, seed: int, loss: Loss | None = None) -> Setting:
    return Setting(session.definition.schema, loss or session.definition.loss, seed, service.limits)


def require_same(then: Session, now: Session) -> None:
    if now.key != then.key:
        raise Conflict(f"Session {then.name!r} was deleted and made again while the job ran.")


def _train(
    stored: Snapshot, setting: Setting, options: Options, validate: bool, folds: FoldChoice
) -> bytes:
    return pack(train(stored.samples(), setting, options, validate, folds))
