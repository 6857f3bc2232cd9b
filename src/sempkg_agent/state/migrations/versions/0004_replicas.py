"""What replicas share: news of a refresh, cached answers and A2A tasks."""

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, Index, Integer, String, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "announcements", Column("name", String(64), primary_key=True), Column("token", String(64), nullable=False)
    )
    op.create_table(
        "cached_answers",
        Column("key", String(64), primary_key=True),
        Column("written_at", DateTime(timezone=True), nullable=False),
        Column("size", Integer, nullable=False),
        Column("content", Text, nullable=False),
    )
    op.create_table(
        "a2a_tasks",
        Column("key", String(64), primary_key=True),
        Column("owner", Text, nullable=False),
        Column("conversation", String(64), nullable=False),
        Column("state", Integer, nullable=False),
        Column("status_micros", BigInteger, nullable=False),
        Column("version", BigInteger, nullable=False),
        Column("written_at", DateTime(timezone=True), nullable=False),
        Column("size", Integer, nullable=False),
        Column("content", Text, nullable=False),
        Index("a2a_tasks_by_owner", "owner", "status_micros"),
    )
