"""Rows sent as JSON arrays, as JSON objects or as a matrix."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from statpredict.core.arrays import Matrix
from statpredict.core.budget import charge
from statpredict.core.turns import as_list, taking_turns, types_of
from statpredict.errors import Invalid
from statpredict.tables.batch import Batch, Chains
from statpredict.tables.cells import EXACT_INTEGERS, LARGEST, NUMBER_TYPES, Column, read_column
from statpredict.tables.rows import Rows
from statpredict.tables.schema import Slot
from statpredict.tables.shapes import SampleShape
from statpredict.tables.table import row_place
from statpredict.tables.text import name_key, quoted

_BYTES_A_LISTED_CELL = 100


class JsonRows(Rows):
    def __init__(self, batch: Batch, shape: SampleShape, width: int | None) -> None:
        """`width` is what arrays should have, which tells the odd row of a ragged batch."""
        self._batch, self.notes = batch, []
        x = batch.x
        if isinstance(x, np.ndarray | Chains):
            values, lengths = (x.rows, x.lengths) if isinstance(x, Chains) else (x, None)
            suits_task = (shape.chained) == (lengths is not None)
            if suits_task and values.ndim == 2 and values.size and _in_range(values):
                self.matrix = np.ascontiguousarray(values, dtype=np.float64)
                self.lengths, (self.count, self.width) = lengths, values.shape
                return
            charge(_BYTES_A_LISTED_CELL * values.size, "Reading these rows")
            x = x.tolist()
        if not isinstance(x, list) or not x:
            raise Invalid(f"`x` must be a list of one or more rows, not {quoted(x)}.")
        self._rows: list[Any] = self._unchain(x) if shape.chained else x
        self.count = len(self._rows)
        if self._row_type() is dict:
            self._read_objects()
        else:
            self._read_arrays(width)

    def column(self, position: int, slot: Slot) -> Column:
        if isinstance(self._batch.x, np.ndarray | Chains) and self.matrix is not None:
            cells = as_list(self.matrix[:, position])
        elif self.names is None:
            cells = [row[position] for row in self._rows]
        else:
            key = self._keys[position]
            cells = [row.get(key) for row in self._rows]
        return read_column(cells, slot, self.place)

    def y(self) -> object:
        return self._batch.y

    def weights(self) -> object:
        return self._batch.weights

    def ids(self) -> object:
        return self._batch.ids

    def place(self, row: int) -> str:
        return row_place(row, self.lengths)

    def sample_place(self, sample: int) -> str:
        return f"Row {sample}" if self.lengths is None else f"Sample {sample}"

    def _cells(self) -> Iterable[Any]:
        """Of objects, the keys."""
        return chain.from_iterable(taking_turns(self._rows, len(self._rows[0]) or 1))

    def _unchain(self, chains: list[Any]) -> list[Any]:
        for sample, rows in enumerate(chains):
            if not isinstance(rows, list) or not rows:
                raise Invalid(
                    f"Sample {sample} is {quoted(rows)}; a chain is a list of one or more rows."
                )
        self.lengths = np.array(list(map(len, chains)), dtype=np.int64)
        return list(chain.from_iterable(chains))

    def _row_type(self) -> type:
        first = type(self._rows[0])
        if first not in (list, dict):
            raise Invalid(
                f"{self.place(0)} is {quoted(self._rows[0])}; a row is an array or an object, "
                "even if it has one value."
            )
        if len(types_of(self._rows)) > 1:
            odd = next(index for index, row in enumerate(self._rows) if type(row) is not first)
            raise Invalid(
                f"{self.place(odd)} is {quoted(self._rows[odd])}; expected an "
                f"{'array' if first is list else 'object'}, like the rows before it."
            )
        return first

    def _read_arrays(self, width: int | None) -> None:
        widths = Counter(map(len, taking_turns(self._rows)))
        ((self.width, count),) = widths.most_common(1)
        if len(widths) > 1:
            expected = width if width and (width in widths or count == 1) else self.width
            odd = next(index for index, row in enumerate(self._rows) if len(row) != expected)
            raise Invalid(
                f"{self.place(odd)} has {len(self._rows[odd])} values; expected {expected}."
            )
        if self.width and set(map(type, self._cells())) <= NUMBER_TYPES:
            # Whatever fails here, or may be a long code, is dealt with when its column is read.
            with suppress(OverflowError):
                cells = self._cells()
                values = np.fromiter(cells, np.float64, self.count * self.width)
                if _in_range(values, EXACT_INTEGERS - 1):
                    self.matrix = values.reshape(self.count, self.width)

    def _read_objects(self) -> None:
        keys = {key: name_key(key) for key in dict.fromkeys(self._cells())}
        spellings: dict[str, str] = {}
        for key, plain in keys.items():
            spellings.setdefault(plain, key)
        if len(spellings) < len(keys):
            respelling = {key: spellings[plain] for key, plain in keys.items()}
            self._rows = [self._respell(row, respelling) for row in range(self.count)]
        self._keys = list(spellings.values())
        self.names = tuple(key.strip() for key in self._keys)
        self.width = len(self.names)

    def _respell(self, row: int, respelling: dict[str, str]) -> dict[str, Any]:
        cells = {}
        for key, cell in self._rows[row].items():
            if respelling[key] in cells:
                raise Invalid(
                    f"{self.place(row)} names feature {quoted(key)} twice; "
                    "case and outer spaces do not count."
                )
            cells[respelling[key]] = cell
        return cells


def _in_range(values: Matrix, largest: float = LARGEST) -> bool:
    return float(values.min()) >= -largest and float(values.max()) <= largest
