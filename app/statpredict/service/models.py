"""Registering, describing and deleting model versions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection

from statpredict.core.packing import pack
from statpredict.errors import Conflict, Invalid
from statpredict.models.model import Model
from statpredict.models.predictor import MOST_SHOWN_NUMBERS
from statpredict.service.replies import Reply, page_of, to_json
from statpredict.service.service import Service
from statpredict.store import sessions, versions
from statpredict.store.model_file import read_model
from statpredict.store.registry import version_number
from statpredict.store.sessions import Session
from statpredict.store.versions import Stored
from statpredict.tables.encoding.categories import CategoryFeature
from statpredict.tables.encoding.numbers import NumberFeature

# Parameters of more numbers than these are null in a list of models, and for a single model.
_LISTED_NUMBERS = 1_000
_NOT_IN_FORMAT_1 = dict.fromkeys(
    ("validation_interval", "validation", "candidates", "request", "created_at", "against_promoted")
)


def describe(service: Service, ref: str) -> Reply:
    version = service.registry.get(ref)
    return _identity(service, version.name, version.number) | _summary(version.model)


def page(service: Service, name: str | None, cursor: str, limit: int) -> Reply:
    after_name, _, after_number = cursor.partition("@")
    service.registry.refresh()
    with service.database.read() as connection:
        after = (after_name, version_number(after_number) or 0)
        found = versions.summaries(connection, name, after, limit + 1)
    return page_of(
        found,
        limit,
        lambda row: _identity(service, row[0], row[1]) | _NOT_IN_FORMAT_1 | orjson.loads(row[2]),
        lambda row: f"{row[0]}@{row[1]}",
    )


def register(
    service: Service, name: str, content: bytes, origin: Callable[[Connection], Session | None]
) -> Reply:
    """Add a version. `origin` runs in the same transaction, and gives the session it came from."""
    model = read_model(content)
    service.limits.check_columns(model.predictor.n_columns, "The model")
    service.limits.check_classes(len(model.classes))
    service.limits.check_names(model.classes, "label")
    service.limits.check_names(model.blueprint.inputs, "feature name")
    if model.shape.ranked:
        service.limits.check_ranked_objects(len(model.classes))
    summary = _summary(model)
    listed = to_json(summary | {"parameters": _at_most(summary["parameters"], _LISTED_NUMBERS)})
    with service.registry.changing(name) as connection:
        session = origin(connection)
        number = versions.add(connection, name, content, listed, session)
    revision = None if session is None else session.revision
    service.registry.keep(name, number, model, Stored(content, revision))
    return _identity(service, name, number) | summary


def import_file(service: Service, name: str, content: bytes) -> Reply:
    def no_session(connection: Connection) -> None:
        # Otherwise it would replace the session's model unasked, and be deleted with the session.
        if sessions.exists(connection, name):
            raise Conflict(f"The name {name!r} belongs to a session; choose another.")

    return register(service, name, content, no_session)


def give(service: Service, name: str, model: Model) -> Reply:
    return import_file(service, name, pack(model.stamped()))


def export_file(service: Service, ref: str) -> tuple[str, bytes]:
    """The version's exact ref, and its file."""
    version = service.registry.get(ref)
    with service.database.read() as connection:
        return version.ref, versions.read(connection, version.name, version.number).content


def delete(service: Service, ref: str) -> None:
    name, _, which = ref.partition("@")
    if (number := version_number(which)) is None:
        raise Invalid(f"Deleting takes a version number, such as '{name}@1', not {ref!r}.")
    with service.registry.changing(name, deleting=True) as connection:
        versions.delete(connection, name, number)
    service.database.scrub()


def _identity(service: Service, name: str, number: int) -> Reply:
    aliases = service.registry.lineage(name).aliases
    return {
        "ref": f"{name}@{number}",
        "name": name,
        "version": number,
        "aliases": sorted(alias for alias, target in aliases.items() if target == number),
    }


def _summary(model: Model) -> Reply:
    features = model.blueprint.features
    return {
        "task": model.task,
        "model": model.options or {"kind": "given"},
        "loss": model.loss,
        "features": model.blueprint.names,
        "read_as": {one.name: one.in_words() for one in features},
        "ranges": {one.name: one.extent for one in features if isinstance(one, NumberFeature)},
        "categories": {
            one.name: one.categories for one in features if isinstance(one, CategoryFeature)
        },
        "classes": model.classes or None,
        "n_samples": model.n_samples,
        "empirical_loss": model.empirical_loss,
        "validation_loss": model.validation_loss,
        "standard_error": model.standard_error,
        "validation_interval": model.validation_interval,
        "validation": model.validation and model.validation.summary(),
        "against_promoted": model.against_promoted,
        "baseline_loss": model.baseline_loss,
        "parameters": _at_most(
            model.predictor.parameters(model.blueprint.columns), MOST_SHOWN_NUMBERS
        ),
        "candidates": model.candidates,
        "notes": model.notes,
        "request": model.request,
        "created_at": model.created_at,
    }


def _at_most(parameters: dict[str, Any], numbers: int) -> dict[str, Any]:
    return {name: value if _size(value) <= numbers else None for name, value in parameters.items()}


def _size(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.size
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(_size, value)) if isinstance(value, list | tuple) else 1
