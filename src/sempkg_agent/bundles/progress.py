"""How slow work tells whoever is watching how far it has come."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Called with the step's name, the units done, and their total if it is known."""


def silent(step: str, done: int, total: int | None) -> None:
    """The progress of work that nobody watches."""


def tracked(items: Collection[T], step: str, progress: Progress) -> Iterator[T]:
    """`items`, reporting each one as it is taken."""
    for done, item in enumerate(items):
        progress(step, done, len(items))
        yield item
