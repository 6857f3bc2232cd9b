"""Cutting our documents into the rows that sempkg's tools expect."""

import re
from collections.abc import Iterable, Iterator

from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.sembundle.lance import CodeRow, DocsRow, is_comment

DOCS_BYTES = 800
CODE_BYTES = 8_192

_PARAGRAPH = re.compile(rb"[^\n]+(?:\n[^\n]+)*")
_LINE = re.compile(rb"[^\n]+")

Span = tuple[int, int]


def docs_rows(document: Document) -> Iterator[DocsRow]:
    """Paragraphs, packed together while they fit. Each row is an exact slice of the text."""
    data = document.text.encode()
    spans: list[Span] = []
    for start, end in _pieces(data):
        if spans and end - spans[-1][0] <= DOCS_BYTES:
            start = spans.pop()[0]
        spans.append((start, end))
    line, counted = 1, 0
    for number, (start, end) in enumerate(spans):
        line, counted = line + data.count(b"\n", counted, start), start
        content = data[start:end].decode()
        yield DocsRow(f"{document.path}#{number}", content, line, line + content.count("\n"), start, end)


def code_rows(document: Document, symbols: Iterable[Symbol]) -> Iterator[CodeRow]:
    """Each symbol's own lines. The comments around it are left out, since sempkg's reads are shifted by them."""
    for symbol in symbols:
        body = document.excerpt(symbol.start_line, symbol.end_line)
        signature = next((line.strip() for line in body.split("\n") if not is_comment(line)), "")
        data = body.encode()
        parts = list(_slices(data, 0, len(data), CODE_BYTES))
        for number, (start, end) in enumerate(parts):
            name = symbol.qualified_name + f"#{number}" * (len(parts) > 1)
            content, lines = data[start:end].decode(), (symbol.start_line, symbol.end_line)
            yield CodeRow(document.path, name, symbol.kind, "" if number else signature, content, *lines)


def _pieces(data: bytes) -> Iterator[Span]:
    """Paragraphs; one that is too long comes line by line, and a line that is too long in slices."""
    for paragraph in _PARAGRAPH.finditer(data):
        if len(paragraph[0]) <= DOCS_BYTES:
            yield paragraph.span()
        else:
            for line in _LINE.finditer(data, *paragraph.span()):
                yield from _slices(data, *line.span(), DOCS_BYTES)


def _slices(data: bytes, start: int, end: int, size: int) -> Iterator[Span]:
    while start < end:
        length = len(data[start : min(start + size, end)].decode(errors="ignore").encode())  # whole characters
        yield start, start + length
        start += length
