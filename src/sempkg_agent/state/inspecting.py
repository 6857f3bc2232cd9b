"""Looking at a state database as it is. Unlike `Database`, nothing here creates or migrates one."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine, inspect, make_url, text
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.errors import StateError
from sempkg_agent.settings import Settings
from sempkg_agent.state.faults import explained
from sempkg_agent.state.schema import REVISION
from sempkg_agent.state.sqlite import BUSY_SECONDS

CONNECT_SECONDS = 5

_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")


def configured(settings: Settings) -> str:
    """Where the service keeps its state."""
    given = settings.state_db
    return given.get_secret_value() if given else str(Workspace(settings.mcp_workspace).data / "state.db")


def is_server(location: str) -> bool:
    return "://" in location and not location.startswith("sqlite")


def file_of(location: str) -> Path | None:
    """None for a server, and for a database in memory."""
    name = None if is_server(location) else make_url(location).database if "://" in location else location
    return Path(name).expanduser() if name and name.lower() not in ("off", ":memory:") else None


@contextmanager
def reading(location: str) -> Iterator[Connection]:
    """A connection that cannot write, and on which each statement reads one moment. On a server, all read the same."""
    file = file_of(location)
    try:
        with (_file(file) if file else _server(location)).connect() as connection:
            yield connection
    except (SQLAlchemyError, OSError) as error:
        if getattr(getattr(error, "orig", None), "sqlite_errorname", "") in _DAMAGED:
            raise damaged(file) from None
        raise StateError(explained(error)) from None


def revision_of(connection: Connection) -> str | None:
    """None if no release has written to it."""
    is_known = inspect(connection).has_table("alembic_version")
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version")) if is_known else None
    if revision and revision > REVISION:
        raise StateError("The state database was written by a later release. Upgrade sempkg-agent.")
    return revision


def damaged(file: Path | None) -> StateError:
    return StateError(f"{file} is damaged, or is no SQLite database. Check the path, or use an earlier backup.")


def _file(file: Path) -> Engine:
    if not file.is_file():
        raise StateError(f"There is no state database at {file}. Check the path.")
    address = f"{file.resolve().as_uri()}?mode=ro"
    return create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS), poolclass=NullPool
    )


def _server(url: str) -> Engine:
    import psycopg

    scheme, _, address = url.strip().partition("://")
    if not scheme.lower().startswith("postgres"):
        raise StateError("That state database is neither a file nor a PostgreSQL URL. Check SEMPKG_AGENT_STATE_DB.")
    return create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(
            f"postgresql://{address}", connect_timeout=CONNECT_SECONDS, client_encoding="utf8"
        ),
        poolclass=NullPool,
        execution_options={"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    )
