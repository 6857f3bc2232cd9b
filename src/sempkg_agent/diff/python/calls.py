"""The signatures that Python makes for a class of fields, and the keywords that a body refuses or passes on."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sempkg_agent.bundles.code.dialects import PYTHON
from sempkg_agent.diff.definitions import Definition, Part
from sempkg_agent.diff.signatures import KEYWORDS, Parameter, Signature, read_value
from sempkg_agent.diff.tokens import Token, render_tokens

_MAKES_CONSTRUCTOR = frozenset({"dataclass", "define", "frozen", "mutable"})
_FIELD_CALL = re.compile(r"(?:\w+\.)?(?:field|ib|attrib)\(")
_DEFAULT = re.compile(r"\b(?:default|default_factory|factory)\s*=|\(\s*[^\s=()]+\s*[,)]")


def syntax_of(part: Part) -> ast.stmt | None:
    """Parse one definition, unless it is written for another Python."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes in its strings
            statement = ast.parse("if 1:\n" * (is_indented := part.code[:1].isspace()) + part.code).body[0]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return statement.body[0] if is_indented and isinstance(statement, ast.If) else statement


def has_generated_constructor(cls: Definition) -> bool:
    """Return whether a class is a dataclass, an attrs class or a named tuple."""
    is_decorated = any(
        _MAKES_CONSTRUCTOR.intersection(path) or path[:2] in (("attr", "s"), ("attr", "attrs"))
        for path in cls.decorators
    )
    return is_decorated or any(path[-1] == "NamedTuple" for path in cls.bases)


def generated_constructor(classes: Iterable[Definition]) -> Signature:
    """Return the constructor that takes the fields of `classes`, the base first."""
    fields = {each.name: each for cls in classes for each in _fields(cls)}
    parameters = sorted(fields.values(), key=lambda each: not each.by_position)
    return Signature(tuple(parameters), written=f"({', '.join(each.name for each in parameters)})")


def _fields(cls: Definition) -> Iterator[Parameter]:
    by_position = not re.search(r"kw_only\s*=\s*True", cls.code.partition("class ")[0])
    for name, member in cls.members.items():
        if member.symbol.kind not in ("variable", "constant"):
            continue
        annotation, value = read_value(member.code, name, PYTHON)
        written = render_tokens(value).replace(" ", "")
        is_call = bool(_FIELD_CALL.match(written))
        by_position = by_position and not annotation.endswith("KW_ONLY")
        if (annotation or is_call) and not re.search(r"ClassVar|KW_ONLY", annotation) and "init=False" not in written:
            is_required = not _DEFAULT.search(written) if is_call else not value
            default = () if is_required else (Token("...", 0),) if is_call else tuple(value)
            is_positional = by_position and "kw_only=True" not in written
            yield Parameter(name, annotation, default, is_required, is_positional, by_name=True)


def passes_keywords_to_base(constructor: Part) -> bool:
    """Return whether all that a constructor does with its `**kwargs` is to pass them to its base's."""
    function = syntax_of(constructor) if "**" in constructor.code else None
    if not (isinstance(function, ast.FunctionDef) and (rest := function.args.kwarg)):
        return False
    nodes = list(ast.walk(function))
    uses = [each for each in nodes if isinstance(each, ast.Name) and each.id == rest.arg]
    base_calls = (each for each in nodes if isinstance(each, ast.Call) and ast.unparse(each.func).endswith(".__init__"))
    return len(uses) == 1 and any(each.value is uses[0] for call in base_calls for each in call.keywords)


def with_keywords_of(base: Signature, signature: Signature) -> Signature:
    """Return `signature` with the keywords that `base` takes in place of its `**kwargs`."""
    own = [each for each in signature.parameters if each.name != KEYWORDS]
    taken = {each.name for each in own}
    passed = [each for each in base.parameters if (each.by_name or each.name == KEYWORDS) and each.name not in taken]
    optional = [replace(each, is_required=False, by_position=False) for each in passed]
    return replace(signature, parameters=(*own, *optional), refused=base.refused)


def refused_keywords(part: Part) -> dict[str, str]:
    """Return the keywords that `**kwargs` takes only for the body to raise an error, each with its message."""
    function = syntax_of(part) if "**" in part.code and "raise" in part.code else None
    if not (isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) and function.args.kwarg):
        return {}
    refused, variables, rest = {}, dict[str, str](), function.args.kwarg.arg
    for statement in function.body:
        match statement:
            case ast.Assign([ast.Name(variable)], value) if keyword := _keyword_in(value, rest, {}):
                variables[variable] = keyword
            case ast.If(test, [ast.Raise(ast.expr() as error), *_]) if keyword := _keyword_in(test, rest, variables):
                texts = (each.value for each in ast.walk(error) if isinstance(each, ast.Constant))
                refused[keyword] = next((text for text in texts if isinstance(text, str)), "")
    return refused


def _keyword_in(test: ast.expr, rest: str, variables: dict[str, str]) -> str | None:
    """Return the keyword whose mere presence in `**rest` an expression tests."""
    match test:
        case ast.Compare(ast.Constant(str() as keyword), [ast.In()], [ast.Name(name)]) if name == rest:
            return keyword
        case ast.Call(ast.Attribute(ast.Name(name), "pop" | "get"), [ast.Constant(str() as key), *_]) if name == rest:
            return key
        case ast.Compare(left, [ast.IsNot()], _):
            return _keyword_in(left, rest, variables)
        case ast.Name(name):
            return variables.get(name)
    return None
