"""The columns that say how samples depend on each other: their group, their time, their order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from statpredict.core.arrays import Matrix, Vector
from statpredict.errors import Invalid
from statpredict.models.selection.splitting.file_order import (
    first_labels,
    is_row_counter,
    panel_subject,
)
from statpredict.tables.encoding.dates import instants, spelling_of
from statpredict.tables.encoding.kinds import named_like_id
from statpredict.tables.schema import Schema
from statpredict.tables.table import Samples, Table, first_rows, recode
from statpredict.tables.text import category_key, name_key, quoted

_LEAST_GROUPS = 20
_LEAST_INSTANTS = 6
# Dates count as sorted if at most this share of their steps go back, as between two uploads.
_STEPS_BACK = 0.05


@dataclass(frozen=True)
class Roles:
    """Columns by their position in the table."""

    group: int | None = None
    time: int | None = None
    counters: tuple[int, ...] = ()
    """Row numbers, which would give away the labels of a sorted table."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: Samples, schema: Schema) -> "Roles":
        """As the session names them, or else as the samples suggest."""
        names, notes = samples.x.names, []
        group, time = _position(names, schema.group), _position(names, schema.time)
        if "time" in schema.guesses and (time := _guess_time(samples, schema)) is not None:
            notes.append(
                f"The rows arrive sorted by {quoted(names[time])}, so each block of them is "
                "validated on the rows before it. If you will not predict for later dates, "
                "set the session's `time` to null."
            )
        if "group" in schema.guesses and (group := _guess_group(samples, schema, time)) is not None:
            notes.append(
                f"Feature {quoted(names[group])} looks like an id that rows share, so it was left "
                "out and its rows are held out together: the loss is that for new ids. If you "
                "will predict for these same ones, set the session's `group` to null and list it "
                "in `categorical`."
            )
        free = [at for at in _fitted(names, schema) if at != group]
        counters = [at for at in free if at != time and is_row_counter(samples, at)]
        counters = counters if len(counters) < len(free) else []
        notes += [
            f"Feature {quoted(names[at])} was left out: it looks like a row number, which gives "
            "away the labels of a sorted table. If it counts time, name it as the session's `time`."
            for at in counters
        ]
        # Only the user knows whether new rows will have new subjects, so this is no guess.
        if "group" in schema.guesses and group is None and time is None:
            subject = panel_subject(samples, free)
            if subject is not None and subject not in _positions(names, schema.categorical):
                notes.append(
                    f"The rows come in runs by {quoted(names[subject])}, and the loss is that for "
                    "more rows of these same ones. If you will predict for new ones, name it as "
                    "the session's `group`."
                )
        return cls(group, time, tuple(counters), tuple(notes))

    def hidden_in(self, schema: Schema, names: tuple[str, ...]) -> Schema:
        """The schema with the columns that are no features added to `ignore`."""
        hidden = list(self.counters)
        if self.group is not None and self.group not in _positions(names, schema.categorical):
            hidden.append(self.group)
        if not hidden:
            return schema
        if set(_fitted(names, schema)) <= set(hidden):
            raise Invalid("`group` names the only feature, which leaves nothing to learn from.")
        return replace(schema, ignore=(*schema.ignore, *(names[at] for at in hidden)))

    def identifying(self, samples: Samples, schema: Schema) -> list[int]:
        """The columns in which a copy equals its original, by name. It may have its own id."""
        table, declared = samples.x, _positions(samples.x.names, schema.categorical)

        def is_label(at: int) -> bool:
            distinct_texts = len(table.levels.get(at, ())) >= len(table.values)
            return at not in declared and (distinct_texts or named_like_id(table.names[at]))

        kept = {at for at in _fitted(table.names, schema) if not is_label(at)} - {*self.counters}
        kept |= set() if self.time is None else {self.time}
        return sorted(kept or _fitted(table.names, schema), key=lambda j: name_key(table.names[j]))


def comparable(table: Table, position: int) -> Vector:
    """A column as numbers, with texts as ranks that do not depend on the order of the rows."""
    column = table.values[:, position]
    if position not in table.levels:
        return column
    keys = np.array(list(map(category_key, table.levels[position])), dtype=object)
    return recode(column, np.unique(keys, return_inverse=True)[1])


def comparable_matrix(table: Table, positions: Sequence[int]) -> Matrix:
    """Some `comparable` columns, in which gaps equal each other."""
    matrix = table.values.take(positions, axis=1)
    for place, position in enumerate(positions):
        if position in table.levels:
            matrix[:, place] = comparable(table, position)
    matrix[np.isnan(matrix)] = np.inf
    return matrix


def times_of(samples: Samples, position: int) -> Vector:
    """Each sample's date or number, or NaN. A chain has that of its first row."""
    table = samples.x
    times = instants(table, position)
    if times is None and table.levels.get(position):
        name, texts = quoted(table.names[position]), table.levels[position]
        if spelling := spelling_of(table.values[:, position], texts):
            raise Invalid(f"`time` names {name}, but {spelling.doubt}.")
        raise Invalid(
            f"`time` names {name}, which holds text such as {quoted(texts[0])}; it must hold "
            "dates or numbers."
        )
    return of_samples(table.values[:, position] if times is None else times, samples)


def of_samples(column: Vector, samples: Samples) -> Vector:
    return column if samples.lengths is None else column[first_rows(samples.lengths)]


def _guess_time(samples: Samples, schema: Schema) -> int | None:
    """The first column of dates by which the rows arrive sorted, oldest or newest first."""
    table = samples.x
    for position, name in enumerate(table.names):
        if name == schema.group or (times := instants(table, position)) is None:
            continue
        times = of_samples(times, samples)
        known = times[~np.isnan(times)]
        steps = np.sign(np.diff(known))
        forward, back = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        enough = 2 * len(known) > len(times) and len(np.unique(known)) >= _LEAST_INSTANTS
        if enough and min(forward, back) <= _STEPS_BACK * (forward + back):
            return position
    return None


def _guess_group(samples: Samples, schema: Schema, time: int | None) -> int | None:
    """Of the columns named like ids that have enough repeated values, that with the fewest.

    Where ids nest, as visits do within patients, the coarsest keeps the others together too.
    """
    table = samples.x
    fitted, declared = _fitted(table.names, schema), _positions(table.names, schema.categorical)
    found = []
    for position, name in enumerate(table.names):
        if not named_like_id(name) or position in (*declared, time) or fitted == [position]:
            continue
        column = comparable(table, position)
        ids = of_samples(column, samples)
        whole_chains = np.array_equal(ids[samples.row_owners], column, equal_nan=True)
        if whole_chains and not (column % 1 > 0).any() and _shared(ids, samples) >= _LEAST_GROUPS:
            found.append((len(np.unique(ids)), name_key(name), position))
    return min(found)[-1] if found else None


def _shared(ids: Vector, samples: Samples) -> int:
    """How many ids belong to samples that differ, as those of a file posted twice do not."""
    order = ids.argsort()
    pairs = np.flatnonzero(np.diff(ids[order]) == 0)
    starts = np.arange(len(ids)) if samples.lengths is None else first_rows(samples.lengths)
    one, other = starts[order[pairs]], starts[order[pairs + 1]]
    differ = first_labels(samples)[one] != first_labels(samples)[other]
    for column in samples.x.values.T:
        differ |= (column[one] != column[other]) & ~np.isnan(column[one] + column[other])
    return len(np.unique(ids[order[pairs[differ]]]))


def _fitted(names: tuple[str, ...], schema: Schema) -> list[int]:
    ignored = set(_positions(names, schema.ignore))
    return [position for position in range(len(names)) if position not in ignored]


def _positions(names: tuple[str, ...], wanted: tuple[str, ...]) -> list[int]:
    keys = set(map(name_key, wanted))
    return [position for position, name in enumerate(names) if name_key(name) in keys]


def _position(names: tuple[str, ...], wanted: str | None) -> int | None:
    return None if wanted is None else _positions(names, (wanted,))[0]
