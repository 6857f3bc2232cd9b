"""Cutting a passage down to the lines that matter."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.terms import terms

EXAMPLE_STRETCH = 1.5  # a sentence that ends in a colon may take this much more room to keep its example
SHORT_TABLE_ROWS = 12  # up to here a table is quoted whole, header and all
ROW_SHARE = 0.7

# What the title above a quotation already says, and notes on history that are not the answer.
_FURNITURE = re.compile(
    r"#+ .*|(?:\W+\n)?.*\n([=\-~^\"'`#*+])\1{2,}\s*|\s*\.\. (?:_.*|version\w+:: \S+|(?:current)?module::.*)"
)
_FENCE = re.compile(r"\s*(?:```|~~~)")

Block = range
"""Positions in a passage's lines."""


def trimmed(passage: Passage, query: Query, room: int) -> Passage:
    """The run of whole paragraphs, of about `room` characters, that holds most of the question."""
    lines = passage.text.split("\n")
    blocks = list(_blocks(lines, room))
    if passage.kind == "docs":
        blocks = [block for block in blocks if not _FURNITURE.fullmatch(_text(lines, block))] or blocks
    if not blocks:
        return passage
    titled = set(terms(passage.title))

    def worth(window: Block) -> float:
        held = set(terms(_text(lines, window)))
        return sum(idf * (0.3 if term in titled else 1) for term, idf in query.idf.items() if term in held)

    windows = [_window(lines, blocks[first:], room) for first in range(len(blocks))]
    # Among equals, the earliest that opens on the subject.
    best = max(
        windows, key=lambda window: (worth(window), worth(next(b for b in blocks if b.start == window.start)) > 0)
    )
    if all(lines[row].lstrip().startswith("|") for row in best):
        best = _rows_asked_for(best, worth)
    return replace(
        passage, start=passage.start + best.start, end=passage.start + best.stop - 1, text=_text(lines, best)
    )


def _rows_asked_for(table: Block, worth: Callable[[Block], float]) -> Block:
    """Of a long table, the row that holds most of what the whole does, with its neighbours."""
    row = max(table, key=lambda row: worth(range(row, row + 1)))
    if len(table) <= SHORT_TABLE_ROWS or worth(range(row, row + 1)) < ROW_SHARE * worth(table):
        return table
    return range(max(row - 1, table.start), min(row + 2, table.stop))


def _blocks(lines: list[str], room: int) -> Iterator[Block]:
    """Paragraphs and whole fences. One that is far too large comes line by line."""
    filled, in_fence = [], False
    for line in lines:
        in_fence ^= bool(_FENCE.match(line))
        filled.append(in_fence or bool(line.strip()))
    for is_block, run in groupby(range(len(lines)), filled.__getitem__):
        rows = list(run)
        block = range(rows[0], rows[-1] + 1)
        if is_block and (_size(lines, block) <= room * EXAMPLE_STRETCH or _FENCE.match(lines[block.start])):
            yield block
        elif is_block:
            yield from (range(row, row + 1) for row in block if lines[row].strip())


def _window(lines: list[str], blocks: list[Block], room: int) -> Block:
    """As many of `blocks` as fit, and at least the first."""
    window = blocks[0]
    for block in blocks[1:]:
        leads_in = lines[window.stop - 1].rstrip().endswith(":") or "code-block::" in lines[window.stop - 1]
        if _size(lines, wider := range(window.start, block.stop)) > room * (EXAMPLE_STRETCH if leads_in else 1):
            break
        window = wider
    return window


def _text(lines: list[str], block: Block) -> str:
    return "\n".join(lines[block.start : block.stop])


def _size(lines: list[str], block: Block) -> int:
    return sum(len(lines[row].strip()) + 1 for row in block)
