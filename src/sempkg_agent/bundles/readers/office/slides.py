"""PowerPoint files as Markdown: each slide's title, its shapes in reading order, and its speaker's notes."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from sempkg_agent.bundles.documents import SLIDES, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import join_parts, one_line
from sempkg_agent.bundles.readers.office.drawings import Drawings, placeholder_of
from sempkg_agent.bundles.readers.office.package import COMMENTS, Element, opened, related

MAX_PLACED_SHAPES = 300  # with more it is a drawing, and is read in the order in which it was made


def read_slides(file: Path, path: str) -> Document:
    """Return a `.pptx` file as one document with a locator for each slide, or raise `UnreadableError`."""
    from pptx import Presentation
    from pptx.exc import PythonPptxError

    parts, omissions = [], set[str]()
    with opened(file, "presentation", PythonPptxError) as stream:
        for number, slide in enumerate(Presentation(stream).slides, 1):
            if slide.element.get("show") in ("0", "false"):
                omissions.add("hidden slides, left out")
            elif blocks := list(filter(None, _blocks(slide, omissions))):
                parts.append((f"slide {number}", "\n\n".join(blocks)))
            elif slide.element.find(".//{*}blip") is not None:
                omissions.add("slides with only pictures, left out; save it as PDF for OCR")
    if not parts:
        raise UnreadableError("no text; if it holds pictures of text, save it as PDF for OCR")
    return join_parts(path, SLIDES, parts, omissions)


class _Place(NamedTuple):
    starts: tuple[int, int]
    ends: tuple[int, int]
    shape: Element


def _in_reading_order(slide: Any) -> list[Element]:
    """Return the shapes by their places. Those that have none, as python-pptx sees it, come last."""
    placed = []
    for shape in slide.shapes:
        top, left, height, width = shape.top, shape.left, shape.height, shape.width  # each may search the layout
        if None not in (top, left, height, width):
            placed.append(_Place((top, left), (top + height, left + width), shape.element))
    ordered = [place.shape for place in _cut(placed)] if len(placed) <= MAX_PLACED_SHAPES else []
    return [*ordered, *(shape for shape in slide.element.find("{*}cSld/{*}spTree") if shape not in ordered)]


def _cut(places: list[_Place]) -> list[_Place]:
    """Order shapes by cutting the slide at its widest empty strip, across or down, again and again."""
    cuts = []
    for axis in (0, 1):
        ordered = sorted(places, key=lambda place: place.starts[axis])
        reaches = accumulate((place.ends[axis] for place in ordered), max)
        gaps = (place.starts[axis] - reach for place, reach in zip(ordered[1:], reaches, strict=False))
        cuts += [(gap, at, ordered) for at, gap in enumerate(gaps, 1) if gap >= 0]
    if not cuts:
        return places
    _, at, ordered = max(cuts, key=lambda cut: cut[0])
    return _cut(ordered[:at]) + _cut(ordered[at:])


def _blocks(slide: Any, omissions: set[str]) -> Iterator[str]:
    drawings = Drawings(slide.part, omissions)
    shapes = _in_reading_order(slide)
    titles = [shape for shape in shapes if placeholder_of(shape) in ("title", "ctrTitle")]
    title = one_line(" ".join(drawings.text(body) for shape in titles for body in shape.findall("{*}txBody")))
    others = [block for shape in shapes if shape not in titles for block in drawings.blocks(shape) if block]
    if slide.has_notes_slide:
        notes = Drawings(slide.notes_slide.part, omissions).blocks(slide.notes_slide.element)
        others += [f"[Speaker's notes] {block}" for block in notes if block]
    if related(slide.part, "comments"):
        omissions.add(COMMENTS)
    if title or others:
        yield f"# {title}"  # even an empty heading ends the slide before
        yield from others
