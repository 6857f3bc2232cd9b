"""Finding a table among the bands of a page.

A file draws nothing for an empty cell, so only its position tells a value's column.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

from sempkg_agent.bundles.readers.grids import Cell
from sempkg_agent.bundles.readers.pdf.boxes import RIGHT_TO_LEFT, Band, Box, rules_across, side_by_side

MAX_ROW_GAP = 2.5  # in heights of a line
MAX_LINE_GAP = 0.45  # between the lines of one cell
MAX_HEADER_PHRASES = 60
MIN_UNRULED_COLUMNS = 3  # two are more often a list, or code and its comments
MAX_STRAY_SHARE = 0.25  # of the cells of a table without rules, that may stand under no heading

_LEADER = re.compile(r"(?:\. ?){5}")


class Table:
    """The bands from `start` on whose cells line up under those of the first."""

    def __init__(self, bands: Sequence[Band], start: int, rules: Callable[[], list[Box]]) -> None:
        self._rules, self._is_ruled = rules, False
        header, taken = self._header(bands[start : start + 2])
        self._rows, self._columns = [header], [replace(cell) for cell in header]
        self.end, kept = start + taken, 1
        for position in range(self.end, len(bands)):
            band = bands[position]
            gap = (band.top - bands[position - 1].bottom) / (band.lines[0][0].height or 1)
            cells = self._between_rules(band.cells)
            if not -1 < gap <= MAX_ROW_GAP or not self._fits(cells):
                break
            if len(cells) == 1 and self._continues(cells[0], gap):
                self._rows[-1] = side_by_side([*self._rows[-1], *cells])
            else:
                self._add(cells)
                if len(cells) == 1 and cells[0] is band.cells[0]:
                    continue  # a lone phrase is a row only if rules enclose it or the table goes on
            self.end, kept = position + 1, len(self._rows)
        del self._rows[kept:]

    def grid(self) -> list[list[Cell]]:
        """Return the rows, or nothing if they do not make a table.

        A cell under no heading gets a column of its own, so that it is never put under a wrong one.
        """
        cells = [cell for row in self._rows for cell in row]
        strays = [cell for cell in cells if not _places(self._columns, cell)]
        columns = sorted([*self._columns, *side_by_side(strays)], key=attrgetter("left"))
        is_regular = len(columns) >= MIN_UNRULED_COLUMNS and len(strays) <= MAX_STRAY_SHARE * len(cells)
        is_listing = cells[0].text.isdigit() or any(_LEADER.search(cell.text) for cell in cells)  # code, or contents
        if sum(len(row) > 1 for row in self._rows) <= 1 or not (self._is_ruled or (is_regular and not is_listing)):
            return []
        grid = [[Cell() for _ in columns] for _ in self._rows]
        for row, boxes in zip(grid, self._rows, strict=True):
            for box in boxes:
                places = _places(columns, box)
                merged = Cell(" ".join(filter(None, (row[places[0]].text, box.text))))
                for at in places if self._is_ruled else places[:1]:
                    row[at] = merged
        return grid

    def _header(self, bands: Sequence[Band]) -> tuple[list[Box], int]:
        """Return the headings, and how many bands they take. One that stands over several joins each of them."""
        for count in (1, 2):
            lines = [line for band in bands[:count] for line in band.lines]
            boxes = [box for line in lines for box in self._between_rules(list(line))]
            if len(boxes) > MAX_HEADER_PHRASES:
                break
            groups = [box for box in boxes if _stands_over_several(box, boxes)]
            leaves = side_by_side([box for box in boxes if box not in groups])
            if groups and (count == 1 or len(bands[-1].cells) < len(leaves)):
                above = [[group.text for group in groups if group.shares_column_with(leaf)] for leaf in leaves]
                return [
                    replace(leaf, text=" ".join([*a, leaf.text])) for leaf, a in zip(leaves, above, strict=True)
                ], count
        return self._between_rules(bands[0].cells), 1

    def _between_rules(self, cells: list[Box]) -> list[Box]:
        """Widen the cells to the rules around them, if rules divide the row."""
        edges = rules_across(self._rules(), max(cells, key=attrgetter("top")))
        places = [bisect_left(edges, (cell.left + cell.right) / 2) for cell in cells]
        if len(set(places)) == 1 and not (len(cells) == 1 and self._is_ruled):
            return cells
        self._is_ruled = True
        return side_by_side(
            [
                Box(cell.text, edges[at - 1] + 1, cell.top, edges[at] - 1, cell.bottom) if 0 < at < len(edges) else cell
                for at, cell in zip(places, cells, strict=True)
            ]
        )

    def _fits(self, cells: list[Box]) -> bool:
        """Whether no two cells share a column. Only rules can show that a cell spans several."""
        places = [_places(self._columns, cell) for cell in cells]
        taken = [at for each in places for at in each]
        may_span = self._is_ruled and len(cells) > 1
        is_placed = len(cells) > 1 or bool(taken)
        return is_placed and len(taken) == len(set(taken)) and (may_span or max(map(len, places)) <= 1)

    def _continues(self, cell: Box, gap: float) -> bool:
        """Whether a lone phrase is the next line of the last cell that was drawn."""
        last = self._rows[-1][0 if RIGHT_TO_LEFT.search(cell.text) else -1]
        return gap < MAX_LINE_GAP and len(self._rows[-1]) > 1 and last.shares_column_with(cell)

    def _add(self, cells: list[Box]) -> None:
        """Add a row, and widen the columns to it. A full row shows them even where no cell is under its heading."""
        self._rows.append(cells)
        places = [_places(self._columns, cell) for cell in cells]
        if len(cells) == len(self._columns) and all(each in ([], [at]) for at, each in enumerate(places)):
            places = [[at] for at in range(len(cells))]
        for cell, each in zip(cells, places, strict=True):
            if len(each) == 1 and len(cells) > 1:
                column = self._columns[each[0]]
                column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)


def _stands_over_several(box: Box, others: Sequence[Box]) -> bool:
    below = [other for other in others if other.top > box.top + box.height / 2 and other.shares_column_with(box)]
    return any(left.right <= right.left and left.is_level_with(right) for left, right in pairwise(below))


def _places(columns: Sequence[Box], cell: Box) -> list[int]:
    return [at for at, column in enumerate(columns) if column.left <= cell.right and cell.left <= column.right]
