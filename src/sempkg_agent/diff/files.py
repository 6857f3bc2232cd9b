"""File-level comparison: pairing the files of two versions, citing them, and diffing documents by section."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.readers.outline import Heading, outline_of
from sempkg_agent.bundles.texts import held_spans
from sempkg_agent.contract.changes import Change
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.retrieval.evidence import excerpt_of

CITED_LINES = 15  # enough to know a definition or a paragraph by

_LAYOUT = re.compile(r"(?:^|(?<=/))src/(?:main/(?:java|kotlin|scala)/)?|^lib/")
_PYTHON_ROOTS = frozenset({"src", "lib", "python", "source"})

_CONTENT_TOKEN = re.compile(r"[^\W_]+|[<>]=?|[%+]")  # not the marks of a rule, a table or emphasis


class File(NamedTuple):
    """A document with the bundle that holds it."""

    bundle: Bundle
    document: Document

    def cite(self, start: int, end: int, title: str | None = None) -> Excerpt:
        """Return an excerpt of those lines, up to the first that a foreign bundle lacks."""
        bundle, document = self
        end = min(end, len(document.lines))
        start, end = next(held_spans(document, start, end), (start, start))
        return excerpt_of(bundle, document, start, end, title)


def strip_layout(path: str) -> str:
    """Strip a layout folder such as `src/`, so that a path is the same with or without it."""
    return _LAYOUT.sub("", path, count=1)


def python_module_name(key: str, paths: Container[str]) -> str:
    """Return the dotted name of the Python module whose path without the suffix is `key`.

    A bundle holds no empty file, so a folder may be a package though `paths` lacks its `__init__.py`.
    """
    path = PurePosixPath(key)
    packages = [folder for folder in (path, *path.parents) if f"{folder}/__init__.py" in paths]
    root = packages[-1].parent if packages else None
    is_root = root is not None and (root.name in _PYTHON_ROOTS or not root.name.isidentifier())
    return (str(path.relative_to(root)) if root and is_root else strip_layout(key)).replace("/", ".")


def changed_files(
    old: Bundle, new: Bundle, paths: tuple[list[str], list[str]]
) -> Iterator[tuple[File | None, File | None]]:
    """Yield the pairs of files, among each side's `paths`, whose text differs. A side that lacks the file is None."""
    before, after = map(set, paths)
    shifted = {strip_layout(path): path for path in sorted(after - before)}
    pairs = [(path, path if path in after else shifted.pop(strip_layout(path), None)) for path in paths[0]]
    added = sorted(after - {path for _, path in pairs if path})
    for one, other in [*pairs, *((None, path) for path in added)]:
        was = File(old, old.document(one)) if one else None
        now = File(new, new.document(other)) if other else None
        if not (was and now and was.document.text == now.document.text):
            yield was, now


def section_changes(old: File, new: File) -> Iterator[Change]:
    """Yield a change for each section that was added, removed or edited. Rewrapped text is no change."""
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
    """Yield the change of a file that was added or removed, or that has no sections or symbols to compare."""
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
        return _CONTENT_TOKEN.findall("\n".join(self.lines))

    def cite(self, other: "_Section | None" = None) -> Excerpt:
        """Return an excerpt that starts just above the first line that `other` lacks."""
        theirs = set(other.lines) if other else set()
        own = next((row for row, line in enumerate(self.lines) if line.strip() and line not in theirs), 0)
        start = self.start + (max(0, own - 2) if other else own)
        return self.file.cite(start, min(self.end, start + CITED_LINES - 1), self.title)


def _sections(file: File) -> dict[tuple[str, int], _Section]:
    """Return the sections by their own title, so that a new title above them does not change them all."""
    headings = [Heading(1, 0, ""), *outline_of(file.document).headings, Heading(len(file.document.lines) + 1, 0, "")]
    sections, seen = {}, Counter[str]()
    for heading, following in pairwise(headings):
        if following.line > heading.line:
            seen[heading.title] += 1
            sections[heading.title, seen[heading.title]] = _Section(
                file, heading.title, heading.line, following.line - 1
            )
    return sections
