"""The API of an npm package: what its entry points export, by their declarations if they have any."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from importlib.resources import files

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import ECMA
from sempkg_agent.bundles.code.languages import dialect_of, only_declares
from sempkg_agent.bundles.code.symbols import CONSTRUCTOR, SEPARATOR
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import CALL, IMPORTED, MODULE, Definition, Part, Path
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.ecma.entry_points import ROOT, EntryPoints
from sempkg_agent.diff.ecma.module import DEFAULT, EcmaModule
from sempkg_agent.diff.linked_api import MAX_DEPTH, LinkedApi, memoized, with_members
from sempkg_agent.diff.public_api import MAX_HOPS, Target
from sempkg_agent.diff.signatures import Signature

# The members of the runtime's own classes, as benchmarks/upgrades/standard_classes.cjs lists them.
_STANDARD_CLASSES = {
    name: frozenset(members.split())
    for name, members in json.loads(files(__package__).joinpath("standard_classes.json").read_text("utf-8")).items()
}
_STANDARD_MODULES = {"events": "EventEmitter", "stream": "Stream", "http": ""}


class EcmaApi(LinkedApi):
    """A module's key is its file's path, or for an entry point its subpath, such as `.` or `./v4`."""

    def __init__(self, bundle: Bundle, paths: list[str]) -> None:
        super().__init__(bundle, ECMA, paths)
        self._entries = EntryPoints(bundle, [path for path in bundle.texts.paths if dialect_of(path) is ECMA])
        self.package_names = (self._entries.package, bundle.name) if paths else ()
        self._modules: dict[str, EcmaModule] = {}

    # Modules

    def key_of(self, path: str) -> str:
        return path

    def entry(self, written: str) -> str | None:
        return key if (key := self._subpath(written)) and self.module_file(key) else None

    def entry_doubt(self, written: str) -> str | None:
        return self._module_doubt(key, "") if (key := self._subpath(written)) else None

    @memoized(None)
    def module_file(self, key: str) -> str | None:
        is_subpath = key == ROOT or key.startswith(f"{ROOT}/")
        if is_subpath:
            return next(iter(self._entries.files(key)), None)
        return self._entries.resolve(key, declared=only_declares(key))

    def locate(self, written: str, importer: Definition) -> Target | None:
        if written.startswith("."):
            path = posixpath.join(posixpath.dirname(importer.module), written)
            return self._entries.resolve(path, declared=only_declares(importer.module)) or self._entries.resolve(path)
        return self.entry(written)

    def counterpart(self, key: str) -> str:
        return key if self.module_file(key) else super().counterpart(key)

    def is_public(self, key: str) -> bool:
        if self._entries.subpaths:
            return key in self._entries.subpaths
        return super().is_public(key) or (key == ROOT and bool(self.module_file(key)))

    def modules_to_compare(self, changed: Collection[str], only: Collection[str] | None) -> set[str]:
        return set(self._entries.subpaths or self.paths)

    def label(self, key: str, name: str = "") -> str:
        module = self._entries.package + key.removeprefix(ROOT) if key in self._entries.subpaths else key
        name = name.replace(SEPARATOR, ".")
        return module if not name else f"{module}.{name}" if key.startswith(f"{ROOT}/") else name

    def definitions_in(self, path: str) -> Iterable[Definition]:
        module = self._module(path)
        found = [*module.definitions.values(), *module.exports.values()] if module else []
        return with_members(dict.fromkeys(found))

    def exported(self, key: str) -> list[str]:
        return [name for name, each in self._exports(key).items() if self._is_offered(name, each)]

    def find(self, key: str, name: str) -> Target | None:
        """Resolve an export. One that is a whole module stays the definition that names it."""
        found = self._exports(key).get(name)
        return target if isinstance(target := self.through_imports(found), Definition) else found

    def lookup(self, name: str, user: Definition) -> Target | None:
        if name == "this":
            return user.owner
        for owner in user.owners:
            is_namespace = any(part.symbol.kind == "namespace" for part in owner.parts)
            if is_namespace and (found := owner.members.get(name)) and found is not user:
                return self.through_imports(found)
        module = self._module(user.module)
        if name == "exports":
            return user.module
        return self.through_imports(module.definitions.get(name)) if module else None

    def referent(self, definition: Definition) -> Target:
        return self._as_value(super().referent(definition))

    # Members

    def members(self, owner: Definition) -> dict[str, Definition]:
        found = self.all_members(owner).items()
        return {name: self._defined(each) for name, each in found if self._is_offered(name, each)}

    def member(self, owner: Target, name: str) -> Target | None:
        target = self.referent(owner) if isinstance(owner, Definition) else owner
        if isinstance(target, str):
            is_own_default = name == DEFAULT and self._is_own_default(target)
            return self.through_imports(self._exports(target).get(name)) or (target if is_own_default else None)
        if name == "prototype":
            return target
        found = target.members.get(name) or self.all_members(target).get(name)
        if found and found.symbol.visibility != "private":
            return self.through_imports(found)
        classes = ["Object", "Function" if self.signatures(target) else "Object", *self._outside(target, name)]
        if any(name in _STANDARD_CLASSES.get(each, ()) for each in classes):
            symbol = target.symbol._replace(kind=IMPORTED, name=name, docstring=None)
            return Definition(name, target.module, ECMA, [Part(target.file, symbol)])
        return None

    @memoized({})
    def all_members(self, owner: Definition) -> dict[str, Definition]:
        found: dict[str, Definition] = {}
        for source in reversed(self._sources(owner)):
            members = self._exports(source) if isinstance(source, str) else self.all_members(source)
            if _is_class(source) and not (_is_class(owner) or _is_alias(owner)):  # an instance has no static members
                members = {name: m for name, m in members.items() if m.is_of_instance or not _is_class(m.owner)}
            found |= members
        if owner.symbol.kind != "class":
            found.pop(CONSTRUCTOR, None)
        return {name: each for name, each in found.items() if _admits(owner, name)} | owner.members

    def doubt(self, owner: Target, name: str) -> str | None:
        target = self.referent(owner) if isinstance(owner, Definition) else owner
        if isinstance(target, str):
            return self._undeclared(target, name) or self._module_doubt(target, name)
        if name in self.all_members(target):
            return "it is only declared private"
        if len(lineage := self._lineage(target, name)) > MAX_DEPTH // 2:
            return "it inherits from too many types to follow"
        for each in lineage:
            if isinstance(each, str):
                return self._module_doubt(each, name)
            if each.is_open or (each.symbol.kind == IMPORTED and not each.value):
                return f"`{each.dotted_name}` has members that its source does not spell out"
        if unknown := next((each for each in self._outside(target, name) if each not in _STANDARD_CLASSES), None):
            return f"`{unknown}` may have it"
        return self._undeclared(target, name)

    def notices(self, owner: Target | None, name: str, definition: Definition) -> list[Notice]:
        link = self._exports(owner).get(name) if isinstance(owner, str) else None
        is_stand_in = definition.symbol.kind == IMPORTED and not definition.value
        own = [] if is_stand_in else super().notices(owner, name, definition)
        return own + super().notices(owner, name, link) if link and link is not definition else own

    # Calls and values

    @memoized([])
    def signatures(self, definition: Definition) -> list[Signature]:
        if definition.symbol.kind != "class":
            return definition.calls or self._value_signatures(definition)
        if constructor := definition.members.get(CONSTRUCTOR):
            return constructor.calls
        if not definition.bases:
            return [Signature(written="()", is_checked=not definition.module.endswith("js"))]
        return self.signatures(base) if (base := self.base(definition, definition.bases[0])) else []

    @memoized([])
    def _value_signatures(self, definition: Definition) -> list[Signature]:
        """Return the signatures that a value has by its type, or as another name for a function or a class."""
        if definition.type_calls:
            return definition.type_calls
        is_alias = _is_alias(definition)
        sources = (each for each in self._sources(definition) if isinstance(each, Definition))
        found = ((self.signatures if is_alias else self._value_signatures)(each) for each in sources)
        return [replace(each, words=frozenset()) for each in next(filter(None, found), [])]

    def is_callable(self, definition: Definition) -> bool:
        return definition.symbol.kind != "class" and bool(self.signatures(definition))

    def result_of(self, callee: Target) -> Definition | None:
        found = self._whole(callee) if isinstance(callee, str) else callee
        for each in self._lineage(found) if found else ():
            if isinstance(each, Definition) and each.product:
                return each.product
            if isinstance(each, Definition) and each.returns and not _is_constructor_function(each):
                return self.base(each, each.returns) or (each if each.returns[-1] == each.symbol.name else None)
            if isinstance(each, Definition) and (each.symbol.kind == "class" or _is_constructor_function(each)):
                return each
        return None

    def class_of(self, value: Definition) -> Definition | None:
        value = self.follow(value)
        if value.is_getter:
            return self.result_of(value)
        return next((each for each in self._sources(value) if isinstance(each, Definition)), None)

    def _defined(self, member: Definition) -> Definition:
        return found if isinstance(found := self.through_imports(member), Definition) else member

    def _is_offered(self, name: str, definition: Definition) -> bool:
        found = self._defined(definition)
        is_visible = exports.is_visible(found) or found.symbol.name.startswith("_")
        return not name.startswith(("_", "#")) and definition.is_listed and (is_visible or not found.is_listed)

    @staticmethod
    def _paths(definition: Definition) -> list[Path]:
        """Return the paths of all that a definition takes members from."""
        own = [definition.value, definition.returns if definition.is_getter else None]
        return [*definition.bases, *definition.types, *filter(None, own)]

    @memoized([])
    def _sources(self, definition: Definition) -> list[Target]:
        found = (self.evaluate(definition, path) for path in self._paths(definition))
        values = (self._as_value(each) for each in found if each and not _is_external(each))
        return [*(each for each in values if each is not definition), *definition.views]

    def _lineage(self, definition: Definition, name: str | None = None) -> list[Target]:
        """Return a definition and all that it takes members from, or may take the member `name` from."""
        found: list[Target] = [definition]
        for each in found:
            sources = self._sources(each) if isinstance(each, Definition) else []
            found += [new for new in sources if new not in found and (name is None or _admits(new, name))]
        return found

    def _outside(self, definition: Definition, name: str) -> Iterator[str]:
        """Yield the names of all that a definition may take a member from, and that the bundle does not define."""
        for user in (each for each in self._lineage(definition, name) if isinstance(each, Definition)):
            for path in self._paths(user):
                if not (found := self.evaluate(user, path)) or _is_external(found):
                    yield self._outside_name(user, path)

    def _outside_name(self, user: Definition, path: Path) -> str:
        """Return a path with its import spelled out, or the bare name of one of the runtime's classes."""
        for _ in range(MAX_HOPS):
            head = self.lookup(path[0], user)
            if not (isinstance(head, Definition) and head is not user and head.value and not head.members):
                break
            user, path = head, (*head.value, *path[1:])
        named = (path[0], *(step for step in path[1:] if step != DEFAULT))
        module, *steps = (step.removeprefix(MODULE).removeprefix("node:") for step in named)
        if path[0].startswith(MODULE) and module in _STANDARD_MODULES:
            return steps[0] if steps else _STANDARD_MODULES[module] or module
        return ".".join([module or "…", *steps]).replace(f".{CALL}", CALL)

    # What a module exports

    def _subpath(self, written: str) -> str | None:
        packages = (name for name in self.package_names if f"{written}/".startswith(f"{name}/"))
        return next((ROOT + written.removeprefix(name) for name in packages), None)

    def _module(self, key: str) -> EcmaModule | None:
        if (path := self.module_file(key)) and path not in self._modules:
            self._modules[path] = EcmaModule(self._file(path))
        return self._modules[path] if path else None

    @memoized({})
    def _exports(self, key: str) -> dict[str, Definition]:
        if not (module := self._module(key)):
            return {}
        found: dict[str, Definition] = {}
        for star in module.stars:
            if isinstance(target := self.through_imports(star), str):
                found |= {name: each for name, each in self._exports(target).items() if name != DEFAULT}
        if module.whole:
            whole = self._whole(key)
            is_class = whole and (whole.symbol.kind == "class" or _is_constructor_function(whole))
            members = self.all_members(module.whole).items()
            found |= {name: each for name, each in members if not (is_class and each.is_of_instance)}
            if whole and (whole.symbol.name != "exports" or whole.calls):
                found.setdefault(DEFAULT, whole)
        return found | module.exports

    @memoized(None)
    def _whole(self, key: str) -> Definition | None:
        module = self._module(key)
        target = self.referent(module.whole) if module and module.whole else None
        return target if isinstance(target, Definition) else None

    def _as_value(self, target: Target) -> Target:
        """Return what requiring a module gives: the value that it makes itself, if that is defined here."""
        whole = self._whole(target) if isinstance(target, str) else None
        return whole if whole and not _is_external(whole) else target

    def _is_commonjs(self, key: str) -> bool:
        module = self._module(key)
        return bool(module and (module.whole or "exports." in module.file.document.text))

    def _is_own_default(self, key: str) -> bool:
        """Return whether a default import gives the module itself: it is CommonJS, or an ES build of that."""
        script = self._imported_file(key)
        return self._is_commonjs(script) or (self._is_commonjs(key) and DEFAULT in self._exports(script))

    def _twins(self, key: str) -> list[str]:
        """Return the other files that a module may be loaded from: the script of declarations, or another build."""
        path = self.module_file(key)
        beside = self._entries.resolve(path, declared=False) if path and only_declares(path) else None
        is_entry = key in self._entries.subpaths
        others = (
            self._entries.files(key if is_entry else ROOT) if is_entry or (only_declares(key) and not beside) else []
        )
        return [each for each in dict.fromkeys([beside, *others]) if each and each != path and not only_declares(each)]

    def _imported_file(self, key: str) -> str:
        """Return the script that an `import` of a module runs."""
        scripts = self._twins(key)
        return next((each for each in scripts if each.endswith(".mjs")), scripts[0] if scripts else key)

    @memoized(None)
    def _module_doubt(self, key: str, name: str) -> str | None:
        if not (module := self._module(key)):
            return "its entry point is not in the bundle" if self._entries.promises(key) else None
        if module.is_open:
            return f"`{module.file.document.path}` has exports that its source does not spell out"
        for star in module.stars:
            target = self.through_imports(star)
            if (
                doubt := self._module_doubt(target, name)
                if isinstance(target, str)
                else f"`{star.origin}` may export it"
            ):
                return doubt
        return self.doubt(module.whole, name) if module.whole else None

    def _undeclared(self, owner: Target, name: str) -> str | None:
        """Return a doubt if a script has a name that its declarations lack, or that another build lacks."""
        steps = (*(owner.name.split(SEPARATOR) if isinstance(owner, Definition) else ()), name)
        for twin in self._twins(owner if isinstance(owner, str) else owner.module):
            found: Target | None = twin
            for step in steps:
                found = self.find(found, step) if isinstance(found, str) else found and self.member(found, step)
            if found:
                return f"`{twin}` still has it"
        return None


def _is_external(target: Target) -> bool:
    return isinstance(target, Definition) and target.symbol.kind == IMPORTED and not target.members


def _admits(source: Target, name: str) -> bool:
    return isinstance(source, str) or not source.admits or source.admits(name)


def _is_class(target: Target | None) -> bool:
    return isinstance(target, Definition) and target.symbol.kind == "class"


def _is_alias(definition: Definition) -> bool:
    """Return whether a value is another by assignment or by `typeof`, and not an instance of it."""
    is_assigned = definition.value and CALL not in definition.value
    return bool(is_assigned or (definition.types and re.search(r"[:=]\s*typeof ", definition.code.partition("{")[0])))


def _is_constructor_function(definition: Definition) -> bool:
    return definition.is_callable and definition.symbol.name[:1].isupper() and bool(definition.members)
