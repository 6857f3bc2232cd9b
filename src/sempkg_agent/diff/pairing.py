"""Matching the definitions of two versions through the names that callers use."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import IMPORTED, Definition
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.public_api import PublicApi, Target

SIMILARITY_THRESHOLD = 0.3  # the share of their words that two namesakes must have in common to be one symbol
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
    kept: list[Name] = field(default_factory=list)
    """The old names that still work."""
    member_name: str = ""
    """Its name within its parent."""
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

    def pairs(self, keys: tuple[set[str], set[str]], only: Collection[str] | None = None) -> list[Pair]:
        """Return the pairs of public definitions and their members, in the modules that either side's `keys` name.

        `only` limits them to exports of these names.
        """
        before = _public_definitions(self.old, {*keys[0], *map(self.old.counterpart, keys[1])}, only)
        after = _public_definitions(self.new, {*keys[1], *map(self.new.counterpart, keys[0])}, only)
        added = {now: names for now, names in after.items() if not any(_exists(self.old, name) for name in names)}
        for now in after:
            for each in (now, *now.members.values()):
                self._new_by_name.setdefault(each.symbol.name, []).append(each)
        top_level = [pair for was, names in before.items() for pair in self._pair_old(was, names, after, added)]
        self._matched.update(pair.new for pair in top_level if pair.new)
        top_level += [
            Pair(None, now, _labels(self.new, now, names), found_at=names[0])
            for now, names in added.items()
            if now not in self._matched
        ]
        self._pairs = {(pair.old, pair.new, False): pair for pair in top_level}
        for pair in top_level:
            self._add_members(pair, 0)
        members = [p for p in self._pairs.values() if p.parent_pair and (p.old or p.new not in self._matched)]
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
    ) -> Iterator[Pair]:
        """Yield a pair for each definition that the old names of one now lead to. The first has the lost names."""
        found: dict[Target | None, list[Name]] = {}
        for name in names:
            place = self.new.counterpart(name.module), name.name
            # A CommonJS module stands in for its own default export, but cannot be called.
            now_there = self.new.find(*place) or (
                None if was.calls or was.symbol.kind == "class" else self.new.member(*place)
            )
            found.setdefault(now_there, []).append(name)
        lost = found.pop(None, [])
        # A module that now has the name is not compared with it.
        successors: dict[Definition | None, list[Name]] = {
            now: kept for now, kept in found.items() if isinstance(now, Definition)
        }
        if lost and not successors:
            successors[self._find_elsewhere(was, added)] = []
        for now, kept in successors.items():
            found_at = after.get(now, [Name(now.module, now.name)])[0] if now else None
            yield Pair(was, now, _labels(self.old, was, [*kept, *lost]), None, lost, found_at, kept)
            lost = []

    def _find_elsewhere(self, was: Definition, added: Collection[Definition]) -> Definition | None:
        """Return what became of a definition that has lost all its names."""
        original = Name(self.new.counterpart(was.module), was.name)
        if self.new.is_public(original.module) and isinstance(stayed := self.new.find(*original), Definition):
            return stayed
        namesakes = self._new_by_name.get(was.symbol.name, ())
        return self._find_moved(was, [each for each in namesakes if each in added or each.owner])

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
        old, new = (
            each and side.follow(each) for side, each in ((self.old, parent_pair.old), (self.new, parent_pair.new))
        )
        if (
            depth > MAX_NESTING
            or (depth and not _holds_names(old or new))
            or (old and new and self._is_opaque(old, new))
        ):
            return
        is_folded = not (old and new)
        before, after = (
            {name: m for name, m in side.members(owner).items() if not is_folded or m.owner is owner} if owner else {}
            for side, owner in ((self.old, old), (self.new, new))
        )
        for name in {**before, **after}:
            was, now = before.get(name), after.get(name)
            if old and new:
                was, now = was or self._unlisted(self.old, old, name), now or self._unlisted(self.new, new, name)
                self._matched.update([now] if was and now and was.name == now.name and now.owner is not new else [])
            names = [f"{each}.{name}" for each in parent_pair.names]
            if not (pair := self._pairs.get((was, now, is_folded))):
                pair = self._pairs[was, now, is_folded] = Pair(was, now, names, parent_pair, member_name=name)
                self._add_members(pair, depth + 1)
            elif pair.parent_pair and _is_nearer(parent_pair, pair.parent_pair, was or now):
                pair.names, pair.parent_pair, pair.member_name = names + pair.names, parent_pair, name
            else:
                pair.names += names

    def _is_opaque(self, old: Definition, new: Definition) -> bool:
        """Return whether either stands for something whose members are not known."""
        if isinstance(self.old, LinkedApi):
            return self.old.dialect is PYTHON and not old.symbol.kind == new.symbol.kind == "class"
        return any(each.symbol.kind == IMPORTED or _is_alias(each) for each in (old, new))

    @staticmethod
    def _unlisted(api: PublicApi, owner: Definition, name: str) -> Definition | None:
        """Find a member that `members` leaves out: one from outside the bundle, or a method in another file."""
        if isinstance(api, LinkedApi):
            return found if isinstance(found := api.member(owner, name), Definition) else None
        qualified_name = f"{owner.name}{SEPARATOR}{name}"
        same = (each for each in api.named(name) if each.name == qualified_name and exports.is_visible(each))
        return next((each for each in same if api.dialect.module == "file" or each.module == owner.module), None)


def _holds_names(member: Definition | None) -> bool:
    """Return whether a member's own members are compared. Those of a field belong to its type."""
    return bool(member and not (member.types and member.symbol.kind in ("property", "method")))


def _is_nearer(parent: Pair, other: Pair, member: Definition | None) -> bool:
    """Return whether a member is better named after `parent`: that still has its name, and defines it."""

    def rank(pair: Pair) -> tuple[bool, bool]:
        return bool(pair.kept or not pair.lost), bool(member and member.owner in (pair.old, pair.new))

    return rank(parent) > rank(other)


def _public_definitions(api: PublicApi, keys: set[str], only: Collection[str] | None) -> dict[Definition, list[Name]]:
    """Map each public definition to its names, the one nearest to the package's root first."""
    public: dict[Definition, list[Name]] = {}
    for key in sorted(filter(api.is_public, keys), key=lambda key: (key.count("/"), key)):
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


def _is_alias(definition: Definition) -> bool:
    """Return whether it stands for something whose members it does not list, or not all."""
    if definition.symbol.kind == "type_alias":
        return not re.search(r"=\s*\{", definition.code.partition("\n")[0]) or "} &" in definition.code
    return definition.is_value and not definition.members


def label_of(api: PublicApi, definition: Definition, name: Name) -> str:
    """Return an exported name as a caller writes it. A default export goes by its own name."""
    is_anonymous = definition.name in ("default", "exports")
    own = PurePosixPath(definition.module).name.partition(".")[0] if is_anonymous else definition.name
    return api.label(name.module, own if name.name == "default" else name.name)


def _labels(api: PublicApi, definition: Definition, names: list[Name]) -> list[str]:
    labels = [label_of(api, definition, name) for name in names]
    return list(dict.fromkeys([*labels, api.label(definition.module, definition.name)]))


def _similarity(one: Definition, other: Definition) -> float:
    """Return the Jaccard similarity of two definitions' words."""
    if IMPORTED in (one.symbol.kind, other.symbol.kind):
        return 1
    words, others = (set(re.findall(r"\w+", each.code)) for each in (one, other))
    return len(words & others) / max(len(words | others), 1)
