"""Named tokens, shared answers and rates."""

from alembic import op
from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, String

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "tokens",
        Column("name", String(64), primary_key=True),
        Column("digest", String(64), nullable=False),
        Column("created_at", DateTime(timezone=True), nullable=False),
        Column("rotated_at", DateTime(timezone=True)),
        Column("revoked_at", DateTime(timezone=True)),
    )
    op.create_table(
        "shares",
        Column("id", String(64), primary_key=True),
        Column("answer_id", String(64), ForeignKey("turns.answer_id", ondelete="CASCADE"), nullable=False, unique=True),
        Column("created_at", DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "rates", Column("name", String(64), primary_key=True), Column("rested_at", BigInteger, nullable=False)
    )
