"""Cutting a document into passages: first at symbols or headings, then between paragraphs."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from sempkg_agent.bundles.code.symbols import VALUE_KINDS, Symbol
from sempkg_agent.bundles.documents import Document
from sempkg_agent.retrieval.outline import Heading, outline_of

TARGET_CHARS = 900
WHOLE_CHARS = 1_400  # a symbol, section or paragraph up to this size is worth more in one piece
FENCE_CHARS = 6_000  # and so is a fenced example, up to this size

HEADING_SEPARATOR = " > "

_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*)")

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    end: int
    title: str
    """The enclosing symbol, or the path of headings."""
    defines: tuple[str, ...]
    """The names that are defined or described here."""


def chunks_of(document: Document, symbols: Sequence[Symbol]) -> Iterator[Chunk]:
    """Passages that cover every line with text on it, in order and without overlap."""
    cutter = _Cutter(document.lines)
    if document.kind == "docs":
        outline = outline_of(document)
        names = [(heading.line, heading.title) for heading in outline.headings if heading.describes_name]
        parts, fenced = _sections(outline.headings, cutter), outline.fenced
    else:
        names = sorted((symbol.start_line, symbol.name) for symbol in symbols)
        parts, fenced = _definitions(symbols, cutter), set()
    name_lines = [line for line, _ in names]
    for span, title in parts:
        for start, end in cutter.cut(span, fenced):
            defined = names[bisect_left(name_lines, start) : bisect_right(name_lines, end)]
            yield Chunk(start, end, title, tuple(name for _, name in defined))


class _Cutter:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._ends = [0, *accumulate(len(line) + 1 for line in lines)]

    def size(self, start: int, end: int) -> int:
        return self._ends[end] - self._ends[start - 1]

    def cut(self, span: Span, fenced: Set[int]) -> list[Span]:
        """`span` in pieces of about the target size, without blank lines at their edges."""
        blocks = list(self.blocks(span, fenced))
        if blocks and self.size(blocks[0][0], blocks[-1][1]) <= WHOLE_CHARS:
            return [(blocks[0][0], blocks[-1][1])]
        pieces: list[Span] = []
        for start, end in blocks:
            if pieces and self._joins(pieces[-1], end):
                pieces[-1] = (pieces[-1][0], end)
            else:
                pieces.append((start, end))
        return pieces

    def blocks(self, span: Span, fenced: Set[int] = frozenset()) -> Iterator[Span]:
        """Paragraphs and fences; one that is too large comes line by line."""
        numbers = range(span[0], span[1] + 1)
        for filled, run in groupby(numbers, key=lambda n: n in fenced or bool(self.lines[n - 1].strip())):
            if filled:
                block = list(run)
                if self.size(block[0], block[-1]) <= (WHOLE_CHARS if fenced.isdisjoint(block) else FENCE_CHARS):
                    yield block[0], block[-1]
                else:
                    yield from ((n, n) for n in block if self.lines[n - 1].strip())

    def _joins(self, piece: Span, end: int) -> bool:
        """A scrap, or a lead-in that ends in a colon, may stretch to keep what follows it."""
        leads_in = self.size(*piece) < TARGET_CHARS // 6 or self.lines[piece[1] - 1].rstrip().endswith(":")
        return self.size(piece[0], end) <= (WHOLE_CHARS if leads_in else TARGET_CHARS)


def _sections(headings: list[Heading], cutter: _Cutter) -> Iterator[tuple[Span, str]]:
    """A heading with nothing under it is carried into the section that follows."""
    path: list[Heading] = []
    start, last = 1, len(cutter.lines)
    for heading, following in pairwise([None, *headings, None]):
        end = following.line - 1 if following else last
        if heading:
            path = [*(above for above in path if above.level < heading.level), heading]
            is_bare = not heading.describes_name and len(list(cutter.blocks((heading.line, end)))) == 1
            if following and is_bare and cutter.size(heading.line, end) < 2 * len(heading.title) + 10:
                continue
        yield (start, end), HEADING_SEPARATOR.join(step.title for step in path)
        start = end + 1


def _definitions(symbols: Sequence[Symbol], cutter: _Cutter) -> Iterator[tuple[Span, str]]:
    """Runs of lines that belong to one symbol. A symbol takes the comment above it, and keeps its members if small."""
    owners = [""] * len(cutter.lines)
    whole_until = 0
    for symbol in symbols:
        start, end = symbol.start_line, min(symbol.end_line, len(owners))
        if symbol.kind in VALUE_KINDS or start <= whole_until or start > end:
            continue
        if cutter.size(start, end) <= WHOLE_CHARS:
            whole_until = end
        while start > 1 and _COMMENT.match(cutter.lines[start - 2]):
            start -= 1
        owners[start - 1 : end] = [symbol.dotted_name] * (end - start + 1)
    start = 1
    for owner, run in groupby(owners):
        length = len(list(run))
        yield (start, start + length - 1), owner
        start += length
