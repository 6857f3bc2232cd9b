"""Resolving references to symbols in languages whose files share namespaces.

docs/reference/content.md gives the rules and their limits.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from sempkg_agent.bundles.code.languages import Family
from sempkg_agent.bundles.code.linking import MAX_HOPS, Definition, is_distinctive
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, CONSTRUCTOR, SEPARATOR, VALUE_KINDS, Import

MAX_WILDCARD_IMPORTS = 60  # such as `a.*`, in one file; each is tried for every name from outside the bundle

_ANYWHERE = ""
_MAJOR_VERSION = re.compile(r"[./]v\d+$")

Target = tuple[str, str]
"""A qualified name, and the file from which it is seen."""


class NamespaceLinker:
    """Resolves names in one family of languages with namespaces. Add every file before resolving anything."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self._definitions: dict[tuple[str, bool], dict[str, Definition]] = {}
        """By qualified name and whether it is a value's; then the first in each file, in each folder and anywhere."""
        self._unique: dict[str, str | None] = {}
        self._imports: dict[str, dict[str, list[Import]]] = {}
        self._endings: dict[str, str | None] = {}
        self._folders: dict[str, str] = {}
        self._bases: dict[str, list[Definition]] = {}
        self._types: dict[Definition, Definition | None] = {}

    def add(self, file: str, definitions: Iterable[Definition], imports: Iterable[Import]) -> None:
        self._folders.setdefault(posixpath.dirname(file), file)
        for ending in _path_suffixes(file):
            self._endings[ending] = None if ending in self._endings else file
        for definition in definitions:
            qualified = definition.qualified_name
            places = self._definitions.setdefault((qualified, definition.kind in VALUE_KINDS), {})
            for place in (file,) if definition.is_file_local else _lookup_locations(file):
                if place not in places or places[place].is_prototype > definition.is_prototype:
                    places[place] = definition
            if definition.kind in CALLABLE_KINDS:
                name = qualified.rpartition(SEPARATOR)[2]
                self._unique[name] = qualified if self._unique.get(name, qualified) == qualified else None
        bound = self._imports[file] = {}
        for entry in imports:
            bound.setdefault(entry.alias, []).append(entry)

    def inherit(self, subclass: Definition, base: Definition) -> None:
        self._bases.setdefault(subclass.qualified_name, []).append(base)

    def declare(self, value: Definition, scope: str, path: tuple[str, ...]) -> None:
        """Note that `value` is of the type `path`."""
        found, _ = self.resolve(value.file, scope, path) or (None, "")
        if found is None or found.kind in self._family.types:
            self._types[value] = found

    def imported(self, file: str) -> Iterator[tuple[Import, str]]:
        """Yield the file's imports from within the bundle, each with the id of its node."""
        for entry in (entry for entries in self._imports[file].values() for entry in entries):
            if not entry.alias:
                if included := self._included(file, entry.module):
                    yield entry, f"file:{included}"
            elif (place := self._follow(file, entry)) and (found := self._find(*place)):
                yield entry, found.id

    def resolve(self, file: str, scope: str, path: tuple[str, ...]) -> tuple[Definition, str] | None:
        """Return the definition that `path` means inside `scope`, and the rule that found it."""
        first, *rest = path
        is_unknown = not first
        if first in (*self._family.self_names, self._family.parent):
            rest = rest or [CONSTRUCTOR]
        for place, rule in self._candidates(file, scope, first, is_last=not rest) if first else ():
            found, is_stuck = self._walk(place, rest)
            if found:
                return found, rule
            is_unknown |= is_stuck
        qualified = self._unique.get(path[-1]) if rest and is_unknown and is_distinctive(path[-1]) else None
        guess = self._find(qualified, file) if qualified else None
        return (guess, "unique-name") if guess and guess.kind == "method" else None

    def own_type(self, file: str, scope: str) -> Definition | None:
        """Return the type that `self` stands for in `scope`."""
        return next(filter(None, (self._type_at(file, around) for around in _enclosing_scopes(scope))), None)

    def _candidates(self, file: str, scope: str, name: str, is_last: bool) -> Iterator[tuple[Target, str]]:
        """Yield what the first word of a path may refer to, nearest first."""
        if name == SEPARATOR:
            yield ("", file), "scope"
        elif name in (*self._family.self_names, self._family.parent):
            if own := self.own_type(file, scope):
                starts = self._bases.get(own.qualified_name, []) if name == self._family.parent else [own]
                yield from (((start.qualified_name, start.file), "self") for start in starts)
        else:
            yield from self._candidates_by_name(file, scope, name, is_last)

    def _candidates_by_name(self, file: str, scope: str, name: str, is_last: bool) -> Iterator[tuple[Target, str]]:
        imports, namespaces = self._imports[file], []
        for around in _enclosing_scopes(scope):
            if own := self._type_at(file, around):
                found = self._member((own.qualified_name, file), name, is_last) if self._family.implicit_self else None
                if found:
                    yield (found.qualified_name, found.file), "self"
                    return
            else:
                namespaces.append(around)
        if name in imports:
            yield from ((place, "import") for entry in imports[name] if (place := self._follow(file, entry)))
            return
        for around in (*namespaces, ""):
            yield (_join(around, name), file), "scope"
        for star in imports.get("*", [])[:MAX_WILDCARD_IMPORTS]:
            if place := self._follow(file, star):
                yield from (((_join(around, place[0], name), place[1]), "import") for around in ("", *namespaces))

    def _walk(self, place: Target, names: Sequence[str]) -> tuple[Definition | None, bool]:
        """Return the function or type at the end of `names`, and whether a value of unknown type blocked the way."""
        for number, name in enumerate(names, 1):
            here = self._find(*place, is_value=True) or self._find(*place)
            if here in self._types:
                if not (here := self._types[here]):
                    return None, False
                place = here.qualified_name, here.file
            elif here and here.kind not in self._family.types:
                return None, here.kind != "type_alias"
            found = self._member(place, name, is_last=number == len(names))
            place = (found.qualified_name, found.file) if found else (_join(place[0], name), place[1])
        found = self._find(*place)
        return found if found and found.kind != "type_alias" else None, False

    def _member(self, place: Target, name: str, is_last: bool) -> Definition | None:
        pending = [place]
        for _ in range(MAX_HOPS):
            if not pending:
                break
            owner, file = pending.pop()
            member = _join(owner, name)
            if found := (None if is_last else self._find(member, file, is_value=True)) or self._find(member, file):
                return found
            pending += ((base.qualified_name, base.file) for base in self._bases.get(owner, [])[MAX_HOPS::-1])
        return None

    def _type_at(self, file: str, scope: str) -> Definition | None:
        """Return the type of that name, or the imported one that a block of methods extends."""
        found = self._find(scope, file)
        if not found:
            imports, name = self._imports[file], scope.rpartition(SEPARATOR)[2]
            places = filter(None, (self._follow(file, entry) for entry in imports.get(name, ())))
            found = next((self._find(*place) for place in places), None)
        return found if found and found.kind in self._family.types else None

    def _find(self, qualified: str, file: str, is_value: bool = False) -> Definition | None:
        """Return the nearest definition of that name, but a body before a prototype."""
        if not (places := self._definitions.get((qualified, is_value))):
            return None
        near = (places[place] for place in _lookup_locations(file) if place in places)
        return min(near, key=lambda definition: definition.is_prototype, default=None)

    def _follow(self, file: str, entry: Import) -> Target | None:
        if not self._family.imports_folders:
            return entry.module, file
        path = _MAJOR_VERSION.sub("", entry.module)
        inside = next((self._folders[ending] for ending in _path_suffixes(path)[1:] if ending in self._folders), None)
        is_standard = "." not in path and not inside
        return None if is_standard else (posixpath.basename(path), inside or self._folders.get("", file))

    def _included(self, file: str, written: str) -> str | None:
        """Return the file beside this one, else the only one whose path ends so."""
        for path in (written, written + posixpath.splitext(file)[1]):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
            if found := beside if beside in self._imports else self._endings.get(path):
                return found
        return None


def _lookup_locations(file: str) -> tuple[str, str, str]:
    return file, f"{file.rpartition('/')[0]}/", _ANYWHERE


def _path_suffixes(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _enclosing_scopes(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition(SEPARATOR)[0]


def _join(*names: str) -> str:
    return SEPARATOR.join(filter(None, names))
