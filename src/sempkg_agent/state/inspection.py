"""Read-only access to a state database. Unlike `Database`, nothing here creates or migrates one."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from sempkg_agent.errors import StateError
from sempkg_agent.state.errors import describe_error
from sempkg_agent.state.locations import file_of
from sempkg_agent.state.postgres import connection_parameters
from sempkg_agent.state.sqlite import BUSY_SECONDS

_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")


@contextmanager
def read_only_connection(location: str) -> Iterator[Connection]:
    """Yield a connection that cannot write.

    Each statement reads one moment. On a server, all read the same.
    """
    file = file_of(location)
    try:
        with (_sqlite_engine(file) if file else _postgres_engine(location)).connect() as connection:
            yield connection
    except (SQLAlchemyError, OSError) as error:
        if getattr(getattr(error, "orig", None), "sqlite_errorname", "") in _DAMAGED:
            raise corruption_error(file) from None
        raise StateError(describe_error(error)) from None


def corruption_error(file: Path | None) -> StateError:
    return StateError(f"{file} is damaged, or is no SQLite database. Check the path, or use an earlier backup.")


def _sqlite_engine(file: Path) -> Engine:
    if not file.is_file():
        raise StateError(f"There is no state database at {file}. Check the path.")
    address = f"{file.resolve().as_uri()}?mode=ro"
    return create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS), poolclass=NullPool
    )


def _postgres_engine(url: str) -> Engine:
    return create_engine(
        "postgresql+psycopg://",
        connect_args=connection_parameters(url),
        poolclass=NullPool,
        execution_options={"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    )
