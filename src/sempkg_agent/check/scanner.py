"""Walking a user's file in order, to find where it uses the package. What Python and JavaScript share of that."""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from tree_sitter import Node

from sempkg_agent.bundles.code.nodes import parts, text_of
from sempkg_agent.check.values import UNSET, Api, Arguments, Class, Function, Instance, Scope, Unresolved, Use, Value
from sempkg_agent.diff.resolver import Found

if TYPE_CHECKING:
    from sempkg_agent.check.program import Program

MAX_NAME_CHARS = 40

_VERSION = re.compile(r"__version__|VERSION|(?<!sys\.)version_info|\bversion\(|(?:\b|_)V\d|\b(?:is|has)_\w*v\d")
_FEATURE_TEST = re.compile(r"hasattr|typeof |TYPE_CHECKING")
_LESS_THAN = re.compile(r"(?![(\s]*(?:not\b|!))(?!.*(?: or |\|\|))([^<>]+)<[^<>]+")
_EXIT = re.compile(r"(?:return|raise|throw|continue|break)\b|(?:\w+\.)?(?:exit|skip|skipTest)\(")


class Scanner(ABC):
    """Finds the uses in one file. A method `visit_X` takes the syntax nodes of type X, and returns their value."""

    def __init__(self, program: "Program", path: str, root: Node) -> None:
        self.program, self.path, self.root = program, path, root
        self.uses: list[Use] = []
        self.unresolved: list[Unresolved] = []
        self.scope = Scope()
        self.exports: Value | None = self.scope
        self.is_guarded = False
        self.owner: Class | None = None
        """The class whose body or method is being read."""
        self._returned: list[Value] = []
        self._functions: deque[Function] = deque()
        self._visitors: dict[str, Callable[[Node], Value | None]] = {
            name.removeprefix("visit_"): getattr(self, name) for name in dir(type(self)) if name.startswith("visit_")
        }

    def scan(self) -> None:
        """Read the top level, and then the functions, which see the names as it leaves them."""
        self.block(self.root)
        while self._functions:
            self._functions.popleft().call()

    def visit(self, node: Node | None) -> Value | None:
        if node is None:
            return None
        return visitor(node) if (visitor := self._visitors.get(node.type)) else self.children(node)

    def children(self, node: Node) -> Value | None:
        for child in node.named_children:
            self.visit(child)
        return None

    def block(self, node: Node) -> None:
        """Read a run of statements. Those after a guard clause are guarded."""
        with self.guarded(False):
            for statement in node.named_children:
                self.visit(statement)
                self.is_guarded |= self._is_guard_clause(statement)

    def field(self, node: Node, name: str) -> Value | None:
        return self.visit(node.child_by_field_name(name))

    def inner(self, node: Node) -> Value | None:
        """Return the value of what a node only wraps."""
        values = [self.visit(child) for child in parts(node)]
        return values[0] if values else None

    def visit_identifier(self, node: Node) -> Value | None:
        return self.note(node, self.scope.member(text_of(node)))

    def visit_return_statement(self, node: Node) -> None:
        if value := self.inner(node):
            self._returned.append(value)

    @abstractmethod
    def bind(self, target: Node, value: Value | None) -> None:
        """Give `value` to the name, member or pattern `target`."""

    @abstractmethod
    def probed_names(self, condition: str) -> Iterator[str]:
        """Yield the dotted names whose existence a condition tests."""

    def note(
        self,
        node: Node,
        value: Value | None,
        kind: Literal["read", "write", "call", "override"] = "read",
        arguments: Arguments = Arguments(),  # noqa: B008
    ) -> Value | None:
        """Record a use if `value` is the package's, and return it."""
        if isinstance(value, Api) and not (value.is_result and kind == "read"):
            self.uses.append(Use(node.start_point.row + 1, value, kind, arguments, self.is_guarded))
        return value

    def read_member(self, holder: Value | None, name: Node, kind: Literal["read", "write"] = "read") -> Value | None:
        written = text_of(name).strip("\"'")
        if holder is None and not self.is_guarded and (receiver := name.prev_named_sibling):
            called = text_of(receiver.named_children[-1] if receiver.named_child_count else receiver)
            self.unresolved.append(Unresolved(name.start_point.row + 1, written, called[:MAX_NAME_CHARS]))
        return self.note(name, holder and holder.member(written), kind)

    def write_member(self, holder: Value | None, name: Node, value: Value | None) -> None:
        if isinstance(holder, Instance | Class):
            self.define_member(holder.of if isinstance(holder, Instance) else holder, name, value)
        elif isinstance(holder, Scope):
            holder.names[text_of(name)] = value
        else:
            self.read_member(holder, name, "write")

    def define_member(self, owner: Class, name: Node, value: Value | None, takes: Arguments | None = None) -> None:
        """Give a class a member, which may override one of the package's. A method `takes` those arguments at most."""
        written = text_of(name)
        if written != owner.constructor:
            inherited = Instance(owner, is_super=True).member(written)
            self.note(name, inherited, "override", takes or Arguments(is_partial=True))
        owner.own.names[written] = value or owner.own.names.get(written)
        if owner.holds_options:
            self.unresolved.append(Unresolved(name.start_point.row + 1, written, "", is_option=True))
        else:
            self.program.defined_names.add(written)

    def assign(self, name: str, value: Value | None, scope: Scope | None = None) -> None:
        """Bind a name. In a guarded branch, one that has alternatives or is removed is left unknown."""
        names = (scope or self.scope).names
        is_open = self.is_guarded and (names.get(name, UNSET) is not UNSET or (isinstance(value, Api) and value.loss))
        names[name] = None if is_open else value

    def called(self, name: Node, callee: Value | None, arguments: Arguments) -> Value | None:
        """Record a call, and return its result."""
        self.note(name, callee.constructed_by() if isinstance(callee, Class) else callee, "call", arguments)
        return callee and callee.call()

    def function(self, scope: Scope, read_body: Callable[[], Value | None], declared: Value | None) -> Function:
        """Return a function whose body is to be read in `scope`. It gives what is `declared`, else its result."""
        owner, is_guarded = self.owner, self.is_guarded

        def read() -> Value | None:
            outer, self._returned = self._returned, []
            with self.within(scope, owner), self.guarded(is_guarded, replaces=True):
                result = read_body()
            returned, self._returned = self._returned, outer
            return declared or result or next(iter(returned), None)

        self._functions.append(function := Function(read))
        return function

    def is_version_test(self, condition: Node | None) -> bool:
        """Return whether a condition may choose between versions: it asks for one, or for any feature."""
        written = text_of(condition)
        return bool(_FEATURE_TEST.search(written)) or self._tells_versions_apart(written)

    def note_version_flag(self, target: Node | None, value: Node | None) -> None:
        """Remember a top-level name such as `IS_OLD` in `IS_OLD = flask.__version__ < "2.3"`."""
        if self.scope.parent or "\n" in (written := text_of(value)):
            return
        if _FEATURE_TEST.search(written) or self._asks_for_version(written):
            self.program.version_flags.add(text_of(target))

    def _asks_for_version(self, written: str) -> bool:
        """Return whether an expression reads a version, or uses a name that was assigned one that does."""
        if _VERSION.search(written) or self.program.names_a_version.search(written):
            return True
        return not self.program.version_flags.isdisjoint(re.findall(r"[\w$]+", written))

    def _tells_versions_apart(self, condition: str) -> bool:
        return self._asks_for_version(condition) or any(map(self._is_in_one_version, self.probed_names(condition)))

    def _is_in_one_version(self, dotted_name: str) -> bool:
        """Return whether a name leads to something that the upgrade adds or removes."""
        first, *steps = dotted_name.split(".")
        value = self.scope.member(first)
        for step in steps:
            holder, value = value, value and value.member(step)
            if isinstance(holder, Api) and not value:
                return isinstance(holder.new.member(step), Found)
        return isinstance(value, Api) and bool(value.loss)

    def _is_guard_clause(self, statement: Node) -> bool:
        """Return whether a statement is an `if` that leaves its block early in one of the versions.

        One that only turns away versions below some number guards nothing, since the new version gets past it.
        """
        if statement.type not in ("if_statement", "elif_clause"):
            return False
        condition = text_of(statement.child_by_field_name("condition"))
        is_minimum = (compared := _LESS_THAN.fullmatch(condition)) and self._asks_for_version(compared[1])
        others = list(map(_last_statement, statement.children_by_field_name("alternative")))
        endings = (
            others if is_minimum else [*map(_last_statement, statement.children_by_field_name("consequence")), *others]
        )
        exits = any(_EXIT.match(text_of(each)) for each in endings)
        return (exits and self._tells_versions_apart(condition)) or any(map(self._is_guard_clause, others))

    def try_statement(self, node: Node, expects_failure: bool) -> None:
        """Read a `try`. What its body got from the package stays, since the fallback for it will not run."""
        body = node.child_by_field_name("body")
        with self.guarded(expects_failure):
            self.visit(body)
            got = [(scope, dict(scope.names)) for scope in self.scope.chain] if expects_failure else []
            for part in node.named_children:
                if part != body:
                    self.visit(part)
        for scope, names in got:
            scope.names |= {name: value for name, value in names.items() if isinstance(value, Api) and not value.loss}

    @contextmanager
    def within(self, scope: Scope, owner: Class | None = None) -> Iterator[None]:
        outer, self.scope, self.owner = (self.scope, self.owner), scope, owner or self.owner
        try:
            yield
        finally:
            self.scope, self.owner = outer

    @contextmanager
    def guarded(self, is_guarded: bool = True, *, replaces: bool = False) -> Iterator[None]:
        outer, self.is_guarded = self.is_guarded, is_guarded or (self.is_guarded and not replaces)
        try:
            yield
        finally:
            self.is_guarded = outer


def _last_statement(branch: Node) -> Node:
    while branch.type in ("block", "statement_block", "else_clause") and (inner := parts(branch)):
        branch = inner[-1]
    return branch
