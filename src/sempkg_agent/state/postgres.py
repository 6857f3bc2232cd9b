"""The state database on a PostgreSQL server, which may stop answering at any time.

No clock can tell a slow transaction from a dead server, so none has a deadline. While one waits, the server is pinged
on another connection. Only if that too gets no reply is the server taken for unresponsive.

Nothing is kept in the server's session, as a pooler in transaction mode lends that to another client after each commit.
"""

import re
import socket
import threading
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.errors import StateError
from sempkg_agent.state.errors import UNRESPONSIVE, describe_error
from sempkg_agent.state.migrate import is_current, migrate

CONNECTIONS = 5  # and one for pings
PING_TIMEOUT_SECONDS = 3.0  # far beyond what a busy server needs for `SELECT 1`, and still a bearable wait for a user
RETRY_SECONDS = 0.5
_MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(1397050704)"  # any number on which all replicas agree
_POOLER_LOST_SERVER = "server login has been failing"
_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_DEFAULTS: dict[str, Any] = {
    "application_name": "sempkg-agent",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 10,  # with the next two, a peer that has vanished is noticed in 25 s
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "prepare_threshold": None,  # a prepared statement belongs to a session
}
_SETTINGS = "SET LOCAL TIME ZONE 'UTC'"
# A replica that freezes in mid-transaction loses its locks before the others tire of waiting for them.
_FAIL_FAST_SETTINGS = (
    f"{_SETTINGS}; SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL lock_timeout = '15s'"
)


class PostgresServer:
    """Opens engines on a PostgreSQL server, and detects when it stops answering."""

    def __init__(self, url: str, fail_fast: bool) -> None:
        self._url, self._fail_fast = url, fail_fast
        self.outage: str | None = None
        """Why nothing should be tried, from when the server stops answering until it works again."""
        self.disconnects = 0
        self._sockets: dict[Any, socket.socket] = {}
        self._ping_engine: Engine | None = None
        self._checking = threading.Lock()
        self._closed = threading.Event()

    def open(self) -> Engine:
        """Return an engine on the migrated database. The migration runs on a connection that is never cut."""
        engine = self._engine(self._fail_fast, pool_size=CONNECTIONS, pool_pre_ping=True)
        try:
            with engine.connect() as connection:
                is_ready = is_current(connection)
            if not is_ready:
                migrate(self._engine(fail_fast=False, poolclass=NullPool), _MIGRATION_LOCK)
        except BaseException:
            engine.dispose()
            raise
        return engine

    def check(self) -> None:
        """Find out in the background whether the server is unresponsive, and if so, when it recovers."""
        if self._fail_fast and self._checking.acquire(blocking=False):
            self._closed.clear()
            threading.Thread(target=self._monitor, name="state-pulse", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        if self._ping_engine:
            self._ping_engine.dispose()

    def _monitor(self) -> None:
        try:
            with suppress(StateError, ImportError):  # the transaction that waits will tell of these
                self._ping_engine = engine = self._ping_engine or self._engine(
                    fail_fast=True, pool_size=1, pool_pre_ping=True
                )
                self._ping(engine)
                while self.outage and not self._closed.wait(RETRY_SECONDS):
                    self._ping(engine)
        finally:
            self.outage = None
            self._checking.release()

    def _ping(self, engine: Engine) -> None:
        """Ping the server, and cut all connections if it does not reply in time.

        A prompt refusal begins no outage, as it keeps nobody waiting. PgBouncer's does: once it has lost its server it
        refuses new queries, but holds those that came first for two minutes.
        """
        timer, failure = threading.Timer(PING_TIMEOUT_SECONDS, self._disconnect_all), None
        timer.daemon = True
        timer.start()
        try:
            with engine.connect() as connection:
                connection.exec_driver_sql("SELECT 1")
        except (SQLAlchemyError, OSError) as error:
            failure = describe_error(error)
            if _POOLER_LOST_SERVER in str(error):
                self._disconnect_all()
                failure = UNRESPONSIVE
        timer.cancel()
        timer.join()
        self.outage = self.outage and failure

    def _disconnect_all(self) -> None:
        """Cut all connections, which wakes each thread that waits for a reply.

        The server will roll back what it had begun.
        """
        self.outage = UNRESPONSIVE
        self.disconnects += 1
        for duplicate in list(self._sockets.values()):
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

    def _engine(self, fail_fast: bool, **pooling: Any) -> Engine:
        engine = create_engine("postgresql+psycopg://", connect_args=connection_parameters(self._url), **pooling)

        @event.listens_for(engine, "begin")
        def apply_settings(connection: Connection) -> None:
            connection.exec_driver_sql(_FAIL_FAST_SETTINGS if fail_fast else _SETTINGS)

        @event.listens_for(engine, "connect", insert=True)
        def keep_socket(connection: Any, _: object) -> None:
            for failed in [each for each in list(self._sockets) if each.closed]:  # in setup, which fires no event
                release_socket(failed, None)
            if fail_fast:  # a duplicate, as the driver's own number may by then be another socket's
                self._sockets[connection] = socket.socket(fileno=socket.dup(connection.fileno()))

        @event.listens_for(engine, "close")
        def release_socket(connection: Any, _: object) -> None:
            if duplicate := self._sockets.pop(connection, None):
                duplicate.close()

        return engine


def connection_parameters(url: str) -> dict[str, Any]:
    """Parse `url` with libpq, so that whatever `psql` takes works here."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    if scheme := _SCHEME.match(url := url.strip()):
        with suppress(ProgrammingError, UnicodeError):
            return _DEFAULTS | conninfo_to_dict(f"postgresql://{url[scheme.end() :]}")
    raise StateError(
        "The state database is neither a file nor a PostgreSQL URL. In SEMPKG_AGENT_STATE_DB, write "
        "postgresql://USER:PASSWORD@HOST/DATABASE, with any @ / % or space in the password percent-encoded."
    )
