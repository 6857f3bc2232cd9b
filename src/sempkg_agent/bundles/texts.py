"""`text/files.db`: every file's whole text, which the original bundle format cannot give back."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path

from sempkg_agent.bundles.database import ReadOnlyDatabase, new_database
from sempkg_agent.bundles.documents import Document

ABSENT = "⟦…⟧"
"""Stands for each line that a foreign bundle does not hold, so that no reader of the text takes it for a blank one."""
_ABSENT_SYMBOL = "⟦source not in this bundle: "

_SCHEMA = (
    "CREATE TABLE files (path TEXT PRIMARY KEY, language TEXT NOT NULL, locators TEXT NOT NULL, text TEXT NOT NULL)"
)


def symbol_placeholder(description: str) -> str:
    """Return a placeholder for the first line of a symbol that only the graph knows, so that a search finds it."""
    return f"{_ABSENT_SYMBOL}{' '.join(description.split())}⟧"


def is_own_text(document: Document, start: int, end: int) -> bool:
    """Return whether all those lines are the file's own, and none stands in for one that the bundle lacks."""
    return not any(line == ABSENT or line.startswith(_ABSENT_SYMBOL) for line in document.lines[start - 1 : end])


def held_spans(document: Document, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of lines `start` to `end` that the bundle holds."""
    for is_absent, run in groupby(range(start, end + 1), key=lambda number: document.lines[number - 1] == ABSENT):
        if not is_absent:
            numbers = list(run)
            yield numbers[0], numbers[-1]


@contextmanager
def writing_texts(path: Path) -> Iterator[Callable[[Document], object]]:
    """Create the file, and yield the function that adds a document to it."""
    with new_database(path, _SCHEMA) as connection:
        yield lambda document: connection.execute(
            "INSERT INTO files VALUES (?, ?, ?, ?)",
            (document.path, document.language, json.dumps(document.locators), document.text),
        )


class Texts:
    """The documents of one bundle."""

    def __init__(self, file: Path, bundle: str) -> None:
        self._database = ReadOnlyDatabase(file, bundle)
        self.paths: list[str] = [path for (path,) in self._database.rows("SELECT path FROM files ORDER BY path")]

    def get(self, path: str) -> Document | None:
        for language, locators, text in self._database.rows(
            "SELECT language, locators, text FROM files WHERE path = ?", path
        ):
            return Document(path, language, text, tuple(map(tuple, json.loads(locators))))
        return None

    def has_own_lines(self, path: str) -> bool:
        """Return `Document.has_own_lines` without reading the text."""
        rows = self._database.rows("SELECT language FROM files WHERE path = ?", path)
        return all(Document(path, language, "").has_own_lines for (language,) in rows)

    def locator(self, path: str, line: int) -> str | None:
        """Return the page, cell or record that `line` lies in."""
        if path not in self._paths_with_locators:
            return None
        ((locators,),) = self._database.rows("SELECT locators FROM files WHERE path = ?", path)
        return next((name for start, name in reversed(json.loads(locators)) if start <= line), None)

    @cached_property
    def _paths_with_locators(self) -> frozenset[str]:
        """The few files that have locators. Knowing them spares a query for every other hit."""
        return frozenset(path for (path,) in self._database.rows("SELECT path FROM files WHERE locators != '[]'"))

    def containing(self, literal: str, limit: int) -> list[str]:
        """Return the paths of the first files that hold `literal`."""
        rows = self._database.rows("SELECT path FROM files WHERE instr(text, ?) LIMIT ?", literal, limit)
        return [path for (path,) in rows]
