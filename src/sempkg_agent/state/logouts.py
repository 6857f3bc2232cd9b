"""The logins that have been ended, whose cookies admit nobody."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select, true

from sempkg_agent.state.database import Database, insert_if_absent
from sempkg_agent.state.schema.callers import logouts

OVERLAP = timedelta(hours=1)  # of one read with the last, for replicas whose clocks differ


class Logouts:
    """A copy in memory of the ended logins, which `sync` exchanges with the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._ended: set[str] = set()
        self._unsaved: set[str] = set()
        self._read_at: datetime | None = None

    def __contains__(self, login: str) -> bool:
        return login in self._ended

    def add(self, login: str) -> None:
        """End a login here at once, and for the other replicas with the next `sync`."""
        self._ended.add(login)
        self._unsaved.add(login)

    async def sync(self) -> None:
        """Store the logouts of this process, and read those of the others."""
        now, unsaved = datetime.now(UTC), sorted(self._unsaved)
        is_new = logouts.c.ended_at > self._read_at - OVERLAP if self._read_at else true()

        def exchange(connection: Connection) -> set[str]:
            for login in unsaved:
                insert_if_absent(connection, logouts, {"login": login, "ended_at": datetime.now(UTC)})
            return set(connection.scalars(select(logouts.c.login).where(is_new)))

        ended = await self._database.transact(exchange)
        self._ended.update(ended)
        self._unsaved.difference_update(unsaved)
        self._read_at = now
