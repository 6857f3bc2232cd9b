"""Changes to what is not code: the sections of documents, and other files as wholes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sempkg_agent.bundles.readers.outline import Heading, outline_of
from sempkg_agent.contract.changes import Change
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff.files import CITED_LINES, File

_SAID = re.compile(r"[^\W_]+|[<>]=?|[%+]")  # not the marks of a rule, a table or emphasis


class _Section(NamedTuple):
    file: File
    title: str
    start: int
    end: int

    @property
    def lines(self) -> list[str]:
        return self.file.document.lines[self.start - 1 : self.end]

    @property
    def words(self) -> list[str]:
        return _SAID.findall("\n".join(self.lines))

    def cite(self, other: "_Section | None" = None) -> Excerpt:
        """From just above its first line that `other` lacks."""
        theirs = set(other.lines) if other else set()
        own = next((row for row, line in enumerate(self.lines) if line.strip() and line not in theirs), 0)
        start = self.start + (max(0, own - 2) if other else own)
        return self.file.cite(start, min(self.end, start + CITED_LINES - 1), self.title)


def section_changes(old: File, new: File) -> Iterator[Change]:
    """Text that was only wrapped anew is no change."""
    before, after = _sections(old), _sections(new)
    path = new.document.path
    for key in {**after, **before}:
        was, now = before.get(key), after.get(key)
        if (was and now and was.lines == now.lines) or (was.words if was else []) == (now.words if now else []):
            continue
        title = key[0]
        verb = "changed" if was and now else "was removed" if was else "was added"
        yield Change(
            kind="docs",
            breaking=False,
            name=title or path,
            summary=f"The section “{title}” of {path} {verb}." if title else f"The text of {path} {verb}.",
            old=was.cite(now) if was else None,
            new=now.cite(was) if now else None,
        )


def file_change(old: File | None, new: File | None) -> Iterator[Change]:
    """A whole file that came or went, or one that has neither sections nor symbols to compare."""
    was, now = (_Section(file, "", 1, len(file.document.lines)) if file else None for file in (old, new))
    if (either := now or was) and not (old and new and old.document.text.split() == new.document.text.split()):
        document = either.file.document
        yield Change(
            kind="docs" if document.kind == "docs" else "file",
            breaking=False,
            name=document.path,
            summary=f"{document.path} {'changed' if was and now else 'was removed' if was else 'was added'}.",
            old=was.cite(now) if was else None,
            new=now.cite(was) if now else None,
        )


def _sections(file: File) -> dict[tuple[str, int], _Section]:
    """By their own title, so that a new title above them does not change them all."""
    headings = [Heading(1, 0, ""), *outline_of(file.document).headings, Heading(len(file.document.lines) + 1, 0, "")]
    sections, seen = {}, Counter[str]()
    for heading, following in pairwise(headings):
        if following.line > heading.line:
            seen[heading.title] += 1
            sections[heading.title, seen[heading.title]] = _Section(
                file, heading.title, heading.line, following.line - 1
            )
    return sections
