"""Computing and ordering all differences between two bundles, once, to be narrowed for each question."""

import re
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import get_args

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, Dialect
from sempkg_agent.bundles.code.languages import dialect_of, only_declares
from sempkg_agent.bundles.names import parse_version
from sempkg_agent.contract.changes import Change, ChangeKind
from sempkg_agent.diff import exports
from sempkg_agent.diff.changelog import entries_between, is_changelog
from sempkg_agent.diff.classify import changes_of
from sempkg_agent.diff.files import File, changed_files, file_change, section_changes
from sempkg_agent.diff.pairing import Pair, PairedCode, Pairing
from sempkg_agent.diff.public_api import PublicApi
from sempkg_agent.diff.resolver import Resolver
from sempkg_agent.diff.symbol_api import SymbolApi
from sempkg_agent.retrieval.roles import Role, role_of

FEW_FILES = 100  # so many changed files are compared in a few seconds, even if only one symbol is asked for
MERGE_THRESHOLD = 8  # more than these, gone with one module, would bury the other changes
MAX_LISTED_NAMES = 100

_KINDS = get_args(ChangeKind)
_IN_MANUAL = re.compile(r"(?:^|/)(?:docs?|documentation|manual)/.*\.(?:mdx?|rst|txt|html?)$", re.IGNORECASE)


FilePair = tuple[File | None, File | None]


class Differ:
    """The differences between two bundles. Each part is computed on first use, by whoever holds `lock`."""

    def __init__(self, old: Bundle, new: Bundle) -> None:
        self.old, self.new = old, new
        self.lock = threading.Lock()
        versions = parse_version(old.version), parse_version(new.version)
        self.is_downgrade = bool(versions[0] and versions[1] and versions[0] > versions[1])
        self.resolvers = Resolver(old), Resolver(new)

    @cached_property
    def without_symbols(self) -> list[Bundle]:
        """The bundles that have no symbols to compare.

        One that was built before its language was parsed has none in its graph, but its files can be parsed now.
        """
        sides = zip((self.old, self.new), self._paths, strict=True)
        return [each for each, paths in sides if not (each.graph.symbol_count or (each.manifest.has_texts and paths))]

    @cached_property
    def changed(self) -> dict[Dialect, list[FilePair]]:
        """The pairs of code files that differ, by dialect."""
        before, after = self._paths
        dialects = {} if self.without_symbols else before | after
        return {d: list(changed_files(self.old, self.new, (before.get(d, []), after.get(d, [])))) for d in dialects}

    @cached_property
    def changelog(self) -> list[Change]:
        """The changelog's entries between the two versions."""
        if not self.is_downgrade:
            return list(entries_between(self.old, self.new))
        return [c.model_copy(update={"old": c.new, "new": None}) for c in entries_between(self.new, self.old)]

    @cached_property
    def changes(self) -> list[Change]:
        """The changes of the code and of the changelog, sorted."""
        return sort_changes([*_symbol_changes(self._all_code), *self.changelog])

    @cached_property
    def other_file_changes(self) -> list[Change]:
        """The changes of files that hold neither code nor the changelog, sorted."""
        changes: list[Change] = []
        before, after = (_other_files(each.bundle, each.files) for each in self.resolvers)
        for was, now in changed_files(self.old, self.new, (before, after)):
            changes += (
                section_changes(was, now) if was and now and now.document.kind == "docs" else file_change(was, now)
            )
        return sort_changes(changes)

    def code_around(self, words: Sequence[str]) -> list[PairedCode]:
        """Pair at least the code that bears on the symbol of that qualified name.

        The rest of a large package is not read.
        """
        if "_all_code" in vars(self) or sum(map(len, self.changed.values())) <= FEW_FILES:
            return self._all_code
        return [self._narrow(dialect, changed, words) for dialect, changed in self.changed.items()]

    @cached_property
    def _paths(self) -> list[dict[Dialect, list[str]]]:
        return [resolver.files for resolver in self.resolvers]

    @cached_property
    def _all_code(self) -> list[PairedCode]:
        return [self._code(dialect, changed) for dialect, changed in self.changed.items()]

    def _narrow(self, dialect: Dialect, changed: list[FilePair], words: Sequence[str]) -> PairedCode:
        """Pair only the files that hold the last word, and those where its enclosing symbol is or was defined."""
        word = re.compile(rf"(?<![\w$]){re.escape(words[-1])}(?![\w$])")
        holding = [
            f for files in changed for f in files if f and words[-1] in f.document.text and word.search(f.document.text)
        ]
        names = set(words)
        for bundle, document in holding:
            top_level = (each for each in bundle.graph.symbols_in(document.path) if each.name == each.qualified_name)
            names.update(
                each.name for each in top_level if word.search(document.excerpt(each.start_line, each.end_line))
            )
        paths = {file.document.path for file in holding}
        paths.update(each.file for side in (self.old, self.new) for name in names for each in side.graph.named(name))
        near = [files for files in changed if any(file and file.document.path in paths for file in files)]
        return self._code(dialect, near, names if dialect is PYTHON else None)

    def _code(self, dialect: Dialect, changed: list[FilePair], names: Collection[str] | None = None) -> PairedCode:
        paths = [{file.document.path for files in changed if (file := files[side])} for side in (0, 1)]
        old, new = (self._api(side, dialect, paths[side]) for side in (0, 1))
        keys = old.modules_to_compare(paths[0], names), new.modules_to_compare(paths[1], names)
        return PairedCode(old, new, Pairing(old, new).pairs(keys, names))

    def _api(self, side: int, dialect: Dialect, changed: set[str]) -> PublicApi:
        resolver = self.resolvers[side]
        if dialect in (PYTHON, ECMA) and self.old.manifest.has_texts and self.new.manifest.has_texts:
            return resolver.python_api if dialect is PYTHON else resolver.ecma_api
        return SymbolApi(resolver.bundle, dialect, resolver.files.get(dialect, []), changed)


def sort_changes(changes: list[Change]) -> list[Change]:
    """Sort changes: breaking ones first, then those that may break, then by kind."""
    return sorted(changes, key=lambda change: (not change.breaking, not change.maybe, _KINDS.index(change.kind)))


def _other_files(bundle: Bundle, compared: Collection[Dialect]) -> list[str]:
    paths = set(bundle.texts.paths)
    return [
        path
        for path in bundle.texts.paths
        if role_of(path, "docs") is Role.DOCS
        and not (dialect_of(path) in compared or is_changelog(path))
        and (_IN_MANUAL.search(path) or exports.is_package_file(path, paths))
    ]


def _symbol_changes(codes: Sequence[PairedCode]) -> list[Change]:
    """Return the symbols' changes, those nearest the package's root first.

    One in both code and typings is listed once.
    """
    found = [change for _, change in sorted((each for code in codes for each in _with_depth(code)), key=_sort_key)]
    reported = {(change.kind, change.name, change.breaking) for change in found if not _is_in_typings(change)}
    return [c for c in found if not (_is_in_typings(c) and (c.kind, c.name, c.breaking) in reported)]


def _sort_key(found: tuple[int, Change]) -> tuple[int, str]:
    return found[0], found[1].name


def _with_depth(code: PairedCode) -> Iterator[tuple[int, Change]]:
    """Yield each change with the depth of its name, merging the many of a module that came or went."""
    grouped = defaultdict[tuple[str, str, str], list[Change]](list)
    for pair in code.pairs:
        for change in () if pair.is_folded else changes_of(pair, code.old, code.new):
            if module := _whole_module(pair, change, code):
                target = code.new.label(pair.found_at.module) if pair.found_at and change.kind == "moved" else ""
                grouped[module, change.kind, target].append(change)
            else:
                yield _depth(pair), change
    for (module, _, target), changes in grouped.items():
        for change in [_merge_changes(module, target, changes)] if len(changes) > MERGE_THRESHOLD else changes:
            yield module.count(".") + 1, change


def _depth(pair: Pair) -> int:
    return _depth(pair.parent_pair) if pair.parent_pair else pair.names[0].count(".")


def _whole_module(pair: Pair, change: Change, code: PairedCode) -> str | None:
    """Return the module that a name came or went with: a Python module that is emptied, or an npm subpath."""
    if code.old.dialect is ECMA and change.kind == "added" and pair.found_at:
        key, side, other = pair.found_at.module, code.new, code.old
    elif change.breaking and change.kind in ("removed", "moved") and pair.lost:
        key, side, other = pair.lost[0].module, code.old, code.new
    else:
        return None
    is_named = change.name.startswith(f"{side.label(key)}.")
    return side.label(key) if is_named and not other.exported(other.counterpart(key)) else None


def _merge_changes(module: str, target: str, changes: list[Change]) -> Change:
    names = [f"`{change.name.removeprefix(f'{module}.')}`" for change in changes]
    outcome = f"moved to `{target}`" if target else f"were {changes[0].kind}"
    listed = ", ".join([*names[:MAX_LISTED_NAMES], "…"][: len(names)])
    summary = f"{len(names)} names of `{module}` {outcome}: {listed}."
    every_name = tuple(name for change in changes for name in change.names or [change.name])
    return changes[0].model_copy(update={"name": module, "summary": summary, "names": every_name})


def _is_in_typings(change: Change) -> bool:
    return any(cited and only_declares(cited.file) for cited in (change.old, change.new))
