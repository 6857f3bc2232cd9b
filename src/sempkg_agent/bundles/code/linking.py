"""Finding the symbol that a reference means, from names alone. docs/tools.md gives the rules and their limits."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from sempkg_agent.bundles.code.languages import Family, only_declares
from sempkg_agent.bundles.code.modules import Locator, within
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, SEPARATOR, TYPE_KINDS, Import

MAX_HOPS = 40  # through re-exports and base classes

_COMPOUND = re.compile(r"[a-z0-9](_[a-z]|[A-Z])")


class Definition(NamedTuple):
    id: str
    kind: str
    file: str
    qualified_name: str
    stays_in_file: bool = False
    is_prototype: bool = False


Place = Definition | str
"""A symbol, or a module."""


def is_telling(name: str) -> bool:
    """Whether a guess may rest on the name. A lone word such as `get` more often belongs to a built-in type."""
    return bool(_COMPOUND.search(name))


class Linker:
    """The names of all files of one family of languages. Add every file before resolving anything."""

    def __init__(self, family: Family, locate: Locator) -> None:
        self._family = family
        self._locate = locate
        self._known: set[str] = set()
        self._files: dict[str, str] = {}
        self._definitions: dict[tuple[str, str], Definition] = {}
        self._unique: dict[str, Definition | None] = {}
        self._imports: dict[str, dict[str, list[Import]]] = {}
        self._bases: dict[Definition, list[Definition]] = {}
        self._exports: dict[tuple[str, str], Place | None] = {}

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

    def inherit(self, heir: Definition, base: Definition) -> None:
        self._bases.setdefault(heir, []).append(base)

    def imported(self, file: str) -> Iterable[tuple[Import, str]]:
        """The file's imports from within the bundle, each with the id of its node."""
        for entry in (entry for entries in self._imports[file].values() for entry in entries if entry.module):
            place = self._or_default(self._follow(file, entry, 0))
            if isinstance(place, Definition):
                yield entry, place.id
            elif place is not None and place in self._files:
                yield entry, f"file:{self._files[place]}"

    def resolve(self, file: str, scope: str, path: tuple[str, ...]) -> tuple[Definition, str] | None:
        """What `path` means inside `scope`, and by which rule."""
        first, *rest = path
        if rest and first in (*self._family.selves, self._family.parent) and (own := self.own_type(file, scope)):
            starts = self._bases.get(own, []) if first == self._family.parent else [own]
            found = next(filter(None, (self._walk(start, rest, 0) for start in starts)), None)
            if isinstance(found, Definition):
                return found, "self"
            return None if first == self._family.parent else self._guess(path)
        local = self._in_scope(file, scope, first)
        place = local or self._bound(file, first, 0)
        if place is None and rest and first and self._family.paths_need_no_import:
            place, rest = self._follow(file, Import("", SEPARATOR.join(path[:-1]), None, 0), 0), rest[-1:]
        found = self._or_default(self._walk(place, rest, 0) or self._walk(self._or_default(place), rest, 0))
        if isinstance(found, Definition):
            return found, "scope" if local else "import"
        is_foreign = place is None and first in self._imports[file]
        return None if is_foreign or not rest else self._guess(path)

    def own_type(self, file: str, scope: str) -> Definition | None:
        """The type that `self` stands for in `scope`."""
        while scope:
            # A scope that is no symbol is a block of methods for a type defined elsewhere.
            around = self._definitions.get((file, scope)) or self._bound(file, scope, 0)
            if isinstance(around, Definition) and around.kind in TYPE_KINDS:
                return around
            scope = scope.rpartition(SEPARATOR)[0]
        return None

    def _or_default(self, place: Place | None) -> Place | None:
        """A module stands for its default export, if it has one."""
        if isinstance(place, str) and place in self._files:
            exported = self._imports[self._files[place]].get("default", ())
            return self._member(place, "default", 0) if any(not entry.module for entry in exported) else place
        return place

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

    def _bound(self, file: str, name: str, hops: int) -> Place | None:
        imports = self._imports[file]
        if name in imports:
            return next(filter(None, (self._follow(file, entry, hops) for entry in imports[name])), None)
        stars = (self._walk(self._follow(file, star, hops), [name], hops) for star in imports.get("*", ()) if name)
        return next(filter(None, stars), None)

    def _follow(self, file: str, entry: Import, hops: int) -> Place | None:
        start = self._locate(entry.module, file, self._known) if entry.module else (self._module(file), [])
        return start and self._walk(start[0], [*start[1], *filter(None, [entry.name])], hops)

    def _walk(self, place: Place | None, names: Iterable[str], hops: int) -> Place | None:
        for name in names:
            place = self._member(place, name, hops + 1) if place and hops < MAX_HOPS else None
        return place

    def _member(self, place: Place, name: str, hops: int) -> Place | None:
        if isinstance(place, Definition):
            return self._inherited(place, name)
        if (place, name) not in self._exports:
            inner = within(place, name)
            # Set first, so that modules that import each other come to an end.
            submodule = self._exports[place, name] = inner if inner in self._known else None
            if file := self._files.get(place):
                self._exports[place, name] = (
                    self._in_scope(file, "", name) or self._bound(file, name, hops) or submodule
                )
        return self._exports[place, name]

    def _inherited(self, owner: Definition, name: str) -> Definition | None:
        waiting = [owner]
        for _ in range(MAX_HOPS):
            if not waiting:
                break
            owner = waiting.pop()
            member = f"{owner.qualified_name}{SEPARATOR}{name}"
            elsewhere = self._unique.get(member) if self._family.paths_need_no_import else None
            if found := self._definitions.get((owner.file, member), elsewhere):
                return found
            waiting += reversed(self._bases.get(owner, ()))
        return None

    def _guess(self, path: tuple[str, ...]) -> tuple[Definition, str] | None:
        found = self._unique.get(path[-1])
        return (found, "unique-name") if found and found.kind in CALLABLE_KINDS and is_telling(path[-1]) else None

    def _module(self, file: str) -> str:
        path = PurePosixPath(file)
        return str(path.parent if path.stem in self._family.folder_files else path.with_suffix(""))
