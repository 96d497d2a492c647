"""The database's clock, on which all replicas agree, and lists in the order of that clock."""

from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from statpredict.errors import Invalid


def now(connection: Connection) -> sa.ColumnElement[float]:
    """In Unix seconds."""
    sqlite, postgres = "(julianday('now') - 2440587.5) * 86400", "date_part('epoch', now())"
    is_sqlite = connection.dialect.name == "sqlite"
    return sa.literal_column(f"({sqlite if is_sqlite else postgres})", sa.Double())


def rfc_3339(seconds: float) -> str | None:
    """None for a record of format 1, which has no time."""
    if not seconds:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def cursor_after(created_at: float, record_id: str) -> str:
    return f"{created_at!r}_{record_id}"


def newest_first(table: sa.Table, cursor: str, limit: int) -> sa.Select[str]:
    """The ids of one page. Add the other columns with `add_columns`."""
    query = sa.select(table.c.id).order_by(table.c.created_at.desc(), table.c.id.desc())
    if cursor:
        seconds, _, record_id = cursor.partition("_")
        try:
            last = (float(seconds), record_id)
        except ValueError:
            raise Invalid("The cursor is not the `next` of a page of this list.") from None
        query = query.where(sa.tuple_(table.c.created_at, table.c.id) < last)
    return query.limit(limit)
