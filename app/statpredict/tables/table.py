"""Rows and labelled samples, as read and as stored."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, TypeVar, cast

import numpy as np

from statpredict.core.arrays import IndexMatrix, Indices, Mask, Matrix, Vector
from statpredict.core.turns import taking_turns
from statpredict.prediction import Label as Label

SampleId = int | str
LineWord = Literal["Line", "Row"]
"""What a file's rows are called: a text file has lines."""

Item = TypeVar("Item", bound=Hashable)


@dataclass(frozen=True)
class Table:
    """Rows whose features stand in a known order."""

    names: tuple[str, ...]
    values: Matrix
    """(rows, features). NaN is missing, and a text cell is an index into its column's levels."""
    levels: dict[int, tuple[str, ...]]
    """The texts of each categorical column, by its position."""
    lines: Indices | None = None
    """Each row's line in the file of a query, for messages."""
    lengths: Indices | None = None
    """The chains of a query, for messages."""
    line_word: LineWord = "Line"

    def take(self, rows: Indices | Mask | slice) -> "Table":
        lines = None if self.lines is None else self.lines[rows]
        values = np.ascontiguousarray(self.values[rows])
        return replace(self, values=values, lines=lines, lengths=None)

    def place(self, row: int) -> str:
        if self.lines is None:
            return row_place(row, self.lengths)
        return f"{self.line_word} {self.lines[row]}"


@dataclass(frozen=True)
class Samples:
    """A table with what is known of each sample. A sample is a row, or a chain of rows."""

    x: Table
    weights: Vector
    """One a sample."""
    targets: Vector | None = None
    """The y of a regression."""
    codes: IndexMatrix | None = None
    """The y of any other task, as indices into `labels`: (rows, 1), or (rows, objects) ranked."""
    labels: tuple[Label, ...] = ()
    ids: tuple[SampleId | None, ...] | None = None
    lengths: Indices | None = None
    """The number of rows in each chain of a sequence task."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def row_owners(self) -> Indices:
        """Each row's sample."""
        samples = np.arange(len(self))
        return samples if self.lengths is None else np.repeat(samples, self.lengths)

    def take(self, indices: Indices | Mask | slice) -> "Samples":
        """Some of the samples, each with all of its rows. Labels and levels stay as they are."""
        is_list = isinstance(indices, np.ndarray) and indices.dtype == np.int64
        chosen = rows = cast(Indices, indices) if is_list else np.arange(len(self))[indices]
        lengths = None
        if self.lengths is not None:
            lengths = self.lengths[chosen]
            shifts = np.cumsum(self.lengths)[chosen] - np.cumsum(lengths)
            rows = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        return Samples(
            x=self.x.take(rows),
            weights=self.weights[chosen],
            targets=None if self.targets is None else self.targets[rows],
            codes=None if self.codes is None else self.codes[rows],
            labels=self.labels,
            ids=None if self.ids is None else tuple(map(self.ids.__getitem__, chosen.tolist())),
            lengths=lengths,
        )

    def compact(self) -> "Samples":
        """The same samples, without the levels and labels that no row uses."""
        values = self.x.values.copy() if self.x.levels else self.x.values
        levels = {}
        for position, texts in self.x.levels.items():
            column = values[:, position]
            present = ~np.isnan(column)
            column[present], levels[position] = _drop_unused(
                column[present].astype(np.int64), texts
            )
        table = replace(self.x, values=values, levels=levels)
        if self.codes is None:
            return replace(self, x=table)
        codes, labels = _drop_unused(self.codes, self.labels)
        return replace(self, x=table, codes=codes, labels=labels)


def first_rows(lengths: Indices) -> Indices:
    """Where each chain starts."""
    return np.cumsum(lengths) - lengths


def in_chains(rows: Sequence[int], lengths: Indices) -> list[tuple[int, int]]:
    """Each row's chain, and its number within that chain."""
    starts = first_rows(lengths)
    chains = np.searchsorted(starts, rows, side="right") - 1
    return list(zip(chains.tolist(), (rows - starts[chains]).tolist(), strict=True))


def row_place(row: int, lengths: Indices | None) -> str:
    """Where the user will find a row that was sent as JSON."""
    if lengths is None:
        return f"Row {row}"
    ((sample, row),) = in_chains([row], lengths)
    return f"Row {row} of sample {sample}"


def concatenate(parts: Sequence[Samples]) -> Samples:
    """Join one or more batches of a session, merging their levels and labels."""
    if len(parts) == 1:
        return parts[0]
    targets = [part.targets for part in parts if part.targets is not None]
    lengths = [part.lengths for part in parts if part.lengths is not None]
    codes = [part.codes for part in parts if part.codes is not None]
    labels, places, starts = _merge([part.labels for part in parts])
    joined_codes = None
    if codes:
        shifts = np.repeat(starts, [len(block) for block in codes])
        joined_codes = places[np.concatenate(codes) + shifts[:, None]]
    ids = None
    if any(part.ids for part in parts):
        ids = tuple(chain.from_iterable(part.ids or (None,) * len(part) for part in parts))
    return Samples(
        x=_concatenate_tables([part.x for part in parts]),
        weights=np.concatenate([part.weights for part in parts]),
        targets=np.concatenate(targets) if targets else None,
        codes=joined_codes,
        labels=labels,
        ids=ids,
        lengths=np.concatenate(lengths) if lengths else None,
    )


def factorize(items: Sequence[Item]) -> tuple[Indices, tuple[Item, ...]]:
    """Each item's place among the distinct items, and those, in order of first appearance."""
    places = {item: place for place, item in enumerate(dict.fromkeys(taking_turns(items)))}
    codes = np.fromiter(map(places.__getitem__, taking_turns(items)), np.int64, len(items))
    return codes, tuple(places)


def recode(column: Vector, new_codes: Vector | Indices) -> Vector:
    """Replace each index in a text column by its entry in `new_codes`. Missing stays missing."""
    indices = np.where(np.isnan(column), len(new_codes), column).astype(np.int64)
    return np.append(new_codes, np.nan)[indices]


def _concatenate_tables(tables: Sequence[Table]) -> Table:
    values = np.concatenate([table.values for table in tables])
    heights = [len(table.values) for table in tables]
    levels = {}
    for position in sorted({position for table in tables for position in table.levels}):
        texts = [table.levels.get(position, ()) for table in tables]
        levels[position], places, starts = _merge(texts)
        values[:, position] = recode(values[:, position] + np.repeat(starts, heights), places)
    return Table(tables[0].names, values, levels)


def _merge(lists: Sequence[tuple[Item, ...]]) -> tuple[tuple[Item, ...], Indices, Indices]:
    """The lists' union, the place in it of every entry, and where each list's entries start."""
    places, union = factorize(list(chain.from_iterable(lists)))
    return union, places, np.cumsum([0, *map(len, lists[:-1])])


def _drop_unused(codes: Indices, items: tuple[Item, ...]) -> tuple[Indices, tuple[Item, ...]]:
    used = np.bincount(codes.ravel(), minlength=len(items)) > 0
    kept = tuple(items[place] for place in np.flatnonzero(used).tolist())
    return (np.cumsum(used) - 1)[codes], kept
