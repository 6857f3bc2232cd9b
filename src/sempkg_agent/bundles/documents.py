"""A file as a bundle holds it."""

from dataclasses import dataclass
from functools import cached_property

from sempkg_agent.contract import Kind

MARKDOWN = "markdown"
RST = "rst"
PLAIN = "text"
DATA = "data"
PROSE_LANGUAGES = frozenset({MARKDOWN, RST, PLAIN})


@dataclass(frozen=True)
class Document:
    """One file's whole text. Lines are split at `\\n` only, and counted from 1."""

    path: str
    language: str
    text: str
    locators: tuple[tuple[int, str], ...] = ()
    """Where each page, cell or record begins, as (line, its name), in order."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    @property
    def kind(self) -> Kind:
        if self.language in PROSE_LANGUAGES:
            return "docs"
        return "other" if self.language == DATA else "code"

    def excerpt(self, start: int, end: int) -> str:
        """Lines `start` to `end`, inclusive."""
        return "\n".join(self.lines[start - 1 : end])
