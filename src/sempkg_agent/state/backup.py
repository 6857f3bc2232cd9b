"""Back up or copy a state database atomically, while a service writes to it.

Both begin with a snapshot: a SQLite file of the source at one moment. The source itself is only read.
"""

import asyncio
import os
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlalchemy import URL, Connection, MetaData, NullPool, Table, create_engine, func, select
from sqlalchemy.exc import DataError, IntegrityError

from sempkg_agent.errors import StateError, UsageError
from sempkg_agent.state.database import Database
from sempkg_agent.state.inspection import corruption_error, read_only_connection
from sempkg_agent.state.locations import file_of, is_persistent, is_server
from sempkg_agent.state.migrate import revision_of, upgrade
from sempkg_agent.state.schema import metadata
from sempkg_agent.state.schema.common import utc

BATCH_ROWS = 500  # rows in memory at once

# What a replica writes merely by starting or by being visited. Rows in any other table are somebody's data.
BOOKKEEPING_TABLES = frozenset({"secrets", "announcements", "rates", "claims"})


class RowCounts(BaseModel, frozen=True):
    """The row counts of a backup or a copy."""

    rows: dict[str, int]
    """For each table."""


def back_up(source: str, file: Path) -> RowCounts:
    """Write a new SQLite `file` that only its owner can read. It keeps the revision of `source`."""
    exists_error = StateError(f"{file} exists already, and a backup overwrites nothing. Give another name.")
    if os.path.lexists(file):
        raise exists_error
    with _snapshot(source, file.parent) as snapshot:
        with read_only_connection(str(snapshot)) as connection:
            copied = _count_rows(connection)
        snapshot.chmod(0o600)
        with snapshot.open("r+b") as written:
            os.fsync(written.fileno())
        if os.path.lexists(file):  # it may have appeared meanwhile
            raise exists_error
        snapshot.rename(file)
    return copied


def copy(source: str, target: str) -> RowCounts:
    """Fill `target`, which must hold no data, and bring the rows to today's revision on the way."""
    _require_persistent(target)
    with _snapshot(source) as snapshot:
        return asyncio.run(_load(snapshot, target))


@contextmanager
def _snapshot(source: str, folder: Path | None = None) -> Iterator[Path]:
    """Yield a temporary SQLite file that holds `source` at one moment."""
    _require_persistent(source)
    try:
        with TemporaryDirectory(prefix=".state-", dir=folder) as scratch:
            file = Path(scratch, "state.db").resolve()
            with read_only_connection(source) as connection:
                if not (revision := revision_of(connection)):
                    raise StateError("That database holds no state of sempkg-agent's. Check its name.")
                if is_server(source):
                    _dump(connection, revision, file)
                elif connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok":
                    connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
                else:
                    raise corruption_error(file_of(source))
            yield file
    except OSError as error:
        place = folder or "the temporary folder"
        raise StateError(f"Could not write in {place}: {error.strerror}. Check that it exists and has room.") from None


def _dump(server: Connection, revision: str, file: Path) -> None:
    with create_engine(URL.create("sqlite", database=str(file)), poolclass=NullPool).begin() as connection:
        upgrade(connection, revision)
        _copy_rows(server, connection)


async def _load(snapshot: Path, target: str) -> RowCounts:
    def fill(connection: Connection) -> RowCounts:
        _lock_empty_target(connection)
        with read_only_connection(str(snapshot)) as source:
            _copy_rows(source, connection)
        return _count_rows(connection)

    async with aclosing(Database(str(snapshot))) as migrated:
        await migrated.transact(lambda _: None)
    async with aclosing(Database(target)) as database:
        return await database.transact(fill)


def _lock_empty_target(target: Connection) -> None:
    """Keep other writers out until the commit, and leave every table empty."""
    tables = _tables(target)
    if target.dialect.name == "postgresql":
        target.exec_driver_sql(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")
    for table in tables:
        if table.name in BOOKKEEPING_TABLES:
            target.execute(table.delete())  # in SQLite, this takes the lock
    if nonempty := [f"{count:,} in {name}" for name, count in _count_rows(target).rows.items() if count]:
        raise StateError(
            f"The target holds data already ({', '.join(nonempty)}), so nothing was written. "
            "Name an empty database, or a file that does not exist."
        )


def _copy_rows(source: Connection, target: Connection) -> None:
    """Copy every row from `source` to `target`, which are at the same revision."""
    source_tables = {table.name: table for table in _tables(source)}
    for table in _tables(target):
        rows = source.execute(select(source_tables[table.name]).execution_options(yield_per=BATCH_ROWS))
        try:
            with closing(rows):
                for batch in rows.mappings().partitions():
                    target.execute(table.insert(), [{name: _in_utc(row[name]) for name in row} for row in batch])
        except (DataError, IntegrityError) as error:
            raise StateError(
                f"A row of {table.name} does not fit the target ({type(error.orig).__name__}), so nothing was written. "
                "Mend or delete that row in the source."
            ) from None
        if target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _tables(connection: Connection) -> list[Table]:
    """Return our tables as they are at this database's revision, each after those to which it refers."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name in metadata.tables)
    return found.sorted_tables


def _count_rows(connection: Connection) -> RowCounts:
    counts = {table.name: select(func.count()).select_from(table) for table in _tables(connection)}
    return RowCounts(rows={name: connection.execute(counts[name]).scalar_one() for name in sorted(counts)})


def _in_utc(value: object) -> object:
    """Convert a time to UTC.

    SQLite keeps no zone, and PostgreSQL would read a time without one in the zone of the connection.
    """
    return utc(value) if isinstance(value, datetime) else value


def _require_persistent(location: str) -> None:
    if not is_persistent(location):
        raise UsageError("The state database is off, and keeps nothing. Name a file or a PostgreSQL URL.")
