"""Word documents as Markdown: what the page shows once tracked changes are accepted."""

from collections.abc import Iterator
from pathlib import Path

from sempkg_agent.bundles.documents import WORD, Document, UnreadableError
from sempkg_agent.bundles.readers.extracted import STRUCK, as_paragraph, one_line
from sempkg_agent.bundles.readers.grids import Cell, table_text
from sempkg_agent.bundles.readers.office.drawings import Drawings, alt_text
from sempkg_agent.bundles.readers.office.equations import equation_text
from sempkg_agent.bundles.readers.office.package import (
    COMMENTS,
    EMBEDDED,
    HIDDEN,
    Element,
    Part,
    name_of,
    opened,
    related,
    xml_of,
)
from sempkg_agent.bundles.readers.office.word_styles import Numbering, Properties, Styles, W, is_on, setting
from sempkg_agent.bundles.readers.typography import SCRIPTS, UNKNOWN, Script, in_font, join_runs

MAX_COLUMNS = 64  # one more than Word allows
MAX_HEADING_LEVEL = 6
MIN_SHIFT = 2  # in half points; a smaller one only lines up two fonts

_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_LEFT_OUT = {"commentReference": COMMENTS, "OLEObject": EMBEDDED, "altChunk": EMBEDDED}
# Properties, what a tracked change takes away, the second copy of each text box, and the reading above a kanji.
_NOT_SHOWN = frozenset({"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt"})


def read_word(file: Path, path: str) -> Document:
    """Return a `.docx` file as a Markdown document, or raise `UnreadableError`."""
    from docx.opc.exceptions import OpcError
    from docx.opc.package import OpcPackage

    with opened(file, "Word document", OpcError) as stream:
        reader = _Reader(OpcPackage.open(stream).main_document_part)
        text = "\n\n".join(filter(None, reader.document()))
    if not text:
        raise UnreadableError("no text; if it holds scans, save it as PDF for OCR")
    if UNKNOWN in text:
        reader.omissions.add(f"symbols of an unknown font, shown as {UNKNOWN}")
    return Document(path, WORD, text + "\n", omissions=tuple(sorted(reader.omissions)))


class _Reader:
    """Walks one document in order, since its numbers are counted on the way."""

    def __init__(self, part: Part) -> None:
        self.omissions: set[str] = set()
        self._main = self._part = part
        self._styles = Styles(part)
        self._numbering = Numbering(part, self._styles)
        self._notes = {
            (name_of(note), note.get(f"{W}id")): (each, note)
            for each in related(part, "footnotes", "endnotes")
            for note in xml_of(each)
        }
        self._note_labels: dict[tuple[str, str], str] = {}
        self._floating: list[str] = []  # text boxes, drawings and notes, which follow the block that holds them
        self._drop_cap = ""

    def document(self) -> Iterator[str]:
        """Yield each distinct page header and footer, then the blocks of the body."""
        margins = (one_line(self._read_in(part, xml_of(part))) for part in related(self._main, "header", "footer"))
        yield from (f"[On each page] {text}" for text in dict.fromkeys(margins) if any(map(str.isalpha, text)))
        for element in xml_of(self._main).find(f"{W}body"):
            yield from self._blocks([element])
            yield from self._floating
            self._floating.clear()

    def _read_in(self, part: Part, element: Element) -> str:
        """Return the text of a note or a header, whose drawings belong to its own part."""
        outer, self._part = self._part, part
        text = " ".join(filter(None, self._blocks(element, in_cell=True)))
        self._part = outer
        return text

    def _blocks(self, parent: Element, *, in_cell: bool = False) -> Iterator[str]:
        for element in parent:
            name = name_of(element)
            if name == "p":
                yield self._paragraph(element, in_cell=in_cell)
            elif name == "tbl" and in_cell:
                yield "; ".join(" / ".join(cell.text for cell in dict.fromkeys(row)) for row in self._rows(element))
            elif name == "tbl":
                yield table_text(self._rows(element))
            elif name in _LEFT_OUT:
                self.omissions.add(_LEFT_OUT[name])
            elif name not in _NOT_SHOWN:  # a content control, or the like
                yield from self._blocks(element, in_cell=in_cell)

    def _paragraph(self, paragraph: Element, *, in_cell: bool) -> str:
        properties = self._styles.of_paragraph(paragraph)
        capital, self._drop_cap = self._drop_cap, ""
        runs = [run for run in self._runs(paragraph, setting(properties.get("pStyle"))) if run[0]]
        is_level = len({script for _, script in runs}) == 1  # with nothing beside it, no run is raised
        text = capital + ("".join(text for text, _ in runs) if is_level else join_runs(runs))
        self._drop_cap = text if setting(properties.get("framePr"), attribute="dropCap") in ("drop", "margin") else ""
        is_gone = any(paragraph.find(f"{W}pPr/{W}rPr/{W}{mark}") is not None for mark in ("del", "moveFrom", "vanish"))
        label = "" if is_gone and not text else self._numbering.label(properties)
        if self._drop_cap or not (text := text.strip()):
            return ""
        if in_cell:
            return f"{label} {text}".strip()
        if level := self._styles.heading_level(properties):
            return f"{'#' * min(level, MAX_HEADING_LEVEL)} {one_line(f'{label} {text}')}"
        return as_paragraph(f"{label} {text}".strip())

    def _rows(self, table: Element) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for element in _nearest(table, "tr"):
            if element.find(f"{W}trPr/{W}del") is not None:
                continue
            row = [Cell() for _ in range(_columns(element, "trPr/gridBefore"))]
            for cell in _nearest(element, "tc"):
                if _continues(cell, "vMerge") and rows and len(row) < len(rows[-1]):
                    own = rows[-1][len(row)]
                elif _continues(cell, "hMerge") and row:
                    own = row[-1]
                else:
                    own = Cell(" ".join(self._blocks(cell, in_cell=True)).strip())
                row += [own] * (_columns(cell, "tcPr/gridSpan") or 1)
            rows.append(row)
        return rows

    def _runs(self, parent: Element, style: str) -> Iterator[tuple[str, Script]]:
        for element in parent:
            name = name_of(element)
            if name in ("oMath", "oMathPara"):
                yield equation_text(element), Script.NORMAL
            elif name == "r":
                yield self._run(element, self._styles.of_run(element, style))
            elif name not in _NOT_SHOWN:
                yield from self._runs(element, style)

    def _run(self, run: Element, properties: Properties) -> tuple[str, Script]:
        for names, omission in ((["vanish"], HIDDEN), (["strike", "dstrike"], STRUCK)):
            if any(is_on(properties.get(name)) for name in names):
                self.omissions.update([omission] if run.findtext(f"{W}t", "").strip() else [])
                return "", Script.NORMAL
        text = "".join(self._content(run, setting(properties.get("rFonts"), attribute="ascii")))
        is_note = any(name_of(child).endswith("noteReference") for child in run)
        return text, Script.NORMAL if is_note else _script(properties)

    def _content(self, parent: Element, font: str) -> Iterator[str]:  # noqa: C901 - one case for each kind of content
        for element in parent:
            match name := name_of(element):
                case "t":
                    yield in_font(element.text or "", font)
                case "sym":
                    symbol = in_font(chr(int(element.get(f"{W}char"), 16)), element.get(f"{W}font", ""))
                    yield symbol if symbol.isprintable() else UNKNOWN
                case "checkBox":
                    state = element.find(f"{W}checked")
                    yield "☒" if is_on(element.find(f"{W}default") if state is None else state) else "☐"
                case "ddList":
                    choices = element.findall(f"{W}listEntry")[int(setting(element, "result") or 0) :]
                    yield "".join(map(setting, choices[:1]))
                case "footnoteReference" | "endnoteReference":
                    yield self._note(name.removesuffix("Reference"), element.get(f"{W}id"))
                case "docPr":
                    yield alt_text(element.get("descr", ""))
                case "txbxContent":
                    self._floating += list(self._blocks(element))
                case "relIds" | "chart":
                    self._floating += Drawings(self._part, self.omissions).blocks(element)
                case _ if name in _LEFT_OUT:
                    self.omissions.add(_LEFT_OUT[name])
                case _ if name not in _NOT_SHOWN:
                    yield _MARKS.get(name, "")
                    yield from self._content(element, font)

    def _note(self, kind: str, note_id: str) -> str:
        """Return the mark of a footnote or an endnote, and have its text follow the paragraph."""
        if (key := (kind, note_id)) not in self._note_labels:
            self._note_labels[key] = label = f"[note {len(self._note_labels) + 1}]"
            if key in self._notes:
                self._floating.append(f"{label} {one_line(self._read_in(*self._notes[key]))}")
        return f" {self._note_labels[key]}"


def _script(properties: Properties) -> Script:
    shift = setting(properties.get("position"))
    if shift.lstrip("-").isdigit() and abs(int(shift)) >= MIN_SHIFT:
        return Script.SUPER if int(shift) > 0 else Script.SUB
    return SCRIPTS.get(setting(properties.get("vertAlign")), Script.NORMAL)


def _continues(cell: Element, merge: str) -> bool:
    found = cell.find(f"{W}tcPr/{W}{merge}")
    return found is not None and setting(found) != "restart"


def _columns(element: Element, path: str) -> int:
    return min(int(setting(element, path) or 0), MAX_COLUMNS)


def _nearest(parent: Element, name: str) -> Iterator[Element]:
    """Yield the nearest elements called `name`, however they are wrapped."""
    for element in parent:
        yield from [element] if element.tag == W + name else _nearest(element, name)
