"""Resolving references to symbols from names alone. docs/reference/content.md gives the rules and their limits."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from sempkg_agent.bundles.code.languages import Family, only_declares
from sempkg_agent.bundles.code.modules import Locator, join_path
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, SEPARATOR, TYPE_KINDS, Import

MAX_HOPS = 40  # through re-exports and base classes

_COMPOUND = re.compile(r"[a-z0-9](_[a-z]|[A-Z])")


class Definition(NamedTuple):
    """A symbol as the linkers keep it, with the id of its node."""

    id: str
    kind: str
    file: str
    qualified_name: str
    is_file_local: bool = False
    is_prototype: bool = False


Target = Definition | str
"""A symbol, or a module."""


def is_distinctive(name: str) -> bool:
    """Return whether a name is distinctive enough to resolve by itself.

    A lone word such as `get` is more often a built-in's.
    """
    return bool(_COMPOUND.search(name))


class Linker:
    """Resolves names in one family of languages whose files are modules. Add every file before resolving anything."""

    def __init__(self, family: Family, locate: Locator) -> None:
        self._family = family
        self._locate = locate
        self._known: set[str] = set()
        self._files: dict[str, str] = {}
        self._definitions: dict[tuple[str, str], Definition] = {}
        self._unique: dict[str, Definition | None] = {}
        self._imports: dict[str, dict[str, list[Import]]] = {}
        self._bases: dict[Definition, list[Definition]] = {}
        self._exports: dict[tuple[str, str], Target | None] = {}

    def add(self, file: str, definitions: Iterable[Definition], imports: Iterable[Import]) -> None:
        path = PurePosixPath(file)
        self._known.update((file, self._module(file), *map(str, path.parents)))
        self._files.setdefault(self._module(file), file)
        for definition in definitions:
            self._definitions[file, definition.qualified_name] = definition  # of overloads, the last has the body
            if only_declares(file):
                continue
            for name in {definition.qualified_name, definition.qualified_name.rpartition(SEPARATOR)[2]}:
                self._unique[name] = None if name in self._unique else definition
        bound = self._imports[file] = {}
        for entry in imports:
            bound.setdefault(entry.alias, []).append(entry)

    def inherit(self, subclass: Definition, base: Definition) -> None:
        self._bases.setdefault(subclass, []).append(base)

    def imported(self, file: str) -> Iterable[tuple[Import, str]]:
        """Yield the file's imports from within the bundle, each with the id of its node."""
        for entry in (entry for entries in self._imports[file].values() for entry in entries if entry.module):
            target = self._or_default(self._follow(file, entry, 0))
            if isinstance(target, Definition):
                yield entry, target.id
            elif target is not None and target in self._files:
                yield entry, f"file:{self._files[target]}"

    def resolve(self, file: str, scope: str, path: tuple[str, ...]) -> tuple[Definition, str] | None:
        """Return the definition that `path` means inside `scope`, and the rule that found it."""
        first, *rest = path
        if rest and first in (*self._family.self_names, self._family.parent) and (own := self.own_type(file, scope)):
            starts = self._bases.get(own, []) if first == self._family.parent else [own]
            found = next(filter(None, (self._walk(start, rest, 0) for start in starts)), None)
            if isinstance(found, Definition):
                return found, "self"
            return None if first == self._family.parent else self._resolve_unique_name(path)
        local = self._in_scope(file, scope, first)
        target = local or self._resolve_import(file, first, 0)
        if target is None and rest and first and self._family.paths_need_no_import:
            target, rest = self._follow(file, Import("", SEPARATOR.join(path[:-1]), None, 0), 0), rest[-1:]
        found = self._or_default(self._walk(target, rest, 0) or self._walk(self._or_default(target), rest, 0))
        if isinstance(found, Definition):
            return found, "scope" if local else "import"
        is_foreign = target is None and first in self._imports[file]
        return None if is_foreign or not rest else self._resolve_unique_name(path)

    def own_type(self, file: str, scope: str) -> Definition | None:
        """Return the type that `self` stands for in `scope`."""
        while scope:
            # A scope that is no symbol is a block of methods for a type defined elsewhere.
            around = self._definitions.get((file, scope)) or self._resolve_import(file, scope, 0)
            if isinstance(around, Definition) and around.kind in TYPE_KINDS:
                return around
            scope = scope.rpartition(SEPARATOR)[0]
        return None

    def _or_default(self, target: Target | None) -> Target | None:
        """Replace a module with its default export, if it has one."""
        if isinstance(target, str) and target in self._files:
            exported = self._imports[self._files[target]].get("default", ())
            return self._member(target, "default", 0) if any(not entry.module for entry in exported) else target
        return target

    def _in_scope(self, file: str, scope: str, name: str) -> Definition | None:
        while scope:
            around = self._definitions.get((file, scope))
            found = self._definitions.get((file, f"{scope}{SEPARATOR}{name}"))
            if found and around and around.kind not in TYPE_KINDS and found.kind != "method":
                return found
            scope = scope.rpartition(SEPARATOR)[0]
        found = self._definitions.get((file, name))
        is_import = found and found.kind not in CALLABLE_KINDS | TYPE_KINDS and name in self._imports[file]
        return None if is_import or (found and found.kind == "method") else found

    def _resolve_import(self, file: str, name: str, hops: int) -> Target | None:
        imports = self._imports[file]
        if name in imports:
            return next(filter(None, (self._follow(file, entry, hops) for entry in imports[name])), None)
        stars = (self._walk(self._follow(file, star, hops), [name], hops) for star in imports.get("*", ()) if name)
        return next(filter(None, stars), None)

    def _follow(self, file: str, entry: Import, hops: int) -> Target | None:
        start = self._locate(entry.module, file, self._known) if entry.module else (self._module(file), [])
        return start and self._walk(start[0], [*start[1], *filter(None, [entry.name])], hops)

    def _walk(self, target: Target | None, names: Iterable[str], hops: int) -> Target | None:
        for name in names:
            target = self._member(target, name, hops + 1) if target and hops < MAX_HOPS else None
        return target

    def _member(self, target: Target, name: str, hops: int) -> Target | None:
        if isinstance(target, Definition):
            return self._inherited(target, name)
        if (target, name) not in self._exports:
            inner = join_path(target, name)
            # Set first, so that modules that import each other come to an end.
            submodule = self._exports[target, name] = inner if inner in self._known else None
            if file := self._files.get(target):
                self._exports[target, name] = (
                    self._in_scope(file, "", name) or self._resolve_import(file, name, hops) or submodule
                )
        return self._exports[target, name]

    def _inherited(self, owner: Definition, name: str) -> Definition | None:
        pending = [owner]
        for _ in range(MAX_HOPS):
            if not pending:
                break
            owner = pending.pop()
            member = f"{owner.qualified_name}{SEPARATOR}{name}"
            elsewhere = self._unique.get(member) if self._family.paths_need_no_import else None
            if found := self._definitions.get((owner.file, member), elsewhere):
                return found
            pending += reversed(self._bases.get(owner, ()))
        return None

    def _resolve_unique_name(self, path: tuple[str, ...]) -> tuple[Definition, str] | None:
        found = self._unique.get(path[-1])
        return (found, "unique-name") if found and found.kind in CALLABLE_KINDS and is_distinctive(path[-1]) else None

    def _module(self, file: str) -> str:
        path = PurePosixPath(file)
        return str(path.parent if path.stem in self._family.folder_files else path.with_suffix(""))
