"""Excel files as Markdown: a heading for each sheet, and its rows in tables, with each value as the sheet shows it."""

import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, time, timedelta
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from sempkg_agent.bundles.decoding import storable
from sempkg_agent.bundles.documents import WORKBOOK, Document, Locator, UnreadableError
from sempkg_agent.bundles.readers.extracted import STRUCK, as_paragraph, one_line
from sempkg_agent.bundles.readers.grids import Cell, table_lines
from sempkg_agent.bundles.readers.office.number_formats import date_text, formatted, formatted_text
from sempkg_agent.bundles.readers.office.package import opened
from sempkg_agent.bundles.readers.records import numbered_locators
from sempkg_agent.bundles.readers.tables import header_position
from sempkg_agent.bundles.readers.typography import SCRIPTS, Script, in_font, join_runs

MAX_CELLS = 5_000_000

_DRAWINGS = "xl/drawings/drawing"
_TOO_LARGE = f"more than {MAX_CELLS // 1_000_000} million cells; split it"

_Untyped = Any  # openpyxl's sheets, cells and fonts


def read_workbook(file: Path, path: str) -> Document:
    """Return an `.xlsx` file as one document with a locator for each row, or raise `UnreadableError`."""
    lines, locators, omissions = list[str](), list[Locator](), set[str]()
    with opened(file, "workbook") as stream, warnings.catch_warnings(action="ignore"):  # of features that it drops
        omissions.update(_survey(stream))
        for sheet in _worksheets(stream):
            if sheet.sheet_state != "visible":
                omissions.add("hidden sheets, left out")
                continue
            title, starts = storable(one_line(sheet.title)), list[tuple[int, int]]()
            for number, text in _Sheet(sheet, omissions).lines():
                starts.append((len(lines) + 1, number))
                heading = f"# {title}\n\n" if len(starts) == 1 else ""
                lines += storable(heading + text).split("\n")
            lines += [""] * bool(starts)
            locators += numbered_locators(f"sheet {title}, row", starts)
    if not lines:
        raise UnreadableError(min(omissions, default="empty"))
    return Document(path, WORKBOOK, "\n".join(lines), tuple(locators), tuple(sorted(omissions)))


class _WithoutDrawings(zipfile.ZipFile):
    """Shows openpyxl empty drawings: it fails on the absent drawings that R's packages refer to."""

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        return b"<wsDr/>" if str(name).startswith(_DRAWINGS) else super().read(name, pwd)


def _worksheets(stream: IO[bytes]) -> list[_Untyped]:
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(stream, data_only=True, rich_text=True, keep_links=False)
    reader.archive = _WithoutDrawings(stream)
    reader.read()
    return list(reader.wb.worksheets)


def _survey(stream: IO[bytes]) -> Iterator[str]:
    """Yield what openpyxl would pass over, and refuse the ranges that it would fill cell by cell."""
    from lxml import etree
    from openpyxl.worksheet.cell_range import CellRange

    archive, covered = zipfile.ZipFile(stream), 0
    for name in archive.namelist():
        if name.startswith(_DRAWINGS):
            yield "its charts, pictures and text boxes, left out"
        elif name.startswith("xl/worksheets/") and name.endswith(".xml"):
            tags = ("{*}row", "{*}mergeCell", "{*}hyperlink")
            for _, element in etree.iterparse(archive.open(name), tag=tags, resolve_entities=False):
                if reference := element.get("ref"):
                    size = CellRange(reference).size
                    covered += size["rows"] * size["columns"]
                if any(cell.get("t") != "str" and not cell.findtext("{*}v") for cell in element.findall("*[{*}f]")):
                    yield "formulas that were never calculated; open it and save it again"
                element.clear()
    if covered > MAX_CELLS:
        raise UnreadableError(_TOO_LARGE)


class _Sheet:
    """The cells of a sheet that show something, by row and column. Hidden rows count, as a filter hides them too."""

    def __init__(self, sheet: _Untyped, omissions: set[str]) -> None:
        self._omissions = omissions
        self._rows: dict[int, dict[int, Cell]] = defaultdict(dict)
        self._rows_with_numbers, light, unshaded = set[int](), set[int](), set[int]()
        for (row, column), cell in sheet._cells.items():  # `iter_rows` would create every empty one
            if text := self._text(cell):
                if row not in light and not cell.font.b:
                    light.add(row)
                if row not in unshaded and not cell.fill.fill_type:
                    unshaded.add(row)
                if cell.data_type in "nd":
                    self._rows_with_numbers.add(row)
                self._rows[row][column] = Cell(text)
        self._bold_rows, self._shaded_rows = self._rows.keys() - light, self._rows.keys() - unshaded
        in_use = {column for cells in self._rows.values() for column in cells}
        for area in sheet.merged_cells.ranges:
            if merged := self._rows.get(area.min_row, {}).get(area.min_col):
                columns = in_use.intersection(range(area.min_col, area.max_col + 1))
                for row in filter(self._rows.__contains__, range(area.min_row, area.max_row + 1)):
                    self._rows[row].update(dict.fromkeys(columns, merged))
        if len(self._rows) * len(in_use) > MAX_CELLS:
            raise UnreadableError(_TOO_LARGE)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the text of each row with its number: titles as paragraphs, and the rest as tables."""
        for position, numbers in enumerate(self._tables()):
            rows = self._grid(numbers)
            start = _start_of_table(rows)
            if 0 < start < len(rows) and self._spread_groups(numbers[start - 1], numbers[start]):
                start -= 1
            titles = [(at, _title(row)) for at, row in enumerate(rows[:start])]
            table = [(start + at, text) for at, text in table_lines(self._grid(numbers[start:]))]
            for at, text in titles + table:
                yield numbers[at], "\n" * (position > 0 and at == 0) + text

    def _spread_groups(self, above: int, header: int) -> bool:
        """Above a header that repeats itself, as in `Min Max Min Max`, merge each name with the blanks after it."""
        groups, names = self._rows[above], self._rows[header]
        if above + 1 < header or len(groups) == 1 or len({cell.text for cell in names.values()}) == len(names):
            return False
        for before, column in pairwise(sorted(names)):
            if before in groups:
                groups.setdefault(column, groups[before])
        return True

    def _grid(self, numbers: list[int]) -> list[list[Cell]]:
        """Return these rows, without the columns that they all leave empty."""
        columns = sorted({column for number in numbers for column in self._rows[number]})
        return [[self._rows[number].get(column) or Cell() for column in columns] for number in numbers]

    def _tables(self) -> list[list[int]]:
        """Split the rows into tables, at each header and the title above it."""
        numbers = sorted(self._rows)
        tables = [numbers[:1]] if numbers else []
        for above, row in pairwise(numbers):
            is_title = row > above + 1 and len(set(self._rows[row].values())) == 1 and row + 1 in self._rows
            is_below_title = tables[-1] == [row - 1]
            if not is_below_title and self._is_header(row + is_title, is_set_apart=row > above + 1):
                tables.append([])
            tables[-1].append(row)
        return tables

    def _is_header(self, row: int, *, is_set_apart: bool) -> bool:
        """Whether a row is bold or shaded above a plain one. Where no row is, words above numbers count."""
        if len(set(self._rows[row].values())) == 1 or row + 1 not in self._rows:
            return False
        has_numbers = row in self._rows_with_numbers
        if not (self._bold_rows or self._shaded_rows):
            return is_set_apart and not has_numbers and row + 1 in self._rows_with_numbers
        if is_set_apart:
            return row in self._bold_rows or (row in self._shaded_rows and row + 1 not in self._shaded_rows)
        return row in self._bold_rows and not has_numbers and self._bold_rows.isdisjoint((row - 1, row + 1))

    def _text(self, cell: _Untyped) -> str:
        match value := cell.value:
            case None:
                text = ""
            case bool():
                text = str(value).upper()
            case int() | float():
                text = self._unless_struck(formatted(value, cell.number_format), cell.font)
            case date() | time() | timedelta():
                text = self._unless_struck(date_text(value), cell.font)
            case _:
                runs = [value] if isinstance(value, str) else value
                text = join_runs(self._run(*((r, cell.font) if isinstance(r, str) else (r.text, r.font))) for r in runs)
                text = text and formatted_text(text, cell.number_format)
        return f"{text} [Note: {cell.comment.text}]".strip() if cell.comment else text.strip()

    def _run(self, text: str, font: _Untyped) -> tuple[str, Script]:
        from openpyxl.utils.escape import unescape

        name = getattr(font, "rFont", font.name) or ""  # a run's font names itself otherwise than a cell's
        return self._unless_struck(in_font(unescape(text), name), font), SCRIPTS.get(font.vertAlign, Script.NORMAL)

    def _unless_struck(self, text: str, font: _Untyped) -> str:
        if font.strike:
            self._omissions.add(STRUCK)
        return "" if font.strike else text


def _start_of_table(rows: list[list[Cell]]) -> int:
    """Return how many rows of titles stand above the table. A single column is no table."""
    if len(rows[0]) == 1:
        return len(rows)
    return header_position([cell.text for cell in row] for row in rows) or 0


def _title(row: list[Cell]) -> str:
    return as_paragraph(one_line(" ".join(cell.text for cell in dict.fromkeys(row)))) + "\n"
