"""Rows sent as a CSV file, read so that they equal the same table sent as JSON."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from statpredict.core.arrays import Indices
from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.tables.batch import TableFile
from statpredict.tables.cells import Column, from_text, text_column
from statpredict.tables.files.grid import Cells, read_grid
from statpredict.tables.files.numbers import BOOLEANS, NumberReader, distinct_texts
from statpredict.tables.labels import listed
from statpredict.tables.rows import Rows
from statpredict.tables.schema import LabelType, Slot
from statpredict.tables.shapes import SampleShape
from statpredict.tables.table import Label
from statpredict.tables.text import MISSING_TEXTS, name_key, quoted, unguard

_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_DECIMAL = re.compile(r"[-+]?\d{0,18}(?:\.\d+|,\d\d?)(?:[eE][-+]?\d\d?)?", re.ASCII)
_INTEGER_ID = re.compile(r"(?:0|-?[1-9]\d{0,17})(?:\.0)?", re.ASCII)
_ZERO_PADDED = re.compile(r"0\d")


class FileRows(Rows):
    def __init__(
        self, file: TableFile, shape: SampleShape, features: Sequence[str], limits: Limits
    ) -> None:
        """`features` are those that the session or model knows already."""
        if file.decimal not in (None, ".", ","):
            raise Invalid(f"`decimal` is '.' or ',', not {quoted(file.decimal)}.")
        if (shape.chained) != (file.group is not None):
            raise Invalid(
                "`?group=` names the column that marks the chains: a sequence task needs it, and "
                "no other task takes it."
            )
        options = {"target": file.target, "weight": file.weight, "id": file.id, "group": file.group}
        named = {option: name for option, name in options.items() if name is not None}
        self._shape = shape
        self._grid = read_grid(file, set(map(name_key, (*named.values(), *features))), limits)
        self._numbers = NumberReader(self._grid, file.decimal, self.place)
        self.lines, self.count = self._grid.lines, len(self._grid.lines)
        self._assign_columns(named, features)
        self._starts: Indices = np.arange(self.count)
        if "group" in self._roles:
            self._find_chains()
        if "target" in self._roles:
            self._refuse_totals()

    def column(self, position: int, slot: Slot) -> Column:
        cells = self._features[position]
        if not (slot.holds_text or (slot.kind is None and self._numbers.holds_text(cells))):
            values = self._numbers.read(cells, f"feature {quoted(slot.name)}")
            return Column(values, None if np.isnan(values).all() else "numeric")
        codes, texts = distinct_texts(cells)
        if not slot.verbatim:
            texts = ["" if text in MISSING_TEXTS else text for text in texts]
        numeric = slot.verbatim and not any(type(from_text(text)) is str for text in texts if text)
        texts = list(map(unguard, texts))
        return text_column(codes, texts, slot, "numeric" if numeric else "categorical")

    def y(self, label_type: LabelType | None, classes: Sequence[Label]) -> object:
        if "target" not in self._roles:
            return None
        if self._shape.numeric:
            return self._read_numbers("target")
        codes, texts = distinct_texts(self._roles["target"])
        parts = [
            [part.strip() for part in text.split(">")] if self._shape.ranked else [text]
            for text in map(unguard, texts)
        ]
        missing = MISSING_TEXTS.difference(classes)
        typed = _type_labels(set(chain.from_iterable(parts)) - missing, label_type)
        distinct: list[Any] = [list(map(typed.get, some)) for some in parts]
        if not self._shape.ranked:
            distinct = [label for (label,) in distinct]
        y = list(map(distinct.__getitem__, codes.tolist()))
        if self.lengths is None:
            return y
        return [y[start:stop] for start, stop in pairwise([*self._starts.tolist(), self.count])]

    def weights(self) -> object:
        if "weight" not in self._roles:
            return None
        return self._one_a_sample(self._read_numbers("weight"), "weight")

    def ids(self) -> object:
        if "id" not in self._roles:
            return None
        texts = self._roles["id"].to_pylist()
        if all(map(_INTEGER_ID.fullmatch, filter(None, texts))):
            ids = [int(text.removesuffix(".0")) if text else None for text in texts]
            return self._one_a_sample(ids, "id")
        return self._one_a_sample([unguard(text) or None for text in texts], "id")

    def place(self, row: int) -> str:
        return f"Line {self._grid.lines[row]}"

    def sample_place(self, sample: int) -> str:
        return self.place(self._starts[sample])

    def _assign_columns(self, named: dict[str, str], features: Sequence[str]) -> None:
        names, columns = self._grid.names, self._grid.columns
        places: dict[str, int] = {}
        for place, name in enumerate(names):
            if not name:
                self._check_unnamed(place)
            elif places.setdefault(name_key(name), place) != place:
                raise Invalid(f"The header has {quoted(name)} twice.")
        self._roles: dict[str, Cells] = {}
        for option, name in named.items():
            if name_key(name) not in places:
                raise Invalid(f"`{option}` is {quoted(name)}, but the header has {listed(names)}.")
            self._roles[option] = columns[places[name_key(name)]]
        # A column may serve as an id, weight or group, and be one of the known features as well.
        taken = set(map(name_key, named.values())) - set(map(name_key, features))
        if "target" in named:
            taken.add(name_key(named["target"]))
        kept = [place for key, place in places.items() if key not in taken]
        self.names, self.width = tuple(names[place] for place in kept), len(kept)
        self._features = [columns[place] for place in kept]

    def _check_unnamed(self, place: int) -> None:
        """A column without a name is dropped, if it is empty or the first and an index."""
        texts = distinct_texts(self._grid.columns[place])[1]
        is_index = place == 0 and (len(texts) == self.count or all(map(str.isdecimal, texts)))
        if any(texts) and not is_index:
            raise Invalid(f"Column {place + 1} has values, but no name in the header.")

    def _find_chains(self) -> None:
        codes, texts = distinct_texts(self._roles["group"])
        if "" in texts:
            raise Invalid(f"{self.place(int(np.argmax(codes == texts.index(''))))} has no group.")
        # Codes count up in order of first appearance, so a step down is a group that comes back.
        steps = np.diff(codes, prepend=-1)
        if (steps < 0).any():
            row = int(np.argmax(steps < 0))
            raise Invalid(
                f"{self.place(row)} returns to the group {quoted(texts[codes[row]])}; "
                "each chain needs a group of its own, on neighbouring lines."
            )
        self._starts = np.flatnonzero(steps)
        self.lengths = np.diff(self._starts, append=self.count)

    def _refuse_totals(self) -> None:
        cells = next(cells for cells in self._grid.columns if cells[-1].as_py())
        last = cells[-1].as_py()
        unique = _TOTAL.fullmatch(last) and cells.index(last).as_py() == self.count - 1
        if unique and self.count > 2 and self.lengths is None:
            raise Invalid(
                f"{self.place(self.count - 1)} starts with {quoted(last)}, like a row of totals. "
                "Remove it, or move it up if it is a sample."
            )

    def _read_numbers(self, option: str) -> list[float | None]:
        values = self._numbers.read(self._roles[option], f"the {option}")
        return [None if value != value else value for value in values.tolist()]

    def _one_a_sample(self, cells: list[Any], what: str) -> list[Any]:
        if self.lengths is None:
            return cells
        for row, start in enumerate(np.repeat(self._starts, self.lengths).tolist()):
            if cells[row] != cells[start]:
                raise Invalid(f"{self.place(row)} changes the {what}; a chain has only one.")
        return [cells[start] for start in self._starts.tolist()]


def _type_labels(texts: set[str], label_type: LabelType | None) -> dict[str, Label | float]:
    """Each text as the label that JSON would hold. A wrong one is left for the shared checks."""
    typed = {text: _guess_label(text) for text in texts}
    if label_type is None:
        types = set(map(type, typed.values()))
        alike = types == {bool} or types <= {int, float}
        label_type = None if alike and not any(map(_ZERO_PADDED.match, texts)) else "string"
    return {text: text for text in texts} if label_type == "string" else typed


def _guess_label(text: str) -> Label | float:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    return BOOLEANS.get(text.lower(), text)
