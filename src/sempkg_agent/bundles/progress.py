"""Progress callbacks for slow work."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Called with the step's name, the units done, and their total if it is known."""


def silent(step: str, done: int, total: int | None) -> None:
    """Ignore a progress report."""


def tracked(items: Collection[T], step: str, progress: Progress) -> Iterator[T]:
    """Yield `items`, reporting progress as each one is taken."""
    for done, item in enumerate(items):
        progress(step, done, len(items))
        yield item
