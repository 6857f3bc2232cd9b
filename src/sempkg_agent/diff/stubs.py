"""Telling a function that is kept only to raise an error, as a package keeps a removed name to say where it went."""

import ast
import re

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.diff.definitions import CALL, Definition
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.public_api import PublicApi
from sempkg_agent.diff.python.calls import syntax_of

_HEAD = r"[^(){}]*\([^()]*\)[^(){}]*\{\s*"
_THROWS = re.compile(rf"{_HEAD}throw\b")
_MAKES_ONE_THAT_THROWS = re.compile(rf"{_HEAD}return\b{_HEAD}throw\b")


def became_stub(was: Definition, now: Definition, old: PublicApi, new: PublicApi) -> bool:
    """Return whether every call of a top-level function now raises. A method that only raises may be abstract."""
    return not now.owner and _only_raises(now, new) and not _only_raises(was, old)


def _only_raises(function: Definition, api: PublicApi) -> bool:
    if not isinstance(api, LinkedApi):
        return False
    if function.dialect is PYTHON:
        is_plain = function.is_callable and not function.decorators and "raise " in function.code
        match syntax_of(function.parts[-1]) if is_plain else None:
            case ast.FunctionDef(body=[ast.Raise()] | [ast.Expr(ast.Constant()), ast.Raise()]):
                return True
        return False
    if function.value and function.value[1:] == (CALL,):
        factory = api.evaluate(function, function.value[:1])
        return isinstance(factory, Definition) and bool(_MAKES_ONE_THAT_THROWS.match(factory.code))
    return function.is_callable and bool(_THROWS.match(function.code))
