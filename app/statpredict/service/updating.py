"""A new generative version from new samples or priors, without the old samples."""

from functools import partial

from sqlalchemy import Connection

from statpredict.core.packing import pack
from statpredict.errors import Conflict, Invalid
from statpredict.models.losses import Priors
from statpredict.models.model import Model
from statpredict.models.updating import can_update, updated
from statpredict.service.jobs.job import Runner, Work
from statpredict.service.models import register
from statpredict.service.replies import Reply
from statpredict.service.samples import put
from statpredict.service.service import Service
from statpredict.store import samples, sessions, versions
from statpredict.store.registry import Version
from statpredict.store.sessions import Session
from statpredict.tables.batch import Batch
from statpredict.tables.reading import read_upload
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples

# The work grows with the cube of the columns, and with their square for each row.
_BRIEF_OPERATIONS = 1e8


def update(service: Service, ref: str, batch: Batch | None, priors: Priors | None) -> Work:
    version = service.registry.get(ref)
    model = version.model
    if not can_update(model) or version.session_revision is None:
        raise Conflict(
            "Only a generative classifier with one Gaussian a class, fitted here, can be "
            f"updated, and {version.ref!r} is not one. "
            "Post the samples to its session and fit again."
        )
    if batch is None and priors is None:
        raise Invalid("An update needs samples (`x` and `y`), `priors` or both.")
    with service.database.read() as connection:
        schema = _unchanged_session(connection, version, lock=False).definition.schema
    rows: Samples | None = None
    notes: list[str] = []
    if batch is not None:
        rows, schema, _, notes = read_upload(batch, schema, service.limits)

    def origin(connection: Connection) -> Session:
        session = _unchanged_session(connection, version, lock=True)
        if rows is None:
            return session
        if samples.chunks_holding(
            connection, session, [i for i in rows.ids or () if i is not None]
        ):
            raise Conflict(
                "An update cannot replace a sample, and one of these ids exists already."
            )
        return put(connection, session, rows, schema)

    def run(job: Runner) -> Reply:
        (content,) = job.parallel_map([partial(_updated, model, rows, schema, priors)])
        job.seal()
        reply = register(service, version.name, content, origin)
        return reply | {"notes": [*notes, *reply["notes"]]}

    width = model.predictor.n_columns
    operations = width**2 * (width * len(model.classes) + (0 if rows is None else len(rows)))
    return Work(run, is_brief=operations < _BRIEF_OPERATIONS)


def _unchanged_session(connection: Connection, version: Version, lock: bool) -> Session:
    # A version goes with its session, so this also rules out a new session of the same name.
    versions.require(connection, version.name, version.number)
    session = sessions.get(connection, version.name, lock)
    if session.revision != version.session_revision:
        raise Conflict(
            f"The session's samples have changed since {version.ref!r}; "
            "update its latest version, or fit again."
        )
    return session


def _updated(model: Model, rows: Samples | None, schema: Schema, priors: Priors | None) -> bytes:
    request = model.request
    if request is not None and priors is not None:
        options = model.options.model_dump() if model.options else {}
        asked = request.get("model", {})
        options = asked if asked.get("kind") == options.get("kind") else options
        request = request | {"model": options | {"priors": priors.model_dump()}}
    return pack(updated(model, rows, schema, priors).stamped(request))
