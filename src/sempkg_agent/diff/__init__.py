"""Comparing two versions of a package. docs/guides/comparing.md gives the rules and their limits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING
from weakref import ReferenceType, ref

from sempkg_agent.bundles.names import split_reference
from sempkg_agent.contract.changes import Change, Comparison, DiffRequest
from sempkg_agent.errors import UsageError
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.scope import Packages, resolve_scope

if TYPE_CHECKING:
    from sempkg_agent.diff.differ import Differ

CACHED_COMPARISONS = 4  # each holds the files that differ

_cache_lock = threading.Lock()
_differs: dict[tuple[int, int], tuple["Differ", list[ReferenceType[Index]]]] = {}  # the last used comes last


def compare(
    old: Index, new: Index, *, path: str | None = None, symbol: str | None = None, with_other_files: bool = True
) -> Comparison:
    """Return the changes from `old` to `new`, breaking ones first.

    `symbol` gives that symbol's own changes, and the changelog entries that name it. Other files are those that hold
    neither code nor the changelog.
    """
    from sempkg_agent.diff.symbol_diff import diff_symbol

    was, now = old.bundle, new.bundle
    changes: list[Change] = []
    warnings = [f"Both sides are {now.label}, so nothing differs. Name two versions."]
    if was.label != now.label:
        with comparing(old, new) as differ:
            if symbol and symbol.strip():
                changes, warnings = diff_symbol(differ, symbol.strip())
            else:
                changes, warnings = [*differ.changes, *(differ.other_file_changes if with_other_files else ())], []
            warnings = [*_warnings(differ), *warnings]
    if path and path.strip():
        changes = [c for c in changes if any(cited and _matches_glob(cited.file, path) for cited in (c.old, c.new))]
        if not changes and not any(_matches_glob(file, path) for file in (*was.texts.paths, *now.texts.paths)):
            warnings.append(f"No file of either version matches {path!r}.")
    return Comparison(package=now.name, old=was.version, new=now.version, changes=changes, warnings=warnings)


def comparison_warnings(old: Index, new: Index) -> list[str]:
    """Return the warnings that any comparison of the two comes with."""
    with comparing(old, new) as differ:
        return list(_warnings(differ))


def diff_versions(packages: Packages[Index], request: DiffRequest) -> Comparison:
    """Compare the two versions that `request` names.

    A package or a version that is not installed is an error that lists those that are.
    """
    return compare(
        *resolve_versions(packages, request.package, request.old, request.new), path=request.path, symbol=request.symbol
    )


def resolve_versions(packages: Packages[Index], package: str, old: str, new: str) -> tuple[Index, Index]:
    """Return the indexes of two installed versions of `package`."""
    name, attached = split_reference(package)
    if attached or not name:
        raise UsageError(
            f"{package!r} is not a package's name alone. Give the name, and the two versions apart from it."
        )
    return resolve_scope(packages, package, old).indexes[0], resolve_scope(packages, package, new).indexes[0]


@contextmanager
def comparing(old: Index, new: Index) -> Iterator["Differ"]:
    """Yield the cached differ of two indexes, which concurrent callers use in turn.

    When an index is replaced, its differs are dropped so that its bundle can close.
    """
    from sempkg_agent.diff.differ import Differ

    key = id(old), id(new)
    with _cache_lock:
        cached = _differs.pop(key, None)
        if not cached:
            watchers = [ref(index, lambda _: _differs.pop(key, None)) for index in (old, new)]
            cached = Differ(old.bundle, new.bundle), watchers
        differ, _ = _differs[key] = cached
        for oldest in list(_differs)[:-CACHED_COMPARISONS]:
            _differs.pop(oldest, None)
    with differ.lock:
        yield differ


def _warnings(differ: "Differ") -> Iterator[str]:
    old, new = differ.old, differ.new
    if differ.is_downgrade:
        yield f"{new.version} is older than {old.version}: this is a downgrade, which undoes the changelog's entries."
    for bundle in (old, new):
        if bundle in differ.without_symbols:
            yield f"{bundle.label} has no symbols, so only documents and other files are compared."
        elif not bundle.manifest.has_texts:
            yield f"{bundle.label} was built by sempkg and holds parts of files, so re-exports are not followed."
    if not differ.changelog and any(differ.changed.values()):
        yield f"{(old if differ.is_downgrade else new).label} holds no changelog entries between the two versions."


def _matches_glob(file: str, pattern: str) -> bool:
    """Return whether the glob matches any run of whole parts of the path, in any letter case."""
    glob = pattern.strip().lower().replace("\\", "/").replace("**/", "*").removeprefix("./").strip("/")
    return glob in ("", ".") or fnmatchcase(f"/{file.lower()}/", f"*/{glob}/*")
