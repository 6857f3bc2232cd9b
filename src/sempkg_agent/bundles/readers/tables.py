"""CSV and TSV as spreadsheets save them: with any common separator, and perhaps a title above the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sempkg_agent.bundles.documents import CSV, REFLOWED, Document
from sempkg_agent.bundles.readers.records import numbered_locators

HEADER = "header"
SAMPLE_ROWS = 50  # enough to see past a title block

_SEPARATORS = "\t;|,"  # a tie goes to the earlier: commas are also in prose and in decimals
_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's, on a first line that it does not show
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


class _Row(NamedTuple):
    line: int
    number: int
    """As a spreadsheet shows it: titles and empty rows count."""
    cells: list[str]


def read_table(path: str, text: str) -> Document | None:
    """Return a document with a locator for each row, or None if `text` cannot be parsed."""
    language = CSV
    if "\r" in text and text.count("\r") > text.count("\n"):  # Excel's "CSV (Macintosh)"
        text, language = text.replace("\r", "\n"), CSV + REFLOWED
    lines = text.split("\n")
    try:
        rows = list(_rows(lines, _detect_separator(lines)))
    except csv.Error:
        return None
    position = header_position(row.cells for row in rows)
    header = None if position is None else rows[position]
    body = [(row.line, row.number) for row in rows if not header or row.line > header.line]
    return Document(
        path, language, text, (*([(header.line, HEADER)] if header else []), *numbered_locators("row", body))
    )


def columns_of(document: Document) -> list[str]:
    """Return the names in a table's header, if it has one."""
    line = next((line for line, name in document.locators[:1] if name == HEADER), None)
    if line is None:
        return []
    header = next(row for row in _rows(document.lines, _detect_separator(document.lines)) if row.line == line)
    return [" ".join(cell.split()) for cell in header.cells if cell]


def _rows(lines: Sequence[str], separator: str) -> Iterator[_Row]:
    """Yield the rows that are not empty. A quoted cell may run over several lines."""
    skipped = int(bool(_DECLARATION.fullmatch(lines[0])))
    source = (line.replace("\r", " ") + "\n" for line in islice(lines, skipped, None))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    line = skipped + 1
    for number, cells in enumerate(reader, 1):
        if any(cells := [cell.strip() for cell in cells]):
            yield _Row(line, number, cells)
        line = skipped + reader.line_num + 1


def _detect_separator(lines: Sequence[str]) -> str:
    """Detect the separator that cuts the most rows to one width.

    `csv.Sniffer` gives up on a title or a decimal comma.
    """
    if (declared := _DECLARATION.fullmatch(lines[0])) and declared[1] in _SEPARATORS:
        return declared[1]

    def agreement(separator: str) -> int:
        try:
            widths = Counter(len(row.cells) for row in islice(_rows(lines, separator), SAMPLE_ROWS))
        except csv.Error:
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def header_position(table: Iterable[Sequence[str]]) -> int | None:
    """Return the position of the first row that is about as full as the usual one, unless it opens with a number."""
    rows = list(islice(table, SAMPLE_ROWS))
    fills = [sum(map(bool, row)) for row in rows]
    counts = Counter(fills)
    usual = max(counts, key=lambda filled: (filled > 1, counts[filled], filled), default=0)
    # One name may be missing, above a column of row labels.
    at = next((at for at, filled in enumerate(fills) if filled + (usual > 2 and not rows[at][0]) >= usual), None)
    return None if at is None or _NUMBER.fullmatch(rows[at][0]) else at
