"""The state database on a PostgreSQL server, which may stop answering at any time.

No clock can tell a slow transaction from a dead server, so none has a deadline. While one waits, the server is asked
for a sign of life on another connection. Only if that too brings nothing is the server taken for silent.
"""

import re
import socket
import threading
from contextlib import suppress
from typing import Any

from sqlalchemy import Engine, NullPool, create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.errors import StateError
from sempkg_agent.state.errors import SILENT, explained
from sempkg_agent.state.migrate import is_current, migrate

CONNECTIONS = 5  # and one for signs of life
SILENT_SECONDS = 3.0  # far beyond what a busy server needs for `SELECT 1`, and still a bearable wait for a user
RETRY_SECONDS = 0.5
_MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(1397050704)"  # any number on which all replicas agree
_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_DEFAULTS: dict[str, Any] = {
    "application_name": "sempkg-agent",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 10,  # with the next two, a peer that has vanished is noticed in 25 s
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_SESSION = "SET TIME ZONE 'UTC'"
# A replica that freezes in mid-transaction loses its locks before the others tire of waiting for them.
_IMPATIENT_SESSION = f"{_SESSION}; SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '15s'"


class Server:
    def __init__(self, url: str, fail_fast: bool) -> None:
        self._url, self._impatient = url, fail_fast
        self.outage: str | None = None
        """From when the server falls silent until it works again: why nothing should be tried."""
        self.hang_ups = 0
        self._sockets: dict[object, socket.socket] = {}
        self._pulse: Engine | None = None
        self._checking = threading.Lock()
        self._closed = threading.Event()

    def open(self) -> Engine:
        """Migrated, on a connection that is never cut."""
        engine = self._engine(self._impatient, pool_size=CONNECTIONS, pool_pre_ping=True)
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
        """Find out in the background whether the server is silent, and if so, when it no longer is."""
        if self._impatient and self._checking.acquire(blocking=False):
            self._closed.clear()
            threading.Thread(target=self._listen, name="state-pulse", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        if self._pulse:
            self._pulse.dispose()

    def _listen(self) -> None:
        try:
            with suppress(StateError, ImportError):  # the transaction that waits will tell of these
                self._pulse = pulse = self._pulse or self._engine(fail_fast=True, pool_size=1, pool_pre_ping=True)
                self._ping(pulse)
                while self.outage and not self._closed.wait(RETRY_SECONDS):
                    self._ping(pulse)
        finally:
            self.outage = None
            self._checking.release()

    def _ping(self, pulse: Engine) -> None:
        """A prompt refusal begins no outage, as it keeps nobody waiting."""
        alarm, fault = threading.Timer(SILENT_SECONDS, self._hang_up), None
        alarm.daemon = True
        alarm.start()
        try:
            with pulse.connect() as connection:
                connection.exec_driver_sql("SELECT 1")
        except (SQLAlchemyError, OSError) as error:
            fault = explained(error)
        alarm.cancel()
        alarm.join()
        self.outage = self.outage and fault

    def _hang_up(self) -> None:
        """Wakes each thread that waits for a reply. The server will roll back what it had begun."""
        self.outage = SILENT
        self.hang_ups += 1
        for held in list(self._sockets.values()):
            with suppress(OSError):
                held.shutdown(socket.SHUT_RDWR)

    def _engine(self, fail_fast: bool, **pooling: Any) -> Engine:
        engine = create_engine("postgresql+psycopg://", connect_args=connection_parameters(self._url), **pooling)

        @event.listens_for(engine, "connect", insert=True)
        def begin_session(connection: Any, _: object) -> None:
            if fail_fast:  # a duplicate, as the driver's own number may by then be another socket's
                self._sockets[connection] = socket.socket(fileno=socket.dup(connection.fileno()))
            try:
                connection.execute(_IMPATIENT_SESSION if fail_fast else _SESSION)
                connection.commit()
            except BaseException:
                end_session(connection, None)
                raise

        @event.listens_for(engine, "close")
        def end_session(connection: Any, _: object) -> None:
            if held := self._sockets.pop(connection, None):
                held.close()

        return engine


def connection_parameters(url: str) -> dict[str, Any]:
    """Read by libpq, so that whatever `psql` takes works here."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    if scheme := _SCHEME.match(url := url.strip()):
        with suppress(ProgrammingError, UnicodeError):
            return _DEFAULTS | conninfo_to_dict(f"postgresql://{url[scheme.end() :]}")
    raise StateError(
        "The state database is neither a file nor a PostgreSQL URL. In SEMPKG_AGENT_STATE_DB, write "
        "postgresql://USER:PASSWORD@HOST/DATABASE, with any @ / % or space in the password percent-encoded."
    )
