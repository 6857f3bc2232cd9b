"""Cutting the best passages down to the lines that matter, so that an answer is whole and fills about one screen."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise

from sempkg_agent.bundles.readers.table_headers import table_headers
from sempkg_agent.bundles.texts import is_own_text
from sempkg_agent.retrieval.chunking import HEADING_SEPARATOR
from sempkg_agent.retrieval.evidence import Span
from sempkg_agent.retrieval.includes import DIRECTIVE, included
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.markup import indent_of
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.terms import terms

SNIPPET_CHARS = (900, 600, 450, 350, 300)
MARGIN = 4.0  # in logits: a passage this far behind the best adds nothing
EXAMPLE_STRETCH = 1.6  # a sentence that leads in may take this much more room to keep what it leads to
LOOKAHEAD_LINES = 40  # past its passage, in which to look for that
SHORT_TABLE_ROWS = 12  # up to here a table is quoted whole, header and all
ROW_SHARE = 0.7
REPEAT_SHARE = 0.7
MAX_NESTING = 4  # of items within items

_HEADING = r"#+ .*|(?:\W+\n)?.*\n([=\-~^\"'`#*+])\1{2,}\s*"
# What the title above a quotation already says, and notes on history that are not the answer.
_FURNITURE = re.compile(rf"{_HEADING}|\s*\.\. (?:_.*|version\w+:: \S+|(?:current)?module::.*)")
_LEAD_IN = re.compile(rf"{_HEADING}|(?s:.*):\W{{0,3}}|\s*\.\. [\w:-]+::.*(?:\n\s*:.*)*")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_COMMENT_MARK = re.compile(r"^\s*(?:\*(?!\S)|//[/!]?|#(?!\S))")

Block = range
"""Positions in a passage's lines."""


def quotations(passages: Sequence[Passage], query: Query, shown: Sequence[Span] = ()) -> list[Passage]:
    """Return the lines to quote of the first `passages`, which come best first, apart from those already `shown`."""
    quoted: list[Passage] = []
    for passage in (each for each in passages if each.score > passages[0].score - MARGIN):
        if len(quoted) >= len(SNIPPET_CHARS):
            break
        room = SNIPPET_CHARS[len(quoted)]
        for part in _with_included(trimmed(passage, query, room), query, room):
            if not any(map(part.overlaps, quoted)) and not _is_repeat(part, shown):
                quoted.append(part)
    return quoted


def _is_repeat(passage: Passage, shown: Sequence[Span]) -> bool:
    spans = [each for each in shown if (each.label, each.file) == (passage.bundle.label, passage.file)]
    rows = range(passage.start, passage.end + 1)
    return sum(any(each.start <= row <= each.end for each in spans) for row in rows) > REPEAT_SHARE * len(rows)


def trimmed(passage: Passage, query: Query, room: int) -> Passage:
    """Return the run of whole paragraphs, of about `room` characters, that holds most of the question."""
    document, own = passage.bundle.document(passage.file), range(passage.end - passage.start + 1)
    ahead = passage.end + LOOKAHEAD_LINES
    lines = document.lines[passage.start - 1 : ahead if is_own_text(document, passage.end, ahead) else passage.end]
    if passage.kind == "code":  # comments have paragraphs too
        lines = [_COMMENT_MARK.sub(lambda mark: " " * len(mark[0]), line) for line in lines]
    blocks = list(_blocks(lines, own, room))
    if passage.kind == "docs":
        blocks = [block for block in blocks if not _FURNITURE.fullmatch(_text(lines, block))] or blocks
    if not blocks:
        return passage
    titled = set(terms(passage.title))

    def worth(window: Block) -> float:
        held = set(terms(_text(lines, window)))
        return sum(idf * (0.3 if term in titled else 1) for term, idf in query.idf.items() if term in held)

    following = list(_blocks(lines, range(len(own), len(lines)), room))
    windows = {block: _window(lines, blocks[first:], following, room) for first, block in enumerate(blocks)}
    # Among equals, the earliest that opens on the subject.
    best = windows[max(windows, key=lambda opening: (worth(windows[opening]), worth(opening) > 0))]
    if all(lines[row].lstrip().startswith("|") for row in best):
        best = _rows_asked_for(best, worth)
    start, end, title = passage.start + best.start, passage.start + best.stop - 1, passage.title
    if best.start and (header := table_headers(document).get(start)) and not title.endswith(header):
        title = HEADING_SEPARATOR.join(filter(None, (title, header)))
    return replace(passage, start=start, end=end, title=title, text=document.excerpt(start, end))


def _with_included(passage: Passage, query: Query, room: int) -> list[Passage]:
    """Return `passage` and the lines that its first directive stands for, or only those if it says nothing else."""
    targets = [trimmed(target, query, room) for target in islice(included(passage), 1)]
    rest = _FURNITURE.sub("", DIRECTIVE.sub("", passage.text)) if targets else passage.text
    return [passage, *targets] if not targets or len(rest.split()) > 3 else targets


def _rows_asked_for(table: Block, worth: Callable[[Block], float]) -> Block:
    """Cut a long table to one row and its neighbours, if that row matches nearly as well as the whole."""
    row = max(table, key=lambda row: worth(range(row, row + 1)))
    if len(table) <= SHORT_TABLE_ROWS or worth(range(row, row + 1)) < ROW_SHARE * worth(table):
        return table
    return range(max(row - 1, table.start), min(row + 2, table.stop))


def _blocks(lines: list[str], rows: Block, room: int) -> Iterator[Block]:
    """Yield paragraphs and whole fences. A paragraph that is far too large comes item by item."""
    filled, in_fence = {}, False
    for row in rows:
        in_fence ^= bool(_FENCE.match(lines[row]))
        filled[row] = in_fence or bool(lines[row].strip())
    for is_block, run in groupby(rows, filled.__getitem__):
        inside = list(run)
        block = range(inside[0], inside[-1] + 1)
        if is_block and _FENCE.match(lines[block.start]):
            yield block
        elif is_block:
            yield from _items(lines, block, room * EXAMPLE_STRETCH)


def _items(lines: list[str], block: Block, room: float, depth: int = MAX_NESTING) -> Iterator[Block]:
    """Split a large block into lines, each with the deeper ones below it, such as a parameter with its text."""
    if len(block) == 1 or _size(lines, block) <= room:
        yield block
        return
    starts = [block.start]
    for row in block[1:]:
        continues_tag = lines[starts[-1]].lstrip().startswith("@") and not lines[row].lstrip().startswith("@")
        if indent_of(lines[row]) <= indent_of(lines[starts[-1]]) and not continues_tag:
            starts.append(row)
    if starts[1:]:
        for start, stop in pairwise([*starts, block.stop]):
            yield from _items(lines, range(start, stop), room, depth)
    elif depth:
        yield block[:1]
        yield from _items(lines, block[1:], room, depth - 1)
    else:
        yield block


def _window(lines: list[str], blocks: list[Block], following: list[Block], room: int) -> Block:
    """Return as many of `blocks` as fit, at least the first, and never a lead-in without what it leads to."""
    whole, leads_in = None, False
    for block in (*blocks, *following):
        window = range(blocks[0].start, block.stop)
        if whole and _size(lines, window) > room * (EXAMPLE_STRETCH if leads_in else 1):
            break
        if not (leads_in := bool(_LEAD_IN.fullmatch(text := _text(lines, block)) and not DIRECTIVE.match(text))):
            whole = window
            if block.stop >= blocks[-1].stop:
                break
    return whole or blocks[0]


def _text(lines: list[str], block: Block) -> str:
    return "\n".join(lines[block.start : block.stop])


def _size(lines: list[str], block: Block) -> int:
    return sum(len(lines[row].strip()) + 1 for row in block)
