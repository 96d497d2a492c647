"""Samples and predictions on their way out, in forms that can be posted again."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np
import orjson
from numpy.typing import NDArray

from statpredict.core.budget import charge
from statpredict.core.buffer import Buffer
from statpredict.errors import Invalid
from statpredict.tables.cells import as_text, from_text
from statpredict.tables.schema import Schema
from statpredict.tables.table import SampleId, Samples
from statpredict.tables.text import guard, name_key, quoted

_CELLS_AT_ONCE = 10_000


class SamplesJson(TypedDict):
    x: list[Any]
    y: list[Any]
    weights: list[float]
    ids: list[SampleId | None]


def samples_as_json(samples: Samples, schema: Schema) -> SamplesJson:
    """Rows are objects where the session's first samples named their features, else arrays."""
    rows = zip(*_feature_cells(samples, schema), strict=True)
    names = samples.x.names
    x = [dict(zip(names, row, strict=True)) if schema.keyed else list(row) for row in rows]
    return SamplesJson(
        x=_in_chains(x, samples),
        y=_in_chains(_y_cells(samples, schema), samples),
        weights=samples.weights.tolist(),
        ids=list(samples.ids or [None] * len(samples)),
    )


def samples_as_csv(samples: Samples, schema: Schema) -> bytes:
    """The features and `y`, then `weight`, `id` and `group` where they say something.

    Those four get a trailing `_` while a feature has their name.
    """
    owners = samples.row_owners.tolist()
    extras = {"y": _y_cells(samples, schema)}
    if (samples.weights != 1).any():
        extras["weight"] = samples.weights[owners].tolist()
    if samples.ids and any(sample_id is not None for sample_id in samples.ids):
        extras["id"] = [samples.ids[owner] for owner in owners]
    if samples.lengths is not None:
        extras["group"] = owners
    columns = dict(zip(samples.x.names, _feature_cells(samples, schema), strict=True))
    taken = set(map(name_key, columns))
    for name, cells in extras.items():
        while name in taken:
            name += "_"
        columns[name] = cells
    return columns_as_csv(columns)


def columns_as_csv(columns: Mapping[str, Sequence[Any] | NDArray[Any]]) -> bytes:
    """UTF-8 CSV in which no cell is a formula. None is an empty cell, and a list is a ranking."""
    file = Buffer()
    file.add(_csv_lines([map(guard, columns)]))
    # In blocks, since one call holds the interpreter and keeps other requests waiting.
    step = _CELLS_AT_ONCE // len(columns) + 1
    for start in range(0, max(map(len, columns.values())), step):
        block = (_csv_cells(column[start : start + step]) for column in columns.values())
        lines = _csv_lines(zip(*block, strict=True))
        charge(len(lines), "Writing the reply")
        file.add(lines)
    return file.getvalue()


def _csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _csv_cells(column: Sequence[Any] | NDArray[Any]) -> Sequence[Any]:
    if isinstance(column, np.ndarray) and column.dtype == np.float64:
        # orjson spells floats ten times as fast as Python does.
        spelled = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
        return spelled[1:-1].decode().split(",")
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    if set(map(type, cells)) <= {int, float}:
        return cells
    return [
        guard(_ranking_text(cell) if isinstance(cell, list | tuple) else as_text(cell))
        for cell in cells
    ]


def _ranking_text(ranking: Sequence[Any]) -> str:
    texts = list(map(as_text, ranking))
    if unwritable := [text for text in texts if ">" in text]:
        raise Invalid(f"CSV cannot hold a ranking of {quoted(unwritable[0])}; ask for JSON.")
    return ">".join(texts)


def _feature_cells(samples: Samples, schema: Schema) -> list[list[Any]]:
    kinds = dict(zip(schema.features or (), schema.kinds, strict=False))
    columns = []
    for position, name in enumerate(samples.x.names):
        values, levels = samples.x.values[:, position].tolist(), samples.x.levels.get(position)
        if levels is None:
            cells = [None if value != value else value for value in values]
        else:
            cells = [None if value != value else levels[int(value)] for value in values]
            if kinds.get(name) == "numeric":
                cells = [None if text is None else from_text(text) for text in cells]
        columns.append(cells)
    return columns


def _y_cells(samples: Samples, schema: Schema) -> list[Any]:
    """One a row."""
    if samples.codes is None:
        return [] if samples.targets is None else samples.targets.tolist()
    labels = np.array(samples.labels, dtype=object)[samples.codes]
    cells: list[Any] = (labels if schema.shape.ranked else labels.ravel()).tolist()
    return cells


def _in_chains(cells: list[Any], samples: Samples) -> list[Any]:
    if samples.lengths is None:
        return cells
    edges = [0, *np.cumsum(samples.lengths).tolist()]
    return [cells[start:stop] for start, stop in pairwise(edges)]
