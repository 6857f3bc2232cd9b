"""Tables without rules, whose cells only line up.

A file draws nothing for an empty cell, so only its position tells a value's column.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from operator import attrgetter

from sempkg_agent.bundles.readers.grids import Cell
from sempkg_agent.bundles.readers.pdf.boxes import COLUMN_GAP, RIGHT_TO_LEFT, Band, Box, merged, side_by_side

MAX_ROW_GAP = 2.5  # in heights of a line
MAX_LINE_GAP = 0.45  # between the lines of one cell
MAX_LONE_ROWS = 3
TRIAL_ROWS = 4  # by then a table has shown its columns
MAX_HEADER_PHRASES = 60
MIN_COLUMNS = 3  # two are more often a list, or code and its comments
MAX_STRAY_SHARE = 0.25  # of the cells, that may stand under no heading
MIN_FILLED_SHARE = 0.4
MAX_OFF_CENTRE = 0.15  # of the width of the columns that a heading stands over


class AlignedTable:
    """The bands from `start` to `end`, whose cells line up under those of the first."""

    def __init__(self, bands: Sequence[Band], start: int) -> None:
        header, taken = _header(bands[start : start + 2])
        self._rows, self._columns = [header], [replace(cell) for cell in header]
        self.end, kept = start + taken, 1
        for position in range(self.end, len(bands)):
            if len(self._rows) - kept > MAX_LONE_ROWS or (position == start + TRIAL_ROWS and not self._is_wide()):
                break
            band, is_after_title = bands[position], len(self._rows) > kept
            gap = (band.top - bands[position - 1].bottom) / (band.lines[0][0].height or 1)
            cells = self._rejoined(band.cells)
            if not -1 < gap <= MAX_ROW_GAP or not self._fits(cells, is_after_title or gap > 1):
                break
            if len(cells) == 1 and self._continues(cells[0], gap):
                self._rows[-1] = side_by_side([*self._rows[-1], *cells])
            else:
                self._add(cells)
                if len(cells) == 1:
                    continue  # a lone phrase is a row only if the table goes on
            self.end, kept = position + 1, len(self._rows)
        del self._rows[kept:]

    def grid(self) -> list[list[Cell]]:
        """Return the rows, or nothing if they do not make a table.

        A cell under no heading gets a column of its own, so that it is never put under a wrong one.
        """
        if len(self._rows) == 1 or not self._is_wide():
            return []
        cells = [cell for row in self._rows for cell in row]
        strays = [cell for cell in cells if not _places(self._columns, cell)]
        columns = sorted([*self._columns, *side_by_side(strays)], key=attrgetter("left"))
        is_full = len(cells) >= MIN_FILLED_SHARE * len(columns) * len(self._rows)
        if not is_full or len(strays) > MAX_STRAY_SHARE * len(cells):
            return []
        grid = [[Cell() for _ in columns] for _ in self._rows]
        for row, boxes in zip(grid, self._rows, strict=True):
            for box in boxes:
                cell = row[_places(columns, box)[0]]
                cell.text = f"{cell.text} {box.text}".lstrip()
        return grid

    def _is_wide(self) -> bool:
        return any(_wide_gaps(row) + 1 >= MIN_COLUMNS for row in self._rows)

    def _rejoined(self, cells: list[Box]) -> list[Box]:
        """Join the cells that stand close together in one column, as the words of a justified line do."""
        joined = cells[:1]
        for cell in cells[1:]:
            is_close = cell.left - joined[-1].right < COLUMN_GAP * cell.height
            if is_close and len(_places(self._columns, both := merged([joined[-1], cell]))) == 1:
                joined[-1] = both
            else:
                joined.append(cell)
        return joined

    def _fits(self, cells: list[Box], is_set_apart: bool) -> bool:
        """Whether each cell has a column of its own. A lone title may span them; a new header ends the table."""
        places = [_places(self._columns, cell) for cell in cells]
        if len(cells) == 1:
            is_title = len(self._rows[-1]) > 1 and cells[0].text[-1] not in ".:"
            return len(places[0]) == 1 or (is_title and bool(places[0]))
        taken = [at for each in places for at in each]
        is_header = is_set_apart and not _has_figures(cells) and any(_has_figures(row[1:]) for row in self._rows[1:3])
        return len(taken) == len(set(taken)) and max(map(len, places)) <= 1 and not is_header

    def _continues(self, cell: Box, gap: float) -> bool:
        """Whether a lone phrase is the next line of the last cell that was drawn."""
        last = self._rows[-1][0 if RIGHT_TO_LEFT.search(cell.text) else -1]
        is_under_it = last.shares_column_with(cell) and len(_places(self._columns, cell)) == 1
        return gap < MAX_LINE_GAP and len(self._rows[-1]) > 1 and is_under_it

    def _add(self, cells: list[Box]) -> None:
        """Add a row, and widen the columns to it. A full row shows them even where no cell is under its heading."""
        self._rows.append(cells)
        places = [_places(self._columns, cell) for cell in cells]
        if len(cells) == len(self._columns) and all(each in ([], [at]) for at, each in enumerate(places)):
            places = [[at] for at in range(len(cells))]
        for cell, each in zip(cells, places, strict=True):
            if each and len(cells) > 1:
                column = self._columns[each[0]]
                column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)


def _header(bands: Sequence[Band]) -> tuple[list[Box], int]:
    """Return the headings, and how many bands they take. One that stands over several joins each of them."""
    for count in (1, 2):
        boxes = [box for band in bands[:count] for line in band.lines for box in line]
        lowest = max(boxes, key=attrgetter("top"))
        leaves = sorted((box for box in boxes if box.is_level_with(lowest)), key=attrgetter("left"))
        if len(boxes) > MAX_HEADER_PHRASES or _has_figures(leaves):
            break
        uppers = side_by_side([box for box in boxes if box not in leaves])
        repeats = len({leaf.text for leaf in leaves}) < len(leaves)
        if 0 < len(uppers) < len(leaves) and (repeats or any(len(_places(leaves, upper)) > 1 for upper in uppers)):
            return _grouped(leaves, uppers), count
    return bands[0].cells, 1


def _grouped(leaves: Sequence[Box], uppers: Sequence[Box]) -> list[Box]:
    """Put each upper heading before the longest run of leaves that it is centred over, or else in its own column."""
    headings = [replace(leaf) for leaf in leaves]
    alone = []
    for upper in uppers:
        nearest = [leaf for leaf in headings if min(uppers, key=lambda each: abs(each.x - leaf.x)) is upper]
        runs = [nearest[start:end] for start, end in combinations(range(len(nearest) + 1), 2)]
        centred = [run for run in runs if abs((span := merged(run)).x - upper.x) < MAX_OFF_CENTRE * span.width]
        for leaf in max(centred, key=len, default=[]):
            leaf.text = f"{upper.text} {leaf.text}"
        alone += [] if centred else [upper]
    return side_by_side([*alone, *headings])


def _wide_gaps(cells: Sequence[Box]) -> int:
    return sum(b.left - a.right > COLUMN_GAP * b.height / (b.text.count("\n") + 1) for a, b in pairwise(cells))


def _has_figures(cells: Sequence[Box]) -> bool:
    return any(cell.text.lstrip("-−+.$(")[:1].isdigit() for cell in cells)


def _places(columns: Sequence[Box], cell: Box) -> list[int]:
    return [at for at, column in enumerate(columns) if column.left <= cell.right and cell.left <= column.right]
