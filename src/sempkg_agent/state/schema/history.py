"""The tables of conversations and their turns."""

import hashlib
import json

from sqlalchemy import Column, DateTime, Float, ForeignKey, Index, String, Table, Text, text

from sempkg_agent.state.schema.common import SERIAL, metadata

conversations = Table(
    "conversations",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("session_id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
    Column("updated_at", DateTime(timezone=True), nullable=False),
    # What `history.searchable` gives. It is case-folded there, as the two databases would fold differently.
    Column("words", Text, nullable=False, server_default=text("''")),
    Index("conversations_by_owner", "owner", "updated_at"),
)

turns = Table(
    "turns",
    metadata,
    Column("id", SERIAL, primary_key=True),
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
    Column("packages", Text, nullable=False, server_default=text("''")),  # the names it was held to, space-separated
    Column("subject", Text),  # of a follow-up
    Index("turns_by_conversation", "conversation", "id"),
    Index("turns_by_time", "created_at", "status", "rating"),  # the gap report counts from this alone
)


def conversation_key(owner: str, session_id: str) -> str:
    """Return a conversation's primary key. Clients may choose their session ids, so two callers may choose the same."""
    return hashlib.sha256(json.dumps([owner, session_id]).encode()).hexdigest()
