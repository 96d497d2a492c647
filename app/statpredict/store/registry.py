"""The registry: immutable versions in memory, written through to the database."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from statpredict.errors import Invalid, NotFound, Unavailable
from statpredict.models.model import Model
from statpredict.store import sources, versions
from statpredict.store.change_signal import ChangeSignal
from statpredict.store.database import Database
from statpredict.store.model_file import read_model
from statpredict.store.versions import Lineage, Stored

# A loaded model holds its file's arrays, what it derives from them, and some Python objects.
_GROWTH_ON_LOAD = 2
_OVERHEAD_BYTES = 20_000
_PATIENCE_SECONDS = 2


class Version(NamedTuple):
    ref: str
    name: str
    number: int
    model: Model
    session_revision: int | None
    n_bytes: int


class Registry:
    def __init__(self, database: Database, change_signal: ChangeSignal, cache_bytes: int) -> None:
        self._database = database
        self._change_signal, self._word = change_signal, change_signal.word
        self._word_seen = self._revision = -1
        self._lineages: dict[str, Lineage] = {}
        self._loaded: LRUCache[tuple[str, int], Version] = LRUCache(
            cache_bytes, lambda version: min(version.n_bytes, cache_bytes)
        )
        self._by_ref: dict[str, Version] = {}
        self._promoted: dict[tuple[str, int], bool] = {}
        """The versions for `load_promoted`, and whether each is in production."""
        self._memory = threading.Lock()  # Held only briefly: the event loop takes it.
        self._refreshing, self._loading = threading.Lock(), threading.Lock()
        self.refresh()

    def at_hand(self, ref: str) -> Version | None:
        """The version, if it can be had without I/O."""
        if self._word[0] != self._word_seen:
            return None
        if version := self._by_ref.get(ref):
            return version
        with self._memory, suppress(NotFound):
            if version := self._loaded.get(self._resolve(ref)):
                self._by_ref[ref] = version
        return version

    def get(self, ref: str) -> Version:
        version = self._find(ref)
        sources.current().versions.add((version.name, version.number))
        return version

    def load_promoted(self) -> None:
        """Load the versions that aliases have moved to, so that they outlast a database outage.

        `production` goes first, and one call loads no more than the cache holds.
        """
        with self._memory:
            keys = sorted(self._promoted, key=self._promoted.__getitem__, reverse=True)
        room = int(self._loaded.maxsize)
        for key in keys:
            with suppress(NotFound, Invalid):  # A request for it will be told why.
                with self._database.read() as connection:
                    n_bytes = _bytes_loaded(versions.size(connection, *key))
                if n_bytes <= room:
                    room -= n_bytes
                    self._load(*key)
            with self._memory:
                self._promoted.pop(key, None)

    def usage(self) -> tuple[int, int]:
        """The number of versions in memory, and their estimated bytes."""
        with self._memory:
            return len(self._loaded), int(self._loaded.currsize)

    def lineage(self, name: str) -> Lineage:
        """As of the last refresh."""
        return self._lineages.get(name, Lineage())

    @contextmanager
    def changing(self, name: str, deleting: bool = False) -> Iterator[Connection]:
        """A transaction on one name, whose change all workers see once it ends."""
        database = self._database
        with database.deleting(in_bulk=True) if deleting else database.write() as connection:
            versions.touch(connection, name)
            yield connection
        self._change_signal.flash()
        with suppress(Unavailable):
            self.refresh()

    def keep(self, name: str, number: int, model: Model, stored: Stored) -> Version:
        """Put a version that is in the database into memory."""
        _warm_up(model)
        n_bytes = _bytes_loaded(len(stored.content))
        version = Version(f"{name}@{number}", name, number, model, stored.session_revision, n_bytes)
        with self._memory:
            if number in self.lineage(name).versions:
                self._loaded[name, number] = version
            self._by_ref = {}
        return version

    def refresh(self) -> None:
        """Catch up with the database. Other machines' changes arrive by calling this often."""
        # The signal counts as seen even if the database is away: loaded models must go on.
        if not self._refreshing.acquire(timeout=_PATIENCE_SECONDS):
            self._word_seen = self._word[0]
            raise Unavailable("The database does not answer at present.")
        word = self._word[0]
        try:
            with self._database.read() as connection:
                revision, changed = versions.changes(connection, self._revision)
            self._apply(changed)
            self._revision = revision
        finally:
            self._word_seen = word
            self._refreshing.release()

    def _find(self, ref: str) -> Version:
        if version := self.at_hand(ref):
            return version
        try:
            self.refresh()
        except Unavailable:
            if version := self.at_hand(ref):
                return version
            raise
        with self._memory:
            key = self._resolve(ref)
            version = self._loaded.get(key)
        return version or self._load(*key)

    def _apply(self, changed: dict[str, Lineage]) -> None:
        with self._memory:
            for name, lineage in changed.items():
                before = self._lineages.pop(name, Lineage())
                for number in before.versions - lineage.versions:
                    self._loaded.pop((name, number), None)
                for _, number in lineage.aliases.items() - before.aliases.items():
                    self._promoted[name, number] = number == lineage.aliases.get("production")
                if lineage.versions:
                    self._lineages[name] = lineage
            # Refs that are in use get resolved again, which marks their versions as recent.
            self._by_ref = {}

    def _resolve(self, ref: str) -> tuple[str, int]:
        name, at, which = ref.partition("@")
        if (lineage := self._lineages.get(name)) is None:
            raise NotFound(
                f"There is no model named {name!r}; a session has one once it is fitted."
            )
        if not at:
            which = "production" if "production" in lineage.aliases else "latest"
        if which == "latest":
            return name, max(lineage.versions)
        if which in lineage.aliases:
            return name, lineage.aliases[which]
        if (number := version_number(which)) is None:
            raise versions.no_alias(name, which)
        if number not in lineage.versions:
            raise versions.no_version(name, number)
        return name, number

    def _load(self, name: str, number: int) -> Version:
        # Loading in turns keeps a crowd of requests for one cold model from each reading it.
        with self._loading:
            with self._memory:
                if version := self._loaded.get((name, number)):
                    return version
            with self._database.read() as connection:
                stored = versions.read(connection, name, number)
            return self.keep(name, number, read_model(stored.content), stored)


def _bytes_loaded(file_bytes: int) -> int:
    return _GROWTH_ON_LOAD * file_bytes + _OVERHEAD_BYTES


def _warm_up(model: Model) -> None:
    """A model derives its tables on first use, which would otherwise be on the event loop."""
    predictor = model.predictor
    _ = model.fast_reader, predictor.row_cost
    with suppress(Invalid):  # A Bayes rule may hold this row to be impossible.
        predictor.outputs(np.zeros((1, predictor.n_columns)))


def version_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None
