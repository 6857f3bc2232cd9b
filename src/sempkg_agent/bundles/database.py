"""The SQLite files inside a bundle: written once, then only read."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sempkg_agent.errors import WorkspaceError


@contextmanager
def new_database(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """Create `path` for filling. It needs no journal, since a bundle that fails to build is thrown away whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; {schema}")
        yield connection
        connection.commit()


class ReadOnlyDatabase:
    """Usable from any thread. It holds its file open, so it goes on working after the bundle is replaced."""

    def __init__(self, path: Path, bundle: str) -> None:
        self._bundle = bundle
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._damaged(error) from None
        weakref.finalize(self, self._connection.close)
        if self.rows("SELECT 1 FROM sqlite_master WHERE type = 'view'"):  # a stranger's view could run for ever
            raise self._damaged("it has views in place of tables")

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(query, parameters).fetchall()
            except sqlite3.Error as error:
                raise self._damaged(error) from None

    def _damaged(self, error: sqlite3.Error | str) -> WorkspaceError:
        return WorkspaceError(f"The bundle {self._bundle} is damaged ({error}). Run `sempkg-agent sync` to mend it.")
