"""Run transactions on the state database, off the event loop."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from secrets import token_hex
from typing import Literal, TypeVar

from sqlalchemy import Connection, Engine, Table, select
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.errors import StateError
from sempkg_agent.state.errors import UNRESPONSIVE, describe_error
from sempkg_agent.state.locations import is_server
from sempkg_agent.state.postgres import CONNECTIONS, PostgresServer
from sempkg_agent.state.schema.replicas import secrets
from sempkg_agent.state.sqlite import open_sqlite

T = TypeVar("T")

PROBE_CHARS = 64_000  # more than a turn takes
PROBE_SECONDS = 0.25  # a wait beyond this is reason to ask whether the server is still there


class Database:
    """The state database, opened on first use. One that is down is tried again by the next transaction."""

    def __init__(self, location: str, *, fail_fast: bool = False) -> None:
        """`location` is a file, a PostgreSQL URL, or `off` for memory.

        `fail_fast` is for callers who keep a user waiting: it gives up on a server that has stopped answering.
        Otherwise a transaction takes as long as it takes.
        """
        self._location = location
        self.is_server = is_server(location)
        self._server = PostgresServer(location, fail_fast) if self.is_server else None
        self._engine: Engine | None = None
        self._probe: Future[str | None] | None = None
        self._last_error: str | None = None
        self._has_failed = False  # then the probe writes, since a full disk can still be read
        self._opening = threading.Lock()
        self._threads = ThreadPoolExecutor(CONNECTIONS if self.is_server else 1, "state")

    @property
    def last_error(self) -> str | None:
        """Why the latest transaction failed, if it did. Safe to show anyone."""
        return self._outage or self._last_error

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` and commit. A cancelled caller still waits for the outcome, so that nothing is left half known.

        After a `StateError` nothing was written, unless the connection broke during the commit itself.
        """
        self._raise_if_outage()
        outcome = asyncio.ensure_future(self._await_job(self._threads.submit(self._transact, work, self._disconnects)))
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            await asyncio.gather(asyncio.shield(outcome), return_exceptions=True)
            raise

    async def status(self) -> Literal["ok", "slow", "down"]:
        """Return the database's health without waiting long. However often it is asked, only one probe is queued."""
        if self._outage:
            return "down"
        if not self._probe or self._probe.done():
            self._probe = self._threads.submit(self._run_probe)
        if await self._finishes_soon(probe := asyncio.wrap_future(self._probe)):
            return "down" if probe.result() else "ok"
        return "down" if self.last_error else "slow"

    async def secret(self, name: str) -> str:
        """Return a random secret, made on first use, and the same for every process that shares the database."""

        def get_or_create(connection: Connection) -> str:
            insert_if_absent(connection, secrets, {"name": name, "value": token_hex(32)})
            return str(connection.scalar(select(secrets.c.value).where(secrets.c.name == name)))

        return await self.transact(get_or_create)

    async def aclose(self) -> None:
        """Close the connections, after the transactions that wait."""
        with suppress(StateError):
            await self._await_job(self._threads.submit(self._close))
        if self._server:
            self._server.close()

    @property
    def _outage(self) -> str | None:
        return self._server.outage if self._server else None

    @property
    def _disconnects(self) -> int:
        return self._server.disconnects if self._server else 0

    def _raise_if_outage(self) -> None:
        if outage := self._outage:
            raise StateError(outage)

    async def _await_job(self, job: Future[T]) -> T:
        outcome = asyncio.wrap_future(job)
        try:
            while not await self._finishes_soon(outcome):
                self._raise_if_outage()
            return outcome.result()
        finally:
            outcome.cancel()  # if it has not begun, it never will

    async def _finishes_soon(self, outcome: asyncio.Future[T]) -> bool:
        """Return whether `outcome` finishes within `PROBE_SECONDS`. If not, have the server checked."""
        await asyncio.wait([outcome], timeout=PROBE_SECONDS)
        if self._server and not outcome.done():
            self._server.check()
        return outcome.done()

    def _close(self) -> None:
        with self._opening:
            if self._engine:
                self._engine.dispose()
            self._engine = None

    def _run_probe(self) -> str | None:
        try:
            self._transact(_write_and_undo if self._has_failed else _read, self._disconnects)
        except StateError as error:
            return str(error)
        self._has_failed = False
        return None

    def _transact(self, work: Callable[[Connection], T], disconnects: int) -> T:
        try:
            with self._get_engine().begin() as connection:
                if self._disconnects != disconnects:  # its caller may have been told by now that it failed
                    raise StateError(UNRESPONSIVE)
                result = work(connection)
        except (SQLAlchemyError, OSError, ImportError) as error:
            self._has_failed = True
            self._last_error = last_error = self._outage or describe_error(error)
            raise StateError(last_error) from None
        self._last_error = None
        return result

    def _get_engine(self) -> Engine:
        with self._opening:
            self._raise_if_outage()
            try:
                self._engine = self._engine or (self._server.open() if self._server else open_sqlite(self._location))
            except StateError as error:
                self._last_error = str(error)
                raise
            return self._engine


def _read(connection: Connection) -> None:
    connection.scalar(select(secrets.c.name).limit(1))


def _write_and_undo(connection: Connection) -> None:
    name = f"probe-{token_hex(8)}"
    connection.execute(secrets.insert(), {"name": name, "value": "0" * PROBE_CHARS})
    connection.execute(secrets.delete().where(secrets.c.name == name))


def insert_if_absent(connection: Connection, table: Table, row: Mapping[str, object]) -> None:
    """Insert `row`, or do nothing if it conflicts with one that is there."""
    from sqlalchemy.dialects import postgresql, sqlite

    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    connection.execute(insert.on_conflict_do_nothing(), row)
