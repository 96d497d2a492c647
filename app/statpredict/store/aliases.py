"""Aliases, and the history of their moves. Change them within `Registry.changing`."""

from enum import Enum
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.errors import Conflict, NotFound
from statpredict.store import clock, versions
from statpredict.store.tables import alias_moves, aliases


class Anywhere(Enum):
    ANYWHERE = "anywhere"


ANYWHERE = Anywhere.ANYWHERE
Expected = int | None | Anywhere
"""Where an alias must point for a change to go ahead. None means that it must be unset."""


class Move(NamedTuple):
    serial: int
    """Counts one alias's moves, from 1."""
    version: int | None
    previous: int | None
    undoes: int | None
    """For a rollback, the serial of the move that it undid."""
    moved_at: float


def point(
    connection: Connection, name: str, alias: str, number: int | None, expected: Expected
) -> int | None:
    """Point an alias at a version, or at nothing. Returns where it pointed before."""
    previous = _require_at(connection, name, alias, expected)
    if number is not None:
        versions.require(connection, name, number)
    elif previous is None:
        raise versions.no_alias(name, alias)
    if number != previous:
        _move(connection, name, alias, number, previous, None)
    return previous


def roll_back(connection: Connection, name: str, alias: str, expected: Expected) -> Move:
    """Undo the latest move that still stands, so that each rollback goes further back.

    Returns the move that was undone.
    """
    present = _require_at(connection, name, alias, expected)
    moves, columns = _moves(name, alias), alias_moves.c
    undone = moves.with_only_columns(columns.undoes).where(columns.undoes.is_not(None))
    standing = moves.where(columns.undoes.is_(None), columns.serial.not_in(undone.correlate(None)))
    row = connection.execute(standing.limit(1)).first()
    if row is None and present is None:
        raise versions.no_alias(name, alias)
    if row is None or row.previous is None:
        raise Conflict(f"'{name}@{alias}' has no earlier version to roll back to.")
    try:
        versions.require(connection, name, row.previous)
    except NotFound:
        raise Conflict(
            f"'{name}@{alias}' pointed at version {row.previous} before, which has been deleted; "
            "promote another."
        ) from None
    _move(connection, name, alias, row.previous, present, row.serial)
    return Move(*row)


def history(
    connection: Connection, name: str, alias: str, before: int | None, limit: int
) -> list[Move]:
    """The newest first. It outlasts the alias, but not the session."""
    query = _moves(name, alias).limit(limit)
    if before is not None:
        query = query.where(alias_moves.c.serial < before)
    moves = [Move(*row) for row in connection.execute(query)]
    if not moves and before is None and _target(connection, name, alias) is None:
        raise versions.no_alias(name, alias)
    return moves


def _target(connection: Connection, name: str, alias: str) -> int | None:
    number: int | None = connection.scalar(
        sa.select(aliases.c.version).filter_by(name=name, alias=alias)
    )
    return number


def _require_at(connection: Connection, name: str, alias: str, expected: Expected) -> int | None:
    present = _target(connection, name, alias)
    if expected not in (ANYWHERE, present):
        found, wanted = (f"at version {one}" if one else "unset" for one in (present, expected))
        raise Conflict(f"'{name}@{alias}' is {found}, not {wanted}, so it was left as it is.")
    return present


def _moves(name: str, alias: str) -> sa.Select[*tuple[int, ...]]:
    query = sa.select(*(alias_moves.c[column] for column in Move._fields))
    return query.filter_by(name=name, alias=alias).order_by(alias_moves.c.serial.desc())


def _move(
    connection: Connection,
    name: str,
    alias: str,
    number: int | None,
    previous: int | None,
    undoes: int | None,
) -> None:
    connection.execute(aliases.delete().filter_by(name=name, alias=alias))
    row = {"name": name, "alias": alias, "version": number}
    if number is not None:
        connection.execute(aliases.insert(), row)
    serial = (connection.scalar(_moves(name, alias).limit(1)) or 0) + 1
    move = {"serial": serial, "previous": previous, "undoes": undoes, **row}
    connection.execute(alias_moves.insert().values(moved_at=clock.now(connection), **move))
