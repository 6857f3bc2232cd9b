"""Splitting JSON, YAML and tables into records, and the locators and JSON pointers that cite them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import ceil

from sempkg_agent.bundles.documents import Locator

MAX_DEPTH = 100
MAX_RECORDS = 10_000  # about as many locators as one file gets; past that, neighbours share one
WHOLE_RECORD_CHARS = 900  # a value up to this size is understood best in one piece
OWN_RECORD_CHARS = 200  # a list or a text below this size stays with the fields around it


@dataclass(slots=True)
class Value:
    """Where one value of a record stands, from the line of its key to its last line."""

    key: str
    start: int
    end: int
    is_mapping: bool = False
    members: list["Value"] = field(default_factory=list)


def numbered_locators(noun: str, starts: Sequence[tuple[int, int]]) -> Iterator[Locator]:
    """Yield a locator such as `row 7` for each (line, number), or `rows 7-9` where there are too many."""
    step = ceil(len(starts) / MAX_RECORDS) or 1
    for position in range(0, len(starts), step):
        group = starts[position : position + step]
        (line, first), (_, last) = group[0], group[-1]
        yield line, f"{noun} {first}" if first == last else f"{noun}s {first}-{last}"


def locators_of(roots: Sequence[Value], text: str) -> tuple[Locator, ...]:
    """Return pointers to the parts of a file.

    Where it holds several records, each pointer follows its record's number.
    """
    if len(roots) > MAX_RECORDS:
        return tuple(numbered_locators("record", [(root.start, number) for number, root in enumerate(roots, 1)]))
    splitter = _RecordSplitter(text)
    names: dict[int, str] = {}
    for number, root in enumerate(roots, 1):
        record = f"record {number}" if len(roots) > 1 else ""
        divide = not record or splitter.size(root) > WHOLE_RECORD_CHARS
        for line, pointer in splitter.parts(root, "", root.start) if divide else [(root.start, "")]:
            names.setdefault(line, " ".join(filter(None, (record, pointer))))
    return tuple(sorted(names.items())) if any(names.values()) else ()


def pointer_to(keys: Iterable[str | int]) -> str:
    """Return the JSON pointer of `keys`: `("limits", "mm/s", 0)` is `/limits/mm~1s/0`.

    The whole record is the empty pointer.
    """
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)


def keys_of(pointer: str) -> list[str]:
    """Return the keys in `pointer`. What stands before its first `/`, such as a record's number, is passed over."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


class _RecordSplitter:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._ends = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._min_chars = len(text) // MAX_RECORDS

    def size(self, value: Value) -> int:
        return self._ends[min(value.end, len(self._lines))] - self._ends[value.start - 1]

    def parts(self, value: Value, pointer: str, start: int) -> Iterator[Locator]:
        """Yield the locators within `value`.

        Members that can stand alone get their own pointer; each run of the others gets `pointer`.
        """
        in_run = False
        for position, member in enumerate(value.members):
            line = self._with_comment(member.start, value.members[position - 1].end) if position else start
            if self._stands_alone(value.members, position):
                inner, in_run = pointer + pointer_to([member.key]), False
                if member.members and self.size(member) > WHOLE_RECORD_CHARS:
                    yield from self.parts(member, inner, line)
                else:
                    yield line, inner
            elif not in_run:
                in_run = True
                yield line, pointer

    def _stands_alone(self, members: list[Value], position: int) -> bool:
        member = members[position]
        shares_a_line = (position > 0 and members[position - 1].end >= member.start) or (
            position + 1 < len(members) and members[position + 1].start <= member.end
        )
        min_chars = 0 if member.is_mapping and member.members else OWN_RECORD_CHARS
        return not shares_a_line and self.size(member) > max(min_chars, self._min_chars)

    def _with_comment(self, line: int, taken: int) -> int:
        while line - 1 > taken and self._lines[line - 2].lstrip().startswith(("#", "//")):
            line -= 1
        return line
