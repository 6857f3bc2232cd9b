"""Following what the names of a dynamic language refer to: imports, aliases, declared types and results of calls."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import Dialect
from sempkg_agent.diff.definitions import CALL, IMPORTED, MODULE, Definition, Path
from sempkg_agent.diff.public_api import MAX_HOPS, PublicApi, Target
from sempkg_agent.diff.signatures import Signature

MAX_DEPTH = 2 * MAX_HOPS  # of lookups that wait for one another

_Method = TypeVar("_Method", bound=Callable[..., Any])


def memoized(meanwhile: object) -> Callable[[_Method], _Method]:
    """Remember a lookup's results. One that leads back to itself, or too deep, gets the answer `meanwhile`."""

    def decorate(method: _Method) -> _Method:
        @wraps(method)
        def remembering(api: "LinkedApi", *arguments: Hashable) -> object:
            if (key := (method, *arguments)) not in api.memo and api.depth < MAX_DEPTH:
                api.memo[key] = meanwhile
                api.depth += 1
                try:
                    api.memo[key] = method(api, *arguments)
                finally:
                    api.depth -= 1
            return api.memo.get(key, meanwhile)

        return cast("_Method", remembering)

    return decorate


class LinkedApi(PublicApi):
    """What the APIs of Python and of JavaScript share."""

    def __init__(self, bundle: Bundle, dialect: Dialect, paths: list[str]) -> None:
        super().__init__(bundle, dialect, paths)
        self.memo: dict[Hashable, object] = {}
        self.depth = 0

    @abstractmethod
    def entry(self, written: str) -> str | None:
        """Return the key of the module that a user of the package imports by that name."""

    def entry_doubt(self, written: str) -> str | None:
        """Return, as a clause, why a module that `entry` does not find may exist all the same."""
        return None

    @abstractmethod
    def locate(self, written: str, importer: Definition) -> Target | None:
        """Return the module that an import in the package names."""

    @abstractmethod
    def lookup(self, name: str, user: Definition) -> Target | None:
        """Return what a bare name means where `user` stands."""

    @abstractmethod
    def module_file(self, key: str) -> str | None:
        """Return the path of a module's file. A folder may be a module without one."""

    @memoized(None)
    def evaluate(self, user: Definition, path: Path) -> Target | None:
        """Return what a path refers to where `user` stands. The result of a call is given as its class."""
        first, *steps = path
        target = self.locate(first.removeprefix(MODULE), user) if first.startswith(MODULE) else self.lookup(first, user)
        for step in steps:
            if target is None or (isinstance(target, Definition) and target.symbol.kind == IMPORTED):
                return None
            target = self.result_of(target) if step == CALL else self.member(target, step)
        return target

    def through_imports(self, target: Target | None) -> Target | None:
        """Return what an import leads to. One that leaves the bundle stays as it is."""
        if isinstance(target, Definition) and target.symbol.kind == IMPORTED and target.value and not target.members:
            return self.evaluate(target, target.value) or target
        return target

    def referent(self, definition: Definition) -> Target:
        """Return the definition or module that `definition` is only another name for, or else itself."""
        target: Target = definition
        for _ in range(MAX_HOPS):
            if isinstance(target, str) or not target.value or CALL in target.value or target.members or target.types:
                break
            following = self.evaluate(target, target.value)
            if following is None or following is target:
                break
            target = following
        return target

    def follow(self, definition: Definition) -> Definition:
        return target if isinstance(target := self.referent(definition), Definition) else definition

    def base(self, subclass: Definition, path: Path) -> Definition | None:
        target = self.evaluate(subclass, path)
        base = self.follow(target) if isinstance(target, Definition) else None
        return base if base and base is not subclass and base.symbol.kind != IMPORTED else None

    def call_signatures(self, callee: Definition) -> list[Signature]:
        """Return the signatures that a call must fit, which may be narrower than those declared."""
        return self.signatures(callee)

    @abstractmethod
    def result_of(self, callee: Target) -> Definition | None:
        """Return the class of what calling or constructing `callee` gives, where the source declares it."""

    @abstractmethod
    def class_of(self, value: Definition) -> Definition | None:
        """Return the class of a variable, a field or a property, where the source declares it."""


def with_members(definitions: Iterable[Definition]) -> Iterator[Definition]:
    """Yield the definitions and all that they hold, but not what is only imported."""
    for each in definitions:
        if each.symbol.kind != IMPORTED:
            yield each
            yield from with_members(member for member in each.members.values() if member.owner is each)
