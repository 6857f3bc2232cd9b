"""Which definition of the new version stands for which of the old, found through the names that callers use."""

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

MIN_LIKENESS = 0.3  # the share of words that a namesake elsewhere must have in common, to count as the same symbol
MAX_NESTING = 8


class Name(NamedTuple):
    module: str
    name: str


@dataclass(eq=False)
class Pair:
    old: Definition | None
    new: Definition | None
    names: list[str]
    """All that callers know it by, the usual one first."""
    holder: "Pair | None" = None
    """The type that it is a member of."""
    lost: list[Name] = field(default_factory=list)
    """The old names that no longer work."""
    found_at: Name | None = None
    """Its usual name in the new version."""
    is_usual_name_lost: bool = False
    is_public: bool = True
    """If not, none of its changes is breaking."""
    heirs: list[str] = field(default_factory=list)
    """Of a member that its type lost: the subclasses that now define it themselves."""

    @property
    def is_folded(self) -> bool:
        """Whether it came or went with its holder."""
        return bool(self.holder and not (self.holder.old and self.holder.new))


class Code(NamedTuple):
    """Both versions' code in one dialect."""

    old: PublicApi
    new: PublicApi
    pairs: list[Pair]


class Pairing:
    def __init__(self, old: PublicApi, new: PublicApi) -> None:
        self.old, self.new = old, new
        self._pairs: dict[tuple[Definition | None, Definition | None, bool], Pair] = {}
        self._arrivals: dict[str, list[Definition]] = {}
        self._claimed: set[Definition] = set()

    def pairs(self, only: Collection[str] | None = None) -> list[Pair]:
        """`only` limits them to what modules export under these names, with its members."""
        keys = _worth_reading(self.old, only), _worth_reading(self.new, only)
        before = _public(self.old, {*keys[0], *map(self.old.counterpart, keys[1])}, only)
        after = _public(self.new, {*keys[1], *map(self.new.counterpart, keys[0])}, only)
        fresh = {now: names for now, names in after.items() if not any(_exists(self.old, name) for name in names)}
        for now in after:
            for each in (now, *now.members.values()):
                self._arrivals.setdefault(each.symbol.name, []).append(each)
        outermost = [pair for was, names in before.items() if (pair := self._of_old(was, names, after, fresh))]
        self._claimed.update(pair.new for pair in outermost if pair.new)
        for pair in outermost:
            self._add_members(pair, 0)
        for now, names in fresh.items():
            if now not in self._claimed:
                outermost.append(pair := Pair(None, now, _labels(self.new, now, names)))
                self._add_members(pair, 0)
        members = [pair for pair in self._pairs.values() if pair.old or pair.new not in self._claimed]
        for pair in members:
            was_inherited = pair.holder and pair.old and pair.old.owner is not pair.holder.old
            is_own = pair.holder and pair.new and pair.new.owner is pair.holder.new
            if pair.holder and was_inherited and is_own and (lost := self._pairs.get((pair.old, None, False))):
                lost.heirs.append(pair.holder.names[0])
        return [*outermost, *members]

    def _of_old(
        self,
        was: Definition,
        names: list[Name],
        after: dict[Definition, list[Name]],
        fresh: dict[Definition, list[Name]],
    ) -> Pair | None:
        found = {name: self.new.find(self.new.counterpart(name.module), name.name) for name in names}
        now = next(filter(None, found.values()), None)
        if isinstance(now, str):
            return None  # a module now has its name
        home = Name(self.new.counterpart(was.module), was.name)
        if not now and self.new.is_public(home.module) and isinstance(stayed := self.new.find(*home), Definition):
            now = stayed
        now = now or self._namesake(
            was, [each for each in self._arrivals.get(was.symbol.name, ()) if each in fresh or each.owner]
        )
        lost = [name for name in names if not found[name]]
        found_at = after.get(now, [Name(now.module, now.name)])[0] if now else None
        is_public = self.old.is_entrance(names[0].module)
        return Pair(was, now, _labels(self.old, was, names), None, lost, found_at, not found[names[0]], is_public)

    def _namesake(self, was: Definition, candidates: list[Definition]) -> Definition | None:
        """The same symbol in another module."""
        depth = 2 if was.symbol.kind == "method" or (was.owner and was.is_value) else 1
        tail = was.name.split(SEPARATOR)[-depth:]
        alike = {
            each: _likeness(was, each)
            for each in candidates
            if each.name.split(SEPARATOR)[-depth:] == tail and (depth > 1 or not each.owner or was.owner)
        }
        best = max(alike, key=alike.__getitem__, default=None)
        return best if best and alike[best] >= MIN_LIKENESS else None

    def _add_members(self, holder: Pair, depth: int) -> None:
        old, new = holder.old, holder.new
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
                was, now = was or _elsewhere(self.old, old, name), now or _elsewhere(self.new, new, name)
                self._claimed.update([now] if was and now and was.name == now.name else [])
            names = [f"{each}.{name}" for each in holder.names]
            if not (pair := self._pairs.get((was, now, is_folded))):
                pair = self._pairs[was, now, is_folded] = Pair(was, now, names, holder, is_public=holder.is_public)
                self._add_members(pair, depth + 1)
            elif (was and was.owner is old) or (now and not was and now.owner is new):
                pair.names, pair.holder = names + pair.names, holder
            else:
                pair.names += names
            pair.is_public |= holder.is_public


def _worth_reading(surface: PublicApi, only: Collection[str] | None) -> set[str]:
    """The modules that changed, and those that may pass on what a hidden one defines."""
    dialect = surface.dialect
    keys = {module_key(path, dialect) for path in surface.changed}
    if not keys or dialect.module != "file":
        return keys
    hidden = sorted(re.escape(PurePosixPath(key).name.removesuffix(".d")) for key in keys if not surface.is_public(key))
    leads_to_hidden = re.compile(rf"\b(?:{'|'.join(hidden)})\b") if hidden else None
    for path in surface.paths:
        language = language_of(path)
        is_front = language and PurePosixPath(path).name.partition(".")[0] in language.family.folder_files
        if is_front or leads_to_hidden:
            text = surface.bundle.document(path).text
            is_wanted = only is None or "import *" in text or any(name in text for name in only)
            if is_wanted and (is_front or (leads_to_hidden and leads_to_hidden.search(text))):
                keys.add(module_key(path, dialect))
    return keys


def _public(surface: PublicApi, keys: set[str], only: Collection[str] | None) -> dict[Definition, list[Name]]:
    """Each public definition with its names, the one nearest to the package's root first."""
    public: dict[Definition, list[Name]] = {}
    for key in sorted(filter(surface.is_public, keys), key=lambda k: (not surface.is_entrance(k), k.count("/"), k)):
        names = (name for name in surface.exported(key) if only is None or name in only)
        for name in sorted(names, key=lambda name: name == "default"):
            if isinstance(found := surface.find(key, name), Definition) and _is_of_public_type(surface, found):
                public.setdefault(found, []).append(Name(key, name))
    return public


def _is_of_public_type(surface: PublicApi, definition: Definition) -> bool:
    """A method may stand in another file than its type."""
    parent = definition.name.rpartition(SEPARATOR)[0]
    owners = [each for each in surface.named(parent) if each.name == parent] if parent and not definition.owner else []
    return not owners or any(map(exports.is_visible, owners))


def _exists(surface: PublicApi, name: Name) -> bool:
    """An import that Python merely lets through made no promise."""
    key = surface.counterpart(name.module)
    found = surface.find(key, name.name) if surface.is_public(key) else None
    is_incidental = (
        isinstance(found, Definition) and found.symbol.kind == IMPORTED and name.name not in surface.exported(key)
    )
    return found is not None and not is_incidental


def _elsewhere(surface: PublicApi, owner: Definition, name: str) -> Definition | None:
    wanted = f"{owner.name}{SEPARATOR}{name}"
    found = (each for each in surface.named(name) if each.name == wanted and exports.is_visible(each))
    return next((each for each in found if surface.dialect.module == "file" or each.module == owner.module), None)


def _is_alias(definition: Definition) -> bool:
    """Whether it stands for something whose members it does not list, or not all."""
    if definition.symbol.kind == "type_alias":
        return not re.search(r"=\s*\{", definition.code.partition("\n")[0]) or "} &" in definition.code
    return definition.is_value and not definition.members


def _labels(surface: PublicApi, definition: Definition, names: list[Name]) -> list[str]:
    own = PurePosixPath(definition.module).name if definition.name == "exports" else definition.name
    labels = [surface.label(key, own if name in ("default", "exports") else name) for key, name in names]
    return list(dict.fromkeys([*labels, surface.label(definition.module, definition.name)]))


def _likeness(one: Definition, other: Definition) -> float:
    if IMPORTED in (one.symbol.kind, other.symbol.kind):
        return 1
    words, others = (set(re.findall(r"\w+", each.code)) for each in (one, other))
    return len(words & others) / max(len(words | others), 1)
