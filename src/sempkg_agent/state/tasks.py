"""Read and write the table of A2A tasks. A task's content is opaque here."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select, tuple_

from sempkg_agent.state.database import insert_if_absent
from sempkg_agent.state.expiry import is_fresh
from sempkg_agent.state.schema.replicas import a2a_tasks as tasks

RENEWAL = timedelta(seconds=10)
ABANDONED = timedelta(seconds=60)  # several missed renewals, with room for clocks that differ


@dataclass(frozen=True)
class TaskRow:
    key: str
    owner: str
    conversation: str
    state: int
    status_micros: int
    version: int
    content: str
    is_abandoned: bool = False
    """Whether no replica has written or renewed it for a while."""


@dataclass(frozen=True)
class TaskQuery:
    owner: str
    conversation: str | None
    state: int | None
    since_micros: int | None
    before: tuple[int, str] | None
    """The time and key with which the previous page ended."""
    limit: int


def write_task(connection: Connection, row: TaskRow, final_states: Collection[int]) -> bool:
    """Insert or update a task. Return False if the stored task has ended, which nothing undoes."""
    values = asdict(row) | {"written_at": datetime.now(UTC), "size": len(row.content)}
    del values["is_abandoned"]
    has_key = tasks.c.key == row.key
    if connection.execute(tasks.update().where(has_key, tasks.c.state.not_in(final_states)).values(values)).rowcount:
        return True
    insert_if_absent(connection, tasks, values)
    return bool(connection.scalar(select(tasks.c.version).where(has_key)) == row.version)


def read_task(connection: Connection, key: str) -> TaskRow | None:
    row = connection.execute(_rows().where(tasks.c.key == key, is_fresh(tasks))).first()
    return TaskRow(*row) if row else None


def renew_task(connection: Connection, key: str) -> int | None:
    """Record that a replica still works on the task, and return its state."""
    now, has_key = datetime.now(UTC), tasks.c.key == key
    connection.execute(tasks.update().where(has_key, tasks.c.written_at < now - RENEWAL).values(written_at=now))
    state: int | None = connection.scalar(select(tasks.c.state).where(has_key))
    return state


def list_tasks(connection: Connection, query: TaskQuery) -> tuple[list[TaskRow], int]:
    """Return one page of tasks, newest first, and how many there are on all pages."""
    filters: list[ColumnElement[bool]] = [tasks.c.owner == query.owner, is_fresh(tasks)]
    if query.conversation:
        filters.append(tasks.c.conversation == query.conversation)
    if query.state:
        filters.append(tasks.c.state == query.state)
    if query.since_micros is not None:
        filters.append(tasks.c.status_micros >= query.since_micros)
    total = connection.execute(select(func.count()).where(*filters)).scalar_one()
    if query.before:
        filters.append(tuple_(tasks.c.status_micros, tasks.c.key) < query.before)
    page = _rows().where(*filters).order_by(tasks.c.status_micros.desc(), tasks.c.key.desc()).limit(query.limit)
    return [TaskRow(*row) for row in connection.execute(page)], total


def delete_task(connection: Connection, key: str) -> None:
    connection.execute(tasks.delete().where(tasks.c.key == key))


def _rows() -> Select[*tuple[Any, ...]]:
    columns = tasks.c["key", "owner", "conversation", "state", "status_micros", "version", "content"]
    return select(*columns, tasks.c.written_at < datetime.now(UTC) - ABANDONED)
