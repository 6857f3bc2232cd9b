"""`Document`, a file's text as a bundle holds it, and the names of document languages."""

from dataclasses import dataclass
from functools import cached_property

from sempkg_agent.contract.excerpts import Kind

MARKDOWN = "markdown"
MDX = "mdx"
RST = "rst"
HTML = "html"
PLAIN = "text"
DATA = "data"
JSON, YAML, CSV = "json", "yaml", "csv"
PDF, WIKI = "pdf", "mediawiki"
WORD, WORKBOOK, SLIDES, NOTEBOOK = "docx", "xlsx", "pptx", "ipynb"
SITE_PAGE = "webpage"
"""The content of a website's page. Any other `HTML` is kept as it is written."""

EXTRACTED_AS_MARKDOWN = frozenset({WORD, WORKBOOK, SLIDES, NOTEBOOK, SITE_PAGE})
EXTRACTED_LANGUAGES = frozenset({PDF, WIKI, *EXTRACTED_AS_MARKDOWN})
PROSE_LANGUAGES = frozenset({MARKDOWN, MDX, RST, HTML, PLAIN, *EXTRACTED_LANGUAGES})
RECORD_LANGUAGES = frozenset({JSON, YAML, CSV})

REFLOWED = " reflowed"
"""Ends the language of a file that was saved without line breaks and was given some. Only white space differs."""

Locator = tuple[int, str]


class UnreadableError(Exception):
    """A file cannot be indexed. The message is the reason, short enough to group files by."""


@dataclass(frozen=True)
class Document:
    """One file's whole text. Lines are split at `\\n` only, and counted from 1."""

    path: str
    language: str
    text: str
    locators: tuple[Locator, ...] = ()
    """Where each page, cell or record begins, as (line, its name), in order."""
    omissions: tuple[str, ...] = ()
    """Why parts of the file are missing from the text. For the report of a build; bundles do not keep it."""
    guessed_encoding: str | None = None
    """The code page that the file was taken to be in, if it is not Unicode. For the report of a build, too."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    @property
    def syntax(self) -> str:
        """The language, whether or not the text was reflowed."""
        return self.language.removesuffix(REFLOWED)

    @property
    def has_own_lines(self) -> bool:
        """Whether line numbers are those of the original file, so that a link may point at them."""
        return self.language not in EXTRACTED_LANGUAGES and not self.language.endswith(REFLOWED)

    @property
    def kind(self) -> Kind:
        if self.syntax in PROSE_LANGUAGES:
            return "docs"
        return "other" if self.syntax == DATA or self.syntax in RECORD_LANGUAGES else "code"

    def excerpt(self, start: int, end: int) -> str:
        """Return lines `start` to `end`, inclusive."""
        return "\n".join(self.lines[start - 1 : end])
