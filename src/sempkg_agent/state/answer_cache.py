"""Read and write the answer cache's table."""

from datetime import UTC, datetime

from sqlalchemy import Connection, select, true

from sempkg_agent.state.database import insert_if_absent
from sempkg_agent.state.expiry import delete_unlocked, is_fresh, trim
from sempkg_agent.state.schema.replicas import cached_answers

MAX_ANSWERS = 2_000  # each new one ranks them all, which at this size takes milliseconds
MAX_CHARS = 16_000_000


def cached_answer(connection: Connection, key: str) -> str | None:
    """Return the answer stored under `key`, unless it is missing or has expired."""
    content: str | None = connection.scalar(
        select(cached_answers.c.content).where(cached_answers.c.key == key, is_fresh(cached_answers))
    )
    return content


def cache_answer(connection: Connection, key: str, content: str) -> None:
    """Store an answer under `key`, and evict the oldest beyond the limits."""
    row = {"key": key, "written_at": datetime.now(UTC), "size": len(content), "content": content}
    connection.execute(cached_answers.delete().where(cached_answers.c.key == key, ~is_fresh(cached_answers)))
    insert_if_absent(connection, cached_answers, row)
    trim(connection, cached_answers, MAX_ANSWERS, MAX_CHARS)


def clear_answer_cache(connection: Connection) -> None:
    delete_unlocked(connection, cached_answers, true())
