"""Delete old data: expired or surplus rows of the short-lived tables, and conversations past their retention.

Each short-lived table has the column `written_at`, and those that are trimmed also `key` and `size`.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, func, or_, select, true

from sempkg_agent.state.database import Database
from sempkg_agent.state.schema.history import conversations
from sempkg_agent.state.schema.replicas import a2a_tasks, cached_answers, claims

LIFETIME = timedelta(days=1)  # the shortest retention period, so that no copy outlasts its conversation for long
BATCH = 200  # conversations to a transaction, so that a new turn never waits long for its turn to be saved


def is_fresh(table: Table) -> ColumnElement[bool]:
    """Return the SQL condition that a row is younger than `LIFETIME`."""
    return table.c.written_at > datetime.now(UTC) - LIFETIME


def trim(
    connection: Connection, table: Table, max_rows: int, max_size: int, among: ColumnElement[bool] | None = None
) -> None:
    """Delete the oldest rows, until at most `max_rows` of at most `max_size` in all are left."""
    newest = table.c.written_at.desc(), table.c.key
    counted = select(
        table.c.key,
        func.row_number().over(order_by=newest).label("place"),
        func.sum(table.c.size).over(order_by=newest).label("total"),
    ).where(true() if among is None else among)
    ranked = counted.subquery()
    beyond = select(ranked.c.key).where(or_(ranked.c.place > max_rows, ranked.c.total > max_size))
    delete_unlocked(connection, table, table.c.key.in_(beyond))


def delete_expired(connection: Connection) -> None:
    """Delete the cached answers, A2A tasks and claims on turns that are older than `LIFETIME`."""
    for table in (cached_answers, a2a_tasks, claims):
        delete_unlocked(connection, table, ~is_fresh(table))


def delete_unlocked(connection: Connection, table: Table, condition: ColumnElement[bool]) -> None:
    """Delete the matching rows that are not locked.

    Rows that another replica is deleting are left to it, so that two can never deadlock.
    """
    (key,) = table.primary_key
    free = select(key).where(condition).with_for_update(skip_locked=True).correlate(None)
    connection.execute(table.delete().where(key.in_(free)))


async def delete_old_conversations(database: Database, days: int) -> int:
    """Delete the conversations whose last turn is over `days` days old, and return how many.

    Their turns, and all that refers to those, go with them. What they cost still counts against the budgets.
    Processes that do this at once pass over each other's rows, and over those of a turn that is being saved.
    """
    is_old = conversations.c.updated_at < datetime.now(UTC) - timedelta(days)
    some = select(conversations.c.key).where(is_old).limit(BATCH).with_for_update(skip_locked=True)
    deletion = conversations.delete().where(conversations.c.key.in_(some))
    total = 0
    while deleted := await database.transact(lambda connection: connection.execute(deletion).rowcount):
        total += deleted
    return total
