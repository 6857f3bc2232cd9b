"""The upright lines that divide the columns of a table."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from sempkg_agent.bundles.readers.pdf.boxes import Box

MAX_PIECES = 5_000  # a page with more is a drawing
MIN_RULE_POINTS = 6
MIN_SCANNED_POINTS = 26  # longer than the stroke of any letter in a heading
MAX_SCANNED_WIDTH = 3  # in points; what is wider is a fill

_DARK, _WHITE = 170, 255


def joined_rules(rules: list[Box]) -> list[Box]:
    """Join the pieces of each rule. What is no taller than one line of text is a highlight or a box, not a rule."""
    if len(rules) > MAX_PIECES:
        return []
    return [
        rule
        for _, pieces in groupby(sorted(rules, key=attrgetter("left", "top")), key=attrgetter("left"))
        for rule in _end_to_end(pieces)
        if rule.height > 3 * MIN_RULE_POINTS
    ]


def without_rules(picture: NDArray[np.uint8], scale: float) -> tuple[NDArray[np.uint8], list[Box]]:
    """Return a scan with its long thin lines wiped out, and those of them that are upright. `scale` is dots a point."""
    clean, dark = picture.copy(), picture < _DARK
    for y, start, end in _strokes(dark, scale):
        clean[max(y - 1, 0) : y + 2, start:end] = _WHITE
    upright = []
    for x, start, end in _strokes(dark.T, scale):
        clean[start:end, max(x - 1, 0) : x + 2] = _WHITE
        upright.append(Box("", round(x / scale), start / scale, round(x / scale), end / scale))
    return clean, joined_rules(upright)


def _strokes(dark: NDArray[np.bool_], scale: float) -> Iterator[tuple[int, int, int]]:
    """Yield the row, the start and the end of each long run of dark dots with light ones on both sides."""
    rows, edges = np.nonzero(np.diff(dark, axis=1, prepend=False, append=False))
    runs = np.c_[rows[::2], edges[::2], edges[1::2]]
    reach = round(MAX_SCANNED_WIDTH * scale)
    for row, start, end in runs[runs[:, 2] - runs[:, 1] > MIN_SCANNED_POINTS * scale].tolist():
        sides = dark[[max(row - reach, 0), min(row + reach, len(dark) - 1)], start:end]
        if sides.mean(axis=1).max() < 1 / 2:
            yield row, start, end


def _end_to_end(pieces: Iterator[Box]) -> Iterator[Box]:
    rule = next(pieces)
    for piece in pieces:
        if piece.top > rule.bottom + 2:
            yield rule
            rule = piece
        rule.bottom = max(rule.bottom, piece.bottom)
    yield rule
