"""Claims on turns, logouts, each turn's packages and subject, and answers among a conversation's words."""

import json
import re
from collections import defaultdict
from typing import Any

from alembic import op
from sqlalchemy import Column, Connection, DateTime, Index, String, Text, bindparam, text

from sempkg_agent.retrieval.terms import terms

revision = "0006"
down_revision = "0005"

BATCH = 500  # conversations in memory at once


def upgrade() -> None:
    op.create_table(
        "claims",
        Column("answer_id", String(64), primary_key=True),
        Column("holder", String(64), nullable=False),
        Column("written_at", DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "logouts",
        Column("login", String(64), primary_key=True),
        Column("ended_at", DateTime(timezone=True), nullable=False),
        Index("logouts_by_time", "ended_at"),
    )
    op.add_column("turns", Column("packages", Text, nullable=False, server_default=text("''")))
    op.add_column("turns", Column("subject", Text))
    connection, last = op.get_bind(), ""
    following = text('SELECT "key", words FROM conversations WHERE "key" > :last ORDER BY "key" LIMIT :most')
    while batch := connection.execute(following, {"last": last, "most": BATCH}).all():
        _fill(connection, {row.key: row.words for row in batch})
        last = batch[-1].key


def _fill(connection: Connection, words: dict[str, str]) -> None:
    """Derive the new values of some conversations from their stored turns."""
    theirs = text("SELECT id, conversation, content FROM turns WHERE conversation IN :keys")
    answers, changes = defaultdict(list), []
    for row in connection.execute(theirs.bindparams(bindparam("keys", list(words), expanding=True))):
        turn = json.loads(row.content)
        answers[row.conversation].append(turn["answer"]["markdown"])
        changes.append({"id": row.id, **_columns(turn)})
    if changes := [each for each in changes if each["packages"] or each["subject"]]:
        connection.execute(text("UPDATE turns SET packages = :packages, subject = :subject WHERE id = :id"), changes)
    grown = {key: [*old.split(), *terms(" ".join([old, *answers[key]]))] for key, old in words.items()}
    rows = [{"key": key, "words": " ".join(dict.fromkeys(each))} for key, each in grown.items()]
    connection.execute(text('UPDATE conversations SET words = :words WHERE "key" = :key'), rows)


def _columns(turn: dict[str, Any]) -> dict[str, str | None]:
    subject, asked = (set(re.findall(r"\w+", each)) for each in (turn["subject"], turn["request"]["prompt"]))
    return {
        "packages": " ".join(sorted({label.rpartition("@")[0] for label in turn["picked"]})),
        "subject": None if subject <= asked else turn["subject"].replace("\0", " "),
    }
