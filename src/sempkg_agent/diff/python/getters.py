"""Working out what a `__getattr__` does with one name, by folding the constants in its source. Nothing is run.

Each path through the function is followed. A condition that constants do not decide is taken both ways.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

MAX_STEPS = 5_000
MAX_CALLS = 6  # within one another
MAX_CHARS = 2_000  # of a string that is put together

UNKNOWN: Any = object()

_GLOBALS: dict[str, object] = {}
"""Stands for a module's namespace, which lacks the name that a getter is asked for."""
_PURE_METHODS = frozenset({"get", "keys", "values", "items", "startswith", "endswith", "lower", "upper"})
_COLLECTIONS = frozenset({"set", "frozenset", "tuple", "list"})
_CONTAINERS = (str, dict, tuple)

Globals = Callable[[str], object]
"""From a name to its constant value, its `Function`, or `UNKNOWN`."""


class Function(NamedTuple):
    """A function's source, with the names that it sees."""

    node: ast.FunctionDef
    outer: Globals


class Answer(NamedTuple):
    """What a getter does with a name."""

    verdict: Literal["served", "refused", "unknown"]
    leads: tuple[str, ...] = ()
    """The strings that its table holds for the name, and the expression that it returns."""
    warning: str | None = None


@dataclass(frozen=True)
class _State:
    """One path through a function, as far as it has come."""

    outer: Globals
    names: Mapping[str, object] = field(default_factory=dict)
    is_matched: bool = False
    """Whether the name was found among constants, so that the path is not one for any name."""
    leads: tuple[str, ...] = ()
    warning: str | None = None
    ending: Literal["return", "raise", "miss"] | None = None
    """`miss` is the `KeyError` of a table that lacks the key."""
    result: object = None

    def get(self, name: str) -> object:
        return self.names[name] if name in self.names else self.outer(name)


class _MissError(Exception):
    """A constant table lacks a key."""


class _TooLongError(Exception):
    """There are too many paths to follow."""


def ask(getter: Function, name: str, *, is_method: bool = False) -> Answer:
    """Return whether `getter` serves `name` on every path, refuses it on every path, or neither."""
    try:
        ends = list(_Folder(name).call(getter, [UNKNOWN] * is_method + [name], {}, _State(getter.outer)))
    except (_MissError, _TooLongError, RecursionError):
        return Answer("unknown")
    served = [end for end in ends if end.ending not in ("raise", "miss")]
    if not served:
        return Answer("refused")
    if all(end.is_matched for end in served) and not any(end.ending == "miss" for end in ends):
        leads = tuple(lead for end in served for lead in end.leads)
        return Answer("served", leads, served[0].warning if all(end.warning is not None for end in served) else None)
    return Answer("unknown")


def made_getter(call: ast.expr, outer: Globals) -> Function | None:
    """Return the getter that a call returns or installs, with the call's arguments in its scope."""
    try:
        ends = list(_Folder("").outcomes(call, _State(outer)))
    except (_MissError, _TooLongError, RecursionError):
        return None
    made = (each for end in ends for each in (end.result, end.names.get("__getattr__")))
    return next((each for each in made if isinstance(each, Function)), None)


def fold(expression: ast.expr, outer: Globals) -> object:
    """Return the value of a constant expression, or `UNKNOWN`."""
    try:
        return _Folder("").value(expression, _State(outer))
    except (_MissError, _TooLongError, RecursionError):
        return UNKNOWN


class _Folder:
    def __init__(self, asked: str) -> None:
        self._asked = asked
        self._steps = self._calls = 0
        self._hits: list[object] = []

    def call(self, function: Function, values: list[object], named: dict[str, object], state: _State) -> list[_State]:
        """Return the states in which a call may end."""
        listed, inner = function.node.args, replace(state, outer=function.outer, names={})
        positional = [each.arg for each in (*listed.posonlyargs, *listed.args)]
        keywords = [each.arg for each in listed.kwonlyargs]
        defaults = [*zip(positional[::-1], listed.defaults[::-1], strict=False)]
        defaults += zip(keywords, listed.kw_defaults, strict=True)  # type: ignore[arg-type]
        names = dict.fromkeys([*positional, *keywords], UNKNOWN)
        names |= {name: self.value(default, inner) for name, default in defaults if default}
        names |= dict(zip(positional, values, strict=False)) | named
        self._calls += 1
        ends = list(self._run(function.node.body, replace(inner, names=names)))
        self._calls -= 1
        return ends

    def outcomes(self, node: ast.expr, state: _State) -> list[_State]:
        """Return the states after an expression that may call one of the package's functions."""
        if isinstance(node, ast.Call) and self._calls < MAX_CALLS:
            callee = self.value(node.func, state)
            if isinstance(callee, Function):
                named = {each.arg: self.value(each.value, state) for each in node.keywords if each.arg}
                return self.call(callee, [self.value(each, state) for each in node.args], named, state)
        return [replace(state, result=self.value(node, state))]

    def _run(self, statements: Sequence[ast.stmt], state: _State) -> Iterator[_State]:
        states = [state]
        for statement in statements:
            states = [after for each in states for after in ([each] if each.ending else self._step(statement, each))]
        yield from states

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise _TooLongError

    def _step(self, statement: ast.stmt, state: _State) -> list[_State]:
        self._count(1)
        try:
            return list(self._execute(statement, state))
        except _MissError:
            return [replace(state, ending="miss")]

    def _execute(self, statement: ast.stmt, state: _State) -> Iterator[_State]:
        match statement:
            case ast.If(test, body, orelse):
                value, state = self._evaluate(test, state)
                truth = _truth(value)
                yield from self._run(body, state) if truth is not False else ()
                yield from self._run(orelse, state) if truth is not True else ()
            case ast.Return(value) if value:
                yield from self._return(value, state)
            case ast.Return() | ast.Raise():
                yield replace(state, ending="return" if isinstance(statement, ast.Return) else "raise")
            case ast.Try():
                yield from self._try(statement, state)
            case ast.For(body=body) | ast.While(body=body):
                state = _forget(statement, state)
                yield from (state, *self._run(body, state))
            case ast.With(body=body):
                yield from self._run(body, state)
            case _:
                yield self._simple(statement, state)

    def _simple(self, statement: ast.stmt, state: _State) -> _State:
        """Return the state after a statement that does not branch."""
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                result, state = self._evaluate(value, state)
                return replace(state, names={**state.names, name: result})
            case ast.Assign(value=value):
                return _forget(statement, self._evaluate(value, state)[1])
            case ast.FunctionDef(name):
                return replace(state, names={**state.names, name: Function(statement, state.get)})
            case ast.ImportFrom(module, aliases, level):
                leads = (f"{'.' * level}{module or ''}:{each.name}" for each in aliases if state.is_matched)
                return replace(_forget(statement, state), leads=(*state.leads, *leads))
            case ast.Expr(ast.Call(callee, arguments)) if any(w in ast.unparse(callee) for w in ("warn", "deprecat")):
                texts = (each for argument in arguments if isinstance(each := self.value(argument, state), str))
                return replace(state, warning=next(texts, ""))
        return _forget(statement, state)

    def _return(self, value: ast.expr, state: _State) -> Iterator[_State]:
        _, state = self._evaluate(value, state)
        if state.is_matched:
            yield replace(state, ending="return", leads=(*state.leads, ast.unparse(value)))
        else:
            for end in self.outcomes(value, state):
                yield replace(end, ending=end.ending or "return")

    def _try(self, statement: ast.Try, state: _State) -> Iterator[_State]:
        for end in self._run(statement.body, state):
            if end.ending in ("miss", "raise") and statement.handlers:
                for handler in statement.handlers:
                    yield from self._run(handler.body, replace(end, ending=None))
            else:
                yield from self._run(statement.orelse, end)

    def _evaluate(self, node: ast.expr, state: _State) -> tuple[object, _State]:
        """Return an expression's value, and the state that knows where it found the name."""
        self._hits = []
        value = self.value(node, state)
        if isinstance(node, ast.NamedExpr):
            state = replace(state, names={**state.names, node.target.id: value})
        leads = (each for hit in self._hits for each in (hit if isinstance(hit, tuple) else [hit]))
        strings = tuple(each for each in leads if isinstance(each, str))
        return value, replace(state, is_matched=state.is_matched or bool(self._hits), leads=state.leads + strings)

    def value(self, node: ast.expr, state: _State) -> object:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return state.get(name)
            case ast.NamedExpr(value=inner) | ast.FormattedValue(inner, -1):
                return self.value(inner, state)
            case ast.FormattedValue(inner):
                return repr(text) if isinstance(text := self.value(inner, state), str) else UNKNOWN
            case ast.JoinedStr(parts):
                return _concatenate([self.value(each, state) for each in parts])
            case ast.BinOp(left, ast.Add(), right):
                return _concatenate([self.value(left, state), self.value(right, state)])
        return self._collection(node, state)

    def _collection(self, node: ast.expr, state: _State) -> object:
        match node:
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return tuple(self.value(each, state) for each in items)
            case ast.Dict(keys, values):
                return _table(item for pair in zip(keys, values, strict=True) for item in self._items(*pair, state))
            case ast.DictComp(key, inner, [loop]) if (turns := self._turns(loop, state)) is not None:
                return _table((self.value(key, each), self.value(inner, each)) for each in turns)
            case ast.ListComp(inner, [loop]) | ast.SetComp(inner, [loop]) if turns := self._turns(loop, state):
                return tuple(self.value(inner, each) for each in turns)
        return self._lookup(node, state)

    def _items(self, key: ast.expr | None, value: ast.expr, state: _State) -> Iterable[tuple[object, object]]:
        """Return the items that one entry of a dict display makes. One without a key spreads another dict."""
        held = self.value(value, state)
        if key:
            return [(self.value(key, state), held)]
        return held.items() if isinstance(held, dict) else [(UNKNOWN, UNKNOWN)]

    def _turns(self, loop: ast.comprehension, state: _State) -> list[_State] | None:
        """Return a state for each turn of a plain comprehension over constants."""
        items = self.value(loop.iter, state)
        if not (isinstance(loop.target, ast.Name) and isinstance(items, dict | tuple)) or loop.ifs:
            return None
        self._count(len(items))
        return [replace(state, names={**state.names, loop.target.id: each}) for each in items]

    def _lookup(self, node: ast.expr, state: _State) -> object:
        match node:
            case ast.Attribute(ast.Subscript(), "__dict__") | ast.Call(ast.Name("globals")) if self._asked:
                return _GLOBALS
            case ast.Subscript(table, key):
                return self._item(self.value(table, state), self.value(key, state))
            case ast.Call(ast.Name(name), [inner]) if name in _COLLECTIONS:
                return tuple(held) if isinstance(held := self.value(inner, state), dict | tuple) else UNKNOWN
            case ast.Call(ast.Attribute(subject, method), arguments) if method in _PURE_METHODS:
                return self._method(self.value(subject, state), method, [self.value(a, state) for a in arguments])
        return self._condition(node, state)

    def _condition(self, node: ast.expr, state: _State) -> object:
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                return UNKNOWN if (truth := _truth(self.value(inner, state))) is None else not truth
            case ast.BoolOp(operator, operands):
                values = [self.value(each, state) for each in operands]
                decisive = (each for each in values if _truth(each) is isinstance(operator, ast.Or))
                return next(decisive, UNKNOWN if any(each is UNKNOWN for each in values) else values[-1])
            case ast.Compare(left, [operator], [right]):
                found = self._compare(self.value(left, state), operator, self.value(right, state))
                is_negated = isinstance(operator, ast.NotEq | ast.NotIn | ast.IsNot)
                return UNKNOWN if found is None else found != is_negated
        for child in ast.iter_child_nodes(node):  # the name may be looked up within what is not folded
            if isinstance(child, ast.expr) and isinstance(node, ast.Call | ast.Attribute | ast.Starred):
                self.value(child, state)
        return UNKNOWN

    def _compare(self, left: object, operator: ast.cmpop, right: object) -> bool | None:
        if left is UNKNOWN or right is UNKNOWN:
            return None
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(left, str) and isinstance(right, _CONTAINERS):
            is_found = left in right
            if not is_found and isinstance(right, tuple) and UNKNOWN in right:
                return None
        elif isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            is_found = left == right
        else:
            return None
        if is_found and self._is_about_name(left) and not isinstance(operator, ast.Is | ast.IsNot):
            self._hits.append(right[left] if isinstance(right, dict) else None)
        return is_found

    def _item(self, table: object, key: object) -> object:
        if not (isinstance(table, dict) and isinstance(key, str)):
            return UNKNOWN
        if table is _GLOBALS and key != self._asked:
            self._hits.append(key)
            return UNKNOWN
        if key not in table:
            raise _MissError
        if self._is_about_name(key):
            self._hits.append(table[key])
        return table[key]

    def _method(self, subject: object, method: str, arguments: list[object]) -> object:
        match subject, method, arguments:
            case dict() as table, "get", [str() as key, *default]:
                return self._item(table, key) if key in table else (*default, None)[0]
            case dict() as table, "keys", []:
                return table
            case dict() as table, "values" | "items", []:
                return tuple(getattr(table, method)())
            case str() as text, "startswith" | "endswith", [str() as affix]:
                return getattr(text, method)(affix)
            case str() as text, "lower" | "upper", []:
                return getattr(text, method)()
        return UNKNOWN

    def _is_about_name(self, key: object) -> bool:
        return isinstance(key, str) and bool(self._asked) and key.endswith(self._asked)


def _truth(value: object) -> bool | None:
    return None if value is UNKNOWN else bool(value)


def _table(items: Iterable[tuple[object, object]]) -> object:
    listed = list(items)
    return dict(listed) if all(isinstance(key, str) for key, _ in listed) else UNKNOWN


def _concatenate(parts: list[object]) -> object:
    texts = [each for each in parts if isinstance(each, str)]
    return "".join(texts) if len(texts) == len(parts) and sum(map(len, texts)) <= MAX_CHARS else UNKNOWN


def _forget(statement: ast.stmt, state: _State) -> _State:
    """Return the state in which all that a statement assigns or imports is unknown."""
    nodes = list(ast.walk(statement))
    stored = [each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
    stored += [each.asname or each.name for each in nodes if isinstance(each, ast.alias)]
    return replace(state, names={**state.names, **dict.fromkeys(stored, UNKNOWN)}) if stored else state
