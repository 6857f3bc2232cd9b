"""Resolving a name, as a user of a package writes it, in one bundle. None of the package's code is run.

    resolver = Resolver(bundle)
    route = resolver.python("flask.Flask.route")
    router = resolver.npm("express", ["default", "Router"])

Each answer is `Found`, `Absent` or `Undecidable`, and each can be asked further, so that an expression is followed
step by step: `resolver.python("flask.Flask").call().member("json_encoder")`. `binding.bind_any` binds a call to
`Found.signatures`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import ECMA, PYTHON
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff.citing import cite
from sempkg_agent.diff.definitions import IMPORTED, Definition
from sempkg_agent.diff.deprecation import Notice
from sempkg_agent.diff.ecma.api import EcmaApi
from sempkg_agent.diff.exports import code_files
from sempkg_agent.diff.files import CITED_LINES, File
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.public_api import Target
from sempkg_agent.diff.python.api import PythonApi
from sempkg_agent.diff.signatures import REST, Parameter, Signature


class _Final:
    """An answer that holds for all that is reached through it."""

    def member(self, name: str) -> Self:
        return self

    def call(self) -> Self:
        return self

    def instance(self) -> Self:
        return self


@dataclass(frozen=True)
class Absent(_Final):
    """The name certainly does not exist."""

    name: str
    """The first step that is missing."""
    within: "Found | None" = None
    """What lacks it. None if the package has no such module at all."""


@dataclass(frozen=True)
class Undecidable(_Final):
    """The source does not tell whether the name exists, or what a value is."""

    reason: str
    """A clause, such as "its base `werkzeug.Request` may have it"."""


@dataclass(frozen=True)
class Found:
    """A module, a definition, or an instance of a class."""

    api: LinkedApi = field(repr=False)
    target: Target = field(repr=False)
    name: str
    """The last step that led here."""
    within: "Found | None" = field(default=None, repr=False)
    """What it is a member of."""
    is_instance: bool = False
    """Whether it is a value of the class `definition`, and not the class."""

    @property
    def definition(self) -> Definition | None:
        """Its definition, past any aliases; None for a module. One of the kind `IMPORTED` is defined elsewhere."""
        return target if isinstance(target := self._referent, Definition) else None

    @property
    def module(self) -> str | None:
        """Its name, if it is a module."""
        return self.api.label(target) if isinstance(target := self._referent, str) else None

    @cached_property
    def excerpt(self) -> Excerpt | None:
        """Its first lines. A folder that is a package without an `__init__.py` has none."""
        if isinstance(target := self._referent, Definition):
            return cite(target)
        path = self.api.module_file(target)
        return File(self.api.bundle, self.api.bundle.document(path)).cite(1, CITED_LINES) if path else None

    @cached_property
    def signatures(self) -> list[Signature]:
        """The ways to call it: its overloads, or a class's constructors. Empty if they are not known.

        A Python method that is reached through its class, and not an instance, takes `self` first.
        """
        called = self._called
        if not called or self._is_property(called):
            found = self.api.class_of(called) if called else None
            return replace(self, target=found, is_instance=True).signatures if found else []
        signatures = self.api.call_signatures(called)
        if self._takes_receiver(called):
            return [_with_receiver(each) for each in signatures]
        return signatures

    @property
    def is_plain_module(self) -> bool:
        """Whether it is a module that certainly cannot be called."""
        return bool(self.module and not self._called and not self.api.doubt(self.target, "default"))

    @cached_property
    def notices(self) -> list[Notice]:
        """Its deprecation notices, those that cover every use first. A class has those of its constructor too."""
        if not isinstance(self.target, Definition) or self.is_instance:
            return []
        found = self.api.notices(self.within._referent if self.within else None, self.name, self.target)
        if (followed := self.definition) and followed is not self.target:
            found += self.api.notices(None, self.name, followed)
        if followed and (constructor := followed.members.get("__init__") or followed.members.get("constructor")):
            found += self.api.notices(None, self.name, constructor)
        return sorted(found, key=lambda notice: (not notice.is_total, not notice.reason))

    @property
    def deprecation(self) -> Notice | None:
        """The notice that every use of it is deprecated."""
        return next((notice for notice in self.notices if notice.is_total), None)

    @property
    def members(self) -> list[str]:
        """The public names within it, inherited ones too, as far as the bundle defines them."""
        if isinstance(target := self._referent, str):
            return self.api.exported(target)
        return list(self.api.members(target) or (self.api.members(cls) if (cls := self.api.class_of(target)) else ()))

    def member(self, name: str) -> "Resolution":
        """Resolve a name within it. The members of a value are those of its declared class."""
        if (found := self.api.member(self.target, name)) is not None:
            return Found(self.api, found, name, self)
        doubt = self.api.doubt(self.target, name)
        return Undecidable(doubt) if doubt else Absent(name, self)

    def call(self) -> "Resolution":
        """Return the instance that calling or constructing it gives, if the source declares its class."""
        called = self._called
        if called and called.returns in (("this",), ("Self",)) and self.within and self.within.definition:
            return self.within.instance()
        if called and (cls := self.api.result_of(called)):
            return Found(self.api, cls, self.name, is_instance=True)
        return Undecidable(f"what `{self.name}` returns is not declared")

    def instance(self) -> "Resolution":
        """Return a value of this class or type, as an annotation such as `app: Flask` declares one."""
        return replace(self, is_instance=True)

    @cached_property
    def _referent(self) -> Target:
        return self.api.referent(self.target) if isinstance(self.target, Definition) else self.target

    @property
    def _called(self) -> Definition | None:
        """What runs when it is called."""
        target = self._referent
        if isinstance(target, str):
            found = self.api.member(target, "default") if self.api.dialect is ECMA else None
        elif self.is_instance and target.symbol.kind == "class":
            found = self.api.member(target, "__call__")
        else:
            found = target
        return self.api.follow(found) if isinstance(found, Definition) and found.symbol.kind != IMPORTED else None

    @staticmethod
    def _is_property(definition: Definition) -> bool:
        return definition.has_decorator("property") or definition.is_getter

    def _takes_receiver(self, called: Definition) -> bool:
        holder = self.within.definition if self.within and not self.within.is_instance else None
        is_plain = called.is_callable and bool(called.owner) and not called.has_decorator("staticmethod", "classmethod")
        is_unbound = bool(holder and holder.symbol.kind == "class" and not self.is_instance)
        return self.api.dialect is PYTHON and is_plain and is_unbound


Resolution = Found | Absent | Undecidable


class Resolver:
    """Resolves names in one bundle. It parses a file when a name first leads to it, and is not for several threads."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.files = code_files(bundle)

    @cached_property
    def python_api(self) -> PythonApi:
        return PythonApi(self.bundle, self.files.get(PYTHON, []))

    @cached_property
    def ecma_api(self) -> EcmaApi:
        return EcmaApi(self.bundle, self.files.get(ECMA, []))

    def provides(self, imported: str) -> bool:
        """Return whether a Python module or an npm specifier is this package's, whether or not it exists."""
        package = "/".join(imported.split("/")[: 1 + imported.startswith("@")])
        return bool(self.python_api.entry(imported.partition(".")[0])) or package in self.ecma_api.package_names

    def python(self, dotted_name: str) -> Resolution:
        """Resolve a dotted path such as `flask.Flask.route`, as attributes are looked up from the first module."""
        first, *steps = dotted_name.split(".")
        return self._resolve(self.python_api, first, steps)

    def python_module(self, dotted_name: str) -> Resolution:
        """Resolve the module that an `import` names. It is a file, even where its package binds the name otherwise."""
        key = self.python_api.entry(dotted_name)
        return Found(self.python_api, key, dotted_name) if key else self.python(dotted_name)

    def npm(self, specifier: str, members: Sequence[str] = ()) -> Resolution:
        """Resolve an import such as `"zod/v4"` and the members below it. `"default"` is the default import.

        With no members it is the module, as `require` or `import * as` gives it.
        """
        return self._resolve(self.ecma_api, specifier, members)

    def _resolve(self, api: LinkedApi, module: str, steps: Iterable[str]) -> Resolution:
        if not self.bundle.manifest.has_texts:
            return Undecidable(f"{self.bundle.label} was built by sempkg and holds parts of files")
        if not (key := api.entry(module)):
            doubt = api.entry_doubt(module)
            return Undecidable(doubt) if doubt else Absent(module)
        start: Resolution = Found(api, key, module)
        return reduce(lambda found, step: found.member(step), steps, start)


def _with_receiver(signature: Signature) -> Signature:
    if signature.parameters[:1] and signature.parameters[0].name == REST:
        return signature
    return replace(signature, parameters=(Parameter("self"), *signature.parameters))
