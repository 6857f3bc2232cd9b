"""What changed between two versions of a package. docs/comparing.md gives the rules and their limits."""

import threading
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.contract.changes import Change, Comparison
from sempkg_agent.retrieval.index import Index

if TYPE_CHECKING:
    from sempkg_agent.retrieval.comparing.survey import Survey

REMEMBERED_COMPARISONS = 4  # each holds the files that differ, and keeps its two bundles open


def compare(old: Index, new: Index, *, path: str | None = None, symbol: str | None = None) -> Comparison:
    """Breaking changes first. `symbol` gives that symbol's own changes, and the changelog entries that name it."""
    from sempkg_agent.retrieval.comparing.focus import focus

    was, now = old.bundle, new.bundle
    changes: list[Change] = []
    warnings = [f"Both sides are {now.label}, so nothing differs. Name two versions."]
    if was.label != now.label:
        memory = _memory(was, now)
        with memory.lock:
            survey = memory.survey()
            changes, warnings = focus(survey, symbol.strip()) if symbol and symbol.strip() else (survey.changes, [])
        warnings = [*_limits(survey), *warnings]
    if path and path.strip():
        changes = [c for c in changes if any(cited and _matches(cited.file, path) for cited in (c.old, c.new))]
        if not changes and not any(_matches(file, path) for file in (*was.texts.paths, *now.texts.paths)):
            warnings.append(f"No file of either version matches {path!r}.")
    return Comparison(package=now.name, old=was.version, new=now.version, changes=changes, warnings=warnings)


class _Memory:
    """Callers that ask at once wait for one survey."""

    def __init__(self, old: Bundle, new: Bundle) -> None:
        self.lock = threading.Lock()
        self._bundles = old, new
        self._survey: Survey | None = None

    def survey(self) -> "Survey":
        from sempkg_agent.retrieval.comparing.survey import Survey

        self._survey = self._survey or Survey(*self._bundles)
        return self._survey


_memory = lru_cache(REMEMBERED_COMPARISONS)(_Memory)


def _limits(survey: "Survey") -> Iterator[str]:
    old, new = survey.old, survey.new
    if survey.is_backward:
        yield f"{new.version} is older than {old.version}: this is a downgrade, which undoes the changelog's entries."
    for bundle in (old, new):
        if bundle in survey.without_symbols:
            yield f"{bundle.label} has no symbols, so only documents and other files are compared."
        elif not bundle.manifest.has_texts:
            yield f"{bundle.label} was built by sempkg and holds parts of files, so re-exports are not followed."
    if not survey.changelog and any(change.kind not in ("docs", "file") for change in survey.changes):
        yield f"{(old if survey.is_backward else new).label} holds no changelog entries between the two versions."


def _matches(file: str, pattern: str) -> bool:
    """A glob over any run of whole parts of the path, in any letter case."""
    glob = pattern.strip().lower().replace("\\", "/").replace("**/", "*").removeprefix("./").strip("/")
    return glob in ("", ".") or fnmatchcase(f"/{file.lower()}/", f"*/{glob}/*")
