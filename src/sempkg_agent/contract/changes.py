"""Models for the changes between two versions of a package."""

from typing import Literal

from pydantic import Field

from sempkg_agent.contract.base import Message, Title
from sempkg_agent.contract.excerpts import Excerpt

ChangeKind = Literal[
    "removed", "deprecated", "signature", "value", "added", "moved", "body", "changelog", "annotation", "docs", "file"
]
"""In the order in which changes are listed. `body` is given only for a symbol that was asked for."""


class DiffRequest(Message, frozen=True):
    """Two installed versions of one package."""

    package: Title
    old: Title
    new: Title
    path: str | None = Field(None, max_length=4_096)
    """A glob, a folder or the ending of a path. Only changes cited in such files are given."""
    symbol: str | None = Field(None, max_length=300)
    """A bare or dotted name. Only its changes are given, with its diff and the changelog entries that name it."""


class Change(Message, frozen=True):
    """One difference, cited in each version where it stands."""

    kind: ChangeKind
    breaking: bool
    """Whether code that used the old version in the ordinary way may now fail, or get another default."""
    name: str
    """A symbol's dotted name, a section's title, a file's path, or the release of a changelog entry."""
    summary: str
    maybe: bool = False
    """Whether it may break callers, though the source cannot tell. Such a change is not `breaking`."""
    names: tuple[str, ...] = ()
    """Every name that it is about, where there are several: those of one symbol, or those that went with a module."""
    old: Excerpt | None = None
    new: Excerpt | None = None
    diff: str | None = None
    """The unified diff of a symbol that was asked for, on the first of its changes."""


class Comparison(Message, frozen=True):
    """Breaking changes come first."""

    package: str
    old: str
    new: str
    changes: list[Change]
    warnings: list[str] = []
