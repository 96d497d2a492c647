"""Adding, deleting and reading a session's samples."""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from statpredict.errors import Conflict
from statpredict.service.replies import Reply
from statpredict.service.service import Service
from statpredict.service.sessions import find
from statpredict.store import samples, sessions, sources, versions
from statpredict.store.samples import Snapshot
from statpredict.store.sessions import Session
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.reading import read_upload
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples


class Page(NamedTuple):
    samples: Samples | None
    schema: Schema
    next: str | None


def add(service: Service, name: str, batch: Batch) -> Reply:
    # The batch is read before the lock is taken, and again only if it was read by a stale schema.
    assumed = find(service, name).definition.schema
    upload = read_upload(batch, assumed, service.limits)
    with service.database.write() as connection:
        before = sessions.get(connection, name, lock=True)
        if before.definition.schema != assumed:
            upload = read_upload(batch, before.definition.schema, service.limits)
        after = put(connection, before, upload.samples, upload.schema)
    added = after.n_samples - before.n_samples
    if replaced := len(upload.samples) - added:
        service.database.scrub()
    service.jobs.backend.prepare()
    reply: Reply = {"added": added, "replaced": replaced, "n_samples": after.n_samples}
    if isinstance(batch.x, TableFile):
        reply |= {"skipped": upload.skipped, "notes": upload.notes}
    return reply


def put(connection: Connection, session: Session, rows: Samples, schema: Schema) -> Session:
    after = samples.put(connection, session, rows)
    after = replace(after, definition=replace(session.definition, schema=schema))
    sessions.save(connection, session, after)
    return after


def delete(service: Service, name: str, ids: set[str]) -> Reply:
    """Erase samples, and the jobs' outcomes and the studies that were made from them."""
    models, studies = [], []
    with service.database.deleting() as connection:
        before = sessions.get(connection, name, lock=True)
        after, serials = samples.delete(connection, before, ids)
        sessions.save(connection, before, after)
        if serials:
            models = versions.fitted_on(connection, name, min(serials))
            studies = sources.forget_samples(connection, name, min(serials))
    service.database.scrub()
    return {
        "deleted": len(serials),
        "n_samples": after.n_samples,
        "models": [f"{name}@{number}" for number in models],
        "studies": studies,
    }


def page(service: Service, name: str, cursor: int, limit: int) -> Page:
    with service.database.read() as connection:
        session = sessions.get(connection, name)
        found, following = samples.page(connection, session, cursor, limit)
    return Page(found, session.definition.schema, None if following is None else str(following))


def require_samples(session: Session) -> None:
    if not session.n_samples:
        raise Conflict(f"Session {session.name!r} has no samples yet.")


def snapshot(service: Service, name: str) -> tuple[Session, Snapshot]:
    """The session and all of its samples, as of one moment."""
    with service.database.read() as connection:
        session = sessions.get(connection, name)
        require_samples(session)
        service.limits.check_memory(2 * samples.stored_bytes(connection, session), "The samples")
        return session, samples.snapshot(connection, session)
