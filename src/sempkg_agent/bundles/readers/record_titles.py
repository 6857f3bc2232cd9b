"""Titles for records, from context outside their own lines: the keys above them, or their table's header."""

from collections.abc import Iterator, Sequence

from sempkg_agent.bundles.documents import CSV, Document
from sempkg_agent.bundles.readers.records import keys_of
from sempkg_agent.bundles.readers.tables import HEADER, columns_of

MAX_TITLE_CHARS = 1_000  # every row repeats it


def record_titles(document: Document) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield the line where each record begins, and the steps of its title."""
    columns = " | ".join(columns_of(document))[:MAX_TITLE_CHARS] if document.syntax == CSV else ""
    for line, locator in document.locators:
        if document.syntax != CSV:
            yield line, [" ".join(key[:MAX_TITLE_CHARS].split()) for key in keys_of(locator)]
        else:
            yield line, [columns] if columns and locator != HEADER else []
