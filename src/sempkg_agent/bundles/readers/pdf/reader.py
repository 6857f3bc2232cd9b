"""A PDF's text, page by page, with its bookmarks as underlined headings."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from itertools import groupby
from pathlib import Path

from pypdfium2 import PdfDocument, PdfiumError, PdfObject, PdfPage, raw

from sempkg_agent.bundles.documents import PDF, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import join_parts, underlined
from sempkg_agent.bundles.readers.pdf.annotations import annotate
from sempkg_agent.bundles.readers.pdf.hyphens import mend_hyphens
from sempkg_agent.bundles.readers.pdf.layout import page_lines
from sempkg_agent.bundles.readers.pdf.ocr import find_tesseract, recognize
from sempkg_agent.bundles.readers.pdf.text_layer import TextLayer

MAX_PAGES = 20_000
MAX_OCR_PAGES = 2_000
MAX_STAMP_CHARS = 300  # a scanner's stamp, a page number or a letterhead
MIN_SCAN_SHARE = 0.4  # of the page, that pictures cover
MIN_OUTLINES = 100  # shapes on a page without text, whose letters may be drawn as curves
MAX_GARBLED_SHARE = 0.3
MIN_OCR_GAIN = 1.2  # with fewer characters than this to each of the text layer, the picture holds no words

_NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\ufffd]")
_PDFIUM_LOCK = threading.Lock()  # it is not safe in two threads, even on two files


def read_pdf(file: Path, path: str) -> Document:
    """Return a PDF's text as one document with a locator for each page."""
    reader = _Reader()
    try:
        with _PDFIUM_LOCK, file.open("rb") as stream, closing(PdfDocument(stream)) as pdf:
            pages = reader.pages(pdf)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("encrypted; save a copy without the password") from None
        raise UnreadableError("not a valid PDF; download or export it again") from None
    unread = [f"{_page_ranges(numbers)} not read: {reason}" for reason, numbers in reader.unread.items()]
    if not any(pages.values()):
        raise UnreadableError(unread[0] if unread else "no text")
    parts = zip(pages, mend_hyphens(list(pages.values())), strict=True)
    return join_parts(path, PDF, parts, [*unread, *reader.omissions])


class _Reader:
    """Reads the pages of one file, and keeps track of what it could not read."""

    def __init__(self) -> None:
        self.omissions: set[str] = set()
        self.unread: dict[str, list[int]] = defaultdict(list)
        self._scans = 0

    def pages(self, pdf: PdfDocument) -> dict[str, str]:
        """Return each page's text under its locator."""
        if len(pdf) > MAX_PAGES:
            raise UnreadableError(f"more than {MAX_PAGES:,} pages; split it")
        if (form := pdf.get_formtype()) == raw.FORMTYPE_XFA_FULL:
            raise UnreadableError("an XFA form; print it to PDF")
        if form == raw.FORMTYPE_ACRO_FORM:
            pdf.init_forms()
        elif form:
            self.omissions.add("the values of an XFA form, left out; print it to PDF")
        if not raw.FPDF_DocumentHasValidCrossReferenceTable(pdf):
            self.omissions.add("damaged, so text may be missing; download or export it again")
        if pdf.count_attachments():
            self.omissions.add("its attachments, left out")
        bookmarks = _bookmarks(pdf)
        return dict(self._page(page, index + 1, bookmarks[index]) for index, page in enumerate(pdf))

    def _page(self, page: PdfPage, number: int, titles: dict[str, int]) -> tuple[str, str]:
        with closing(page), closing(page.get_textpage()) as text_page:
            layer = TextLayer(page, text_page)
            is_garbled = _is_garbled(layer.text)
            lines = [] if is_garbled else layer.lines()
            notes = annotate(page, layer, lines, self.omissions)
            texts, is_ocr = list(page_lines(lines, layer.rules())), layer.is_invisible
            scanned = self._scan(page, number) if is_garbled or (not is_ocr and _is_scan(page, layer.text)) else []
        if sum(map(len, scanned)) > MIN_OCR_GAIN * sum(map(len, texts)):
            texts, is_ocr = scanned, True
        headed = (
            text if (at := titles.pop(_title_key(text), None)) is None else underlined(text, at) for text in texts
        )
        return f"page {number}{', OCR' * is_ocr}", "\n".join([*headed, "", *notes]).replace("\n\n\n", "\n\n").strip()

    def _scan(self, page: PdfPage, number: int) -> list[str]:
        self._scans += 1
        if not (tesseract := find_tesseract()):
            reason = "no text layer; install Tesseract (the package tesseract-ocr), then add it again"
        elif self._scans > MAX_OCR_PAGES:
            reason = f"more than {MAX_OCR_PAGES:,} scanned pages; split it"
        elif lines := list(recognize(page, tesseract)):
            return lines
        else:
            reason = "no text layer, and OCR found no text that it is sure of"
        self.unread[reason].append(number)
        return []


def _is_garbled(text: str) -> bool:
    """Whether the page's fonts do not say which letters they draw."""
    return len(_NO_LETTER.findall(text)) > MAX_GARBLED_SHARE * len(text)


def _is_scan(page: PdfPage, text: str) -> bool:
    """Whether the page may show words that its text layer lacks."""
    if len(text) > MAX_STAMP_CHARS:
        return False
    pictures = [_area(each) for each in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])]
    if text.strip():
        return sum(pictures) > MIN_SCAN_SHARE * float(page.get_width() * page.get_height())
    return bool(pictures) or sum(1 for _ in page.get_objects()) > MIN_OUTLINES


def _area(picture: PdfObject) -> float:
    left, bottom, right, top = picture.get_bounds()
    return float((right - left) * (top - bottom))


def _page_ranges(numbers: Iterable[int]) -> str:
    """Write page numbers as in `pages 2-4, 9`."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), key=lambda each: each[1] - each[0])]
    ranges = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
    return f"page {ranges}" if ranges.isdigit() else f"pages {ranges}"


def _bookmarks(pdf: PdfDocument) -> dict[int, dict[str, int]]:
    """Map each page's index to the level of each title that points at it."""
    titles: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in pdf.get_toc():
        if (destination := bookmark.get_dest()) and (index := destination.get_index()) is not None:
            try:
                titles[index][_title_key(bookmark.get_title())] = bookmark.level
            except UnicodeDecodeError:
                continue  # the heading's text is on the page all the same
    return titles


def _title_key(title: str) -> str:
    """Normalize a title and strip its number, which bookmarks often lack."""
    return " ".join(title.casefold().split()).lstrip("0123456789. ") or title
