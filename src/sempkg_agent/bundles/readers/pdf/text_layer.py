"""The words of a PDF page with their positions, as PDFium finds them, and the rules of its tables."""

import ctypes
import math
import re
from bisect import bisect_right
from collections import deque
from itertools import groupby, pairwise, repeat
from operator import attrgetter
from statistics import median
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfPage, PdfTextPage, raw

from sempkg_agent.bundles.readers.pdf.boxes import RIGHT_TO_LEFT, Box, Line
from sempkg_agent.bundles.readers.pdf.hyphens import BROKEN_WORD
from sempkg_agent.bundles.readers.pdf.rules import TOLERANCE, Rules, rules_around
from sempkg_agent.bundles.readers.typography import SYMBOL, Script, in_font, join_runs

SCRIPT_SIZE = 0.9  # of the size of the text beside it, at most
SCRIPT_SHIFT = 0.08  # of that size, at least

LEFT, TOP, RIGHT, BOTTOM = range(4)
Side = TypeVar("Side", float, NDArray[np.float32])

# It is called twice for each word, and with plain addresses it takes a third less time.
_GET_BOX = ctypes.cast(
    raw.FPDFText_GetLooseCharBox, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
)
_WORD = re.compile(r"\S+")
_INNER_DIGITS = re.compile(r"\d(?<=\S\d)\d*+(?=\S)")
_SPECIAL_LETTERS = re.compile(f"{SYMBOL.pattern}|{RIGHT_TO_LEFT.pattern}")
_LEFT_TO_RIGHT_RUN = re.compile(r"[\dA-Za-z]+(?:[-.,:/][\dA-Za-z]+)*")


class TextLayer:
    """A page's text, turned upright if it is drawn sideways."""

    def __init__(self, page: PdfPage, layer: PdfTextPage) -> None:
        self._page, self._layer = page.raw, layer.raw
        count = layer.count_chars()
        self.text: str = layer.get_text_range()
        if len(self.text) != count:  # positions go by PDFium's own count
            codes = (raw.FPDFText_GetUnicode(layer, at) for at in range(count))
            self.text = "".join(map(chr, codes)).replace("\2", BROKEN_WORD).replace("\0", " ")
        angles = [raw.FPDFText_GetCharAngle(layer, count * share // 4) for share in (1, 2, 3)]
        self._turns = round(median(angles) / (math.pi / 2)) % 4 if count else 0

    @property
    def is_invisible(self) -> bool:
        """Whether the text lies unseen over a picture, as OCR programs leave it."""
        word = _WORD.search(self.text, len(self.text) // 2)
        drawn = word and raw.FPDFText_GetTextObject(self._layer, word.start())
        return bool(drawn) and raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE

    def lines(self) -> list[Line]:
        """Return the words of each line, in the order in which they are drawn. It works on arrays, for speed."""
        starts, ends, is_new_line = _word_spans(self.text)
        if not len(starts):
            return []
        first, last = self._rectangles(starts), self._rectangles(ends - 1)
        height = np.maximum(first[BOTTOM] - first[TOP], last[BOTTOM] - last[TOP])
        gap, drop = first[LEFT] - np.roll(last[RIGHT], 1), np.abs(first[BOTTOM] - np.roll(last[BOTTOM], 1))

        # PDFium may put a space or a line break before a raised digit, or between two kerned ones.
        is_close = (-height / 8 < gap) & (gap < height / np.where(drop > 0, 10, 20))
        touches = is_close & (drop < height * 0.8) & (first[RIGHT] > first[LEFT])
        heads = np.flatnonzero(np.r_[True, ~touches[1:]])
        tails = np.r_[heads[1:], len(starts)] - 1
        first, last = first[:, heads], last[:, tails]

        taller = np.where(last[BOTTOM] - last[TOP] > first[BOTTOM] - first[TOP], last, first)
        sides = np.minimum(first[LEFT], last[LEFT]), taller[TOP], np.maximum(first[RIGHT], last[RIGHT]), taller[BOTTOM]
        is_uneven = (first[BOTTOM] != last[BOTTOM]) | (heads != tails)
        texts = self._texts(starts[heads].tolist(), ends[tails].tolist(), is_uneven)
        words = list(map(Box, texts, *(side.tolist() for side in sides)))
        step = np.abs(np.diff(taller[BOTTOM], prepend=0))
        goes_on = np.where(
            is_new_line[heads], (gap[heads] >= 0) & (step < height[heads] / 4), step < height[heads] * 0.8
        )
        cuts = [0, *np.flatnonzero(~goes_on).tolist(), len(words)]
        return [words[start:end] for start, end in pairwise(cuts) if start < end]

    def rules(self) -> Rules:
        """Return the lines that are drawn on the page, and the sides of its outlined rectangles."""
        shapes, fill, stroke = [], ctypes.c_int(), ctypes.c_int()
        sides = left, bottom, right, top = [ctypes.c_float() for _ in range(4)]
        for drawn in map(raw.FPDFPage_GetObject, repeat(self._page), range(raw.FPDFPage_CountObjects(self._page))):
            if raw.FPDFPageObj_GetType(drawn) == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPageObj_GetBounds(drawn, *sides):
                is_thin = min(right.value - left.value, top.value - bottom.value) <= TOLERANCE
                if is_thin or (raw.FPDFPath_GetDrawMode(drawn, fill, stroke) and stroke.value):
                    shapes.append(self.upright("", left.value, top.value, right.value, bottom.value))
        return rules_around(shapes)

    def upright(self, text: str, left: float, top: float, right: float, bottom: float) -> Box:
        """Convert a rectangle of the file, where y grows upwards."""
        return Box(text, *self._turned(left, top, right, bottom))

    def _turned(self, left: Side, top: Side, right: Side, bottom: Side) -> tuple[Side, Side, Side, Side]:
        top, bottom = -top, -bottom
        for _ in range(self._turns):
            left, top, right, bottom = top, -right, bottom, -left
        return left, top, right, bottom

    def _rectangles(self, places: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the upright sides of these characters, a side to a row."""
        rects = np.zeros((len(places), 4), np.float32)
        layer, first = ctypes.cast(self._layer, ctypes.c_void_p), rects.ctypes.data
        deque(map(_GET_BOX, repeat(layer), places.tolist(), range(first, first + rects.nbytes, rects.strides[0])), 0)
        return np.array(self._turned(*rects.T))

    def _character(self, at: int) -> Box:
        raw.FPDFText_GetLooseCharBox(self._layer, at, rect := raw.FS_RECTF())
        return self.upright(self.text[at], rect.left, rect.top, rect.right, rect.bottom)

    def _texts(self, starts: list[int], ends: list[int], is_uneven: NDArray[np.bool_]) -> list[str]:
        """Return the words. Only those that are drawn in pieces, or in special letters, are read letter by letter."""
        texts = [self.text[start:end] for start, end in zip(starts, ends, strict=True)]

        def words_with(pattern: re.Pattern[str]) -> set[int]:
            return {bisect_right(starts, match.start()) - 1 for match in pattern.finditer(self.text)}

        doubtful = words_with(_INNER_DIGITS).union(np.flatnonzero(is_uneven).tolist())
        in_pieces = {n for n in doubtful if raw.FPDFText_CountRects(self._layer, starts[n], ends[n] - starts[n]) > 1}
        for n in doubtful - in_pieces:
            texts[n] = "".join(texts[n].split())
        for n in in_pieces | words_with(_SPECIAL_LETTERS):
            texts[n] = self._as_shown(starts[n], ends[n])
        return texts

    def _as_shown(self, start: int, end: int) -> str:
        """Return a word with its raised and lowered parts, its symbols, and its letters in reading order."""
        places = [at for at in range(start, end) if not self.text[at].isspace()]
        if letters := [at for at in places if RIGHT_TO_LEFT.match(self.text[at])]:
            # PDFium reverses the letters of a ligature along with the rest of the line.
            glyphs = groupby(map(self._character, places), key=attrgetter("left", "right"))
            text = "".join("".join(letter.text for letter in glyph)[::-1] for _, glyph in glyphs)
            is_backwards = self._character(letters[0]).left < self._character(letters[-1]).left
            return _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], text[::-1]) if is_backwards else text
        letters_shown = [self._symbol(at) if SYMBOL.match(self.text[at]) else self.text[at] for at in places]
        return join_runs(zip(letters_shown, self._scripts(places), strict=True))

    def _scripts(self, places: list[int]) -> list[Script]:
        """Tell which characters of a word are smaller than its largest, and off that one's baseline."""
        baselines = self._baselines(places)
        if len(set(baselines)) == 1:
            return [Script.NORMAL] * len(places)
        sizes = list(map(self._size, places))
        largest = max(sizes)
        base = baselines[sizes.index(largest)]
        return [
            (Script.SUPER if baseline < base else Script.SUB)
            if size < SCRIPT_SIZE * largest and abs(baseline - base) > SCRIPT_SHIFT * largest
            else Script.NORMAL
            for size, baseline in zip(sizes, baselines, strict=True)
        ]

    def _size(self, at: int) -> float:
        raw.FPDFText_GetMatrix(self._layer, at, matrix := raw.FS_MATRIX())
        return float(raw.FPDFText_GetFontSize(self._layer, at) * math.hypot(matrix.c, matrix.d))

    def _baselines(self, places: list[int]) -> list[float]:
        x, y = ctypes.c_double(), ctypes.c_double()
        origins = ((x.value, y.value) for at in places if raw.FPDFText_GetCharOrigin(self._layer, at, x, y))
        return [self._turned(*origin, *origin)[TOP] for origin in origins]

    def _symbol(self, at: int) -> str:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._layer, at, name, len(name), None)
        return in_font(self.text[at], name.value.decode(errors="replace"))


def _word_spans(text: str) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
    """Return where each word starts and ends, and whether a line ends before it."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    is_letter, is_break = (codes > ord(" ")) & (codes != ord("\xa0")), codes == ord(BROKEN_WORD)
    goes_on = is_letter[:-1] & ~is_break[:-1] & is_letter[1:]
    starts = np.flatnonzero(is_letter & ~np.r_[False, goes_on])
    ends = np.flatnonzero(is_letter & ~np.r_[goes_on, False]) + 1
    line_ends = np.flatnonzero(is_break | (codes == ord("\n")))
    return starts, ends, np.diff(np.searchsorted(line_ends, starts), prepend=0) > 0
