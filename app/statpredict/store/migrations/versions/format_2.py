"""Format 2: what jobs and studies were made from, when, and the history of aliases."""

import orjson
import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_NAME, _KEY, _NUMBER = sa.String(64), sa.String(32), sa.BigInteger()


def upgrade() -> None:
    op.add_column("sessions", sa.Column("erasures", _NUMBER, nullable=False, server_default="0"))
    op.create_table("deleted_sessions", sa.Column("key", _KEY, primary_key=True))
    for table in ("jobs", "studies"):
        op.add_column(table, sa.Column("created_at", sa.Double, nullable=False, server_default="0"))
        op.create_index(f"ix_{table}_created_at", table, ["created_at", "id"])
    op.add_column("jobs", sa.Column("request", sa.Text()))
    op.add_column("jobs", sa.Column("erased", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("studies", sa.Column("kind", _NAME))
    _fill_in_kinds()
    op.create_table(
        "sources",
        sa.Column("record", _KEY, primary_key=True),
        sa.Column("name", _NAME, primary_key=True),
        sa.Column("version", _NUMBER, primary_key=True),
        sa.Column("next_serial", _NUMBER),
    )
    op.create_index("ix_sources_name", "sources", ["name"])
    # An older job's outcome may have come from anything, so the first erasure takes it.
    op.execute("INSERT INTO sources SELECT id, '*', 0, NULL FROM jobs WHERE outcome IS NOT NULL")
    op.create_table(
        "alias_moves",
        sa.Column("name", _NAME, primary_key=True),
        sa.Column("alias", _NAME, primary_key=True),
        sa.Column("serial", _NUMBER, primary_key=True),
        sa.Column("version", _NUMBER),
        sa.Column("previous", _NUMBER),
        sa.Column("undoes", _NUMBER),
        sa.Column("moved_at", sa.Double, nullable=False),
    )


def _fill_in_kinds() -> None:
    studies = sa.table("studies", sa.column("id"), sa.column("kind"), sa.column("result"))
    connection = op.get_bind()
    for study_id in connection.scalars(sa.select(studies.c.id)).all():
        chosen = studies.c.id == study_id
        result = connection.scalars(sa.select(studies.c.result).where(chosen)).one()
        connection.execute(studies.update().where(chosen).values(kind=orjson.loads(result)["kind"]))
