"""The SQLite files inside a bundle: written once, then only read."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sempkg_agent.errors import WorkspaceError

_CACHE_KIB = 32_000  # ids are hashes, so every insert lands on another page


class DamagedError(WorkspaceError):
    """A bundle's files cannot be read. The fix depends on who installed it, so `problem` leaves it out."""

    def __init__(self, bundle: str, cause: object) -> None:
        self.problem = f"{bundle} is damaged ({cause})"
        super().__init__(f"The bundle {self.problem}. Run `sempkg-agent sync` to mend it.")


@contextmanager
def new_database(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Create `path` for filling. It needs no journal, since a bundle that fails to build is thrown away whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_CACHE_KIB}; {schema}")
        yield connection
        connection.commit()


class ReadOnlyDatabase:
    """A read-only connection for any thread. It holds its file open, so it still works after the bundle is replaced."""

    def __init__(self, path: Path, bundle: str) -> None:
        self._bundle = bundle
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise DamagedError(self._bundle, error) from None
        weakref.finalize(self, self._connection.close)
        if self.rows("SELECT 1 FROM sqlite_master WHERE type = 'view'"):  # an untrusted view could run for ever
            raise DamagedError(self._bundle, "it has views in place of tables")

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(query, parameters).fetchall()
            except sqlite3.Error as error:
                raise DamagedError(self._bundle, error) from None
