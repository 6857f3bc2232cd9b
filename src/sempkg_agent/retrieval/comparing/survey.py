"""All that differs between two bundles. It is worked out once, and narrowed for each question."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, get_args

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.languages import only_declares
from sempkg_agent.bundles.code.symbols import Parsed
from sempkg_agent.bundles.names import parse_version
from sempkg_agent.contract.changes import Change, ChangeKind
from sempkg_agent.retrieval.comparing import definitions, exports
from sempkg_agent.retrieval.comparing.changelog import entries_between, is_changelog
from sempkg_agent.retrieval.comparing.dialects import C, Dialect, dialect_of
from sempkg_agent.retrieval.comparing.files import File, differing
from sempkg_agent.retrieval.comparing.pairing import Pair, Pairing
from sempkg_agent.retrieval.comparing.sections import file_change, section_changes
from sempkg_agent.retrieval.comparing.surface import Surface
from sempkg_agent.retrieval.comparing.verdicts import changes_of
from sempkg_agent.retrieval.roles import Role, role_of

_KINDS = get_args(ChangeKind)
_HEADER = re.compile(r"\.(?:h|hh|hpp|hxx|h\+\+)$", re.IGNORECASE)
_IN_MANUAL = re.compile(r"(?:^|/)(?:docs?|documentation|manual)/.*\.(?:mdx?|rst|txt|html?)$", re.IGNORECASE)


class Code(NamedTuple):
    """Both versions' code in one dialect."""

    old: Surface
    new: Surface
    pairs: list[Pair]


class Survey:
    def __init__(self, old: Bundle, new: Bundle) -> None:
        self.old, self.new = old, new
        self._parsed: dict[tuple[str, str], Parsed] = {}
        versions = parse_version(old.version), parse_version(new.version)
        self.is_backward = bool(versions[0] and versions[1] and versions[0] > versions[1])
        self.without_symbols = [bundle for bundle in (old, new) if not _has_symbols(bundle)]
        self.code = [] if self.without_symbols else list(self._code())
        self.changelog = list(self._changelog())
        self.changes = in_order([*self._of_symbols(), *self.changelog, *self._of_other_files()])
        self._parsed.clear()

    def _code(self) -> Iterator[Code]:
        before, after = _code_files(self.old), _code_files(self.new)
        for dialect in {**before, **after}:
            paths = before.get(dialect, []), after.get(dialect, [])
            files = list(differing(self.old, self.new, paths))
            old, new = (
                Surface(
                    bundle, dialect, paths[side], {f.document.path for pair in files if (f := pair[side])}, self._read
                )
                for side, bundle in enumerate((self.old, self.new))
            )
            yield Code(old, new, Pairing(old, new).pairs())

    def _read(self, file: File) -> Parsed:
        """A file that is the same in both versions is parsed once."""
        if not file.bundle.manifest.has_texts:
            return definitions.read(file)
        if (key := (file.document.path, file.document.text)) not in self._parsed:
            self._parsed[key] = definitions.read(file)
        return self._parsed[key]

    def _of_symbols(self) -> Iterator[Change]:
        """What both the code and its typings show is told once, from the code."""
        found = [
            change
            for old, new, pairs in self.code
            for pair in pairs
            if not pair.is_folded
            for change in changes_of(pair, old, new)
        ]
        told = {(change.kind, change.name, change.breaking) for change in found if not _is_in_typings(change)}
        kept = [c for c in found if not (_is_in_typings(c) and (c.kind, c.name, c.breaking) in told)]
        yield from sorted(kept, key=lambda change: change.name)

    def _changelog(self) -> Iterator[Change]:
        if not self.is_backward:
            return entries_between(self.old, self.new)
        return (c.model_copy(update={"old": c.new, "new": None}) for c in entries_between(self.new, self.old))

    def _of_other_files(self) -> Iterator[Change]:
        for was, now in differing(self.old, self.new, (_other_files(self.old), _other_files(self.new))):
            if was and now and now.document.kind == "docs":
                yield from section_changes(was, now)
            else:
                yield from file_change(was, now)


def in_order(changes: list[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (not change.breaking, _KINDS.index(change.kind)))


def _has_symbols(bundle: Bundle) -> bool:
    """One that was built before its language was parsed has none in its graph, but its files can be parsed now."""
    return bool(bundle.graph.symbol_count or (bundle.manifest.has_texts and _code_files(bundle)))


def _is_in_typings(change: Change) -> bool:
    return any(cited and only_declares(cited.file) for cited in (change.old, change.new))


def _code_files(bundle: Bundle) -> dict[Dialect, list[str]]:
    """Where C and C++ have headers, those alone say what is offered."""
    files, paths = defaultdict[Dialect, list[str]](list), set(bundle.texts.paths)
    for path in bundle.texts.paths:
        dialect = dialect_of(path)
        is_unreachable = dialect and dialect.module == "bundle" and exports.is_hidden(path)
        if dialect and not is_unreachable and exports.is_the_packages_own(path, paths):
            files[dialect].append(path)
    if headers := [path for path in files.get(C, ()) if _HEADER.search(path)]:
        files[C] = headers
    return files


def _other_files(bundle: Bundle) -> list[str]:
    paths = set(bundle.texts.paths)
    return [
        path
        for path in bundle.texts.paths
        if role_of(path, "docs") is Role.DOCS
        and not (dialect_of(path) or is_changelog(path))
        and (_IN_MANUAL.search(path) or exports.is_the_packages_own(path, paths))
    ]
