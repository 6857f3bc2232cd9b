"""Putting the words of a page into lines and tables, by where they stand."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from operator import attrgetter

from sempkg_agent.bundles.readers.grids import table_text
from sempkg_agent.bundles.readers.pdf.boxes import RIGHT_TO_LEFT, Band, Box, Line, Phrase, rules_across, side_by_side
from sempkg_agent.bundles.readers.pdf.tables import Table

COLUMN_GAP = 0.9  # in heights of a line
MAX_CELL_LINES = 20  # beyond that it is a column of the page


def page_lines(lines: Iterable[Line], find_rules: Callable[[], list[Box]]) -> Iterator[str]:
    """Yield the text of each line, and of each table as one. Rules, the upright lines, are sought only if needed."""
    rules = cache(find_rules)
    bands = _bands([_phrases(line) for line in lines if line])
    if sum(len(band.cells) > 1 for band in bands) > 1 and rules():
        bands = _bands([_split_at(rules(), line) for band in bands for line in band.lines])
    start = 0
    while start < len(bands):
        if len(bands[start].cells) > 1 and (grid := (table := Table(bands, start, rules)).grid()):
            yield f"\n{table_text(grid)}\n"
            start = table.end
        else:
            yield from map(_line_text, bands[start].lines)
            start += 1


def _phrase(words: Line) -> Phrase:
    first, last = words[0], words[-1]
    return Phrase(_text(words), first.left, min(first.top, last.top), last.right, max(first.bottom, last.bottom), words)


def _phrases(line: Line) -> list[Phrase]:
    whole = _phrase(line)
    if RIGHT_TO_LEFT.search(whole.text):
        whole = _phrase(line := sorted(line, key=attrgetter("left")))
    cuts = [
        at
        for at, (before, word) in enumerate(pairwise(line), 1)
        if word.left - before.right > COLUMN_GAP * (word.bottom - word.top) or word.right < before.left
    ]
    return [_phrase(line[start:end]) for start, end in pairwise([0, *cuts, len(line)])] if cuts else [whole]


def _text(words: Line) -> str:
    """Join words that stand from left to right in the order in which they are read."""
    text = " ".join([word.text for word in words])
    if text.isascii() or not RIGHT_TO_LEFT.search(text):
        return text
    runs = [
        [word.text for word in run][:: -1 if is_reversed else 1]
        for is_reversed, run in groupby(words, key=lambda word: bool(RIGHT_TO_LEFT.search(word.text)))
    ]
    is_mostly_reversed = 2 * len(RIGHT_TO_LEFT.findall(text)) >= sum(map(str.isalpha, text))
    return " ".join(word for run in runs[:: -1 if is_mostly_reversed else 1] for word in run)


def _line_text(line: list[Phrase]) -> str:
    return line[0].text if len(line) == 1 else _text([word for phrase in line for word in phrase.words])


def _split_at(rules: Sequence[Box], line: list[Phrase]) -> list[Phrase]:
    """Split the phrases that a rule runs through."""
    edges = rules_across(rules, line[0])
    if all(bisect_left(edges, phrase.left) == bisect_left(edges, phrase.right) for phrase in line):
        return line
    return [
        _phrase(list(words))
        for phrase in line
        for _, words in groupby(phrase.words, key=lambda word: bisect_left(edges, (word.left + word.right) / 2))
    ]


def _bands(lines: Iterable[list[Phrase]]) -> list[Band]:
    """Group lines into bands. A line that goes back up and to the right joins the lines that it stands beside."""
    bands: list[Band] = []
    for line in lines:
        band = Band([line], min(each.top for each in line), max(each.bottom for each in line), [])
        reach = band.top + line[0].height / 3
        beside = 0
        while beside < min(len(bands), MAX_CELL_LINES) and bands[-1 - beside].bottom > reach:
            beside += 1
        if 0 < beside < MAX_CELL_LINES and band.bottom > bands[-beside].top - MAX_CELL_LINES * line[0].height / 2:
            joined, bands[-beside:] = [*bands[-beside:], band], []
            band = Band(joined[0].lines, min(each.top for each in joined), max(each.bottom for each in joined), [])
            band.lines += [each for other in joined[1:] for each in other.lines]
        bands.append(band)
    for band in bands:
        band.cells = side_by_side([phrase for line in band.lines for phrase in line])
    return bands
