"""Forgetting conversations that nobody has continued for a long time."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from sempkg_agent.state.database import Database
from sempkg_agent.state.schema.history import conversations

BATCH = 200  # conversations to a transaction, so that a new turn never waits long for its turn to be saved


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
