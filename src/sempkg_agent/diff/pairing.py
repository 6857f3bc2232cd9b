"""Matching the definitions of two versions through the names that callers use."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON
from sempkg_agent.bundles.code.languages import language_of
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import IMPORTED, Definition
from sempkg_agent.diff.modules import module_key
from sempkg_agent.diff.public_api import PublicApi

SIMILARITY_THRESHOLD = (
    0.3  # the share of words that two definitions of one name must have in common to be the same symbol
)
MAX_NESTING = 8


class Name(NamedTuple):
    """A name that a module exports."""

    module: str
    name: str


@dataclass(eq=False)
class Pair:
    """The old and new definitions of one symbol. A side that lacks it is None."""

    old: Definition | None
    new: Definition | None
    names: list[str]
    """All that callers know it by, the primary one first."""
    parent_pair: "Pair | None" = None
    """The type that it is a member of."""
    lost: list[Name] = field(default_factory=list)
    """The old names that no longer work."""
    found_at: Name | None = None
    """Its primary name in the new version."""
    is_primary_name_lost: bool = False
    is_public: bool = True
    """If not, none of its changes is breaking."""
    subclasses: list[str] = field(default_factory=list)
    """Of a member that its type lost: the subclasses that now define it themselves."""

    @property
    def is_folded(self) -> bool:
        """Whether it was added or removed together with its parent."""
        return bool(self.parent_pair and not (self.parent_pair.old and self.parent_pair.new))


class PairedCode(NamedTuple):
    """Both versions' code in one dialect, with its paired definitions."""

    old: PublicApi
    new: PublicApi
    pairs: list[Pair]


class Pairing:
    """Matches the definitions of an old and a new public API."""

    def __init__(self, old: PublicApi, new: PublicApi) -> None:
        self.old, self.new = old, new
        self._pairs: dict[tuple[Definition | None, Definition | None, bool], Pair] = {}
        self._new_by_name: dict[str, list[Definition]] = {}
        self._matched: set[Definition] = set()

    def pairs(self, only: Collection[str] | None = None) -> list[Pair]:
        """Return the pairs of public definitions and their members. `only` limits them to exports of these names."""
        keys = _modules_to_read(self.old, only), _modules_to_read(self.new, only)
        before = _public_definitions(self.old, {*keys[0], *map(self.old.counterpart, keys[1])}, only)
        after = _public_definitions(self.new, {*keys[1], *map(self.new.counterpart, keys[0])}, only)
        added = {now: names for now, names in after.items() if not any(_exists(self.old, name) for name in names)}
        for now in after:
            for each in (now, *now.members.values()):
                self._new_by_name.setdefault(each.symbol.name, []).append(each)
        top_level = [pair for was, names in before.items() if (pair := self._pair_old(was, names, after, added))]
        self._matched.update(pair.new for pair in top_level if pair.new)
        for pair in top_level:
            self._add_members(pair, 0)
        for now, names in added.items():
            if now not in self._matched:
                top_level.append(pair := Pair(None, now, _labels(self.new, now, names)))
                self._add_members(pair, 0)
        members = [pair for pair in self._pairs.values() if pair.old or pair.new not in self._matched]
        for pair in members:
            was_inherited = pair.parent_pair and pair.old and pair.old.owner is not pair.parent_pair.old
            is_own = pair.parent_pair and pair.new and pair.new.owner is pair.parent_pair.new
            if pair.parent_pair and was_inherited and is_own and (lost := self._pairs.get((pair.old, None, False))):
                lost.subclasses.append(pair.parent_pair.names[0])
        return [*top_level, *members]

    def _pair_old(
        self,
        was: Definition,
        names: list[Name],
        after: dict[Definition, list[Name]],
        added: dict[Definition, list[Name]],
    ) -> Pair | None:
        found = {name: self.new.find(self.new.counterpart(name.module), name.name) for name in names}
        now = next(filter(None, found.values()), None)
        if isinstance(now, str):
            return None  # a module now has its name
        original = Name(self.new.counterpart(was.module), was.name)
        if (
            not now
            and self.new.is_public(original.module)
            and isinstance(stayed := self.new.find(*original), Definition)
        ):
            now = stayed
        now = now or self._find_moved(
            was, [each for each in self._new_by_name.get(was.symbol.name, ()) if each in added or each.owner]
        )
        lost = [name for name in names if not found[name]]
        found_at = after.get(now, [Name(now.module, now.name)])[0] if now else None
        is_public = self.old.is_entry_point(names[0].module)
        return Pair(was, now, _labels(self.old, was, names), None, lost, found_at, not found[names[0]], is_public)

    def _find_moved(self, was: Definition, candidates: list[Definition]) -> Definition | None:
        """Return the most similar candidate of the same name, taken to be the symbol in another module."""
        depth = 2 if was.symbol.kind == "method" or (was.owner and was.is_value) else 1
        tail = was.name.split(SEPARATOR)[-depth:]
        similarities = {
            each: _similarity(was, each)
            for each in candidates
            if each.name.split(SEPARATOR)[-depth:] == tail and (depth > 1 or not each.owner or was.owner)
        }
        best = max(similarities, key=similarities.__getitem__, default=None)
        return best if best and similarities[best] >= SIMILARITY_THRESHOLD else None

    def _add_members(self, parent_pair: Pair, depth: int) -> None:
        old, new = parent_pair.old, parent_pair.new
        if depth > MAX_NESTING or (old and new and any(d.symbol.kind == IMPORTED or _is_alias(d) for d in (old, new))):
            return
        is_folded = not (old and new)
        before, after = (
            {name: m for name, m in side.members(owner).items() if not is_folded or m.owner is owner} if owner else {}
            for side, owner in ((self.old, old), (self.new, new))
        )
        for name in {**before, **after}:
            was, now = before.get(name), after.get(name)
            if old and new and self.old.dialect not in (PYTHON, ECMA):  # a type's methods may stand in any file
                was, now = was or _find_member(self.old, old, name), now or _find_member(self.new, new, name)
                self._matched.update([now] if was and now and was.name == now.name else [])
            names = [f"{each}.{name}" for each in parent_pair.names]
            if not (pair := self._pairs.get((was, now, is_folded))):
                pair = self._pairs[was, now, is_folded] = Pair(
                    was, now, names, parent_pair, is_public=parent_pair.is_public
                )
                self._add_members(pair, depth + 1)
            elif (was and was.owner is old) or (now and not was and now.owner is new):
                pair.names, pair.parent_pair = names + pair.names, parent_pair
            else:
                pair.names += names
            pair.is_public |= parent_pair.is_public


def _modules_to_read(api: PublicApi, only: Collection[str] | None) -> set[str]:
    """Return the modules that changed, and those that may re-export what a hidden one defines."""
    dialect = api.dialect
    keys = {module_key(path, dialect) for path in api.changed}
    if not keys or dialect.module != "file":
        return keys
    hidden = sorted(re.escape(PurePosixPath(key).name.removesuffix(".d")) for key in keys if not api.is_public(key))
    leads_to_hidden = re.compile(rf"\b(?:{'|'.join(hidden)})\b") if hidden else None
    for path in api.paths:
        language = language_of(path)
        is_package_index = language and PurePosixPath(path).name.partition(".")[0] in language.family.folder_files
        if is_package_index or leads_to_hidden:
            text = api.bundle.document(path).text
            is_relevant = only is None or "import *" in text or any(name in text for name in only)
            if is_relevant and (is_package_index or (leads_to_hidden and leads_to_hidden.search(text))):
                keys.add(module_key(path, dialect))
    return keys


def _public_definitions(api: PublicApi, keys: set[str], only: Collection[str] | None) -> dict[Definition, list[Name]]:
    """Map each public definition to its names, the one nearest to the package's root first."""
    public: dict[Definition, list[Name]] = {}
    for key in sorted(filter(api.is_public, keys), key=lambda k: (not api.is_entry_point(k), k.count("/"), k)):
        names = (name for name in api.exported(key) if only is None or name in only)
        for name in sorted(names, key=lambda name: name == "default"):
            if isinstance(found := api.find(key, name), Definition) and _is_of_public_type(api, found):
                public.setdefault(found, []).append(Name(key, name))
    return public


def _is_of_public_type(api: PublicApi, definition: Definition) -> bool:
    """Return whether a definition's type, if it has one, is public. It may be defined in another file."""
    parent = definition.name.rpartition(SEPARATOR)[0]
    owners = [each for each in api.named(parent) if each.name == parent] if parent and not definition.owner else []
    return not owners or any(map(exports.is_visible, owners))


def _exists(api: PublicApi, name: Name) -> bool:
    """Return whether `api` has the name. An import that Python merely lets through does not count."""
    key = api.counterpart(name.module)
    found = api.find(key, name.name) if api.is_public(key) else None
    is_incidental = (
        isinstance(found, Definition) and found.symbol.kind == IMPORTED and name.name not in api.exported(key)
    )
    return found is not None and not is_incidental


def _find_member(api: PublicApi, owner: Definition, name: str) -> Definition | None:
    """Find a member of `owner` in any file."""
    qualified_name = f"{owner.name}{SEPARATOR}{name}"
    found = (each for each in api.named(name) if each.name == qualified_name and exports.is_visible(each))
    return next((each for each in found if api.dialect.module == "file" or each.module == owner.module), None)


def _is_alias(definition: Definition) -> bool:
    """Return whether it stands for something whose members it does not list, or not all."""
    if definition.symbol.kind == "type_alias":
        return not re.search(r"=\s*\{", definition.code.partition("\n")[0]) or "} &" in definition.code
    return definition.is_value and not definition.members


def _labels(api: PublicApi, definition: Definition, names: list[Name]) -> list[str]:
    own = PurePosixPath(definition.module).name if definition.name == "exports" else definition.name
    labels = [api.label(key, own if name in ("default", "exports") else name) for key, name in names]
    return list(dict.fromkeys([*labels, api.label(definition.module, definition.name)]))


def _similarity(one: Definition, other: Definition) -> float:
    """Return the Jaccard similarity of two definitions' words."""
    if IMPORTED in (one.symbol.kind, other.symbol.kind):
        return 1
    words, others = (set(re.findall(r"\w+", each.code)) for each in (one, other))
    return len(words & others) / max(len(words | others), 1)
