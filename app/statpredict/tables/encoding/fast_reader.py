"""Reads complete, cleanly spelled rows at the least cost, and declines all others."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, starmap
from operator import itemgetter
from typing import Any

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.core.budget import charge
from statpredict.tables.batch import Chains
from statpredict.tables.cells import LARGEST
from statpredict.tables.encoding.blueprint import NOTHING_FLAGGED, Blueprint, Flagged, are_within
from statpredict.tables.encoding.categories import CategoryFeature
from statpredict.tables.encoding.feature import Feature
from statpredict.tables.encoding.numbers import NumberFeature
from statpredict.tables.text import name_key

# Encoding more cells than this takes memory enough for the limits to be checked first.
_MOST_ENCODED_CELLS = 2**24
_CELLS_A_BLOCK = 2**15
_FLOAT = np.dtype(np.float64)


class FastReader:
    """What it declines, `read_query` and `Blueprint.encode` fill in or explain."""

    def __init__(self, blueprint: Blueprint) -> None:
        names = blueprint.names
        self._blueprint = blueprint
        self._names, self._keys = set(names), set(map(name_key, names))
        self._width, self._n_values = len(names), blueprint.starts[-1]
        self._pack = partial(struct.pack, f"{self._n_values}d")
        self._by_name = _picker(names)
        self._by_place = _picker(
            [at for at, name in enumerate(blueprint.inputs) if name in self._names]
        )
        self._codes: list[tuple[int, Mapping[str, int]]] = []
        self._wide: list[tuple[int, Feature, bool]] = []
        """The features that make their values of a cell's text."""
        for place, feature in enumerate(blueprint.features):
            if isinstance(feature, CategoryFeature) and feature.embedding is None:
                self._codes.append((place, feature.codes))
            elif not isinstance(feature, NumberFeature):
                self._wide.append((place, feature, feature.slot.verbatim))
        self._declared = [place for place, _ in self._codes if blueprint.slots[place].verbatim]
        self._usual_ranges = blueprint.usual_ranges
        self._layout = None if blueprint.layout.keeps_values else blueprint.layout
        self._grows = len(blueprint.columns.names) > self._width or bool(self._wide)
        self._block_rows = _CELLS_A_BLOCK // len(blueprint.columns.names) + 1
        self._most_rows = _MOST_ENCODED_CELLS // len(blueprint.columns.names)

    def read(self, rows: Any) -> tuple[Matrix, Flagged] | None:
        try:
            if len(rows) > self._block_rows:
                values = self._many(rows)
            else:
                values = self._numbers(rows) if type(rows) is np.ndarray else self._cells(rows)
        except (struct.error, LookupError, TypeError, UnicodeError):
            return None
        if values is None:
            return None
        flagged = NOTHING_FLAGGED
        if not are_within(values, self._usual_ranges):
            if not (np.abs(values) <= LARGEST).all():
                return None
            flagged = self._blueprint.flag_outliers(values)
        return self._layout.matrix(values) if self._layout else values, flagged

    def read_chains(self, chains: Any) -> tuple[Chains, Flagged] | None:
        rows: object
        if type(chains) is Chains:
            rows, lengths = chains.rows, chains.lengths
        elif type(chains) is list and all(type(one) is list and one for one in chains):
            rows = list(chain.from_iterable(chains))
            lengths = np.fromiter(map(len, chains), np.int64, len(chains))
        else:
            return None
        read = self.read(rows)
        return None if read is None else (Chains(read[0], lengths), read[1])

    def _many(self, rows: Any) -> Matrix | None:
        """A block at a time, so that other threads get their turns."""
        if self._grows and len(rows) > self._most_rows:
            return None
        charge(16 * len(rows) * len(self._blueprint.columns.names), "Encoding these rows")
        if type(rows) is np.ndarray:
            return self._numbers(rows)
        values = np.empty((len(rows), self._n_values))
        for start in range(0, len(rows), self._block_rows):
            # Blocks overlap by a row, so that rows which differ in form are always declined.
            part = slice(start, start + self._block_rows + 1)
            if (block := self._cells(rows[part])) is None:
                return None
            values[part] = block
        return values

    def _numbers(self, rows: Matrix) -> Matrix | None:
        blueprint = self._blueprint
        fits = blueprint.positional and blueprint.all_numeric and rows.shape[1] == self._width
        return rows if fits and len(rows) else None

    def _cells(self, rows: Any) -> Matrix | None:
        cells = self._of_objects(rows) if type(rows[0]) is dict else self._of_arrays(rows)
        if cells is None:
            return None
        if self._wide:
            cells = self._with_texts(list(map(self._coded, cells)))
        elif self._codes:
            cells = map(self._coded, cells)
        return np.ndarray((len(rows), self._n_values), _FLOAT, b"".join(starmap(self._pack, cells)))

    def _with_texts(self, rows: list[list[Any]]) -> list[list[Any]]:
        """Replace each text by its values, from the right so that earlier places stay valid."""
        for place, feature, verbatim in reversed(self._wide):
            texts = [_text(row[place], verbatim) for row in rows]
            values, unknown = feature.read_texts(texts)
            if any(unknown) or not all(texts):
                raise LookupError
            for row, own in zip(rows, values.tolist(), strict=True):
                row[place : place + 1] = own
        return rows

    def _of_objects(self, rows: Any) -> Iterable[Sequence[Any]] | None:
        for row in rows:
            if type(row) is not dict or (len(row) != self._width and self._names_twice(row)):
                return None
        return map(self._by_name, rows)

    def _of_arrays(self, rows: list[Any]) -> Iterable[Sequence[Any]] | None:
        if not self._blueprint.positional:
            return None
        width = len(rows[0])
        for row in rows:
            if type(row) is not list or len(row) != width:
                return None
        if width == self._width:
            return rows
        return map(self._by_place, rows) if width == len(self._blueprint.inputs) else None

    def _names_twice(self, row: dict[str, Any]) -> bool:
        return not self._keys.isdisjoint(map(name_key, set(row) - self._names))

    def _coded(self, row: Sequence[Any]) -> list[Any]:
        cells = list(row)
        for place in self._declared:
            cells[place] = _text(cells[place], verbatim=True)
        for place, codes in self._codes:
            cells[place] = codes[cells[place]]
        return cells


def _text(cell: Any, verbatim: bool) -> str:
    """Raises TypeError for a cell that the full reader would not simply take as text."""
    return str(cell) if verbatim and type(cell) is int and abs(cell) <= LARGEST else str.strip(cell)


def _picker(keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*keys) if len(keys) > 1 else partial(_pick_one, keys[0])


def _pick_one(key: Any, row: Any) -> tuple[Any]:
    return (row[key],)
