"""Putting the words of a page into lines and tables, by where they stand."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter, sub

from sempkg_agent.bundles.readers.grids import Cell, table_text
from sempkg_agent.bundles.readers.pdf.aligned import AlignedTable
from sempkg_agent.bundles.readers.pdf.boxes import (
    COLUMN_GAP,
    RIGHT_TO_LEFT,
    Band,
    Box,
    Line,
    Phrase,
    side_by_side,
    text_of,
)
from sempkg_agent.bundles.readers.pdf.ruled import Lattice, lattices
from sempkg_agent.bundles.readers.pdf.rules import Rules

NARROW_GAP = 0.4  # in heights of a line; it parts columns only in a line that has a wide gap too
MAX_CELL_LINES = 20  # beyond that it is a column of the page
MAX_WIDE_CELL_LINES = 6  # and so it is beyond this, if its lines are long
MAX_CELL_WORDS = 7
MAX_PITCH_SPREAD = 1.04  # between the widths of letters in a fixed-width font
MAX_INDENT = 200

_LEFT, _RIGHT = attrgetter("left"), attrgetter("right")
_LEADER = re.compile(r"\. ?(?:\. ?){4}")
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)[-−+]?[\d.,]*\d")  # a year may well head a column


def page_lines(lines: Sequence[Line], rules: Rules) -> Iterator[str]:
    """Yield the text of each line, and of each table as one."""
    parts: list[Line | str] = [_in_order(line) for line in lines if line]
    for lattice in lattices(rules):
        parts = _with_table(parts, lattice)
    for is_table, run in groupby(parts, key=lambda part: isinstance(part, str)):
        if is_table:
            yield from map(str, run)
        else:
            yield from _unruled(_bands(_phrases(line) for line in run if isinstance(line, list)))


def _in_order(line: Line) -> Line:
    """Return the words from left to right, without the dots that lead the eye to the next column."""
    text = " ".join([word.text for word in line])
    if _LEADER.search(text):
        line = [_without_dots(word) if word.text[-1] == "." else word for word in line if word.text.strip(".")] or line
    return line if text.isascii() or not RIGHT_TO_LEFT.search(text) else sorted(line, key=_LEFT)


def _without_dots(word: Box) -> Box:
    text = word.text.rstrip(".")
    return replace(word, text=text, right=word.left + word.width * len(text) / len(word.text))


def _with_table(parts: list[Line | str], lattice: Lattice) -> list[Line | str]:
    """Put a table in place of the words that it holds, if they make one."""
    inside: list[Line] = []
    rest: list[Line | str] = []
    at, holds = 0, lattice.holds
    for part in parts:
        if isinstance(part, str) or not (holds(part[0]) or holds(part[-1])):
            rest.append(part)
            continue
        at = at if inside else len(rest)
        inside.append(list(filter(holds, part)))
        rest += [[word for word in part if not holds(word)]] if len(inside[-1]) < len(part) else []
    return [*rest[:at], _table(grid), *rest[at:]] if (grid := lattice.grid(inside)) else parts


def _unruled(bands: list[Band]) -> Iterator[str]:
    start = 0
    while start < len(bands):
        grid = (table := AlignedTable(bands, start)).grid() if len(bands[start].cells) > 1 else []
        end = table.end if grid else start + 1
        lines = [line for band in bands[start:end] for line in band.lines]
        if not grid:
            yield from (each[0].text if len(each) == 1 else text_of(_words(each)) for each in lines)
        elif pitch := _pitch([word for line in lines for word in _words(line)]):
            yield from _typewritten(lines, pitch)
        else:
            yield _table(grid)
        start = end


def _table(grid: list[list[Cell]]) -> str:
    """Write a table. One that begins with figures, as it does after a page break, gets a header without names."""
    is_headless = any(_NUMBER.fullmatch(cell.text) for cell in grid[0])
    return f"\n{table_text([[Cell() for _ in grid[0]]] * is_headless + grid)}\n"


def _words(line: list[Phrase]) -> Line:
    return [word for phrase in line for word in phrase.words]


def _pitch(words: Line) -> float | None:
    """Return the width of a letter, if the words are in a fixed-width font. Digits are alike in any font."""
    widths = [word.width / len(word.text) for word in words]
    is_fixed = 0 < min(widths) <= max(widths) < MAX_PITCH_SPREAD * min(widths)
    return widths[0] if is_fixed and not all(word.text.isdigit() for word in words) else None


def _typewritten(lines: list[list[Phrase]], pitch: float) -> Iterator[str]:
    """Yield code or a program's output with the spaces that line it up."""
    margin = min(line[0].left for line in lines)
    for line in lines:
        text = ""
        for phrase in line:
            text = text.ljust(min(round((phrase.left - margin) / pitch), MAX_INDENT)) + phrase.text + " "
        yield text.rstrip()


def _phrase(words: Line) -> Phrase:
    first, last = words[0], words[-1]
    return Phrase(
        text_of(words), first.left, min(first.top, last.top), last.right, max(first.bottom, last.bottom), words
    )


def _phrases(line: Line) -> list[Phrase]:
    if max(map(abs, map(sub, map(_LEFT, line[1:]), map(_RIGHT, line))), default=0) <= COLUMN_GAP * line[0].height:
        return [_phrase(line)]
    gaps = [abs(word.left - before.right) / (word.height or 1) for before, word in pairwise(line)]
    cuts = [
        at
        for at, gap in enumerate(gaps, 1)
        if gap > COLUMN_GAP or (gap > NARROW_GAP and not _is_fixed_width_space(line[at - 1], line[at]))
    ]
    return [_phrase(line[start:end]) for start, end in pairwise([0, *cuts, len(line)])]


def _is_fixed_width_space(before: Box, word: Box) -> bool:
    return bool(_pitch([before, Box(" ", before.right, 0, word.left, 0), word]))


def _is_part_of_row(beside: list[Band], band: Band) -> bool:
    """Whether the bands beside a line are cells of its row, and not the column of the page before its own."""
    lines = [line for each in beside for line in each.lines]
    is_prose = len(beside) > MAX_WIDE_CELL_LINES and sum(len(_words(line)) for line in lines) > MAX_CELL_WORDS * len(
        lines
    )
    has_rows = sum(len(each.lines[0]) > 1 for each in beside) > 1
    is_near = band.bottom > beside[0].top - MAX_CELL_LINES * band.lines[0][0].height / 2
    return len(beside) < MAX_CELL_LINES and is_near and not (is_prose or has_rows)


def _bands(lines: Iterable[list[Phrase]]) -> list[Band]:
    """Group lines into bands. A line that goes back up and to the right joins the lines that it stands beside."""
    bands: list[Band] = []
    for line in lines:
        band = Band([line], min(each.top for each in line), max(each.bottom for each in line), [])
        reach = band.top + line[0].height / 3
        beside = 0
        while beside < min(len(bands), MAX_CELL_LINES) and bands[-1 - beside].bottom > reach:
            beside += 1
        if beside and _is_part_of_row(bands[-beside:], band):
            joined, bands[-beside:] = [*bands[-beside:], band], []
            band = Band(joined[0].lines, min(each.top for each in joined), max(each.bottom for each in joined), [])
            band.lines += [each for other in joined[1:] for each in other.lines]
        bands.append(band)
    for band in bands:
        band.cells = side_by_side([phrase for line in band.lines for phrase in line])
    return bands
