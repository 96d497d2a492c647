"""Promoting versions, and rolling back."""

from typing import Literal

from statpredict.errors import Invalid
from statpredict.service.replies import Reply, page_of
from statpredict.service.service import Service
from statpredict.store import aliases
from statpredict.store.aliases import Expected, Move
from statpredict.store.clock import rfc_3339


def point(
    service: Service, name: str, alias: str, version: int | Literal["latest"], expected: Expected
) -> Reply:
    if alias == "latest" or alias.isdigit():
        raise Invalid(f"{alias!r} cannot be an alias: it already means a version.")
    number = service.registry.get(f"{name}@latest").number if version == "latest" else version
    with service.registry.changing(name) as connection:
        previous = aliases.point(connection, name, alias, number, expected)
    return {"name": name, "alias": alias, "version": number, "previous": previous}


def delete(service: Service, name: str, alias: str, expected: Expected) -> None:
    # On a full disk, this is the first step to deleting a model.
    with service.registry.changing(name, deleting=True) as connection:
        aliases.point(connection, name, alias, None, expected)


def roll_back(service: Service, name: str, alias: str, expected: Expected) -> Reply:
    with service.registry.changing(name) as connection:
        undone = aliases.roll_back(connection, name, alias, expected)
    return {"name": name, "alias": alias, "version": undone.previous, "previous": undone.version}


def history(service: Service, name: str, alias: str, cursor: int | None, limit: int) -> Reply:
    with service.database.read() as connection:
        moves = aliases.history(connection, name, alias, cursor, limit + 1)
    return page_of(moves, limit, _view, lambda move: str(move.serial))


def _view(move: Move) -> Reply:
    return move._asdict() | {"moved_at": rfc_3339(move.moved_at)}
