"""The tables as they are today, in types that SQLite and PostgreSQL share. `migrations/` says how they came to be."""

import hashlib
import json

from sqlalchemy import BigInteger, Column, DateTime, Float, ForeignKey, Index, Integer, MetaData, String, Table, Text

REVISION = "0002"

metadata = MetaData()
_SERIAL = BigInteger().with_variant(Integer, "sqlite")

conversations = Table(
    "conversations",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("session_id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("updated_at", DateTime(timezone=True), nullable=False),
    Index("conversations_by_owner", "owner", "updated_at"),
)

turns = Table(
    "turns",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("answer_id", String(64), nullable=False, unique=True),
    Column("conversation", ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("question", Text, nullable=False),
    Column("status", String(32), nullable=False),
    Column("model", Text, nullable=False),
    Column("elapsed_ms", Float, nullable=False),
    Column("content", Text, nullable=False),  # the whole `Turn`, as JSON
    Column("rating", String(8)),
    Column("comment", Text),
    Column("rated_at", DateTime(timezone=True)),
    Index("turns_by_conversation", "conversation", "id"),
    Index("turns_by_time", "created_at"),
)

# One row for each model request. Spend outlives its conversation, hence no foreign key.
charges = Table(
    "charges",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("conversation", String(64), nullable=False),
    Column("owner", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("settled_at", DateTime(timezone=True)),  # until then, the amounts are those reserved
    Column("model", Text, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("nano_usd", BigInteger),  # null when the price is unknown
    Index("charges_by_time", "created_at"),
)

# Running totals, one row for each thing that may have a budget.
accounts = Table(
    "accounts",
    metadata,
    Column("name", String(128), primary_key=True),
    Column("tokens", BigInteger, nullable=False),
    Column("nano_usd", BigInteger, nullable=False),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", String(128), primary_key=True),
    Column("value", Text, nullable=False),
)


def conversation_key(owner: str, session_id: str) -> str:
    """Clients may choose their session ids, so two callers may choose the same."""
    return hashlib.sha256(json.dumps([owner, session_id]).encode()).hexdigest()


def storable(text: str) -> str:
    """PostgreSQL's text holds no NUL."""
    return text.replace("\0", " ")
