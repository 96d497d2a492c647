"""Which of a batch's columns holds each feature of a session or a model."""

from collections.abc import Sequence

from statpredict.errors import Invalid
from statpredict.tables.encoding.blueprint import Blueprint
from statpredict.tables.labels import listed
from statpredict.tables.rows import Rows
from statpredict.tables.schema import Schema
from statpredict.tables.text import name_key


def sample_positions(rows: Rows, schema: Schema) -> Sequence[int | None]:
    """For each of the session's features, its column, or None if the rows lack it."""
    features = schema.features or ()
    if rows.names is None:
        _check_arrays(rows, schema.positional, features, "session")
        return range(rows.width)
    positions = _positions_by_name(rows.names, features)
    extra = [rows.names[at] for at in sorted(set(range(rows.width)).difference(positions))]
    if rows.lines is None:
        if extra:
            raise Invalid(
                f"The samples have {listed(extra)}, but the session's features are "
                f"{listed(features)}."
            )
        return positions
    absent = {name for name, at in zip(features, positions, strict=True) if at is None}
    if needed := sorted(absent - schema.ignored()):
        instead = f", but has {listed(extra)}. Use the session's names" if extra else ""
        raise Invalid(
            f"The file has no column for the session's feature {listed(needed)}{instead}."
        )
    if extra:
        rows.notes.append(f"The session has no feature {listed(extra)}, so that was ignored.")
    return positions


def query_positions(rows: Rows, blueprint: Blueprint) -> Sequence[int | None]:
    """The same for each feature that the model uses."""
    if rows.names is None:
        if blueprint.positional and rows.width == len(blueprint.names):
            return range(rows.width)
        _check_arrays(rows, blueprint.positional, blueprint.inputs, "model")
        return _positions_by_name(blueprint.inputs, blueprint.names)
    positions = _positions_by_name(rows.names, blueprint.names)
    if None in positions:
        absent = [name for name, at in zip(blueprint.names, positions, strict=True) if at is None]
        wrong_file = rows.lines is not None and len(absent) == len(positions)
        _refuse_renamed(rows.names, absent, blueprint.inputs, suspect_all=wrong_file)
    return positions


def _refuse_renamed(
    sent: Sequence[str], absent: Sequence[str], inputs: Sequence[str], suspect_all: bool
) -> None:
    """A feature spelled another way must not be passed over, and then imputed."""
    known, wanted = set(map(name_key, inputs)), set(map(_letters, absent))
    others = [name for name in sent if name_key(name) not in known]
    if suspects := [name for name in others if suspect_all or _letters(name) in wanted]:
        raise Invalid(
            f"The rows lack the model's feature {listed(absent)}, but have {listed(suspects)}. "
            "Use the model's names, with empty values for a feature that is missing."
        )


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name_key(name)))


def _check_arrays(rows: Rows, positional: bool, features: Sequence[str], owner: str) -> None:
    if not positional:
        raise Invalid(
            f"Rows must be objects with the keys {listed(features)}: the first samples were "
            "objects and the session named no `features`, so an array's order would be a guess."
        )
    if rows.width != len(features):
        raise Invalid(
            f"{rows.place(0)} has {rows.width} values; the {owner} takes {len(features)}."
        )


def _positions_by_name(sent: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    positions = {name_key(name): position for position, name in enumerate(sent)}
    return [positions.get(name_key(name)) for name in wanted]
