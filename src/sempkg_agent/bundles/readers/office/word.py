"""Word documents as Markdown: headings, paragraphs, lists, and tables with a row to a line."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sempkg_agent.bundles.documents import WORD, Document, UnreadableError

MAX_UNZIPPED_BYTES = 1_000_000_000
MAX_XML_BYTES = 100_000_000  # parsed, it takes about ten times as much memory

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_OLE = b"\xd0\xcf\x11\xe0"  # how both an encrypted .docx and a renamed .doc begin
_MARKS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
# Properties, text that a tracked change takes away, and the second copy of each text box.
_INVISIBLE_TAGS = ("}pPr", "}del", "}moveFrom", "}Fallback")
_HEADING_STYLE = re.compile(r"heading ([1-9])", re.IGNORECASE)
_READS_AS_MARKDOWN = re.compile(r"^ *(?=#|```|~~~|<|[=-]+ *$)", re.MULTILINE)

Element = Any  # lxml has no type annotations


def read_word(file: Path, path: str) -> Document:
    """Return a `.docx` file as a Markdown document, or raise `UnreadableError`."""
    import docx
    from docx.opc.exceptions import OpcError

    with file.open("rb") as stream:
        if stream.read(len(_OLE)) == _OLE:
            raise UnreadableError("encrypted, or an old .doc; save it as .docx without a password")
        try:
            _check_size(zipfile.ZipFile(stream).infolist())
            document = docx.Document(stream)
            blocks = list(_blocks(document.element.body, _heading_levels(document.styles.element)))
            blocks += _notes(document.part)
        except (
            *(OpcError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError),  # a bad offset is an OSError
            *(SyntaxError, LookupError, ValueError, AttributeError, TypeError),  # python-docx trusts the parts
        ):
            raise UnreadableError("not a valid Word document; open it and save it again") from None
    if not any(blocks):
        raise UnreadableError("no text; if it holds scans, run OCR on them")
    return Document(path, WORD, "\n\n".join(filter(None, blocks)) + "\n")


def _check_size(parts: list[zipfile.ZipInfo]) -> None:
    xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    if xml > MAX_XML_BYTES or sum(part.file_size for part in parts) > MAX_UNZIPPED_BYTES:
        raise UnreadableError("too large once unzipped; split it")


def _heading_levels(styles: Element) -> dict[str, int]:
    """Map style ids to heading levels. Ids are translated into the author's language; built-in names are not."""
    levels = {}
    for style in styles.iter(f"{_W}style"):
        name = _setting(style, "name")
        if heading := _HEADING_STYLE.fullmatch(name):
            levels[style.get(f"{_W}styleId")] = int(heading[1])
        elif level := _outline_level(style) or int(name == "Title"):
            levels[style.get(f"{_W}styleId")] = level
    return levels


def _blocks(parent: Element, levels: dict[str, int]) -> Iterator[str]:
    for element in parent:
        if element.tag == f"{_W}p":
            yield _paragraph(element, levels)
        elif element.tag == f"{_W}tbl":
            yield "\n".join(map(_row, _find_nested(element, "tr")))
        else:  # a content control, or the like
            yield from _blocks(element, levels)


def _notes(part: Element) -> Iterator[str]:
    """Yield footnotes and endnotes, which python-docx loads but does not parse."""
    from docx.oxml.parser import parse_xml

    for relation in part.rels.values():
        if relation.reltype.endswith(("/footnotes", "/endnotes")):
            yield from _blocks(parse_xml(relation.target_part.blob), {})


def _paragraph(paragraph: Element, levels: dict[str, int]) -> str:
    text, style = _text(paragraph).strip(), _setting(paragraph, "pPr", "pStyle")
    if text and (level := _outline_level(paragraph) or levels.get(style)):
        return f"{'#' * min(level, 6)} {' '.join(text.split())}"
    is_item = text and (style.startswith("List") or _setting(paragraph, "pPr", "numPr", "numId") not in ("", "0"))
    return ("- " if is_item else "") + _READS_AS_MARKDOWN.sub(r"\\", text)


def _row(row: Element) -> str:
    cells = []
    for cell in _find_nested(row, "tc"):
        span = _setting(cell, "tcPr", "gridSpan")
        cells += [" ".join(_text(cell).split()).replace("|", r"\|"), *[""] * (int(span[:2] or 1) - 1)]
    return f"| {' | '.join(cells)} |"


def _text(element: Element) -> str:
    if element.tag == f"{_W}t" or str(element.tag).endswith("/math}t"):
        return str(element.text or "")
    if str(element.tag).endswith(_INVISIBLE_TAGS):
        return ""
    return _MARKS.get(element.tag) or "".join(map(_text, element)) + ("\n" if element.tag == f"{_W}p" else "")


def _find_nested(parent: Element, name: str) -> Iterator[Element]:
    """Yield the nearest elements called `name`, however they are wrapped."""
    for element in parent:
        yield from [element] if element.tag == _W + name else _find_nested(element, name)


def _outline_level(element: Element) -> int:
    """Return the heading level from 1, or 0 for body text, which Word writes as level 9."""
    return (int(_setting(element, "pPr", "outlineLvl") or 9) + 1) % 10


def _setting(element: Element, *names: str) -> str:
    found = element.find("/".join(_W + name for name in names))
    return "" if found is None else str(found.get(f"{_W}val", ""))
