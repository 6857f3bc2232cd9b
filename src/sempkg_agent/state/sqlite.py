"""Open the state database in SQLite, as a file or in memory."""

from filelock import FileLock
from sqlalchemy import URL, Engine, StaticPool, create_engine, event

from sempkg_agent.state.locations import file_of
from sempkg_agent.state.migrate import migrate

BUSY_SECONDS = 30


def open_sqlite(location: str) -> Engine:
    """Return an engine on the migrated database, which is created if need be."""
    if not (file := file_of(location)):
        return _open_and_migrate(":memory:")
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock", timeout=BUSY_SECONDS):  # switching to WAL does not wait its turn as writes do
        if not file.exists():
            file.touch(0o600)  # SQLite gives its journals the same mode
        return _open_and_migrate(str(file))


def _open_and_migrate(file: str) -> Engine:
    options = {"timeout": BUSY_SECONDS, "check_same_thread": False}
    engine = create_engine(URL.create("sqlite", database=file), poolclass=StaticPool, connect_args=options)
    pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
    migrate(engine, "BEGIN IMMEDIATE")
    return engine
