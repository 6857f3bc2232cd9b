"""A cache that is bounded by the size of what it holds."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

ENTRY_CHARS = 1_000  # what an entry counts for beyond its text, so that tiny ones cannot pile up


class Recent(Generic[T]):
    """Forgets what was used longest ago. For use on the event loop only."""

    def __init__(self, max_chars: int) -> None:
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._room = max_chars

    def get(self, key: Hashable) -> T | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Hashable, value: T, chars: int) -> None:
        if key not in self._entries:
            size = chars + len(repr(key)) + ENTRY_CHARS
            self._entries[key] = value, size
            self._room -= size
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1][1]
