"""Migrate a state database to the current schema."""

import threading

from sqlalchemy import Connection, Engine, inspect, text

from sempkg_agent.errors import StateError
from sempkg_agent.state.schema import REVISION

_ALEMBIC = threading.Lock()  # it keeps the migration in progress in a global


def revision_of(connection: Connection) -> str | None:
    """Return the schema revision, or None if no release has written to the database."""
    is_known = inspect(connection).has_table("alembic_version")
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version")) if is_known else None
    if revision and revision > REVISION:
        raise StateError("The state database was written by a later release. Upgrade sempkg-agent.")
    return revision


def is_current(connection: Connection) -> bool:
    return revision_of(connection) == REVISION


def migrate(engine: Engine, lock: str) -> None:
    """Upgrade the schema in one transaction.

    Of the processes that wait for the statement `lock`, the first leaves nothing to do.
    """
    with engine.begin() as connection:
        connection.exec_driver_sql(lock)
        if not is_current(connection):
            upgrade(connection, REVISION)


def upgrade(connection: Connection, revision: str) -> None:
    """Run Alembic's migrations up to `revision`."""
    from alembic import command, config

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", "sempkg_agent.state:migrations")
    with _ALEMBIC:
        command.upgrade(setup, revision)
