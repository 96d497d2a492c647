"""Lining costs that differ by row up with a request's rows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from statpredict.core.arrays import Vector
from statpredict.core.limits import Limits
from statpredict.errors import Invalid
from statpredict.models.model import Model
from statpredict.models.row_costs import MISTAKES, RowCosts
from statpredict.models.tasks.task import PredictOptions
from statpredict.tables.batch import Batch
from statpredict.tables.cells import from_text
from statpredict.tables.labels import listed
from statpredict.tables.reading import open_query
from statpredict.tables.schema import Slot
from statpredict.tables.table import Table, row_place
from statpredict.tables.text import name_key, quoted

_LARGEST_COST = 1e100


def costs_from_batch(
    model: Model, batch: Batch, asked: PredictOptions, limits: Limits
) -> tuple[Batch, PredictOptions]:
    """The rows, read no more than once, and the options with any column of costs as a list."""
    if type(asked.loss) is not RowCosts:
        return batch, asked
    rows, blueprint = (
        open_query(batch, model.blueprint, model.task, model.classes, limits),
        model.blueprint,
    )
    placed = blueprint.inputs if rows.width == len(blueprint.inputs) else blueprint.names
    names = rows.names or placed[: rows.width]

    def column(position: int) -> Vector:
        if rows.matrix is not None:
            return rows.matrix[:, position]
        return rows.column(position, Slot(names[position], "numeric")).values

    loss = _as_lists(asked.loss, rows.count, names, column, rows.place)
    return batch._replace(x=rows), asked._replace(loss=loss)


def costs_from_table(table: Table, asked: PredictOptions) -> PredictOptions:
    """The same for stored samples, in which an ignored feature is kept as text."""
    if type(asked.loss) is not RowCosts:
        return asked

    def column(position: int) -> Vector:
        values = table.values[:, position]
        if position not in table.levels:
            return values
        cells = map(from_text, table.levels[position])
        numbers = [np.nan if isinstance(cell, str) else cell for cell in cells]
        return np.array([*numbers, np.nan])[np.nan_to_num(values, nan=-1).astype(np.int64)]

    place = partial(row_place, lengths=None)
    loss = _as_lists(asked.loss, len(table.values), table.names, column, place)
    return asked._replace(loss=loss)


def _as_lists(
    loss: RowCosts,
    count: int,
    names: Sequence[str],
    column: Callable[[int], Vector],
    place: Callable[[int], str],
) -> RowCosts:
    positions, lists = {name_key(name): at for at, name in enumerate(names)}, {}
    for mistake in MISTAKES:
        cost = getattr(loss, mistake)
        if isinstance(cost, list) and len(cost) != count:
            raise Invalid(f"`{mistake}` has {len(cost):,} costs, for {count:,} rows.")
        if not isinstance(cost, str):
            continue
        if name_key(cost) not in positions:
            raise Invalid(
                f"`{mistake}` names the column {quoted(cost)}, but the rows have {listed(names)}."
            )
        values = column(positions[name_key(cost)])
        if not (valid := (values > 0) & (values <= _LARGEST_COST)).all():
            raise Invalid(
                f"{place(int(np.argmin(valid)))} needs a cost in {quoted(cost)} that is above 0, "
                f"and at most {_LARGEST_COST:g}."
            )
        lists[mistake] = values.tolist()
    return loss.model_copy(update=lists)
