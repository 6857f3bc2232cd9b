"""A module's definitions, and those of its names that are public."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, RUST, C, Dialect
from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.code.symbols import SEPARATOR, Import, Parsed
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import ATTRIBUTE, INHERITS, SCOPES, Definition, Part, reachable_symbols
from sempkg_agent.diff.files import File


class Module:
    """The definitions that callers reach under one name: a file, a folder or the whole bundle, by dialect."""

    def __init__(self, key: str, dialect: Dialect, files: list[tuple[File, Parsed]]) -> None:
        self.key = key
        self.dialect = dialect
        self.files = [file for file, _ in files]
        self.imports: list[Import] = [entry for _, parsed in files for entry in parsed.imports]
        self.imports += exports.ecma_star_exports(self.files[0].document) if dialect is ECMA else []
        self.definitions: dict[str, Definition] = {}
        for file, parsed in files:
            for symbol in reachable_symbols(file, parsed, dialect):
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
    def exports(self) -> dict[str, str]:
        """Each public name, with the name that it has within the module."""
        visible = [
            each
            for each in self.top_level.values()
            if all(map(exports.is_visible, (each, *each.owners))) or self.dialect is ECMA
        ]
        document = self.files[0].document
        if self.dialect is ECMA:
            exported = exports.ecma_exports(document, visible)
            return exported | {e.alias: e.name for e in self.imports if e.name and not e.module}  # the default
        names = [each.name for each in visible]
        if self.dialect is PYTHON:
            listed, is_all = exports.python_all(document.text)
            names = listed if is_all else names + listed
        return {name: name for name in [*names, *(entry.alias for entry in self.reexports if entry.alias != "*")]}

    @cached_property
    def reexports(self) -> list[Import]:
        """The imports that are public by the way they are written, `*` among them."""
        document = self.files[0].document
        if self.dialect is PYTHON:
            if exports.python_all(document.text)[1]:
                return []
            return [e for e in exports.python_reexports(document, self.imports) if not e.alias.startswith("_")]
        if self.dialect is RUST:
            spans = [found.span() for found in re.finditer(r"^pub use\b[^;]*", document.text, re.MULTILINE)]
            rows = [range(*(document.text.count("\n", 0, at) + n for n, at in enumerate(span, 1))) for span in spans]
            return [entry for entry in self.imports if any(entry.line in each for each in rows)]
        return [entry for entry in self.imports if entry.alias == "*" and self.dialect is ECMA]

    def _add(self, part: Part) -> None:
        name = part.symbol.qualified_name
        if name not in self.definitions or (part.symbol.kind == ATTRIBUTE and self._is_imported(name)):
            self.definitions[name] = Definition(name, self.key, self.dialect, [part])
        elif part.symbol.kind != ATTRIBUTE:
            self.definitions[name].parts.append(part)

    def _is_imported(self, name: str) -> bool:
        """Return whether a script imports `name`. `exports.a = wrapped(a)` is not the `a` that the script requires."""
        return self.dialect is ECMA and any(entry.alias == name and entry.module for entry in self.imports)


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
