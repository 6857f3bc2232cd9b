"""The value of a parameter's default, whatever its spelling."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from sempkg_agent.diff.definitions import IMPORTED, Definition
from sempkg_agent.diff.linked_api import LinkedApi
from sempkg_agent.diff.public_api import PublicApi
from sempkg_agent.diff.signatures import read_value
from sempkg_agent.diff.tokens import MAX_ANNOTATION_CHARS, Token, render_tokens

MAX_DEPTH = 12  # of operators, and of constants that name one another
MAX_OPERAND = 2**32
MAX_EXPONENT = 64

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_EMPTY = {"dict()": "{}", "list()": "[]", "tuple()": "()", "str()": "''", "bytes()": "b''", "float('inf')": "math.inf"}


def default_value(tokens: Sequence[Token], user: Definition, api: PublicApi, depth: int = 0) -> object:
    """Return something that is equal for two spellings of one value, as `60 * 60`, `3600.0` and `HOUR` are."""
    text = render_tokens(tokens)
    try:
        tree = ast.parse(text, mode="eval").body if len(text) <= MAX_ANNOTATION_CHARS and "\\" not in text else None
        return _value(tree, user, api, depth) if tree else "".join(tokens)
    except (SyntaxError, ValueError, RecursionError):
        return "".join(tokens)


def _value(node: ast.expr, user: Definition, api: PublicApi, depth: int) -> object:
    written = ast.unparse(node)
    match node:
        case _ if depth > MAX_DEPTH:
            pass
        case ast.Constant(value) if type(value) in (int, float):
            return value
        case ast.Tuple(items) | ast.List(items) if items:
            return type(node).__name__, *(_value(each, user, api, depth + 1) for each in items)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            one, other = (_value(each, user, api, depth + 1) for each in (left, right))
            limit = MAX_EXPONENT if isinstance(sign, ast.Pow | ast.LShift) else MAX_OPERAND
            if isinstance(one, int) and isinstance(other, int) and abs(one) <= MAX_OPERAND and 0 <= other <= limit:
                return _ARITHMETIC[type(sign)](one, other)
        case ast.Name() | ast.Attribute() if isinstance(api, LinkedApi) and re.fullmatch(r"[\w.]+", written):
            return _named_value(written, user, api, depth)
    return _EMPTY.get(written, written)


def _named_value(written: str, user: Definition, api: LinkedApi, depth: int) -> object:
    first, *steps = written.split(".")
    found = api.evaluate(user, (first, *steps))
    if not isinstance(found, Definition):
        head = api.lookup(first, user)
        if isinstance(head, Definition) and head.symbol.kind == IMPORTED:
            return ".".join([head.origin, *steps])
        return written
    found = api.follow(found)
    if found.symbol.kind == IMPORTED:
        return found.origin
    is_constant = found.is_value and not (found.owner and found.owner.bases)  # an enum's member is not its value
    value = read_value(found.parts[-1].code, found.symbol.name, found.dialect)[1] if is_constant else []
    return default_value(value, found, api, depth + 1) if value else found.dotted_name
