"""The state database as a file, or in memory."""

from filelock import FileLock
from sqlalchemy import URL, Engine, StaticPool, create_engine, event

from sempkg_agent.state.locations import file_of
from sempkg_agent.state.migrate import migrate

BUSY_SECONDS = 30


def open_sqlite(location: str) -> Engine:
    if not (file := file_of(location)):
        return _migrated(":memory:")
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock", timeout=BUSY_SECONDS):  # switching to WAL does not wait its turn as writes do
        return _migrated(str(file))


def _migrated(file: str) -> Engine:
    options = {"timeout": BUSY_SECONDS, "check_same_thread": False}
    engine = create_engine(URL.create("sqlite", database=file), poolclass=StaticPool, connect_args=options)
    pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    event.listen(engine, "connect", lambda connection, _: connection.executescript(pragmas))
    migrate(engine, "BEGIN IMMEDIATE")
    return engine
