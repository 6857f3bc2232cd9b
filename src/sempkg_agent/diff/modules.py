"""A module's definitions and public names, from the symbols that any parsed language gives."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from sempkg_agent.bundles.code.dialects import ECMA, RUST, C, Dialect
from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, SEPARATOR, Import, Parsed, Symbol
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import INHERITS, SCOPES, Definition, Part
from sempkg_agent.diff.files import File


class Module:
    """The definitions that callers reach under one name: a file, a folder or the whole bundle, by dialect."""

    def __init__(self, key: str, dialect: Dialect, files: list[tuple[File, Parsed]]) -> None:
        self.key = key
        self.dialect = dialect
        self.files = [file for file, _ in files]
        self.imports: list[Import] = [entry for _, parsed in files for entry in parsed.imports]
        self.definitions: dict[str, Definition] = {}
        for file, parsed in files:
            for symbol in _reachable_symbols(parsed):
                self._add(Part(file, symbol))
            for reference in parsed.references:
                if reference.kind in INHERITS and (subclass := self.definitions.get(reference.scope)):
                    subclass.bases.append(reference.path)
        for name, definition in self.definitions.items():
            if dialect is C:
                definition.parts = [part for part in definition.parts if not _is_out_of_line(part)] or definition.parts
            parent, _, own_name = name.rpartition(SEPARATOR)
            if owner := self.definitions.get(parent):
                definition.owner, owner.members[own_name] = owner, definition

    @cached_property
    def top_level(self) -> dict[str, Definition]:
        """The definitions that are not members of a type. A namespace only lengthens the names within it."""
        return {
            name: each
            for name, each in self.definitions.items()
            if each.symbol.kind not in SCOPES and all(owner.symbol.kind in SCOPES for owner in each.owners)
        }

    @cached_property
    def exports(self) -> list[str]:
        """The public names."""
        visible = [each for each in self.top_level.values() if all(map(exports.is_visible, (each, *each.owners)))]
        if self.dialect is ECMA:
            visible = [each for each in visible if _has_export_keyword(each)] or visible
        return [*(each.name for each in visible), *(entry.alias for entry in self.reexports if entry.alias != "*")]

    @cached_property
    def reexports(self) -> list[Import]:
        """The imports that are public by the way they are written, `*` among them."""
        if self.dialect is not RUST:
            return []
        text = self.files[0].document.text
        spans = [found.span() for found in re.finditer(r"^pub use\b[^;]*", text, re.MULTILINE)]
        rows = [range(*(text.count("\n", 0, at) + n for n, at in enumerate(span, 1))) for span in spans]
        return [entry for entry in self.imports if any(entry.line in each for each in rows)]

    def _add(self, part: Part) -> None:
        name = part.symbol.qualified_name
        self.definitions.setdefault(name, Definition(name, self.key, self.dialect, [])).parts.append(part)


def _reachable_symbols(parsed: Parsed) -> Iterator[Symbol]:
    """Yield the symbols that are not local to a function."""
    local: set[str] = set()
    for symbol in parsed.symbols:
        parent = symbol.qualified_name.rpartition(SEPARATOR)[0]
        if parent in local or symbol.kind in CALLABLE_KINDS:
            local.add(symbol.qualified_name)
        if parent not in local:
            yield symbol


def _has_export_keyword(definition: Definition) -> bool:
    line = definition.symbol.start_line
    return bool(re.match(r"\s*export\s|.*\bexports\b", definition.file.document.excerpt(line, line)))


def _is_out_of_line(part: Part) -> bool:
    """Return whether the part only gives a body to what its class declares, as `int Pump::start() {…}` does."""
    return bool(re.match(rf"[^({{]*::\s*{re.escape(part.written_name)}\s*\(", part.code))


def module_key(path: str, dialect: Dialect) -> str:
    """Return the key of a file's module: its path without the suffix, or its folder."""
    file, language = PurePosixPath(path), language_of(path)
    if dialect.module == "bundle":
        return ""
    if dialect.module == "folder" or (language and file.stem in language.family.folder_files):
        return str(file.parent)
    return str(file.with_suffix(""))
