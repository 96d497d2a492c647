"""Which of a session's samples a version was fitted on."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.core.packing import unpack
from statpredict.store import versions
from statpredict.store.samples import Chunk, Snapshot
from statpredict.store.tables import versions as versions_table
from statpredict.tables.table import Samples, concatenate


@dataclass(frozen=True)
class Origin:
    """A session's samples as they are now, and where a version's own end among them.

    Nothing is kept for the purpose, so an erased sample is gone from here too, and a corrected one
    is here as it was corrected.
    """

    stored: Snapshot
    next_serial: int

    @property
    def n_bytes(self) -> int:
        return sum(map(len, self.stored.contents))

    def __call__(self) -> tuple[Samples, Samples]:
        """The samples that the version was fitted on, and those that have arrived since."""
        chunks = [unpack(content, Chunk) for content in self.stored.contents]
        samples = concatenate([chunk.samples for chunk in chunks])
        earlier = np.concatenate([chunk.serials for chunk in chunks]) < self.next_serial
        counts = samples.weights > 0
        own = samples if (earlier & counts).all() else samples.take(earlier & counts)
        return own, samples.take(~earlier & counts)


def next_serial(connection: Connection, name: str, number: int) -> int:
    """The serial of the first sample that arrived after the fit."""
    query = sa.select(versions_table.c.next_serial).filter_by(name=name, version=number)
    if (row := connection.execute(query).first()) is None:
        raise versions.no_version(name, number)
    return int(row.next_serial or 0)
