"""What people added to a PDF page: the values of its form, and notes."""

import ctypes
from collections.abc import Callable, Iterator
from operator import attrgetter

from pypdfium2 import PdfPage, raw

from sempkg_agent.bundles.readers.extracted import STRUCK, one_line
from sempkg_agent.bundles.readers.pdf.boxes import Box, Line
from sempkg_agent.bundles.readers.pdf.text_layer import TextLayer

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_WITHOUT_OWN_TEXT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def annotate(page: PdfPage, layer: TextLayer, lines: list[Line], omissions: set[str]) -> list[str]:
    """Put each value of a form into the line that it stands on, and take out words that a reviewer struck out.

    Returns the notes, and the values that stand on no line.
    """
    notes = []
    for annotation, kind, box in _annotations(page, layer):
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            omissions.add(STRUCK)
            struck = list(_marked_areas(annotation, layer)) or [box]
            for line in lines:
                line[:] = [word for word in line if not any(_covers(area, word) for area in struck)]
        if kind != raw.FPDF_ANNOT_WIDGET:
            text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            notes += [f"[Note: {text}]"] if text else []
        elif page.formenv and (value := _value(page.formenv, annotation)):
            if line := next((line for line in lines if line and line[0].is_level_with(box)), []):
                line.append(Box(value, box.left, line[0].top, box.right, line[0].bottom))
                line.sort(key=attrgetter("left"))
            else:
                name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, page.formenv, annotation)
                notes.append(f"{name or _string(raw.FPDFAnnot_GetFormFieldName, page.formenv, annotation)}: {value}")
    return notes


def _annotations(page: PdfPage, layer: TextLayer) -> Iterator[tuple[object, int, Box]]:
    rect = raw.FS_RECTF()
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in _WITHOUT_OWN_TEXT and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            raw.FPDFAnnot_GetRect(annotation, rect)
            yield annotation, kind, layer.upright("", rect.left, rect.top, rect.right, rect.bottom)
        raw.FPDFPage_CloseAnnot(annotation)


def _marked_areas(annotation: object, layer: TextLayer) -> Iterator[Box]:
    corners = raw.FS_QUADPOINTSF()
    for at in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, at, corners)
        xs, ys = ([getattr(corners, f"{axis}{n}") for n in range(1, 5)] for axis in "xy")
        yield layer.upright("", min(xs), max(ys), max(xs), min(ys))


def _covers(area: Box, word: Box) -> bool:
    return area.left < word.x < area.right and area.top < word.y < area.bottom


def _value(form: object, annotation: object) -> str:
    if raw.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
        return "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""  # the page shows only dots
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(function: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's getters of UTF-16 text, which first tell how much room they need."""
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return one_line(buffer.raw[:-2].decode("utf-16-le", errors="replace"))
