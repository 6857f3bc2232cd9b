"""Reading a scanned page with Tesseract, if it is installed."""

import math
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter
from statistics import mean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pypdfium2 import PdfPage

from sempkg_agent.bundles.readers.pdf.boxes import RIGHT_TO_LEFT, Box, Line
from sempkg_agent.bundles.readers.pdf.hyphens import BROKEN_WORD
from sempkg_agent.bundles.readers.pdf.layout import page_lines
from sempkg_agent.bundles.readers.pdf.rules import Rules, without_rules

DOTS_PER_POINT = 300 / 72
MAX_SIDE_DOTS = 7_000
MAX_SKEW = 4  # degrees
TIMEOUT_S = 120
MIN_CONFIDENCE = 60  # of 100; a whole page below it is a photograph or a drawing
MAX_LANGUAGES = 4  # each one adds to the time
MAX_CELL_WORDS = 3  # to a line, on average, in a block that is a table's column

_LINE, _WORD = "4\t", "5\t"  # how the rows of these levels begin


class _Row(NamedTuple):
    """A row of Tesseract's table of results."""

    level: str
    page: str
    block: str
    paragraph: str
    line: str
    word: str
    left: str
    top: str
    width: str
    height: str
    confidence: str
    text: str


def find_tesseract() -> str | None:
    return shutil.which("tesseract")


def recognize(page: PdfPage, tesseract: str) -> Iterator[str]:
    """Yield the page's lines and tables, or nothing if it cannot be read with confidence."""
    scale = min(DOTS_PER_POINT, MAX_SIDE_DOTS / max(*page.get_size(), 1))
    picture = _straightened(page.render(scale=scale, grayscale=True).to_pil())
    blocks, rules = _read(picture, scale, tesseract)
    if turns := _quarter_turns([line for block in blocks for line in block]):
        blocks, rules = _read(np.rot90(picture, turns), scale, tesseract)
    return page_lines(_in_rows(blocks), rules)


def _straightened(picture: Image.Image) -> NDArray[np.uint8]:
    """Turn a page that was fed in askew to where its rows of dots differ most, as lines of text make them."""
    small = picture.reduce(4)

    def contrast(degrees: float) -> float:
        dots = np.asarray(small.rotate(degrees, Image.Resampling.BILINEAR, fillcolor="white"), np.float32)
        return max(float(np.diff(dots.mean(axis=axis)).var()) for axis in (0, 1))

    coarse = max(sorted(np.arange(-MAX_SKEW, MAX_SKEW + 0.1, 0.5), key=abs), key=contrast)
    degrees = max(coarse + np.array([0, -0.1, 0.1, -0.2, 0.2]), key=contrast)
    return np.asarray(picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white"))


def _read(picture: NDArray[np.uint8], scale: float, tesseract: str) -> tuple[list[list[Line]], Rules]:
    """Return the lines of each block, and the rules. Those are wiped out first, or they would be read as letters."""
    clean, rules = without_rules(picture, scale)
    pgm = f"P5 {clean.shape[1]} {clean.shape[0]} 255\n".encode() + clean.tobytes()
    options = ["--dpi", str(round(72 * scale)), "--psm", "1", "-l", _languages(tesseract), "tsv"]
    table = _run([tesseract, "stdin", "stdout", *options], pgm)
    rows = [_Row(*line.split("\t", 11)) for line in table.split("\n") if line.startswith((_LINE, _WORD))]
    confidences = [float(row.confidence) for row in rows if row.text.strip()]
    if not confidences or mean(confidences) < MIN_CONFIDENCE:
        return [], rules
    blocks = [
        [_line(*line, scale=scale) for _, line in groupby(block, key=attrgetter("paragraph", "line"))]
        for _, block in groupby(rows, key=attrgetter("block"))
    ]
    return [[line for line in block if line] for block in blocks], rules


def _line(whole: _Row, *words: _Row, scale: float) -> Line:
    """Give each word the height of its line with some room around it, as a text layer does."""
    line = [_box(word._replace(text=text), scale) for word in words if (text := _marked(word))]
    bounds = _box(whole, scale)
    if bounds.width > bounds.height / 2:  # or else it lies on its side
        for word in line:
            word.top, word.bottom = bounds.top - bounds.height / 6, bounds.bottom + bounds.height / 6
    if line and line[-1].text[-2:-1].isalpha() and line[-1].text.endswith("-"):
        line[-1].text = line[-1].text[:-1] + BROKEN_WORD
    return line


def _marked(word: _Row) -> str:
    """Return a word, marked if Tesseract is unsure of it. A speck that it is unsure of is no word."""
    if float(word.confidence) >= MIN_CONFIDENCE:
        return word.text.strip()
    return f"{word.text}[?]" if any(map(str.isalnum, word.text)) else ""


def _box(row: _Row, scale: float) -> Box:
    left, top, width, height = (int(dots) / scale for dots in (row.left, row.top, row.width, row.height))
    return Box(row.text, left, top, left + width, top + height)


def _quarter_turns(lines: list[Line]) -> int:
    """Return how often to turn the page to the left, by the way that its lines run."""
    across = sum(line[-1].left - line[0].left for line in lines if not RIGHT_TO_LEFT.search(line[0].text))
    down = sum(line[-1].top - line[0].top for line in lines)
    return round(math.atan2(down, across) / (math.pi / 2)) % 4


def _in_rows(blocks: list[list[Line]]) -> list[Line]:
    """Return the lines in reading order. Tesseract may take each column of a table for a block, which this undoes."""
    lines: list[Line] = []
    for block in blocks:
        is_narrow = sum(map(len, block)) <= MAX_CELL_WORDS * len(block)
        for line in block:
            beside = (row for row in reversed(lines) if row[-1].right < line[0].left and row[-1].is_level_with(line[0]))
            if is_narrow and (row := next(beside, None)):
                row += line
            else:
                lines.append(line)
    return lines


@cache
def _languages(tesseract: str) -> str:
    """Return the installed languages, or English if there are too many to try."""
    installed = [name for name in _run([tesseract, "--list-langs"]).splitlines()[1:] if name != "osd"]
    return "+".join(installed) if 0 < len(installed) <= MAX_LANGUAGES else "eng"


def _run(command: list[str], picture: bytes = b"") -> str:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads spend more time waiting than working
    try:
        done = subprocess.run(
            command, input=picture, env=environment, capture_output=True, timeout=TIMEOUT_S, check=True
        )
    except (subprocess.SubprocessError, OSError):
        return ""  # the page is then reported as unread
    return done.stdout.decode(errors="replace").replace("\r", "")
