"""Cutting a document into passages: first at symbols, headings, pages or records, then between paragraphs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from sempkg_agent.bundles.code.symbols import VALUE_KINDS, Symbol
from sempkg_agent.bundles.documents import CSV, HTML, JSON, RECORD_LANGUAGES, SITE_PAGE, Document
from sempkg_agent.bundles.readers.json_records import unescaped
from sempkg_agent.bundles.readers.outline import Heading, outline_of
from sempkg_agent.bundles.readers.record_titles import record_titles
from sempkg_agent.bundles.readers.table_headers import table_headers
from sempkg_agent.bundles.readers.web_page import WebPage

TARGET_CHARS = 900
WHOLE_CHARS = 1_400  # a symbol, section or paragraph up to this size is worth more in one piece
FENCE_CHARS = 6_000  # and so is a fenced example, up to this size
MAX_COMMENT_LINES = 200

HEADING_SEPARATOR = " > "

_WORD = re.compile(r"\w")
_NAME_AS_CODE = re.compile(r"`([\w.]+)(?:`$|` `|\(| =|:)")  # how generators head a name in an API reference
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*)")

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    end: int
    title: str
    """The enclosing symbol, the path of headings or keys, or the names of the columns."""
    defines: tuple[str, ...]
    """The names that are defined or described here."""
    words: str | None = None
    """What a reader sees of these lines, where they hold markup or escapes."""


def chunks_of(document: Document, symbols: Sequence[Symbol]) -> Iterator[Chunk]:
    """Return passages that cover every line with text on it, in order and without overlap or a change of locator."""
    splitter = _Splitter(document.lines)
    if document.syntax in RECORD_LANGUAGES:
        return _record_chunks(document, splitter)
    if document.syntax == HTML:
        return _with_table_headers(_web_page_chunks(WebPage(document), splitter), table_headers(document))
    return _with_table_headers(_text_chunks(document, symbols, splitter), table_headers(document))


def _with_table_headers(chunks: Iterable[Chunk], headers: dict[int, str]) -> Iterator[Chunk]:
    """Add the names of the columns to the title of each passage that begins inside a table."""
    for chunk in chunks:
        yield replace(chunk, title=HEADING_SEPARATOR.join(filter(None, (chunk.title, headers.get(chunk.start)))))


def _text_chunks(document: Document, symbols: Sequence[Symbol], splitter: "_Splitter") -> Iterator[Chunk]:
    if document.kind == "docs":
        outline = outline_of(document)
        names = [(heading.line, heading.title) for heading in outline.headings if heading.describes_name]
        if document.syntax == SITE_PAGE:
            names = [(each.line, name[1]) for each in outline.headings if (name := _NAME_AS_CODE.match(each.title))]
        parts, fenced = _sections(outline.headings, len(document.lines), splitter.is_bare), outline.fenced
    else:
        names = sorted((symbol.start_line, symbol.name) for symbol in symbols)
        parts, fenced = _definitions(symbols, splitter), set()
    name_lines = [line for line, _ in names]
    for span, title in _split(parts, [line for line, _ in document.locators]):
        for start, end in splitter.cut(span, fenced):
            defined = names[bisect_left(name_lines, start) : bisect_right(name_lines, end)]
            yield Chunk(start, end, title, tuple(name for _, name in defined))


def _record_chunks(document: Document, splitter: "_Splitter") -> Iterator[Chunk]:
    starts = [(1, ()), *record_titles(document), (len(document.lines) + 1, ())]
    for (first, title), (following, _) in pairwise(starts):
        last = following - 1
        while document.syntax == CSV and last > first and not _WORD.search(document.lines[last - 1]):
            last -= 1  # a spreadsheet saves its empty rows as bare separators
        for start, end in splitter.cut((first, last), frozenset()):
            if _WORD.search(text := document.excerpt(start, end)):
                words = unescaped(text) if document.syntax == JSON and "\\" in text else None
                yield Chunk(start, end, HEADING_SEPARATOR.join(title), (), words)


def _web_page_chunks(page: WebPage, splitter: "_Splitter") -> Iterator[Chunk]:
    """Chunk a web page, leaving out scripts, styles and markup that shows nothing."""
    edges = sorted(page.hidden | {line + 1 for line in page.hidden})
    for span, title in _split(_sections(page.outline.headings, len(splitter.lines), page.is_bare), edges):
        for start, end in splitter.cut(span, page.outline.fenced):
            if words := page.words(start, end):
                yield Chunk(start, end, title, (), words)


def _split(parts: Iterable[tuple[Span, str]], edges: list[int]) -> Iterator[tuple[Span, str]]:
    """Split `parts` further, so that a new one begins at each of the sorted lines `edges`."""
    for (start, end), title in parts:
        inside = edges[bisect_right(edges, start) : bisect_right(edges, end)]
        for first, following in pairwise([start, *inside, end + 1]):
            yield (first, following - 1), title


class _Splitter:
    """Splits spans of a document's lines by size."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._ends = [0, *accumulate(len(line) + 1 for line in lines)]

    def size(self, start: int, end: int) -> int:
        return self._ends[end] - self._ends[start - 1]

    def cut(self, span: Span, fenced: Set[int]) -> list[Span]:
        """Split `span` into pieces of about the target size, without blank lines at their edges."""
        blocks = list(self.blocks(span, fenced))
        if blocks and self.size(blocks[0][0], blocks[-1][1]) <= WHOLE_CHARS:
            return [(blocks[0][0], blocks[-1][1])]
        pieces: list[Span] = []
        for start, end in blocks:
            if pieces and self._can_merge(pieces[-1], end):
                pieces[-1] = (pieces[-1][0], end)
            else:
                pieces.append((start, end))
        return pieces

    def blocks(self, span: Span, fenced: Set[int] = frozenset()) -> Iterator[Span]:
        """Yield paragraphs and fences; one that is too large comes line by line."""
        numbers = range(span[0], span[1] + 1)
        for filled, run in groupby(numbers, key=lambda n: n in fenced or bool(self.lines[n - 1].strip())):
            if filled:
                block = list(run)
                if self.size(block[0], block[-1]) <= (WHOLE_CHARS if fenced.isdisjoint(block) else FENCE_CHARS):
                    yield block[0], block[-1]
                else:
                    yield from ((n, n) for n in block if self.lines[n - 1].strip())

    def is_bare(self, heading: Heading, end: int) -> bool:
        """Whether the section that ends at `end` is its heading alone."""
        is_one_block = not heading.describes_name and len(list(self.blocks((heading.line, end)))) == 1
        return is_one_block and self.size(heading.line, end) < 2 * len(heading.title) + 10

    def _can_merge(self, piece: Span, end: int) -> bool:
        """Whether `piece` may grow to `end`. A fragment, or a lead-in that ends in a colon, may grow further."""
        leads_in = self.size(*piece) < TARGET_CHARS // 6 or self.lines[piece[1] - 1].rstrip().endswith(":")
        return self.size(piece[0], end) <= (WHOLE_CHARS if leads_in else TARGET_CHARS)


def _sections(
    headings: list[Heading], last: int, is_bare: Callable[[Heading, int], bool]
) -> Iterator[tuple[Span, str]]:
    """Yield each section's span and path of headings.

    A heading with nothing under it is carried into the section that follows.
    """
    path: list[Heading] = []
    start = 1
    for heading, following in pairwise([None, *headings, None]):
        end = following.line - 1 if following else last
        if heading:
            path = [*(above for above in path if above.level < heading.level), heading]
            if following and is_bare(heading, end):
                continue
        yield (start, end), HEADING_SEPARATOR.join(step.title for step in path)
        start = end + 1


def _definitions(symbols: Sequence[Symbol], splitter: _Splitter) -> Iterator[tuple[Span, str]]:
    """Yield the runs of lines that belong to one symbol, with its name.

    A symbol takes the comment above it, and keeps its members if it is small.
    """
    owners = [""] * len(splitter.lines)
    whole_until = 0
    for symbol in symbols:
        start, end = symbol.start_line, min(symbol.end_line, len(owners))
        if symbol.kind in VALUE_KINDS or start <= whole_until or start > end:
            continue
        if splitter.size(start, end) <= WHOLE_CHARS:
            whole_until = end
        start = comment_start(splitter.lines, start)
        owners[start - 1 : end] = [symbol.dotted_name] * (end - start + 1)
    start = 1
    for owner, run in groupby(owners):
        length = len(list(run))
        yield (start, start + length - 1), owner
        start += length


def comment_start(lines: list[str], line: int) -> int:
    """Return the first line of the comment above `line`, or `line` itself. Inside `/* */` a line need bear no mark."""
    if line > 1 and lines[line - 2].rstrip().endswith("*/"):
        above = range(line - 1, max(line - 1 - MAX_COMMENT_LINES, 0), -1)
        opening = next((number for number in above if "/*" in lines[number - 1]), line)
        line = opening if lines[opening - 1].lstrip().startswith("/*") else line
    while line > 1 and _COMMENT.match(lines[line - 2]):
        line -= 1
    return line
