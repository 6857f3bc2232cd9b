"""What changed between two versions of a package. docs/comparing.md gives the rules and their limits."""

import threading
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import ReferenceType, ref

from sempkg_agent.bundles.names import split_reference
from sempkg_agent.contract.changes import Change, Comparison, DiffRequest
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.scope import Packages, resolve_scope

if TYPE_CHECKING:
    from sempkg_agent.diff.differ import Differ

REMEMBERED_COMPARISONS = 4  # each holds the files that differ

_remembering = threading.Lock()


def compare(
    old: Index, new: Index, *, path: str | None = None, symbol: str | None = None, with_other_files: bool = True
) -> Comparison:
    """Breaking changes first. `symbol` gives that symbol's own changes, and the changelog entries that name it.

    Other files are those that hold neither code nor the changelog.
    """
    from sempkg_agent.diff.symbol_diff import focus

    was, now = old.bundle, new.bundle
    changes: list[Change] = []
    warnings = [f"Both sides are {now.label}, so nothing differs. Name two versions."]
    if was.label != now.label:
        survey = _survey(old, new)
        with survey.lock:
            if symbol and symbol.strip():
                changes, warnings = focus(survey, symbol.strip())
            else:
                changes, warnings = [*survey.changes, *(survey.of_other_files if with_other_files else ())], []
            warnings = [*_limits(survey), *warnings]
    if path and path.strip():
        changes = [c for c in changes if any(cited and _matches(cited.file, path) for cited in (c.old, c.new))]
        if not changes and not any(_matches(file, path) for file in (*was.texts.paths, *now.texts.paths)):
            warnings.append(f"No file of either version matches {path!r}.")
    return Comparison(package=now.name, old=was.version, new=now.version, changes=changes, warnings=warnings)


def limits(old: Index, new: Index) -> list[str]:
    """The warnings that any comparison of the two comes with."""
    survey = _survey(old, new)
    with survey.lock:
        return list(_limits(survey))


def _survey(old: Index, new: Index) -> "Differ":
    """Callers that ask at once share one. When an index is replaced, all are forgotten, so its bundle can close."""
    with _remembering:
        return _remembered(*(ref(index, lambda _: _remembered.cache_clear()) for index in (old, new)))


@lru_cache(REMEMBERED_COMPARISONS)
def _remembered(*sides: ReferenceType[Index]) -> "Differ":
    from sempkg_agent.diff.differ import Differ

    return Differ(*(index.bundle for side in sides if (index := side())))


def _limits(survey: "Differ") -> Iterator[str]:
    old, new = survey.old, survey.new
    if survey.is_backward:
        yield f"{new.version} is older than {old.version}: this is a downgrade, which undoes the changelog's entries."
    for bundle in (old, new):
        if bundle in survey.without_symbols:
            yield f"{bundle.label} has no symbols, so only documents and other files are compared."
        elif not bundle.manifest.has_texts:
            yield f"{bundle.label} was built by sempkg and holds parts of files, so re-exports are not followed."
    if not survey.changelog and any(survey.changed.values()):
        yield f"{(old if survey.is_backward else new).label} holds no changelog entries between the two versions."


def _matches(file: str, pattern: str) -> bool:
    """A glob over any run of whole parts of the path, in any letter case."""
    glob = pattern.strip().lower().replace("\\", "/").replace("**/", "*").removeprefix("./").strip("/")
    return glob in ("", ".") or fnmatchcase(f"/{file.lower()}/", f"*/{glob}/*")


def diff_versions(packages: Packages[Index], request: DiffRequest) -> Comparison:
    """A package or a version that is not installed is an error that lists those that are."""
    return compare(
        *sides(packages, request.package, request.old, request.new), path=request.path, symbol=request.symbol
    )


def sides(packages: Packages[Index], package: str, old: str, new: str) -> tuple[Index, Index]:
    name, attached = split_reference(package)
    if attached or not name:
        raise UsageError(
            f"{package!r} is not a package's name alone. Give the name, and the two versions apart from it."
        )
    return resolve_scope(packages, package, old).indexes[0], resolve_scope(packages, package, new).indexes[0]
