"""Models for excerpts of files, and for the search and source requests that return them."""

from typing import Literal

from pydantic import Field

from sempkg_agent.contract.base import Label, Message, Question, Title

MAX_HITS = 100
Kind = Literal["code", "docs", "symbol", "other"]


class SearchRequest(Message, frozen=True):
    """A search for passages, without an answer."""

    query: Question
    package: Label | None = None
    """`name` or `name@version`. Default: every package."""
    version: Label | None = None
    """Default: each package's locked version, else its newest stable one."""
    limit: int = Field(10, ge=1, le=MAX_HITS)
    deep: bool = False
    """Rerank with the cross-encoder: slower, and better on questions in plain words."""


class SourceRequest(Message, frozen=True):
    """Lines of one file; by default, all."""

    package: Title
    version: Label | None = None
    file: str = Field(max_length=4_096)
    start_line: int | None = Field(None, ge=1)
    end_line: int | None = Field(None, ge=1)
    """Beyond the file's end means its end."""
    digest: Label | None = None
    """A finding's. The request is refused if the bundle has changed since."""


class Excerpt(Message, frozen=True):
    """Some lines of one file of one bundle."""

    package: str
    version: str
    file: str
    """Relative to the root of the bundle's source."""
    start_line: int
    end_line: int
    kind: Kind
    symbol: str | None = None
    """The enclosing symbol, or the path of headings."""
    snippet: str
    url: str | None = None
    """A link to these lines upstream."""
    locator: str | None = None
    """A PDF page, a notebook cell or a JSON pointer."""

    @property
    def label(self) -> str:
        """`package@version`."""
        return f"{self.package}@{self.version}"

    @property
    def citation(self) -> str:
        """`package@version path:lines`."""
        lines = self.start_line if self.start_line == self.end_line else f"{self.start_line}-{self.end_line}"
        return f"{self.label} {self.file}:{lines}"


class Source(Excerpt, frozen=True):
    """Lines that were asked for by their place."""

    digest: str
    language: str
    total_lines: int


class Hit(Excerpt, frozen=True):
    """A passage that a search found."""

    score: float
    """Comparable only within one search."""


class SearchResponse(Message, frozen=True):
    """Hits, best first."""

    hits: list[Hit]
    elapsed_ms: float
    warnings: list[str] = []
