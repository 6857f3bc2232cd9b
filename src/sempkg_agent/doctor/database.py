"""Check that the state database can be reached, read and written. It is neither created nor migrated."""

import os
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select

from sempkg_agent.doctor.report import Finding
from sempkg_agent.settings import PREFIX, Settings
from sempkg_agent.state.inspection import read_only_connection
from sempkg_agent.state.locations import database_location, file_of, is_server
from sempkg_agent.state.migrate import revision_of
from sempkg_agent.state.schema import REVISION, metadata

_RESTORE = "Move it aside, and run `sempkg-agent state restore` with a backup."


def check_database(settings: Settings) -> Iterator[Finding]:
    location = database_location(settings)
    if file := file_of(location):
        yield from _check_file(location, file)
    elif is_server(location):
        with read_only_connection(location) as connection:
            yield from _check_privileges(connection)
            yield _check_tables(connection, "PostgreSQL")
    else:
        yield Finding("note", "It is off: conversations and spend end with the process.", f"Unset {PREFIX}STATE_DB.")


def _check_file(location: str, file: Path) -> Iterator[Finding]:
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not (folder.is_dir() and all(os.access(each, os.W_OK) for each in (folder, file) if each.exists())):
        fix = f"Let this user write to it and to its folder, or set {PREFIX}STATE_DB to another file."
        yield Finding("fault", "Its file cannot be written.", fix)
    elif not file.exists():
        yield Finding("ok", "A SQLite file will be made on first use.")
    if file.exists():
        with read_only_connection(location) as connection:
            is_intact = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
            yield _check_tables(connection, "SQLite") if is_intact else Finding("fault", "It is damaged.", _RESTORE)


def _check_privileges(connection: Connection) -> Iterator[Finding]:
    if connection.scalar(select(func.pg_is_in_recovery())):
        yield Finding("fault", "Its server is a read-only standby.", f"Name the primary in {PREFIX}STATE_DB.")
    present = metadata.tables.keys() & inspect(connection).get_table_names()
    privileges = [
        func.has_table_privilege(name, privilege) for name in present for privilege in ("INSERT", "UPDATE", "DELETE")
    ]
    if len(present) < len(metadata.tables):
        privileges.append(func.has_schema_privilege(func.current_schema(), "CREATE"))
    if not all(connection.execute(select(*privileges)).one()):
        yield Finding("fault", "Its user may not write to it.", "Make that user the database's owner.")


def _check_tables(connection: Connection, kind: str) -> Finding:
    revision = revision_of(connection)
    if not revision:
        return Finding("ok", f"{kind} answers. The tables will be made on first use.")
    if revision < REVISION:
        fix = "Run `sempkg-agent state backup` first: earlier releases cannot open it afterwards."
        return Finding("note", f"{kind} is at revision {revision}, and the next start migrates it to {REVISION}.", fix)
    if missing := sorted(metadata.tables.keys() - inspect(connection).get_table_names()):
        return Finding("fault", f"It lacks tables: {', '.join(missing)}.", _RESTORE)
    return Finding("ok", f"{kind} answers, at revision {revision}.")
