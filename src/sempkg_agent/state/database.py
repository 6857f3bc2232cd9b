"""Running transactions on the state database, off the event loop."""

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
from sempkg_agent.state.errors import SILENT, explained
from sempkg_agent.state.locations import is_server
from sempkg_agent.state.postgres import CONNECTIONS, Server
from sempkg_agent.state.schema.replicas import secrets
from sempkg_agent.state.sqlite import open_sqlite

T = TypeVar("T")

PROBE_SECONDS = 0.25  # a wait beyond this is reason to ask whether the server is still there


class Database:
    """Opens on first use. One that is down is tried again by the next transaction."""

    def __init__(self, location: str, *, fail_fast: bool = False) -> None:
        """`location` is a file, a PostgreSQL URL, or `off` for memory.

        An `fail_fast` one is for those who keep a user waiting: it gives up on a server that has fallen silent.
        Otherwise a transaction takes as long as it takes.
        """
        self._location = location
        self.is_server = is_server(location)
        self._server = Server(location, fail_fast) if self.is_server else None
        self._engine: Engine | None = None
        self._probe: Future[str | None] | None = None
        self._fault: str | None = None
        self._opening = threading.Lock()
        self._threads = ThreadPoolExecutor(CONNECTIONS if self.is_server else 1, "state")

    @property
    def fault(self) -> str | None:
        """Why the latest transaction failed, if it did. Safe to show anyone."""
        return self._outage or self._fault

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` and commit. A cancelled caller still waits for the outcome, so that nothing is left half known.

        After a `StateError` nothing was written, unless the connection broke during the commit itself.
        """
        self._refuse_in_outage()
        outcome = asyncio.ensure_future(self._awaited(self._threads.submit(self._transact, work, self._hang_ups)))
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            await asyncio.gather(asyncio.shield(outcome), return_exceptions=True)
            raise

    async def status(self) -> Literal["ok", "slow", "down"]:
        """Never waits long. However often it is asked, only one probe stands in the queue."""
        if self._outage:
            return "down"
        if not self._probe or self._probe.done():
            self._probe = self._threads.submit(self._probed)
        if await self._is_prompt(probe := asyncio.wrap_future(self._probe)):
            return "down" if probe.result() else "ok"
        return "down" if self.fault else "slow"

    async def secret(self, name: str) -> str:
        """Random, made on first use, and the same for every process that shares the database."""

        def kept(connection: Connection) -> str:
            insert_if_absent(connection, secrets, {"name": name, "value": token_hex(32)})
            return str(connection.scalar(select(secrets.c.value).where(secrets.c.name == name)))

        return await self.transact(kept)

    async def aclose(self) -> None:
        """Close the connections, after the transactions that wait."""
        with suppress(StateError):
            await self._awaited(self._threads.submit(self._close))
        if self._server:
            self._server.close()

    @property
    def _outage(self) -> str | None:
        return self._server.outage if self._server else None

    @property
    def _hang_ups(self) -> int:
        return self._server.hang_ups if self._server else 0

    def _refuse_in_outage(self) -> None:
        if outage := self._outage:
            raise StateError(outage)

    async def _awaited(self, job: Future[T]) -> T:
        outcome = asyncio.wrap_future(job)
        try:
            while not await self._is_prompt(outcome):
                self._refuse_in_outage()
            return outcome.result()
        finally:
            outcome.cancel()  # if it has not begun, it never will

    async def _is_prompt(self, outcome: asyncio.Future[T]) -> bool:
        await asyncio.wait([outcome], timeout=PROBE_SECONDS)
        if self._server and not outcome.done():
            self._server.check()
        return outcome.done()

    def _close(self) -> None:
        with self._opening:
            if self._engine:
                self._engine.dispose()
            self._engine = None

    def _probed(self) -> str | None:
        try:
            self._transact(lambda connection: connection.scalar(select(secrets.c.name).limit(1)), self._hang_ups)
        except StateError as error:
            return str(error)
        return None

    def _transact(self, work: Callable[[Connection], T], hang_ups: int) -> T:
        try:
            with self._opened().begin() as connection:
                if self._hang_ups != hang_ups:  # its caller may have been told by now that it failed
                    raise StateError(SILENT)
                result = work(connection)
        except (SQLAlchemyError, OSError, ImportError) as error:
            self._fault = fault = self._outage or explained(error)
            raise StateError(fault) from None
        self._fault = None
        return result

    def _opened(self) -> Engine:
        with self._opening:
            self._refuse_in_outage()
            try:
                self._engine = self._engine or (self._server.open() if self._server else open_sqlite(self._location))
            except StateError as error:
                self._fault = str(error)
                raise
            return self._engine


def insert_if_absent(connection: Connection, table: Table, row: Mapping[str, object]) -> None:
    from sqlalchemy.dialects import postgresql, sqlite

    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    connection.execute(insert.on_conflict_do_nothing(), row)
