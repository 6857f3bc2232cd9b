"""Keeping the short-lived tables small. Each has the columns `key`, `written_at` and `size`."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, func, or_, select, true

from sempkg_agent.state.database import Database
from sempkg_agent.state.schema.history import conversations
from sempkg_agent.state.schema.replicas import a2a_tasks, cached_answers

LIFETIME = timedelta(days=1)  # the shortest retention period, so that no copy outlasts its conversation for long

BATCH = 200  # conversations to a transaction, so that a new turn never waits long for its turn to be saved


def is_fresh(table: Table) -> ColumnElement[bool]:
    return table.c.written_at > datetime.now(UTC) - LIFETIME


def trim(connection: Connection, table: Table, rows: int, size: int, among: ColumnElement[bool] | None = None) -> None:
    """Delete the oldest, until at most `rows` of at most `size` in all are left."""
    newest = table.c.written_at.desc(), table.c.key
    counted = select(
        table.c.key,
        func.row_number().over(order_by=newest).label("place"),
        func.sum(table.c.size).over(order_by=newest).label("total"),
    ).where(true() if among is None else among)
    ranked = counted.subquery()
    beyond = select(ranked.c.key).where(or_(ranked.c.place > rows, ranked.c.total > size))
    delete_unlocked(connection, table, table.c.key.in_(beyond))


def forget_expired(connection: Connection) -> None:
    for table in (cached_answers, a2a_tasks):
        delete_unlocked(connection, table, ~is_fresh(table))


def delete_unlocked(connection: Connection, table: Table, which: ColumnElement[bool]) -> None:
    """Rows that another replica is deleting are left to it, so that two can never deadlock."""
    (key,) = table.primary_key
    free = select(key).where(which).with_for_update(skip_locked=True).correlate(None)
    connection.execute(table.delete().where(key.in_(free)))


async def forget_old(database: Database, days: int) -> int:
    """Delete the conversations whose last turn is over `days` days old, and return how many.

    Their turns, and all that refers to those, go with them. What they cost still counts against the budgets.
    Processes that do this at once pass over each other's rows, and over those of a turn that is being saved.
    """
    is_old = conversations.c.updated_at < datetime.now(UTC) - timedelta(days)
    some = select(conversations.c.key).where(is_old).limit(BATCH).with_for_update(skip_locked=True)
    deletion = conversations.delete().where(conversations.c.key.in_(some))
    forgotten = 0
    while deleted := await database.transact(lambda connection: connection.execute(deletion).rowcount):
        forgotten += deleted
    return forgotten
