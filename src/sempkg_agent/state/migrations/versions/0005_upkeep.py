"""What keeps long histories quick."""

from alembic import op
from sqlalchemy import Column, Text, text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.drop_index("turns_by_time")
    op.create_index("turns_by_time", "turns", ["created_at", "status", "rating"])
    op.add_column("conversations", Column("words", Text, nullable=False, server_default=text("''")))
    connection = op.get_bind()
    asked = {key: [title] for key, title in connection.execute(text('SELECT "key", title FROM conversations'))}
    for key, question in connection.execute(text("SELECT conversation, question FROM turns ORDER BY id")):
        asked.setdefault(key, []).append(question)
    rows = [{"key": key, "words": " ".join(dict.fromkeys(" ".join(asked[key]).casefold().split()))} for key in asked]
    if rows:
        connection.execute(text('UPDATE conversations SET words = :words WHERE "key" = :key'), rows)
