"""A vote on each turn, and secrets that outlive a process."""

from alembic import op
from sqlalchemy import Column, DateTime, String, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("turns", Column("rating", String(8)))
    op.add_column("turns", Column("comment", Text))
    op.add_column("turns", Column("rated_at", DateTime(timezone=True)))
    op.create_table("secrets", Column("name", String(128), primary_key=True), Column("value", Text, nullable=False))
