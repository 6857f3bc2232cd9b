"""Opening the state database, and running transactions on it off the event loop."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from secrets import token_hex
from typing import Literal, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, StaticPool, Table, create_engine, event, inspect, make_url, select, text
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.errors import StateError
from sempkg_agent.state.schema import REVISION
from sempkg_agent.state.schema.replicas import secrets

T = TypeVar("T")

BUSY_SECONDS = 30
PROBE_SECONDS = 0.25
SERVER_CONNECTIONS = 5
_MIGRATION_LOCK = 0x53454D50  # any number on which all replicas agree


class Database:
    """Opens on first use. One that is down is tried again by the next transaction."""

    def __init__(self, location: str) -> None:
        """`location` is a file, a SQLAlchemy URL, or `off` for memory."""
        self._location = location
        self._engine: Engine | None = None
        self._probe: Future[bool] | None = None
        self._opening = threading.Lock()
        is_server = "://" in location and not location.startswith("sqlite")
        self._threads = ThreadPoolExecutor(SERVER_CONNECTIONS if is_server else 1, "state")

    async def transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` and commit. A cancelled caller still waits for the outcome, so that nothing is left half known."""
        outcome = asyncio.get_running_loop().run_in_executor(self._threads, self._transact, work)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            await asyncio.gather(asyncio.shield(outcome), return_exceptions=True)
            raise

    async def status(self) -> Literal["ok", "slow", "down"]:
        """Never waits long. However often it is asked, only one probe stands in the queue."""
        if not self._probe or self._probe.done():
            self._probe = self._threads.submit(self._answers)
        probe = asyncio.wrap_future(self._probe)
        await asyncio.wait([probe], timeout=PROBE_SECONDS)
        return "slow" if not probe.done() else "ok" if probe.result() else "down"

    async def secret(self, name: str) -> str:
        """Random, made on first use, and the same for every process that shares the database."""

        def kept(connection: Connection) -> str:
            insert_if_absent(connection, secrets, {"name": name, "value": token_hex(32)})
            return str(connection.scalar(select(secrets.c.value).where(secrets.c.name == name)))

        return await self.transact(kept)

    async def aclose(self) -> None:
        """Close the connections, after the transactions that wait."""
        await asyncio.get_running_loop().run_in_executor(self._threads, self._close)

    def _close(self) -> None:
        with self._opening:
            if self._engine:
                self._engine.dispose()
            self._engine = None

    def _answers(self) -> bool:
        try:
            self._transact(lambda connection: connection.scalar(select(secrets.c.name).limit(1)))
        except StateError:
            return False
        return True

    def _transact(self, work: Callable[[Connection], T]) -> T:
        try:
            with self._opening:
                engine = self._engine = self._engine or _opened(self._location)
            with engine.begin() as connection:
                return work(connection)
        except (SQLAlchemyError, OSError, ImportError) as error:  # their text may hold a password
            raise StateError(
                f"The state database cannot be used ({type(error).__name__}). "
                "Check that SEMPKG_AGENT_STATE_DB names a writable database, or set it to off."
            ) from None


def insert_if_absent(connection: Connection, table: Table, row: Mapping[str, object]) -> None:
    from sqlalchemy.dialects import postgresql, sqlite

    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    connection.execute(insert.on_conflict_do_nothing(), row)


def _opened(location: str) -> Engine:
    url = make_url(location) if "://" in location else URL.create("sqlite", database=location)
    if url.get_backend_name() != "sqlite":
        return _migrated(create_engine(url, pool_pre_ping=True), f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    if not url.database or url.database.lower() in ("off", ":memory:"):
        return _migrated(_sqlite(":memory:"), "BEGIN IMMEDIATE")
    file = Path(url.database).expanduser()
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock", timeout=BUSY_SECONDS):  # switching to WAL does not wait its turn as writes do
        return _migrated(_sqlite(str(file)), "BEGIN IMMEDIATE")


def _sqlite(file: str) -> Engine:
    options = {"timeout": BUSY_SECONDS, "check_same_thread": False}
    engine = create_engine(URL.create("sqlite", database=file), poolclass=StaticPool, connect_args=options)
    pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
    # SQLite's own `lower` knows ASCII only.
    event.listen(engine, "connect", lambda connection, _: connection.create_function("lower", 1, str.casefold))
    return engine


def _migrated(engine: Engine, lock: str) -> Engine:
    with engine.begin() as connection:
        connection.exec_driver_sql(lock)
        is_known = inspect(connection).has_table("alembic_version")
        revision = connection.scalar(text("SELECT version_num FROM alembic_version")) if is_known else ""
        if revision > REVISION:
            raise StateError("The state database was written by a later release. Upgrade sempkg-agent.")
        if revision < REVISION:
            from alembic import command, config

            setup = config.Config(attributes={"connection": connection})
            setup.set_main_option("script_location", "sempkg_agent.state:migrations")
            command.upgrade(setup, REVISION)
    return engine
