"""Pickling a job's tasks so that a large value goes to each worker once, not once a task."""

import io
import pickle
import zlib
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

_LARGE_BYTES = 2**15
_keys = count()


class Parcel(NamedTuple):
    """A pickled task, in which keys stand for the large values."""

    pickled: bytes
    values: dict[int, object]
    keep: frozenset[int]
    """The keys of values that the job's other tasks may need."""


class SharedValues:
    """The large arrays and byte strings of one job's tasks."""

    def __init__(self) -> None:
        # By the value's id, which stays its own since the entry holds the value.
        self._this_round: dict[int, _Entry] = {}
        self._last_round: dict[int, _Entry] = {}

    def next_round(self) -> None:
        """The job's own code has run since the last tasks, and may have changed their arrays."""
        self._last_round, self._this_round = self._this_round, {}

    def keys(self) -> frozenset[int]:
        entries = (*self._last_round.values(), *self._this_round.values())
        return frozenset(entry.key for entry in entries)

    def pack(self, task: Callable[[], object]) -> Parcel:
        file = io.BytesIO()
        pickler = _Pickler(file, self._key)
        pickler.dump(task)
        return Parcel(file.getvalue(), pickler.values, self.keys())

    def _key(self, value: bytes | np.ndarray) -> int:
        if (entry := self._this_round.get(id(value))) is None:
            state = None
            if isinstance(value, np.ndarray):
                state = value.shape, zlib.crc32(value.ravel("K").view(np.uint8).data)
            entry = self._last_round.get(id(value))
            if entry is None or entry.state != state:
                entry = _Entry(next(_keys), value, state)
            self._this_round[id(value)] = entry
        return entry.key


def unpack_task(pickled: bytes, values: Mapping[int, object]) -> Callable[[], object]:
    task: Callable[[], object] = _Unpickler(pickled, values).load()
    return task


class _Entry(NamedTuple):
    key: int
    value: object
    state: object
    """Tells whether an array has been changed in place."""


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, key_of: Callable[[Any], int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.values: dict[int, object] = {}
        self._key_of = key_of

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is bytes:
            size = len(value)
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            size = value.nbytes
        else:
            return None
        if size < _LARGE_BYTES:
            return None
        key = self._key_of(value)
        self.values[key] = value
        return key


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, values: Mapping[int, object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._values = values

    def persistent_load(self, key: int) -> object:
        return self._values[key]
