"""Create the tables of format 1."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_NAME, _KEY, _NUMBER, _BYTES = sa.String(64), sa.String(32), sa.BigInteger(), sa.LargeBinary()


def upgrade() -> None:
    registry = op.create_table("registry", *_required(revision=_NUMBER))
    op.bulk_insert(registry, [{"revision": 0}])
    op.create_table("names", *_key(name=_NAME), *_required(last_version=_NUMBER, revision=_NUMBER))
    op.create_index("ix_names_revision", "names", ["revision"])
    op.create_table(
        "sessions",
        *_key(name=_NAME),
        *_required(key=_KEY, definition=_BYTES),
        *_required(n_samples=_NUMBER, next_serial=_NUMBER, revision=_NUMBER),
        sa.UniqueConstraint("key"),
    )
    op.create_table("chunks", *_key(session=_KEY, start=_NUMBER), *_required(content=_BYTES))
    op.create_table(
        "sample_ids",
        *_key(session=_KEY, digest=_BYTES),
        *_required(chunk=_NUMBER),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "versions",
        *_key(name=_NAME, version=_NUMBER),
        sa.Column("session_revision", _NUMBER),
        sa.Column("next_serial", _NUMBER),
        *_required(summary=_BYTES, content=_BYTES),
    )
    op.create_table("aliases", *_key(name=_NAME, alias=_NAME), *_required(version=_NUMBER))
    op.create_table(
        "jobs",
        *_key(id=_KEY),
        *_required(owner=_KEY, heartbeat=sa.Double(), status=sa.String(16)),
        *_required(progress=sa.Double(), cancellable=sa.Boolean()),
        sa.Column("outcome", _BYTES),
    )
    op.create_index("ix_jobs_heartbeat", "jobs", ["heartbeat"])
    op.create_table("studies", *_key(id=_KEY), *_required(result=_BYTES))


def _key(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True) for name, kind in types.items()]


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]
