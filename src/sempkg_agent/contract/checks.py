"""Models for checking a user's own code against an upgrade."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from sempkg_agent.contract.base import Message, Title
from sempkg_agent.contract.excerpts import Excerpt

MAX_FILES = 50_000

Severity = Literal["breaks", "maybe", "deprecated"]
"""In the order in which the findings of one line are listed."""


class CheckRequest(Message, frozen=True):
    """Source files, and two installed versions of a package that they use."""

    package: Title
    old: Title
    new: Title
    files: dict[Annotated[str, StringConstraints(min_length=1, max_length=4_096)], str] = Field(max_length=MAX_FILES)
    """Each file's text by its path. Its suffix tells the language, and imports between the files are followed."""


class CheckFinding(Message, frozen=True):
    """One line that the upgrade touches."""

    file: str
    line: int
    severity: Severity
    """`maybe` is for what the source cannot decide."""
    name: str
    """What the line uses, by the name that it has in the package."""
    summary: str
    replacement: str | None = None
    """What the package's own deprecation or changelog advises."""
    old: Excerpt | None = None
    new: Excerpt | None = None
    """Its new definition. Of something removed, the changelog's entry, else what used to hold it."""


class CheckReport(Message, frozen=True):
    """Findings come by file and line."""

    package: str
    old: str
    new: str
    findings: list[CheckFinding]
    files_read: int
    uses_read: int
    """How many uses of the package were found, and resolved in both versions."""
    summary: str
    """What was found and read, and what such a check cannot see."""
    warnings: list[str] = []
