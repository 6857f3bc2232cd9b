"""The names of the columns above each row of a table in prose: Markdown's, reStructuredText's and HTML's."""

import html
import re
from collections.abc import Iterator

from sempkg_agent.bundles.documents import HTML, Document
from sempkg_agent.bundles.readers.record_titles import MAX_TITLE_CHARS

# Each matches the head of a table, with its names in `header`, and then its `rows`.
_TEXT_TABLES = (
    r"^[ \t]*(?P<header>\|.*)\n(?P<rows>(?:[ \t]*[|+].*\n)+)",  # pipes, or a grid
    r"^(?P<header>[^|\n]+\|.*)\n(?P<rows>[ :]*-[-: ]*\|[-:| ]+\n(?:.*\|.*\n)+)",  # pipes only between the cells
    r"^(?P<rule> *=+(?: +=+)+) *\n(?P<header>.+)\n(?P=rule) *\n(?P<rows>(?:(?! *==).*\n)+)",  # columns of spaces
    r"^ *:header-rows: *1\n(?: *:.*\n)*\s*?^(?P<margin> +)\* (?P<header>-.*\n(?:(?P=margin)  .*\n)*)"
    r"(?P<rows>(?:(?P=margin).*\n|\n)+)",  # a list-table
)
_TEXT_TABLE = [re.compile(pattern, re.MULTILINE) for pattern in _TEXT_TABLES]
_CELL_BREAK = re.compile(r"\||(?:^|\n) *- |(?<=\S) {2,}(?=[^\s|])")
_HTML_TABLE = re.compile(r"<table\b(?:(?!</?table\b).)*", re.DOTALL | re.IGNORECASE)
_HTML_HEADER_CELL = re.compile(r"<th\b[^<>]*>((?:(?!</?t[hdr]\b).)*)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


def table_headers(document: Document) -> dict[int, str]:
    """Map each line below the head of a table to the names of its columns."""
    if document.kind != "docs":
        return {}
    text = document.text.replace("\r\n", "\n") + "\n"
    headers: dict[int, str] = {}
    line = position = 0
    for start, end, cells in sorted(_html_tables(text) if document.syntax == HTML else _text_tables(text)):
        line, position = line + text.count("\n", position, start), start
        header = " | ".join(" ".join(cell.split()) for cell in cells if cell.strip())[:MAX_TITLE_CHARS]
        headers |= dict.fromkeys(range(line + 1, line + 2 + text.count("\n", start, end - 1)), header)
    return headers


def _text_tables(text: str) -> Iterator[tuple[int, int, list[str]]]:
    for pattern in _TEXT_TABLE:
        yield from ((*table.span("rows"), _CELL_BREAK.split(table["header"])) for table in pattern.finditer(text))


def _html_tables(text: str) -> Iterator[tuple[int, int, list[str]]]:
    for table in _HTML_TABLE.finditer(text):
        first_row = table[0].lower().partition("</tr>")[0]
        if cells := _HTML_HEADER_CELL.findall(table[0], 0, len(first_row)):
            start = text.index("\n", min(table.start() + len(first_row), len(text) - 1)) + 1
            if start < table.end():
                yield start, table.end(), [html.unescape(_TAG.sub("", cell)) for cell in cells]
