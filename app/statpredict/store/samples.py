"""A session's samples, in chunks of bounded size, so that a change costs only what it touches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.core.arrays import Indices
from statpredict.core.budget import charge
from statpredict.core.packing import pack, unpack
from statpredict.store import sources
from statpredict.store.sessions import Session
from statpredict.store.tables import chunks, sample_ids
from statpredict.tables.table import SampleId, Samples, concatenate

_CHUNK_SAMPLES = 8192
_CHUNK_CELLS = 2**17
_BYTES_A_LISTED_CELL = 200
_IDS_A_QUERY = 5000
_DIGEST_BYTES = 16
# Many ids go as one string of digests and one JSON list of chunks, which the database splits into
# rows. Binding each row's values would take most of an upload's time.
_INDEX_IDS = {
    dialect: sa.text(
        "INSERT INTO sample_ids (session, digest, chunk) SELECT :session, "
        f"substr(:digests, CAST({place} * {_DIGEST_BYTES} + 1 AS INTEGER), {_DIGEST_BYTES}), "
        f"CAST(value AS BIGINT) FROM {starts}"
    )
    for dialect, place, starts in (
        ("sqlite", "key", "json_each(:starts)"),
        (
            "postgresql",
            "(ordinality - 1)",
            "json_array_elements_text(CAST(:starts AS json)) WITH ORDINALITY",
        ),
    )
}


@dataclass(frozen=True)
class Chunk:
    serials: Indices
    samples: Samples

    @property
    def ids(self) -> list[str | None]:
        return [None if id_ is None else str(id_) for id_ in self.samples.ids or ()]


class Snapshot(NamedTuple):
    """A session's samples, still packed, so that only the worker that needs them unpacks them."""

    contents: list[bytes]

    def samples(self) -> Samples:
        return concatenate([unpack(content, Chunk).samples for content in self.contents])


def put(connection: Connection, session: Session, samples: Samples) -> Session:
    """Replace the samples whose ids are known, in place, and append the others."""
    ids = (samples.ids or ()) if session.n_samples else ()
    positions = {str(id_): position for position, id_ in enumerate(ids) if id_ is not None}
    is_new, changed = np.ones(len(samples), bool), False
    for start in chunks_holding(connection, session, positions):
        content = _read(connection, session, start)
        chunk = unpack(content, Chunk)
        in_batch = np.array([positions.get(id_ or "", -1) for id_ in chunk.ids])
        replaced = in_batch >= 0
        is_new[in_batch[replaced]] = False
        order = np.where(replaced, len(in_batch) + replaced.cumsum() - 1, np.arange(len(in_batch)))
        merged = concatenate([chunk.samples, samples.take(in_batch[replaced])]).take(order)
        if (rewritten := _packed(chunk.serials, merged)) != content:
            connection.execute(chunks.update().where(_at(session, start)), {"content": rewritten})
            changed = True
    added = np.flatnonzero(is_new)
    _append(connection, session, samples, added)
    return replace(
        session,
        n_samples=session.n_samples + len(added),
        next_serial=session.next_serial + len(added),
        revision=session.revision + (changed or len(added) > 0),
    )


def delete(connection: Connection, session: Session, ids: set[str]) -> tuple[Session, list[int]]:
    """Returns the serials of the samples that were deleted, too."""
    serials: list[int] = []
    for start, digests in chunks_holding(connection, session, ids).items():
        chunk = unpack(_read(connection, session, start), Chunk)
        doomed = np.array([id_ in ids for id_ in chunk.ids])
        serials += chunk.serials[doomed].tolist()
        if doomed.all():
            connection.execute(chunks.delete().where(_at(session, start)))
        else:
            content = _packed(chunk.serials[~doomed], chunk.samples.take(np.flatnonzero(~doomed)))
            connection.execute(chunks.update().where(_at(session, start)), {"content": content})
        connection.execute(sample_ids.delete().where(_among(session, digests)))
    after = replace(
        session,
        n_samples=session.n_samples - len(serials),
        revision=session.revision + bool(serials),
        erasures=session.erasures + bool(serials),
    )
    return after, serials


def chunks_holding(
    connection: Connection, session: Session, ids: Iterable[SampleId]
) -> dict[int, list[bytes]]:
    """For each chunk that holds some of the ids, their digests."""
    digests = [_digest(id_) for id_ in ids] if session.n_samples else []
    found: dict[int, list[bytes]] = defaultdict(list)
    for first in range(0, len(digests), _IDS_A_QUERY):
        query = sample_ids.select().where(_among(session, digests[first : first + _IDS_A_QUERY]))
        for row in connection.execute(query):
            found[row.chunk].append(row.digest)
    return found


def stored_bytes(connection: Connection, session: Session) -> int:
    size = sa.func.sum(sa.func.length(chunks.c.content))
    return int(connection.scalar(sa.select(size).where(chunks.c.session == session.key)) or 0)


def snapshot(connection: Connection, session: Session) -> Snapshot:
    sources.current().samples.setdefault(session.name, session)
    return Snapshot(list(connection.scalars(_contents(session))))


def page(
    connection: Connection, session: Session, serial: int, limit: int
) -> tuple[Samples | None, int | None]:
    """Up to `limit` samples from `serial` on, and the serial that follows them, if any."""
    starts = sa.select(sa.func.max(chunks.c.start)).where(chunks.c.session == session.key)
    start = connection.scalar(starts.where(chunks.c.start <= serial)) or 0
    query = _contents(session).where(chunks.c.start >= start).execution_options(yield_per=4)
    parts: list[Samples] = []
    following = None
    with connection.scalars(query) as contents:
        for content in contents:
            chunk = unpack(content, Chunk)
            wanted = np.flatnonzero(chunk.serials >= serial)
            if len(taken := wanted[:limit]):
                parts.append(chunk.samples.take(taken))
                charge(_BYTES_A_LISTED_CELL * parts[-1].x.values.size, "This page of samples")
            if len(wanted) > limit:
                following = int(chunk.serials[wanted[limit]])
                break
            limit -= len(taken)
    return (concatenate(parts) if parts else None), following


def _append(connection: Connection, session: Session, samples: Samples, added: Indices) -> None:
    step = int(np.clip(_CHUNK_CELLS * len(samples) // samples.x.values.size, 1, _CHUNK_SAMPLES))
    digests: list[bytes] = []
    starts = range(session.next_serial, session.next_serial + len(added), step)
    for start in starts:
        first = start - session.next_serial
        part = samples.take(added[first : first + step])
        content = _packed(start + np.arange(len(part)), part)
        row = {"session": session.key, "start": start, "content": content}
        connection.execute(chunks.insert(), row)
        digests.append(b"".join([_digest(one) for one in part.ids or () if one is not None]))
    counts = [len(joined) // _DIGEST_BYTES for joined in digests]
    _index(connection, session, b"".join(digests), np.repeat(np.array(starts, np.int64), counts))


def _index(connection: Connection, session: Session, digests: bytes, starts: Indices) -> None:
    """Record each id's chunk."""
    # A B-tree takes keys far quicker in order, and the first half of a digest all but settles it.
    halves = np.frombuffer(digests, ">u8").reshape(-1, 2)
    order = halves[:, 0].argsort()
    for first in range(0, len(order), _IDS_A_QUERY):
        some = order[first : first + _IDS_A_QUERY]
        listed = orjson.dumps(starts[some], option=orjson.OPT_SERIALIZE_NUMPY).decode()
        values = {"digests": halves.take(some, axis=0).tobytes(), "starts": listed}
        connection.execute(_INDEX_IDS[connection.dialect.name], {"session": session.key, **values})


def _packed(serials: Indices, samples: Samples) -> bytes:
    return pack(Chunk(serials, samples.compact()))


def _read(connection: Connection, session: Session, start: int) -> bytes:
    content: bytes = connection.scalars(
        sa.select(chunks.c.content).where(_at(session, start))
    ).one()
    return content


def _contents(session: Session) -> sa.Select[bytes]:
    return (
        sa.select(chunks.c.content).where(chunks.c.session == session.key).order_by(chunks.c.start)
    )


def _at(session: Session, start: int) -> sa.ColumnElement[bool]:
    return (chunks.c.session == session.key) & (chunks.c.start == start)


def _among(session: Session, digests: Sequence[bytes]) -> sa.ColumnElement[bool]:
    return (sample_ids.c.session == session.key) & sample_ids.c.digest.in_(digests)


def _digest(id_: SampleId) -> bytes:
    """An id may be any text; an index key is better short and of one size."""
    return blake2b(str(id_).encode(), digest_size=_DIGEST_BYTES).digest()
