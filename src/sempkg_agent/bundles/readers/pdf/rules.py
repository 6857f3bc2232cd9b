"""The lines that are drawn between the cells of a table, in a PDF or on a scan."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sempkg_agent.bundles.readers.pdf.boxes import Box

# In points.
TOLERANCE = 4  # lines closer than this are one, as in a double border
MIN_LENGTH = 16  # what is shorter is a tick box or a part of a formula
MIN_SCANNED_LENGTH = 26  # longer than the stroke of any letter in a heading

_DARK, _WHITE = 170, 255


class Rule(NamedTuple):
    at: float
    start: float
    end: float

    def reaches(self, place: float) -> bool:
        return self.start - TOLERANCE <= place <= self.end + TOLERANCE


class Rules(NamedTuple):
    upright: list[Rule]
    level: list[Rule]


def rules_around(shapes: Iterable[Box]) -> Rules:
    """Return the sides of lines and rectangles, with the pieces of each rule joined."""
    upright, level = [], []
    for box in shapes:
        if box.bottom - box.top > TOLERANCE:
            upright += [Rule(box.left, box.top, box.bottom), Rule(box.right, box.top, box.bottom)]
        if box.right - box.left > TOLERANCE:
            level += [Rule(box.top, box.left, box.right), Rule(box.bottom, box.left, box.right)]
    return Rules(list(_joined(upright)), list(_joined(level)))


def snapped(places: Iterable[float]) -> dict[float, float]:
    """Map each place to the first of the places that are close to it."""
    firsts, first = {}, float("-inf")
    for place in sorted(set(places)):
        firsts[place] = first = first if place - first <= TOLERANCE else place
    return firsts


def without_rules(picture: NDArray[np.uint8], scale: float) -> tuple[NDArray[np.uint8], Rules]:
    """Return a scan with its long thin lines wiped out, and those lines. `scale` is in dots to a point."""
    clean, dark, shapes = picture.copy(), picture < _DARK, []
    for y, start, end in _strokes(dark, scale):
        clean[max(y - 1, 0) : y + 2, start:end] = _WHITE
        shapes.append(Box("", start / scale, y / scale, end / scale, y / scale))
    for x, start, end in _strokes(dark.T, scale):
        clean[start:end, max(x - 1, 0) : x + 2] = _WHITE
        shapes.append(Box("", x / scale, start / scale, x / scale, end / scale))
    return clean, rules_around(shapes)


def _strokes(dark: NDArray[np.bool_], scale: float) -> Iterator[tuple[int, int, int]]:
    """Yield the row, the start and the end of each long run of dark dots with light ones on both sides."""
    rows, edges = np.nonzero(np.diff(dark, axis=1, prepend=False, append=False))
    runs = np.c_[rows[::2], edges[::2], edges[1::2]]
    reach = round(TOLERANCE * scale)
    for row, start, end in runs[runs[:, 2] - runs[:, 1] > MIN_SCANNED_LENGTH * scale].tolist():
        sides = dark[[max(row - reach, 0), min(row + reach, len(dark) - 1)], start:end]
        if sides.mean(axis=1).max() < 1 / 2:
            yield row, start, end


def _joined(pieces: list[Rule]) -> Iterator[Rule]:
    firsts = snapped([piece.at for piece in pieces])
    for at, group in groupby(sorted([(firsts[at], start, end) for at, start, end in pieces]), key=lambda each: each[0]):
        spans: list[list[float]] = []
        for _, start, end in group:
            if not spans or start > spans[-1][1] + TOLERANCE:
                spans.append([start, end])
            elif end > spans[-1][1]:
                spans[-1][1] = end
        yield from (Rule(at, start, end) for start, end in spans if end - start >= MIN_LENGTH)
