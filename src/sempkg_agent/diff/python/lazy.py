"""The names that a module's or a class's `__getattr__` serves, and the definitions that they lead to."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.diff import exports
from sempkg_agent.diff.definitions import IMPORTED, Definition, Part, Path, imported
from sempkg_agent.diff.linked_api import memoized
from sempkg_agent.diff.public_api import Target
from sempkg_agent.diff.python import calls, getters
from sempkg_agent.diff.python.getters import UNKNOWN, Answer, Function
from sempkg_agent.diff.python.module import PythonModule

if TYPE_CHECKING:
    from sempkg_agent.diff.python.api import PythonApi


class Lazy(NamedTuple):
    """A `__getattr__`, and what it does with one name."""

    getter: Definition
    answer: Answer


def served(api: "PythonApi", module: PythonModule, name: str) -> Target | None:
    """Return what a module's `__getattr__` gives for a name, if the source shows that it gives anything."""
    if not (lazy := ask_module(api, module, name)):
        return None
    typed = module.for_typing.get(name) or api.stub_names(module.key).get(name)
    if lazy.answer.verdict != "served":
        return api.through_imports(typed)
    stand_in = stand_in_for(lazy.getter, name)
    user = replace(stand_in, module=module.key, parts=[Part(module.file, stand_in.symbol)])
    paths = (path for lead in lazy.answer.leads for path in _lead_paths(lead, name, lazy.answer.leads))
    targets = (api.evaluate(user, path) for path in paths)
    return api.through_imports(typed) or next(filter(None, targets), None) or stand_in


@memoized(None)
def ask_module(api: "PythonApi", module: PythonModule, name: str) -> Lazy | None:
    """Return the module's getter with its answer, unless it has none or refuses the name."""
    if name.startswith("__") and name != exports.VERSION:
        return None
    for source, function in _module_getters(api, module):
        # A getter from another package is taken to serve the names that it is given.
        is_given = not function and re.search(rf"""["']{re.escape(name)}["']""", source.code)
        answer = getters.ask(function, name) if function else Answer("served" if is_given else "unknown")
        if answer.verdict != "refused":
            return Lazy(source, answer)
    return None


@memoized([])
def _module_getters(api: "PythonApi", module: PythonModule) -> list[tuple[Definition, Function | None]]:
    found = list(module.installers)
    found += [getter] if (getter := module.definitions.get("__getattr__")) else []
    functions = []
    for each in map(api.follow, found):
        match calls.syntax_of(each.parts[0]):
            case ast.Assign(value=call) | ast.Expr(call):
                functions.append((each, getters.made_getter(call, partial(_constant, api, each.module))))
            case _:
                functions.append((each, _function(api, each)))
    return functions


def ask_class(api: "PythonApi", cls: Definition, name: str) -> Lazy | None:
    """Return the getter of a class or its metaclass with its answer, unless none may serve the name."""
    metaclasses = (api.base(each, each.metaclass) for each in api.lineage(cls) if each.metaclass)
    for holder in (cls, *filter(None, metaclasses)) if not name.startswith("__") else ():
        if getter := api.all_members(holder).get("__getattr__"):
            function = _function(api, api.follow(getter))
            answer = getters.ask(function, name, is_method=True) if function else Answer("unknown")
            if answer.verdict != "refused":
                return Lazy(getter, answer)
    return None


@memoized(None)
def _function(api: "PythonApi", definition: Definition) -> Function | None:
    node = calls.syntax_of(definition.parts[-1])
    return Function(node, partial(_constant, api, definition.module)) if isinstance(node, ast.FunctionDef) else None


@memoized(UNKNOWN)
def _constant(api: "PythonApi", key: str, name: str) -> object:
    """Return what a global name is, if that is a constant or a function."""
    module = api.module(key)
    if name == "__name__":
        return api.label(key)
    found = api.through_imports(module.definitions.get(name)) if module else None
    if not isinstance(found, Definition) or found.symbol.kind in ("class", IMPORTED):
        return UNKNOWN
    if found.is_callable:
        return _function(api, found) or UNKNOWN
    own_name, outer = re.escape(found.symbol.name), partial(_constant, api, found.module)
    if re.search(
        rf"\b{own_name}(?:\[.*\]\s*=(?!=)|\.(?:update|add|append|extend|setdefault)\(|\s*[+|]=)",
        found.file.document.text,
    ):
        return UNKNOWN
    match calls.syntax_of(found.parts[0]):
        case ast.Assign([ast.Name()], ast.Call(ast.Name()) as call) if getter := getters.made_getter(call, outer):
            return getter
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(_, _, ast.expr() as value):
            return getters.fold(value, outer)
    return UNKNOWN


def stand_in_for(source: Definition, name: str, value: Path | None = None) -> Definition:
    """Return a definition for a name that exists but is not defined in the bundle, cited where it comes from."""
    part = Part(source.file, source.symbol._replace(kind=IMPORTED, name=name, qualified_name=name, docstring=None))
    return Definition(name, source.module, PYTHON, [part], value=value)


def _lead_paths(lead: str, name: str, leads: tuple[str, ...]) -> Iterator[Path]:
    """Yield what a string in a getter's table may stand for: `module:name`, `module.name`, a module, or a global."""
    module, _, attribute = lead.partition(":")
    if not re.fullmatch(r"[\w.]+", module):
        return
    if attribute:
        yield imported(module, *attribute.split("."))
        return
    for written in (module, f".{module}"):
        yield imported(written, name)
        yield from (imported(written, other) for other in leads if other != lead and other.isidentifier())
    parent, _, last = module.rpartition(".")
    if "." in module:
        yield imported(parent or ".", last)
    if not module.startswith("."):
        yield tuple(module.split("."))
