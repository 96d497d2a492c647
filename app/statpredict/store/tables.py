"""The SQL tables. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

NAME_LENGTH = 64

metadata = MetaData()

registry = Table("registry", metadata, Column("revision", BigInteger, nullable=False))

# A name's row outlives its session and models, so that version numbers are never reused.
names = Table(
    "names",
    metadata,
    Column("name", String(NAME_LENGTH), primary_key=True),
    Column("last_version", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False, index=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("name", String(NAME_LENGTH), primary_key=True),
    Column("key", String(32), nullable=False, unique=True),
    Column("definition", LargeBinary, nullable=False),
    Column("n_samples", BigInteger, nullable=False),
    Column("next_serial", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("erasures", BigInteger, nullable=False, server_default="0"),
)

# Sessions whose rows of `sample_ids` have yet to be deleted.
deleted_sessions = Table("deleted_sessions", metadata, Column("key", String(32), primary_key=True))

chunks = Table(
    "chunks",
    metadata,
    Column("session", String(32), primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

sample_ids = Table(
    "sample_ids",
    metadata,
    Column("session", String(32), primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("chunk", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

versions = Table(
    "versions",
    metadata,
    Column("name", String(NAME_LENGTH), primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("session_revision", BigInteger),
    Column("next_serial", BigInteger),
    Column("summary", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", String(NAME_LENGTH), primary_key=True),
    Column("alias", String(NAME_LENGTH), primary_key=True),
    Column("version", BigInteger, nullable=False),
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("name", String(NAME_LENGTH), primary_key=True),
    Column("alias", String(NAME_LENGTH), primary_key=True),
    Column("serial", BigInteger, primary_key=True),
    Column("version", BigInteger),
    Column("previous", BigInteger),
    Column("undoes", BigInteger),
    Column("moved_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(32), nullable=False),
    Column("heartbeat", Double, nullable=False, index=True),
    Column("status", String(16), nullable=False),
    Column("progress", Double, nullable=False),
    Column("cancellable", Boolean, nullable=False),
    Column("outcome", LargeBinary),
    Column("created_at", Double, nullable=False, server_default="0"),
    Column("request", Text),
    Column("erased", Boolean, nullable=False, server_default="0"),
    Index("ix_jobs_created_at", "created_at", "id"),
)

studies = Table(
    "studies",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("result", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False, server_default="0"),
    Column("kind", String(NAME_LENGTH)),
    Index("ix_studies_created_at", "created_at", "id"),
)

# What each job's outcome and each study was made from.
sources = Table(
    "sources",
    metadata,
    Column("record", String(32), primary_key=True),
    Column("name", String(NAME_LENGTH), primary_key=True, index=True),
    Column("version", BigInteger, primary_key=True),
    Column("next_serial", BigInteger),
)
