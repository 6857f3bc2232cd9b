"""Text with its place on a page: words, phrases, and bands of lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

COLUMN_GAP = 0.9  # in heights of a line; no space between words is as wide
RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


@dataclass(slots=True)
class Box:
    """Some text and the rectangle around it, with y growing downwards."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    def is_level_with(self, other: "Box") -> bool:
        return min(self.bottom, other.bottom) - max(self.top, other.top) > min(self.height, other.height) / 3

    def shares_column_with(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right


Line = list[Box]


@dataclass(slots=True)
class Phrase(Box):
    """Words that follow each other with no more than a space between them."""

    words: Line


@dataclass(slots=True)
class Band:
    """Lines that stand side by side, as in one row of a table, and the cells that they make."""

    lines: list[list[Phrase]]
    top: float
    bottom: float
    cells: list[Box]


def text_of(words: Line) -> str:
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


def side_by_side(phrases: Sequence[Box]) -> list[Box]:
    """Merge the phrases that stand above one another, and return the cells from left to right."""
    if len(phrases) == 1:
        return list(phrases)
    groups: list[list[tuple[int, Box]]] = []
    right = float("-inf")
    for order, phrase in sorted(enumerate(phrases), key=lambda each: each[1].left):
        if phrase.left >= right:
            groups.append([])
        groups[-1].append((order, phrase))
        right = max(right, phrase.right)
    return [merged([phrase for _, phrase in sorted(group, key=lambda each: each[0])]) for group in groups]


def merged(boxes: Sequence[Box]) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    return Box(
        "\n".join(box.text for box in boxes),
        min(box.left for box in boxes),
        min(box.top for box in boxes),
        max(box.right for box in boxes),
        max(box.bottom for box in boxes),
    )
