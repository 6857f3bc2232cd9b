"""PowerPoint files as Markdown: each slide's title, its shapes in reading order, and its speaker's notes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sempkg_agent.bundles.documents import SLIDES, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import join_parts, one_line
from sempkg_agent.bundles.readers.office.drawings import Drawings, placeholder_of
from sempkg_agent.bundles.readers.office.package import COMMENTS, opened, related


def read_slides(file: Path, path: str) -> Document:
    """Return a `.pptx` file as one document with a locator for each slide, or raise `UnreadableError`."""
    from pptx import Presentation

    parts, omissions = [], set[str]()
    with opened(file, "presentation") as stream:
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


def _blocks(slide: Any, omissions: set[str]) -> Iterator[str]:
    drawings = Drawings(slide.part, omissions)
    shapes = list(slide.element.find("{*}cSld/{*}spTree"))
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
