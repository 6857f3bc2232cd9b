"""Parse a state database's location: a file, a PostgreSQL server, or with `off` memory."""

import re
from pathlib import Path

from sqlalchemy import make_url

from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.settings import Settings

# A server's address with its scheme lost or mistyped. Taken for a file, it would give each replica its own database.
_MEANT_AS_SERVER = re.compile(
    r"""\s*( postgres(ql)?: | (host|port|user|password|dbname|service)\s*=  # postgresql:/db, host=db user=ann
           | [^/\\]+:[^/\\]*@ | [^/\\]+:\d+(/|$) )                         # ann:secret@db, db:5432/sempkg""",
    re.IGNORECASE | re.VERBOSE,
)


def database_location(settings: Settings) -> str:
    """Return the location of the service's state database."""
    given = settings.state_db
    return given.get_secret_value() if given else str(Workspace(settings.mcp_workspace).data / "state.db")


def is_server(location: str) -> bool:
    """Return whether `location` names a server, or was meant to."""
    return not location.startswith("sqlite") if "://" in location else bool(_MEANT_AS_SERVER.match(location))


def file_of(location: str) -> Path | None:
    """Return the SQLite file at `location`, or None for a server and for a database in memory."""
    name = None if is_server(location) else make_url(location).database if "://" in location else location
    return Path(name).expanduser() if name and name.lower() not in ("off", ":memory:") else None


def is_persistent(location: str) -> bool:
    """Return whether the database outlives the process."""
    return is_server(location) or bool(file_of(location))
