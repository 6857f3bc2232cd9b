"""Tables whose cells are divided by rules. Where a rule is missing, the cells on both sides are one."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from sempkg_agent.bundles.readers.grids import Cell
from sempkg_agent.bundles.readers.pdf.boxes import COLUMN_GAP, Box, Line, text_of
from sempkg_agent.bundles.readers.pdf.rules import Rule, Rules, snapped

MAX_RULES = 600  # a page with more is a drawing
MIN_FILLED_SHARE = 0.2  # of the cells; with fewer it is a chart
MAX_DIVIDED_SHARE = 0.3  # of the lines in cells, that may have a gap as wide as between columns
MAX_PARTS = 3  # a header, a body and a total, of a table that has no rule under each row
MAX_MEAN_WORDS = 6  # to a line, in such a body; with more it is a framed page

_FIGURE = re.compile(r"[-−+±<>≤≥$€£(]?\.?\d")

_Slot = tuple[int, int]


def lattices(rules: Rules) -> Iterator["Lattice"]:
    """Yield each set of rules that touch one another and divide something into columns."""
    if len(rules.upright) + len(rules.level) > MAX_RULES:
        return
    groups = [Rules([rule], []) for rule in rules.upright]
    for level in rules.level:
        touched = [g for g in groups if any(level.reaches(each.at) and each.reaches(level.at) for each in g.upright)]
        if touched:
            groups = [group for group in groups if group not in touched]
            upright, others = ([rule for side in sides for rule in side] for sides in zip(*touched, strict=True))
            groups.append(Rules(upright, [*others, level]))
    yield from (lattice for group in groups if group.level and (lattice := Lattice(group)).width > 1)


class Lattice:
    """The rows and columns that rules mark out, and the words that stand in them."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._xs, self._ys = _edges(rules.upright, rules.level), _edges(rules.level, rules.upright)
        self.width = len(self._xs) - 1

    def holds(self, word: Box) -> bool:
        return self._ys[0] < word.y < self._ys[-1] and self._xs[0] < word.x < self._xs[-1]

    def grid(self, lines: Sequence[Line]) -> list[list[Cell]]:
        """Return the table that these words make, or nothing if they make none."""
        ys, level = self._ys, self._rules.level
        owners = self._owners(ys, level)
        contents = self._contents(lines, ys, owners)
        if between := [y for row in range(len(ys) - 1) for y in self._unruled_rows(contents, row)]:
            ys, level = sorted([*ys, *between]), [*level, *(Rule(y, self._xs[0], self._xs[-1]) for y in between)]
            owners = self._owners(ys, level)
            contents = self._contents(lines, ys, owners)
        rows, columns = ({slot[axis] for slot in contents} for axis in (0, 1))
        if min(len(rows), len(columns)) <= 1 or len(contents) < MIN_FILLED_SHARE * len(set(owners.values())):
            return []
        parts = [line for cell in contents.values() for line in cell]
        if sum(map(_has_wide_gap, parts)) > MAX_DIVIDED_SHARE * len(parts):
            return []  # the rules part only groups of columns
        cells = {slot: Cell("\n".join(map(text_of, contents.get(slot, ())))) for slot in set(owners.values())}
        return [[cells[owners[row, column]] for column in range(self.width)] for row in sorted(rows)]

    def _owners(self, ys: list[float], level: list[Rule]) -> dict[_Slot, _Slot]:
        """Map each slot to the first slot of the merged cell that it belongs to."""
        lefts, tops = _by_edge(self._rules.upright, self._xs), _by_edge(level, ys)
        owners: dict[_Slot, _Slot] = {}
        for row, (top, bottom) in enumerate(pairwise(ys)):
            for column, (left, right) in enumerate(pairwise(self._xs)):
                if column and not _covers(lefts[column], (top + bottom) / 2):
                    owners[row, column] = owners[row, column - 1]
                elif row and not _covers(tops[row], (left + right) / 2):
                    owners[row, column] = owners[row - 1, column]
                else:
                    owners[row, column] = row, column
        return owners

    def _contents(self, lines: Sequence[Line], ys: list[float], owners: dict[_Slot, _Slot]) -> dict[_Slot, list[Line]]:
        contents = defaultdict(list)
        for line in lines:
            for slot, words in groupby(
                line, lambda w: owners[bisect_left(ys, w.y) - 1, bisect_left(self._xs, w.x) - 1]
            ):
                contents[slot].append(list(words))
        return contents

    def _unruled_rows(self, contents: dict[_Slot, list[Line]], row: int) -> Iterator[float]:
        """Yield where the rows part, if the space between two rules holds several: figures stand above figures."""
        cells = [contents.get((row, column), []) for column in range(self.width)]
        cells = [[line for line in cell if line[0].y < self._ys[row + 1]] for cell in cells]
        if sum(len(cell) > 1 for cell in cells) <= 1:
            return
        has_figures = sum(sum(bool(_FIGURE.match(line[0].text)) for line in cell) > 1 for cell in cells) > 1
        is_body = len(self._ys) - 1 <= MAX_PARTS < len(cells[0]) and sum(map(len, cells[0])) < MAX_MEAN_WORDS * len(
            cells[0]
        )
        if has_figures or is_body:
            starts = sorted(
                ((line[0], column) for column, cell in enumerate(cells) for line in cell), key=lambda each: each[0].y
            )
            for (above, _), (word, _) in pairwise(starts):
                columns = {column for other, column in starts if other.is_level_with(word)}
                if not word.is_level_with(above) and (len(columns) > 1 or 0 in columns):
                    yield (above.y + word.y) / 2


def _has_wide_gap(line: Line) -> bool:
    return any(word.left - before.right > COLUMN_GAP * word.height for before, word in pairwise(line))


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Return where the rules stand, with the two ends of those that cross them, as a table may have no frame."""
    ends = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return sorted(set(snapped([*ends, *(rule.at for rule in rules)]).values()))


def _by_edge(rules: list[Rule], edges: list[float]) -> dict[int, list[Rule]]:
    found = defaultdict(list)
    for rule in rules:
        found[bisect_right(edges, rule.at) - 1].append(rule)
    return found


def _covers(rules: list[Rule], place: float) -> bool:
    return any(rule.start <= place <= rule.end for rule in rules)
