"""What an expression in the user's code stands for, as far as can be told without running it. None is unknown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sempkg_agent.bundles.code.dialects import ECMA
from sempkg_agent.diff.ecma.module import DEFAULT
from sempkg_agent.diff.resolver import Found, Resolution


class Value:
    """Something of which nothing more is known, unless a subclass knows."""

    def member(self, name: str) -> "Value | None":
        return None

    def call(self) -> "Value | None":
        return None

    def instance(self) -> "Value | None":
        """Return a value of this class or type."""
        return None


UNSET = Value()
"""What a variable holds that is declared to be assigned later."""


@dataclass(eq=False)
class Api(Value):
    """Something that the old version of the package has, and what the new one has in its place."""

    old: Found
    new: Resolution
    name: str
    parent: "Api | None" = None
    """What it is a member of."""
    is_result: bool = False
    """Whether it is an instance that the user's code got hold of, and so no name of the package's."""
    _members: dict[str, "Api | None"] = field(default_factory=dict)

    def member(self, name: str) -> "Api | None":
        if name not in self._members:
            holder = self.old.definition
            prefix = holder.dotted_name if holder and holder.symbol.kind == "class" else self.name
            is_default_export = name == DEFAULT and self.old.api.dialect is ECMA
            old, label = self.old.member(name), self.name if is_default_export else f"{prefix}.{name}"
            self._members[name] = Api(old, self.new.member(name), label, self) if isinstance(old, Found) else None
        return self._members[name]

    def call(self) -> "Api | None":
        return self._result

    def instance(self) -> "Api | None":
        return self._instance

    @property
    def loss(self) -> "Api | None":
        """The first step of its name that the new version lacks or may lack, since an instance was got."""
        if self.is_result or isinstance(self.new, Found):
            return None
        return self if not self.parent or isinstance(self.parent.new, Found) else self.parent.loss

    @cached_property
    def _result(self) -> "Api | None":
        return self._of_class(old, self.new.call()) if isinstance(old := self.old.call(), Found) else None

    @cached_property
    def _instance(self) -> "Api | None":
        return self if self.is_result else self._of_class(self.old.instance(), self.new.instance())

    def _of_class(self, old: Resolution, new: Resolution) -> "Api | None":
        if not isinstance(old, Found) or not old.definition:
            return None
        return Api(old, new, old.definition.dotted_name, is_result=True)


class Arguments(NamedTuple):
    """What a call passes."""

    positional: int = 0
    keywords: tuple[str, ...] = ()
    is_partial: bool = False
    """Whether it also spreads arguments that are not known."""


class Use(NamedTuple):
    """One place where the user's code meets the package."""

    line: int
    api: Api
    kind: Literal["read", "write", "call", "override"]
    arguments: Arguments = Arguments()
    """Of a call; or, of an overriding method, the most that it takes."""
    is_guarded: bool = False
    """Whether it stands in or after a test for the version, or in a `try` that expects it to fail."""


class Unresolved(NamedTuple):
    """A member of a value whose class is not known."""

    line: int
    name: str
    receiver: str
    """What the value is called there."""
    is_option: bool = False
    """Whether it is set in an inner class, such as `Meta`, of a class that extends one of the package's."""


@dataclass(eq=False)
class Scope(Value):
    """Names and their values: of a module, a function or an object."""

    parent: "Scope | None" = None
    names: dict[str, Value | None] = field(default_factory=dict)
    stars: list[Value] = field(default_factory=list)
    """The modules of which it imports every name."""

    def member(self, name: str) -> Value | None:
        if name in self.names:
            return None if self.names[name] is UNSET else self.names[name]
        if self.parent:
            return self.parent.member(name)
        offering = (star for star in reversed(self.stars) if not isinstance(star, Api) or name in star.old.members)
        return next(filter(None, (star.member(name) for star in offering)), None)

    @property
    def chain(self) -> list["Scope"]:
        """It, and the scopes around it."""
        return [self, *self.parent.chain] if self.parent else [self]

    def holder(self, name: str) -> "Scope":
        """Return the scope that has `name`, else the outermost."""
        return self if name in self.names or not self.parent else self.parent.holder(name)


@dataclass(eq=False)
class Function(Value):
    """One of the user's functions. Its body is read once, when its result is first needed or else at the end."""

    read_body: Callable[[], Value | None] | None
    is_property: bool = False
    result: Value | None = None

    def call(self) -> Value | None:
        if read_body := self.read_body:
            self.read_body = None  # first, so that recursion comes to an end
            self.result = read_body()
        return self.result


@dataclass(eq=False)
class Class(Value):
    """One of the user's classes."""

    bases: list[Value | None]
    own: Scope
    """Its members, and the attributes that its methods assign."""
    constructor: str
    """The name that a constructor has in its language."""
    is_decorated: bool = False
    """Whether it may have a constructor that its source does not show."""
    holds_options: bool = False
    """Whether it is an inner class, without bases, of a class that extends one of the package's."""

    @property
    def extends_api(self) -> bool:
        return any(isinstance(base, Api) or (isinstance(base, Class) and base.extends_api) for base in self.bases)

    def member(self, name: str) -> Value | None:
        return self.own.names[name] if name in self.own.names else _inherited(self.bases, name)

    def call(self) -> "Instance":
        return Instance(self)

    def instance(self) -> "Instance":
        return Instance(self)

    def base_instances(self) -> list[Value | None]:
        return [base and base.instance() for base in self.bases]

    def constructed_by(self, *, is_own_skipped: bool = False) -> Api | None:
        """Return the package's class whose constructor runs when this class is called."""
        if not is_own_skipped and (self.is_decorated or self.constructor in self.own.names):
            return None
        for base in self.bases:
            if not isinstance(base, Class):
                return base if isinstance(base, Api) else None
            if base.bases or base.is_decorated or base.constructor in base.own.names:  # else it is only a mixin
                return base.constructed_by()
        return None


@dataclass
class Instance(Value):
    """An instance of one of the user's classes. As `super`, it has only what the class inherits."""

    of: Class
    is_super: bool = False

    def member(self, name: str) -> Value | None:
        own = self.of.own.names
        if self.is_super or name not in own:
            return _inherited(self.of.base_instances(), name)
        if own[name] is None and (constructor := own.get(self.of.constructor)):
            constructor.call()  # which may assign it
        return found.call() if isinstance(found := own[name], Function) and found.is_property else found


@dataclass
class Spread(Value):
    """A list or a dictionary that is written out, so that a call that spreads it is known."""

    arguments: Arguments

    def member(self, name: str) -> None:
        self.arguments = Arguments(is_partial=True)  # its methods may change it


@dataclass
class Collection(Value):
    """A list, a set or a dictionary whose annotation gives the class of what it holds."""

    item: Value | None
    is_mapping: bool = False
    """Whether a loop over it gives keys, and not items."""

    def member(self, name: str) -> Value | None:
        results = {"pop": self.item, "get": self.item, "values": Collection(self.item)}
        return Function(None, result=results.get(name))

    def instance(self) -> "Collection":
        return self


def element_of(iterable: Value | None) -> Value | None:
    """Return what a loop over a value gives."""
    return iterable.item if isinstance(iterable, Collection) and not iterable.is_mapping else None


def _inherited(bases: Iterable[Value | None], name: str) -> Value | None:
    """Return the member `name` of the first base that has it. What the package removed, another base may have."""
    found = [base.member(name) if base else Value() for base in bases]
    first = next(filter(None, found), None)
    if (
        isinstance(first, Api)
        and first.loss
        and any(each and not (isinstance(each, Api) and each.loss) for each in found)
    ):
        return None
    return None if type(first) is Value else first
