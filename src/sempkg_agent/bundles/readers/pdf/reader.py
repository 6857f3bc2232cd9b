"""The text layer of a PDF, page by page, with its bookmarks as underlined headings."""

import threading
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from sempkg_agent.bundles.documents import PDF, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import join_parts

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage

MAX_PAGES = 20_000

_UNDERLINES = "=-~^"
_BROKEN_WORD = "\ufffe"  # PDFium's mark for a hyphen at the end of a line
_PDFIUM_LOCK = threading.Lock()  # it is not safe in two threads, even on two files


def read_pdf(file: Path, path: str) -> Document:
    """Return a PDF's text as one document with a locator for each page."""
    import pypdfium2

    try:
        with _PDFIUM_LOCK, file.open("rb") as stream, closing(pypdfium2.PdfDocument(stream)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise UnreadableError(f"more than {MAX_PAGES:,} pages; split it")
            bookmarks = _bookmarks(pdf)
            pages = [_page_text(page, bookmarks[index]) for index, page in enumerate(pdf)]
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise UnreadableError("encrypted; save a copy without the password") from None
        raise UnreadableError("not a valid PDF; download or export it again") from None
    if not any(pages):
        raise UnreadableError("no text layer; run OCR on it")
    scans = sum(page is None for page in pages)
    omissions = (f"no text layer on {scans} of {len(pages)} pages; run OCR on it",) if scans else ()
    return join_parts(path, PDF, "page", (page or "" for page in pages), omissions)


def _bookmarks(pdf: "PdfDocument") -> dict[int, dict[str, int]]:
    """Map each page's index to the level of each title that points at it."""
    titles: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in pdf.get_toc():
        if (destination := bookmark.get_dest()) and (index := destination.get_index()) is not None:
            try:
                titles[index][_normalize_title(bookmark.get_title())] = min(bookmark.level, len(_UNDERLINES) - 1)
            except UnicodeDecodeError:
                continue  # the heading's text is on the page all the same
    return titles


def _page_text(page: "PdfPage", titles: dict[str, int]) -> str | None:
    """Return a page's text with its headings underlined, or None if it has a picture and no text."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    with closing(page), closing(page.get_textpage()) as layer:
        text = layer.get_text_range().replace(_BROKEN_WORD, "").strip()
        if not text and any(page.get_objects(filter=[FPDF_PAGEOBJ_IMAGE])):
            return None
    lines = []
    for line in text.splitlines():
        level = titles.pop(_normalize_title(line), None)
        lines += [line.rstrip()] if level is None else ["", line.strip(), _UNDERLINES[level] * max(3, len(line)), ""]
    return "\n".join(lines)


def _normalize_title(title: str) -> str:
    """Normalize a title and strip its number, which bookmarks often lack."""
    return " ".join(title.casefold().split()).lstrip("0123456789. ") or title
