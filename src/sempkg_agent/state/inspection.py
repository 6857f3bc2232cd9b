"""Looking at a state database as it is. Unlike `Database`, nothing here creates or migrates one."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.errors import StateError
from sempkg_agent.state.errors import explained
from sempkg_agent.state.locations import file_of
from sempkg_agent.state.postgres import connection_parameters
from sempkg_agent.state.sqlite import BUSY_SECONDS

_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")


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
    return create_engine(
        "postgresql+psycopg://",
        connect_args=connection_parameters(url),
        poolclass=NullPool,
        execution_options={"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    )
