"""Rows sent as a file, read so that they equal the same table sent as JSON."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from statpredict.core.arrays import Indices, Mask, Vector
from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.tables.batch import TableFile
from statpredict.tables.cells import Column, from_text, text_column
from statpredict.tables.files.grid import Cells, distinct_texts, is_text, texts_of
from statpredict.tables.files.numbers import DecimalMarks, NumberColumn
from statpredict.tables.files.opening import open_grid, refuse_totals
from statpredict.tables.files.targets import NO_LABEL, are_no_labels, type_labels
from statpredict.tables.labels import listed
from statpredict.tables.rows import CodedLabels, Expected, Rows
from statpredict.tables.schema import LabelType, Slot
from statpredict.tables.text import name_key, quoted, unguard

_INTEGER_ID = re.compile(r"(?:0|-?[1-9]\d{0,17})(?:\.0)?", re.ASCII)


class FileRows(Rows):
    def __init__(self, file: TableFile, expected: Expected, limits: Limits) -> None:
        if expected.shape.chained != (file.group is not None):
            raise Invalid(
                "`?group=` names the column that marks the chains: a sequence task needs it, and "
                "no other task takes it."
            )
        options = {"target": file.target, "weight": file.weight, "id": file.id, "group": file.group}
        named = {option: name for option, name in options.items() if name is not None}
        self._file, self._expected, self._shape = file, expected, expected.shape
        names = (*named.values(), *expected.features)
        self._grid, self._is_data = open_grid(file, names, limits, expected.takes_blanks)
        self._marks = DecimalMarks(self._grid, file.decimal)
        self.notes = list(self._grid.notes)
        self.units: dict[str, str] = {}
        self._assign_columns(named)
        if "target" in self._roles and not self._shape.chained:
            if expected.answers_each_row:
                self._keep_unlabelled()
            else:
                self._skip_unlabelled()
            if file.format != "parquet":
                summable = self._shape.numeric and not expected.answers_each_row
                targets = self._read_numbers("target", []) if summable else None
                refuse_totals(self._grid, targets)
        if expected.answers_each_row and not self._is_data.all():
            self.notes.append(
                f"{np.count_nonzero(~self._is_data):,} of the file's rows hold no data and have no "
                "answer. A CSV reply keeps their places."
            )
        self.lines, self.line_word = self._grid.lines, self._grid.line_word
        self.count = len(self.lines)
        self._starts: Indices = np.arange(self.count)
        if "group" in self._roles:
            self._find_chains()

    def column(self, position: int, slot: Slot) -> Column:
        cells = self._grid.columns[self._features[position]]
        if not slot.holds_text:
            numbers = NumberColumn(cells, self._grid, self._marks)
            if slot.kind or not numbers.holds_text:
                values = numbers.read(f"feature {quoted(slot.name)}", self.notes)
                self.units[slot.name] = numbers.unit
                return Column(values, None if np.isnan(values).all() else "numeric")
        codes, texts = distinct_texts(cells)
        numeric = slot.verbatim and not any(type(from_text(text)) is str for text in texts if text)
        numeric = numeric and not (self._grid.typed and is_text(cells))
        return text_column(codes, self._plain(texts), slot, "numeric" if numeric else "categorical")

    def y(self) -> object:
        if "target" not in self._roles:
            return None
        if self._shape.numeric:
            return self._read_numbers("target", [])
        codes, texts = distinct_texts(self._role("target"))
        texts = self._plain(texts)
        if self._shape.ranked:
            parts = [[part.strip() for part in text.split(">")] for text in texts]
            typed = type_labels(set(chain.from_iterable(parts)) - {""}, self._label_type)
            rankings = [list(map(typed.get, some)) for some in parts]
            return list(map(rankings.__getitem__, codes.tolist()))
        absent = self._are_no_labels(codes, texts)
        present = {text for text, gap in zip(texts, absent, strict=True) if not gap}
        if not self._expected.classes and (doubtful := sorted(present & NO_LABEL)):
            self.notes.append(
                f"The label {listed(doubtful)} is taken as a class. If it means that there is no "
                "label, empty those cells, or list the session's `classes` without it."
            )
        labels = list(map(type_labels(present, self._label_type).get, texts))
        if self.lengths is None:
            return CodedLabels(codes, labels)
        y = list(map(labels.__getitem__, codes.tolist()))
        return [y[start:stop] for start, stop in pairwise([*self._starts.tolist(), self.count])]

    def weights(self) -> object:
        if "weight" not in self._roles:
            return None
        weights = self._read_numbers("weight", [])
        return weights if self.lengths is None else self._one_a_chain(weights.tolist(), "weight")

    def ids(self) -> object:
        if "id" not in self._roles:
            return None
        cells = self._role("id")
        if pa.types.is_integer(cells.type):
            return self._one_a_chain(cells.to_pylist(), "id")
        texts = texts_of(cells)
        if not self._is_typed_text(cells) and all(map(_INTEGER_ID.fullmatch, filter(None, texts))):
            ids = [int(text.removesuffix(".0")) if text else None for text in texts]
            return self._one_a_chain(ids, "id")
        return self._one_a_chain([text or None for text in self._plain(texts)], "id")

    def place(self, row: int) -> str:
        return self._grid.place(row)

    def sample_place(self, sample: int) -> str:
        return self.place(self._starts[sample])

    def lined_up(self, answers: Mapping[str, Any]) -> dict[str, Any]:
        table = dict(answers)
        if "id" in table:
            table["id"] = self._plain(texts_of(self._role("id")))
        kept = {}
        for place in self._kept_places():
            name = self._grid.names[place]
            if name_key(name) == "id" and "id" in table and place == self._roles.get("id"):
                del table["id"]
            while name_key(name) in table or name in kept:
                name += "_"
            kept[name] = self._plain(texts_of(self._grid.columns[place]))
        return {name: _spread(cells, self._is_data) for name, cells in (kept | table).items()}

    def _kept_places(self) -> list[int]:
        names = self._grid.names
        places: list[int] = []
        for asked in self._file.keep:
            if name_key(asked) in self._places:
                places.append(self._places[name_key(asked)])
            elif asked == "*":
                places += range(len(names))
            else:
                places += (self._find("keep", name) for name in asked.split(","))
        return list(dict.fromkeys(places))

    def _find(self, option: str, name: str) -> int:
        if name_key(name) not in self._places:
            names = listed(self._grid.names)
            raise Invalid(f"`{option}` is {quoted(name)}, but the header has {names}.")
        return self._places[name_key(name)]

    def _assign_columns(self, named: dict[str, str]) -> None:
        names, remembered = self._grid.names, self._expected.id_column
        self._places = {name_key(name): place for place, name in enumerate(names)}
        if self._file.header and remembered and name_key(remembered) in self._places:
            named.setdefault("id", remembered)
        self._roles = {option: self._find(option, name) for option, name in named.items()}
        # A column may serve as an id, weight or group, and be one of the known features as well.
        features = set(map(name_key, self._expected.features if self._file.header else ()))
        taken = {
            place
            for option, place in self._roles.items()
            if option == "target" or name_key(names[place]) not in features
        }
        self._features = [place for place in range(len(names)) if place not in taken]
        self.width = len(self._features)
        if self._file.header:
            self.names = tuple(names[place] for place in self._features)
            self.id_column = names[self._roles["id"]] if "id" in self._roles else None
            self.target_column = names[self._roles["target"]] if "target" in self._roles else None

    def _role(self, option: str) -> Cells:
        cells = self._grid.columns[self._roles[option]]
        return cells.take(self._target_rows) if self.unlabelled and option == "target" else cells

    def _plain(self, texts: list[str]) -> list[str]:
        """Without the apostrophes that keep a spreadsheet from running a CSV file's cells."""
        return list(map(unguard, texts)) if self._file.format == "csv" else texts

    def _is_typed_text(self, cells: Cells) -> bool:
        return self._grid.typed and (is_text(cells) or pa.types.is_dictionary(cells.type))

    @cached_property
    def _label_type(self) -> LabelType | None:
        cells = self._role("target")
        # A column of `1`, `2` and `NA` is typed as text only because of the `NA`.
        chosen = self._is_typed_text(cells) and NO_LABEL.isdisjoint(
            filter(None, distinct_texts(cells)[1])
        )
        return self._expected.label_type or (
            "string" if chosen and not self._shape.ranked else None
        )

    def _are_no_labels(self, codes: Indices, texts: list[str]) -> Mask:
        # A chain's rows cannot be skipped, and `?` may be a tag, so there marks count as classes.
        shares = np.ones(len(texts)) if self._shape.chained else np.bincount(codes) / len(codes)
        if self._shape.ranked:
            return np.array([text in NO_LABEL for text in texts])
        classes = self._expected.classes
        return are_no_labels(texts, shares, self._label_type, classes)

    def _lack_targets(self) -> Mask:
        if self._shape.numeric:
            return np.isnan(self._read_numbers("target", self.notes))
        codes, texts = distinct_texts(self._role("target"))
        return self._are_no_labels(codes, texts)[codes]

    def _keep_unlabelled(self) -> None:
        absent = self._lack_targets()
        if absent.all():
            del self._roles["target"]
        elif absent.any():
            self.unlabelled = np.flatnonzero(absent).tolist()
            self._target_rows = np.where(absent, np.argmin(absent), np.arange(len(absent)))

    def _skip_unlabelled(self) -> None:
        absent = self._lack_targets()
        name = quoted(self._grid.names[self._roles["target"]])
        if absent.all():
            raise Invalid(f"No row has a value for the target {name}.")
        if len(rows := np.flatnonzero(absent)):
            self.skipped = len(rows)
            self.notes.append(f"Skipped for having no {name}: {self._grid.places(rows)}.")
            self._grid = self._grid.filter(~absent)

    def _find_chains(self) -> None:
        codes, texts = distinct_texts(self._role("group"))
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

    def _read_numbers(self, option: str, notes: list[str]) -> Vector:
        column = NumberColumn(self._role(option), self._grid, self._marks)
        self.units[self._grid.names[self._roles[option]]] = column.unit
        return column.read(f"the {option}", notes, strict=True)

    def _one_a_chain(self, cells: list[Any], what: str) -> list[Any]:
        if self.lengths is None:
            return cells
        cells = [cell if cell == cell else None for cell in cells]
        for row, start in enumerate(np.repeat(self._starts, self.lengths).tolist()):
            if cells[row] != cells[start]:
                raise Invalid(f"{self.place(row)} changes the {what}; a chain has only one.")
        return [cells[start] for start in self._starts.tolist()]


def _spread(cells: Any, is_data: Mask) -> Any:
    """One cell for each row of the file, with None for the rows that hold no data."""
    if is_data.all():
        return cells
    answers = iter(cells.tolist() if isinstance(cells, np.ndarray) else cells)
    return [next(answers) if answered else None for answered in is_data.tolist()]
