"""The words of DrawingML, in which slides are made and Word keeps its diagrams and charts."""

import re
from collections.abc import Iterator

from sempkg_agent.bundles.readers.extracted import STRUCK, as_paragraph, one_line
from sempkg_agent.bundles.readers.grids import Cell, table_text
from sempkg_agent.bundles.readers.office.equations import equation_text
from sempkg_agent.bundles.readers.office.number_formats import formatted
from sempkg_agent.bundles.readers.office.numerals import numeral
from sempkg_agent.bundles.readers.office.package import (
    EMBEDDED,
    HIDDEN,
    RELATION,
    Element,
    Part,
    name_of,
    xml_of,
)
from sempkg_agent.bundles.readers.typography import SYMBOL, Script, in_font, join_runs

_TRUE = ("1", "true")
_NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}
_FOOTER_PLACEHOLDERS = ("sldNum", "dt", "sldImg")
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|bmp|tiff?|[ew]mf|svg)", re.IGNORECASE)


class Drawings:
    """Reads the drawings of one part, and adds what it leaves out to `omissions`."""

    def __init__(self, part: Part, omissions: set[str]) -> None:
        self._part = part
        self._omissions = omissions

    def blocks(self, element: Element) -> Iterator[str]:
        """Yield the text of a shape, a table, a diagram or a chart, or of all that `element` holds."""
        match name_of(element):
            case "txBody":
                yield as_paragraph(self.text(element))
            case "tbl":
                yield table_text(self._rows(element))
            case "relIds":
                points = xml_of(self._part.rels[element.get(f"{RELATION}dm")].target_part).findall(".//{*}pt/{*}t")
                yield "\n".join(f"- {text}" for point in points if (text := one_line(self.text(point))))
            case "chart":
                yield from self._chart(xml_of(self._part.rels[element.get(f"{RELATION}id")].target_part))
            case "oleObj":
                self._omissions.add(EMBEDDED)
            case "cNvPr":
                yield alt_text(element.get("descr", ""))
            case _ if element.find("*/{*}cNvPr[@hidden='1']") is not None:
                self._omissions.add(HIDDEN)
            case name if name != "Fallback" and placeholder_of(element) not in _FOOTER_PLACEHOLDERS:
                for child in element:
                    yield from self.blocks(child)

    def text(self, body: Element) -> str:
        """Return the paragraphs of a shape, one on each line, with their automatic numbers."""
        lines, counts = [], dict[int, int]()
        for paragraph in body.findall("{*}p"):
            if not (text := join_runs(self._runs(paragraph)).strip()):
                continue
            properties, scheme = paragraph.find("{*}pPr"), paragraph.find("{*}pPr/{*}buAutoNum")
            level = 0 if properties is None else int(properties.get("lvl", 0))
            counts = {each: count for each, count in counts.items() if each < level + (scheme is not None)}
            if scheme is not None:
                counts[level] = counts.get(level, int(scheme.get("startAt", 1)) - 1) + 1
                text = f"{_label(counts[level], scheme.get('type', ''))} {text}"
            lines.append(text)
        return "\n".join(lines)

    def _runs(self, paragraph: Element) -> Iterator[tuple[str, Script]]:
        for run in paragraph:
            settings = {} if (properties := run.find("{*}rPr")) is None else properties.attrib
            if name_of(run) in ("br", "m"):
                yield equation_text(run) or "\n", Script.NORMAL
            elif settings.get("strike", "noStrike") != "noStrike":
                self._omissions.add(STRUCK)
            else:
                yield _shown(run), _script(float(settings.get("baseline", "0").rstrip("%")))

    def _rows(self, table: Element) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for element in table.findall("{*}tr"):
            row: list[Cell] = []
            for cell in element.findall("{*}tc"):
                if cell.get("hMerge") in _TRUE:
                    row.append(row[-1])
                elif cell.get("vMerge") in _TRUE:
                    row.append(rows[-1][len(row)])
                else:
                    row.append(Cell(" ".join(map(self.text, cell.findall("{*}txBody")))))
            rows.append(row)
        return rows

    def _chart(self, chart: Element) -> Iterator[str]:
        """Yield a chart's titles, and a table of the values that it plots."""
        titles = [one_line(self.text(title)) for title in chart.findall(".//{*}title/{*}tx/{*}rich")]
        yield f"[Chart: {'; '.join(titles)}]" if titles else "[Chart]"
        header, rows = [Cell()], dict[tuple[str, str], dict[int, str]]()
        for column, series in enumerate(chart.findall(".//{*}ser"), 1):
            header.append(Cell(series.findtext("{*}tx//{*}v", "")))
            categories = _points(series, "cat") or _points(series, "xVal")
            for index, value in (_points(series, "val") or _points(series, "yVal")).items():
                rows.setdefault((index, categories.get(index, "")), {})[column] = value
        if not rows:
            self._omissions.add("a chart's values, left out")
            return
        body = [[Cell(key[1]), *(Cell(row.get(n, "")) for n in range(1, len(header)))] for key, row in rows.items()]
        yield table_text([header, *body])


def alt_text(description: str) -> str:
    """Return a picture's description in brackets. Some programs put only its file's name there."""
    text = one_line(description)
    return f"[Picture: {text}]" if text and not _FILE_NAME.fullmatch(text) else ""


def placeholder_of(shape: Element) -> str:
    """Return a shape's role on its slide, such as `title`, or an empty string."""
    found = shape.find("*/{*}nvPr/{*}ph")
    return "" if found is None else str(found.get("type", ""))


def _shown(run: Element) -> str:
    """Return a run's text. A symbol may be a letter in a symbol font, or a private character with a font of its own."""

    def font(name: str) -> str:
        return "".join(each.get("typeface", "") for each in run.findall(f"{{*}}rPr/{{*}}{name}"))

    text = SYMBOL.sub(lambda symbol: in_font(symbol[0], font("sym")), run.findtext("{*}t", ""))
    return in_font(text, font("latin"))


def _script(baseline: float) -> Script:
    return Script.NORMAL if not baseline else Script.SUPER if baseline > 0 else Script.SUB


def _label(number: int, scheme: str) -> str:
    """Write an item's number in a scheme such as `alphaLcParenR`."""
    style = next((style for start, style in _NUMERALS.items() if scheme.startswith(start)), "decimal")
    return next((form for end, form in _PUNCTUATION.items() if scheme.endswith(end)), "{}.").format(
        numeral(number, style)
    )


def _points(series: Element, axis: str) -> dict[str, str]:
    """Map each index to its value, or to its category after those that it is grouped under."""
    code = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
    points: dict[str, str] = {}
    for point in series.findall(f"{{*}}{axis}//{{*}}pt"):
        text = point.findtext("{*}v", "")
        if code and re.fullmatch(r"-?[\d.]+(?:[eE][-+]?\d+)?", text):
            text = formatted(float(text), code)
        points[point.get("idx")] = f"{text} {points.get(point.get('idx'), '')}".strip()
    return points
