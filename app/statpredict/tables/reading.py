"""Check a batch, and turn it into samples for a session or into a query for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.tables.answers import (
    read_ids,
    read_labels,
    read_targets,
    read_weights,
    require_distinct_ids,
)
from statpredict.tables.batch import Batch, TableFile
from statpredict.tables.cells import is_code
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.encoding.columns import Columns
from statpredict.tables.json.rows import JsonRows
from statpredict.tables.labels import listed, positions_of
from statpredict.tables.matching import query_positions, sample_positions
from statpredict.tables.rows import Expected, Rows
from statpredict.tables.schema import LABEL_TYPES, Kind, LabelType, Range, Schema, Slot
from statpredict.tables.shapes import SHAPES, SampleShape, TaskName
from statpredict.tables.table import Label, Samples, Table
from statpredict.tables.text import quoted

DEFAULT_LIMITS = Limits()
# For a row's weight and label, and for the one column that is Python objects at a time.
_BYTES_A_ROW = 64
_CELLS_A_BLOCK = 2**16


class Upload(NamedTuple):
    samples: Samples
    schema: Schema
    """The session's, with what these samples showed."""
    skipped: int
    notes: list[str]


def read_upload(batch: Batch, schema: Schema, limits: Limits) -> Upload:
    """Labelled samples with the session's features, and what was passed over on the way."""
    known = schema.classes or schema.objects
    expected = Expected(
        schema.shape, schema.features or (), schema.label_type, known, schema.id_column
    )
    rows = _open(batch, expected, limits)
    limits.check_columns(rows.width, "The table")
    if schema.features is None:
        schema = replace(
            schema,
            features=Columns.numbered(rows.width).names if rows.names is None else rows.names,
            positional=rows.names is None or rows.lines is not None,
        )
    slots = [replace(slot, takes_codes=slot.name in schema.coded) for slot in schema.slots()]
    limits.check_names(rows.names or (), "feature name")
    limits.check_names([rows.target_column or ""], "target's name")
    limits.check_memory(_memory(rows, len(slots)), "The table")
    table, kinds = _read_table(rows, slots, sample_positions(rows, schema))
    samples = _with_answers(table, rows, schema.shape, schema.label_type, known)
    if samples.targets is None and samples.codes is None:
        fix = "`y`" if rows.lines is None else "`?target=`, the column to predict"
        raise Invalid(f"Samples need {fix}.")
    require_distinct_ids(samples.ids or (), rows.sample_place)
    _check_labels(samples, rows, schema, limits)
    schema = replace(
        schema,
        coded=tuple(
            slot.name
            for at, slot in enumerate(slots)
            if slot.takes_codes or any(map(is_code, table.levels.get(at, ())))
        ),
        id_column=schema.id_column or rows.id_column,
        target=schema.target or rows.target_column,
        units=tuple(
            ({name: unit for name, unit in rows.units.items() if unit} | dict(schema.units)).items()
        ),
        kinds=kinds,
        keyed=schema.keyed if schema.kinds else rows.names is not None,
        label_type=_type_of(samples.labels),
        objects=samples.labels if schema.shape.ranked else (),
    )
    return Upload(samples, schema, rows.skipped, rows.notes)


def open_query(
    batch: Batch,
    blueprint: Blueprint,
    task: TaskName,
    classes: Sequence[Label],
    limits: Limits,
    every_row: bool = False,
) -> Rows:
    """The rows, for a caller that needs them again once `read_query` has taken them as its `x`."""
    expected = Expected(
        SHAPES[task],
        blueprint.inputs,
        _type_of(classes),
        classes,
        blueprint.id_column,
        answers_each_row=every_row,
        takes_blanks=every_row and all(feature.had_missing for feature in blueprint.features),
    )
    return _open(batch, expected, limits)


def read_query(
    batch: Batch,
    blueprint: Blueprint,
    task: TaskName,
    classes: Sequence[Label],
    limits: Limits = DEFAULT_LIMITS,
) -> Samples:
    """Rows with the features that a model uses. Labels are optional, and may be new to it."""
    rows = open_query(batch, blueprint, task, classes, limits)
    width = max(len(blueprint.columns.names), len(blueprint.names))
    limits.check_memory(_memory(rows, width), "Encoding these rows")
    table, _ = _read_table(rows, blueprint.slots, query_positions(rows, blueprint))
    table = replace(table, lines=rows.lines, lengths=rows.lengths, line_word=rows.line_word)
    samples = _with_answers(table, rows, SHAPES[task], _type_of(classes), classes)
    limits.check_classes(len(samples.labels))
    if not samples.weights.any():
        raise Invalid("Every weight is 0, which leaves no rows.")
    return samples


def _memory(rows: Rows, width: int) -> int:
    """Cells that are no matrix yet are copied four times on their way to being stored."""
    return rows.count * (_BYTES_A_ROW + width * (32 if rows.matrix is None else 8))


def _type_of(labels: Sequence[Label]) -> LabelType | None:
    return LABEL_TYPES[type(labels[0])] if labels else None


def _open(batch: Batch, expected: Expected, limits: Limits) -> Rows:
    if isinstance(batch.x, Rows):
        return batch.x
    if not isinstance(batch.x, TableFile):
        return JsonRows(batch, expected.shape, len(expected.features))
    from statpredict.tables.files.rows import FileRows  # pyarrow is slow to import

    return FileRows(batch.x, expected, limits)


def _read_table(
    rows: Rows, slots: Sequence[Slot], positions: Sequence[int | None]
) -> tuple[Table, tuple[Kind | None, ...]]:
    """The table, and each feature's kind now that it has been read."""
    names = tuple(slot.name for slot in slots)
    if rows.matrix is not None and not any(slot.holds_text for slot in slots):
        whole = len(slots) == rows.width
        values = rows.matrix if whole else rows.matrix.take(np.array(positions), axis=1)
        return Table(names, values, {}), tuple("numeric" for _ in slots)
    by_feature = [np.full(rows.count, np.nan)] * len(slots)
    kinds = [slot.kind for slot in slots]
    levels = {}
    for index, (slot, position) in enumerate(zip(slots, positions, strict=True)):
        if position is None:
            continue
        column = rows.column(position, slot)
        by_feature[index] = column.values
        if column.levels:
            levels[index] = column.levels
        if slot.kind != "categorical":
            kinds[index] = column.kind or slot.kind
    return Table(names, _side_by_side(by_feature), levels), tuple(kinds)


def _side_by_side(columns: Sequence[Vector]) -> Matrix:
    """As `np.column_stack`, but by blocks that fit the processor's cache."""
    matrix = np.empty((len(columns[0]), len(columns)))
    step = max(_CELLS_A_BLOCK // len(columns), 1024)
    for start in range(0, len(matrix), step):
        matrix[start : start + step] = np.array([one[start : start + step] for one in columns]).T
    return matrix


def _with_answers(
    table: Table,
    rows: Rows,
    shape: SampleShape,
    label_type: LabelType | None,
    classes: Sequence[Label],
) -> Samples:
    y = rows.y()
    samples = Samples(table, read_weights(rows), ids=read_ids(rows), lengths=rows.lengths)
    if y is None:
        return samples
    if shape.numeric:
        return replace(samples, targets=read_targets(y, rows))
    codes, labels = read_labels(y, rows, shape, label_type, classes)
    return replace(samples, codes=codes, labels=labels)


def _check_range(targets: Vector, rows: Rows, range: Range) -> None:
    if (outside := np.clip(targets, *range) != targets).any():
        row, ends = int(np.argmax(outside)), ", ".join(map(quoted, range))
        raise Invalid(
            f"{rows.place(row)} has the target {targets[row]:g}, but the session's `range` is "
            f"[{ends}]."
        )


def _check_labels(samples: Samples, rows: Rows, schema: Schema, limits: Limits) -> None:
    limits.check_names(samples.labels, "label")
    if schema.range is not None and samples.targets is not None:
        _check_range(samples.targets, rows, schema.range)
    if schema.shape.ranked:
        limits.check_ranked_objects(len(samples.labels))
        return
    limits.check_classes(len(samples.labels))
    if schema.classes is not None and samples.codes is not None:
        codes = samples.codes[:, 0]
        undeclared = positions_of(samples.labels, schema.classes)[codes] < 0
        if undeclared.any():
            row = int(np.argmax(undeclared))
            raise Invalid(
                f"{rows.place(row)} has the label {quoted(samples.labels[codes[row]])}, but the "
                f"session's classes are {listed(schema.classes)}."
            )
