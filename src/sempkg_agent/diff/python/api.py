"""The API of a Python package, as importing it would give it."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.bundles.code.modules import join_path
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import CALL, IMPORTED, Definition, Path, imported
from sempkg_agent.diff.deprecation import Notice, shorten_reason
from sempkg_agent.diff.files import python_module_name
from sempkg_agent.diff.linked_api import LinkedApi, memoized, with_members
from sempkg_agent.diff.public_api import Target
from sempkg_agent.diff.python import calls
from sempkg_agent.diff.python.lazy import ask_class, ask_module, served, stand_in_for
from sempkg_agent.diff.python.module import PythonModule
from sempkg_agent.diff.python.standard_library import standard_bases, standard_class
from sempkg_agent.diff.signatures import KEYWORDS, Signature

MAX_LINEAGE = 60  # classes; what lies beyond them is not known


class PythonApi(LinkedApi):
    """Follows imports, `*`, `__getattr__`, aliases and inheritance."""

    def __init__(self, bundle: Bundle, paths: list[str]) -> None:
        super().__init__(bundle, PYTHON, paths)
        self._modules: dict[str, PythonModule] = {}

    # Modules

    def entry(self, written: str) -> str | None:
        return self._keys.get(written)

    def module_file(self, key: str) -> str | None:
        return self._files[key][0] if key in self._files else None

    def locate(self, written: str, importer: Definition) -> str | None:
        if not (dots := len(written) - len(written.lstrip("."))):
            return self._keys.get(written)
        folders = PurePosixPath(importer.file.document.path).parents
        key = str(folders[dots - 1].joinpath(*written[dots:].split("."))) if dots <= len(folders) else None
        return key if key in self._known else None

    def counterpart(self, key: str) -> str:
        return key if key in self._files else self._keys.get(python_module_name(key, ()), super().counterpart(key))

    def is_public(self, key: str) -> bool:
        return super().is_public(key) and PurePosixPath(self._files[key][0]).stem.isidentifier()

    def label(self, key: str, name: str = "") -> str:
        return f"{python_module_name(key, self._known)}.{name.replace(SEPARATOR, '.')}".strip(".")

    def definitions_in(self, path: str) -> Iterable[Definition]:
        module = self.module(self.key_of(path))
        return with_members(module.definitions.values() if module else ())

    @memoized([])
    def exported(self, key: str) -> list[str]:
        if not (module := self.module(key)):
            return []
        if module.is_listing_complete:
            return list(dict.fromkeys(name for name in module.listed if not name.startswith("_") or "__" in name))
        own = [name for name, each in module.definitions.items() if self._is_offered(module, each)]
        stars = self._stars(module) if self._is_package(module) else []
        starred = [name for star in stars if star for name in self.exported(star)]
        return list(dict.fromkeys([*own, *module.listed, *starred]))

    @memoized(None)
    def find(self, key: str, name: str) -> Target | None:
        module = self.module(key)
        submodule = inner if (inner := join_path(key, name)) in self._known else None
        if not module:
            return submodule
        if found := module.definitions.get(name):
            target = self.through_imports(found)
            return submodule or target if target is found and found.symbol.kind == IMPORTED else target
        starred = (self.find(star, name) for star in self._stars(module)[::-1] if star and self._offers(star, name))
        return next(filter(None, starred), None) or submodule or served(self, module, name)

    def lookup(self, name: str, user: Definition) -> Target | None:
        sibling = user.owner.members.get(name) if user.owner else None
        if sibling and sibling is not user and sibling.symbol.kind in ("class", "method", "variable", "constant"):
            return sibling
        module = self.module(user.module)
        if module and name not in module.definitions and name in module.for_typing:
            return self.through_imports(module.for_typing[name])
        found = self.find(user.module, name)
        return None if found is user and not user.returns else found

    @memoized(None)
    def _as_method(self, function: Definition, owner: Definition) -> Definition | None:
        return replace(function, owner=owner)

    def referent(self, definition: Definition) -> Target:
        """Return what a definition is another name for. A function that a class takes over becomes its method."""
        target = super().referent(definition)
        if definition.owner and isinstance(target, Definition) and target.is_callable and not target.owner:
            return self._as_method(target, definition.owner) or target
        return target

    # Members

    def member(self, owner: Target, name: str) -> Target | None:
        target = self.referent(owner) if isinstance(owner, Definition) else owner
        if isinstance(target, str):
            return self.find(target, name)
        if not (cls := self._holder(target)):
            return None
        if found := self.all_members(cls).get(name):
            return self.through_imports(found)
        if base := next((each for each in standard_bases(self, self.lineage(cls)) if hasattr(each, name)), None):
            return stand_in_for(cls, name, imported(base.__module__, base.__name__, name))
        lazy = ask_class(self, cls, name)
        return stand_in_for(lazy.getter, name) if lazy and lazy.answer.verdict == "served" else None

    @memoized({})
    def all_members(self, owner: Definition) -> dict[str, Definition]:
        found: dict[str, Definition] = {}
        for cls in reversed(self.lineage(self.follow(owner))):
            # What a method assigns does not replace what a base defines.
            found |= {name: m for name, m in cls.members.items() if m.symbol.kind != "attribute" or name not in found}
        return found

    def doubt(self, owner: Target, name: str) -> str | None:
        target = self.referent(owner) if isinstance(owner, Definition) else owner
        if isinstance(target, str):
            return self._module_doubt(target, name)
        if not (cls := self._holder(target)):
            return f"the class of `{target.dotted_name}` is not known"
        for each in (lineage := self.lineage(cls)):
            if each.is_open or (each.is_value and not self._is_named_tuple(each)):
                return f"`{each.dotted_name}` gets members at run time"
            for path in each.bases:
                if self.base(each, path) not in lineage and not standard_class(self, each, path):
                    return f"its base `{'.'.join(path) or '…'}` may have it"
        lazy = ask_class(self, cls, name)
        return f"`{lazy.getter.dotted_name}` may serve it" if lazy else None

    def notices(self, owner: Target | None, name: str, definition: Definition) -> list[Notice]:
        lazy = None
        if isinstance(owner, str) and (module := self.module(owner)) and name not in module.definitions:
            lazy = ask_module(self, module, name)
        elif isinstance(owner, Definition) and definition.symbol.kind == IMPORTED:
            lazy = ask_class(self, self.follow(owner), name)
        if lazy and lazy.answer.warning is not None:
            part = lazy.getter.parts[0]
            row = part.code.count("\n", 0, max(0, part.code.find(name)))
            return [Notice(part, part.symbol.start_line + row, shorten_reason(lazy.answer.warning), is_total=True)]
        return [] if definition.symbol.kind == IMPORTED else super().notices(owner, name, definition)

    @memoized([])
    def lineage(self, cls: Definition) -> list[Definition]:
        """Return a class and its bases in the bundle, in the order in which their members are looked up."""
        chain = [cls, *(each for base in self.bases(cls) for each in self.lineage(base) if each is not cls)]
        return list(dict.fromkeys(chain[::-1]))[::-1][:MAX_LINEAGE]

    # Calls and values

    @memoized([])
    def signatures(self, definition: Definition) -> list[Signature]:
        definition = self.follow(definition)
        if definition.symbol.kind == "class":
            return self._constructor(definition)
        if not definition.is_callable:
            method = self.all_members(cls).get("__call__") if (cls := self.class_of(definition)) else None
            return self.signatures(method) if method and method.is_callable else []
        # Python runs one definition. Overloads annotate it, and a setter goes with its getter.
        parts = [part for part in definition.parts if not part.is_overload][:1] or definition.parts
        found = super().signatures(replace(definition, parts=parts))
        if any(parameter.name == KEYWORDS for parameter in found[0].parameters):
            return [replace(found[0], refused=calls.refused_keywords(parts[0])), *found[1:]]
        return found

    @memoized([])
    def call_signatures(self, callee: Definition) -> list[Signature]:
        """Return the signatures that a call must fit. `**kwargs` that only go on to a base take its keywords."""
        declared = self.signatures(callee)
        lineage = self.lineage(callee) if callee.symbol.kind == "class" else []
        constructors = [found for each in lineage if (found := each.members.get("__init__"))]
        if not (len(declared) == 1 and constructors) or any(map(self.external_bases, lineage)):
            return declared
        (signature,) = declared
        for own, inherited in pairwise(constructors):
            if not (calls.passes_keywords_to_base(own.parts[-1]) and (following := self.signatures(inherited))):
                break
            signature = calls.with_keywords_of(following[0], signature)
        return [signature]

    def result_of(self, callee: Target) -> Definition | None:
        if isinstance(callee, str):
            return None
        callee = self.follow(callee)
        if callee.symbol.kind == "class":
            return callee
        if callee.returns and callee.returns[-1] == "Self":
            return callee.owner
        return self._class_at(callee, callee.returns) if callee.returns else None

    @memoized(None)
    def class_of(self, value: Definition) -> Definition | None:
        value = self.follow(value)
        if value.types:
            return self._class_at(value, value.types[0])
        if value.has_decorator("property"):
            return self.result_of(value)
        return self._class_at(value, value.value) if value.value and value.value[-1] == CALL else None

    def _class_at(self, user: Definition, path: Path) -> Definition | None:
        found = self.follow(target) if isinstance(target := self.evaluate(user, path), Definition) else None
        return found if found and found.symbol.kind == "class" else None

    def _holder(self, definition: Definition) -> Definition | None:
        return definition if definition.symbol.kind == "class" else self.class_of(definition)

    def _constructor(self, cls: Definition) -> list[Signature]:
        lineage = self.lineage(cls)
        for position, each in enumerate(lineage):
            if (
                method := each.members.get("__init__") or each.members.get("__new__")
            ) and method.symbol.kind != IMPORTED:
                return [replace(signature, returns="") for signature in self.signatures(method)]
            if calls.has_generated_constructor(each):
                return [calls.generated_constructor(filter(calls.has_generated_constructor, lineage[position:][::-1]))]
            if each.is_value or each.metaclass or self.external_bases(each) or ("",) in each.bases:
                return []
        return [] if cls.decorators else [Signature(written="()")]

    @staticmethod
    def _is_named_tuple(value: Definition) -> bool:
        return "namedtuple" in (value.value or ())

    # What a module binds

    @cached_property
    def _keys(self) -> dict[str, str]:
        """Each module's key by its dotted name. A folder is a package even without an `__init__.py`."""
        folders = (str(folder) for key in self._files for folder in PurePosixPath(key).parents[:-1])
        return {python_module_name(key, self._known): key for key in (*folders, *self._files)}

    def module(self, key: str) -> PythonModule | None:
        if key not in self._modules and key in self._files:
            self._modules[key] = PythonModule(key, self._file(self._files[key][0]))
        return self._modules.get(key)

    def _stars(self, module: PythonModule) -> list[str | None]:
        return [self.locate(star.origin, star) for star in module.stars]

    def _offers(self, key: str, name: str) -> bool:
        """Return whether `import *` takes a name from a module that has it."""
        module = self.module(key)
        if module and module.is_listing_complete:
            return name in module.listed
        return not name.startswith("_") or bool(module and name in module.listed)

    @staticmethod
    def _is_package(module: PythonModule) -> bool:
        return PurePosixPath(module.file.document.path).stem == "__init__"

    def _is_offered(self, module: PythonModule, definition: Definition) -> bool:
        """Return whether a module without `__all__` means a name for its callers.

        Of imports these are `import a as a`, and what an `__init__.py` takes from its package or does not use.
        """
        name, text = definition.symbol.name, module.file.document.text
        if not exports.is_visible(definition) or definition.symbol.kind != IMPORTED:
            return exports.is_visible(definition)
        package = definition.origin.partition(".")[0]
        if package in sys.stdlib_module_names or len(definition.value or ()) < 2:
            return False
        is_own = not package or package in self._keys
        is_unused = len(re.findall(rf"(?<![\w.]){re.escape(name)}\b", text)) <= 1
        return f"{name} as {name}" in definition.code or (self._is_package(module) and (is_own or is_unused))

    @memoized(None)
    def _module_doubt(self, key: str, name: str) -> str | None:
        if not (module := self.module(key)):
            return self._compiled(key, name)
        if module.is_open:
            return f"`{self.label(key)}` makes names at run time"
        for star, target in zip(module.stars, self._stars(module), strict=True):
            if not target:
                return f"`{self.label(key)}` imports `*` from `{star.origin}`"
            if self._offers(target, name) and (doubt := self._module_doubt(target, name)):
                return doubt
        typed = module.for_typing.get(name)
        if typed and (typed.is_value or f"{name} as {name}" in typed.code):
            return f"`{self.label(key)}` still declares it for type checkers"
        if ask_module(self, module, name):
            return f"`{self.label(key)}` may serve it at run time"
        return self._compiled(key, name)

    def _compiled(self, key: str, name: str) -> str | None:
        """Return a doubt if there is the source of an extension module at the name, or at the module."""
        stems = {join_path(key, name), key} & self._extension_stems
        return f"`{self.label(min(stems))}` is a compiled module" if stems - self._known else None

    @cached_property
    def _extension_stems(self) -> set[str]:
        sources = (path for path in self.bundle.texts.paths if path.endswith((".pyx", ".c", ".cc", ".cpp", ".rs")))
        return {path.rpartition(".")[0] for path in sources}

    @memoized({})
    def stub_names(self, key: str) -> dict[str, Definition]:
        return {
            name: each
            for path in self._files[key][1:]
            for name, each in PythonModule(key, self._file(path)).definitions.items()
        }
