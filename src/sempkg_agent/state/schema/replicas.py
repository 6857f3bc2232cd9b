"""The tables through which the replicas of one deployment share state."""

from sqlalchemy import BigInteger, Column, DateTime, Index, Integer, String, Table, Text

from sempkg_agent.state.schema.common import metadata

secrets = Table(
    "secrets",
    metadata,
    Column("name", String(128), primary_key=True),
    Column("value", Text, nullable=False),
)

# One row for each kind of signal. Its token changes each time it is sent.
announcements = Table(
    "announcements",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("token", String(64), nullable=False),
)

# One row for each turn with a client's id that a replica is answering.
claims = Table(
    "claims",
    metadata,
    Column("answer_id", String(64), primary_key=True),
    Column("holder", String(64), nullable=False),
    Column("written_at", DateTime(timezone=True), nullable=False),  # renewed while the holder works on it
)

cached_answers = Table(
    "cached_answers",
    metadata,
    Column("key", String(64), primary_key=True),  # a digest of the question and of all that shaped its answer
    Column("written_at", DateTime(timezone=True), nullable=False),
    Column("size", Integer, nullable=False),
    Column("content", Text, nullable=False),  # JSON
)

a2a_tasks = Table(
    "a2a_tasks",
    metadata,
    Column("key", String(64), primary_key=True),  # a digest of its owner and its id
    Column("owner", Text, nullable=False),
    Column("conversation", String(64), nullable=False),
    Column("state", Integer, nullable=False),  # the protocol's `TaskState`
    Column("status_micros", BigInteger, nullable=False),  # the time in its status, since 1970
    Column("version", BigInteger, nullable=False),
    Column("written_at", DateTime(timezone=True), nullable=False),  # renewed while a replica works on it
    Column("size", Integer, nullable=False),
    Column("content", Text, nullable=False),  # the protocol's `Task`, as JSON
    Index("a2a_tasks_by_owner", "owner", "status_micros"),
)
