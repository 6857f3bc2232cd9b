"""Conversations, their turns, and spend."""

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, Float, ForeignKey, Index, Integer, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "conversations",
        Column("key", String(64), primary_key=True),
        Column("owner", Text, nullable=False),
        Column("session_id", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("updated_at", DateTime(timezone=True), nullable=False),
        Index("conversations_by_owner", "owner", "updated_at"),
    )
    op.create_table(
        "turns",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("answer_id", String(64), nullable=False, unique=True),
        Column("conversation", String(64), ForeignKey("conversations.key", ondelete="CASCADE"), nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("question", Text, nullable=False),
        Column("status", String(32), nullable=False),
        Column("model", Text, nullable=False),
        Column("elapsed_ms", Float, nullable=False),
        Column("content", Text, nullable=False),
        Index("turns_by_conversation", "conversation", "id"),
        Index("turns_by_time", "created_at"),
    )
    op.create_table(
        "charges",
        Column("id", String(64), primary_key=True),
        Column("conversation", String(64), nullable=False),
        Column("owner", Text, nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("settled_at", DateTime(timezone=True)),
        Column("model", Text, nullable=False),
        Column("input_tokens", BigInteger, nullable=False),
        Column("output_tokens", BigInteger, nullable=False),
        Column("nano_usd", BigInteger),
        Index("charges_by_time", "created_at"),
    )
    op.create_table(
        "accounts",
        Column("name", String(128), primary_key=True),
        Column("tokens", BigInteger, nullable=False),
        Column("nano_usd", BigInteger, nullable=False),
    )
