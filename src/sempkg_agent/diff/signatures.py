"""Parsing the signature or value of a definition, in any of the languages."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile

from sempkg_agent.bundles.code.dialects import ECMA, GO, PYTHON, RUBY, SWIFT, C, Dialect
from sempkg_agent.diff.tokens import (
    OPENERS,
    Token,
    normalize_annotation,
    render_tokens,
    split,
    take_enclosed,
    tokens_of,
    unwrap,
)

REST, KEYWORDS = "*", "**"
PROPERTY = "a property"

_WORD = re.compile(r"[\w$]+")
_NOT_TYPES = frozenset({"public", "protected", "explicit", "inline", "constexpr"})
_BEFORE_A_TYPE = frozenset({"::", "struct", "enum", "union"})
_MODIFIERS = frozenset({"final", "val", "var", "mut", "public", "private", "protected", "readonly", "override"})


@dataclass(frozen=True)
class Parameter:
    name: str
    """`*` or `**` if it gathers the remaining arguments."""
    type: str = ""
    default: tuple[Token, ...] = ()
    is_required: bool = True
    by_position: bool = True
    by_name: bool = False


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...] = ()
    returns: str = ""
    words: frozenset[str] = frozenset()
    """Those before its name that change how it is used, such as `async` or `property`."""
    written: str = field(default="", compare=False)
    refused: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The keywords that `**` takes only for the body to raise an error, each with its message."""
    is_checked: bool = field(default=True, compare=False)
    """Whether anything holds callers to it. In plain JavaScript every call binds."""

    @property
    def positional(self) -> list[Parameter]:
        """The parameters that each take one argument by position, in order."""
        return [each for each in self.parameters if each.by_position and each.name != REST]


def read_signature(
    code: str, name: str, dialect: Dialect, *, is_typed: bool = True, is_member: bool = False
) -> Signature:
    """Parse the signature of the whole definition `code`.

    Where it is not `is_typed`, no parameter counts as required.
    """
    tokens = tokens_of(code.replace(f"({name})", f" {name}", 1) if dialect is C else code, dialect)
    before, named = _up_to_name(tokens, name)
    between, listed, tokens = _parameter_list(tokens, named, dialect)
    after = list(takewhile(lambda token: _is_in_head(token, dialect), _collapse_brackets(tokens)))
    returns = _type_before(before) if dialect.type_comes_first else after
    if returns and set(returns) <= _NOT_TYPES:  # a constructor has only modifiers before its name
        returns = []
    parameters = _parameters(listed, dialect)
    if parameters and _is_receiver(parameters[0], dialect, is_bound=is_member and "staticmethod" not in before):
        del parameters[0]
    return Signature(
        tuple(parameters if is_typed else (replace(each, is_required=False) for each in parameters)),
        _go_result_type(after) if dialect is GO else _normalize_type(returns, dialect),
        _usage_modifiers([*before, *between], dialect),
        f"{name}({render_tokens(listed)})",
        is_checked=is_typed,
    )


def read_value(code: str, name: str, dialect: Dialect) -> tuple[str, list[Token]]:
    """Return the type and the value of a variable, a field or a constant."""
    tokens = tokens_of(code, dialect)
    before, _ = _up_to_name(tokens, name)
    annotation, *value = split(unwrap(list(tokens)), "=", 1)
    declared = _type_before(before) if dialect.type_comes_first else annotation
    return _normalize_type(declared, dialect), unwrap(value[0]) if value else []


def _up_to_name(tokens: Iterator[Token], name: str) -> tuple[list[Token], Token]:
    """Consume the tokens up to the name, and return them and it.

    A decorator may hold the name too, as `@size.setter` does.
    """
    word, before, is_decorator = (_WORD.findall(name) or [name[:1]])[0], list[Token](), False
    for token in tokens:
        is_decorator = before[-1:] == ["@"] or (is_decorator and "." in (token, *before[-1:]))
        if token == word and not is_decorator:
            return before, token
        if token in OPENERS:
            take_enclosed(tokens)
        before.append(token)
    return before, Token(name, 0)


def _parameter_list(
    tokens: Iterator[Token], name: Token, dialect: Dialect
) -> tuple[list[Token], list[Token], Iterator[Token]]:
    """Return the tokens between the name and the parameters, the parameters' tokens, and the rest."""
    between: list[Token] = []
    angles = 0
    for token in tokens:
        if dialect is RUBY and (token.row > name.row or token == ";"):
            break
        angles = max(0, angles + (token == "<" and name != "operator") - (token == ">"))
        if token == "(" and not angles and not (dialect is RUBY and any(t.written[0] == " " for t in between)):
            return between, take_enclosed(tokens), tokens
        if token == "[" and dialect is not RUBY:
            take_enclosed(tokens)
        elif token == "=>" and not angles and dialect is ECMA:
            return between, between[-1:], iter(())
        elif not angles and _ends_search(token, dialect):
            return between, [], chain([token], tokens)
        between.append(token)
    bare = next((at for at, token in enumerate(between) if token.written[0] == " "), len(between))
    return between, between[bare:] if dialect is RUBY else [], tokens


def _ends_search(token: Token, dialect: Dialect) -> bool:
    """Return whether the body or the return type begins, so that there are no parameters."""
    if dialect in (ECMA, RUBY):
        return dialect is ECMA and token in ("{", ";")
    return token in ("{", ";", "=") or (token == ":" and dialect.has_keywords)


def _collapse_brackets(tokens: Iterator[Token]) -> Iterator[Token]:
    """Yield tokens with each bracketed group as one, so that nothing in a type's brackets ends the head."""
    for token in tokens:
        if token in ("(", "["):
            yield Token(f"{token}{render_tokens(take_enclosed(tokens))}{')' if token == '(' else ']'}", token.row)
        else:
            yield token


def _is_in_head(token: Token, dialect: Dialect) -> bool:
    return dialect is not RUBY and token not in ("{", ";", "=", "=>", ":" if dialect is PYTHON else "")


def _type_before(tokens: list[Token]) -> list[Token]:
    """Return the last word before a name with its `<…>`, `*` and `&`, which leaves out modifiers and annotations."""
    angles = 0
    for position in reversed(range(len(tokens))):
        angles += (tokens[position] == ">") - (tokens[position] == "<")
        if not angles and _WORD.fullmatch(tokens[position]):
            return tokens[position:]
    return []


def _usage_modifiers(tokens: list[Token], dialect: Dialect) -> frozenset[str]:
    if dialect is PYTHON:
        is_property = any(token.endswith("property") or token in ("setter", "deleter") for token in tokens)
        return frozenset(["async"] * ("async" in tokens) + [PROPERTY] * is_property)
    words = {"async", "static", "suspend"} - ({"async"} if dialect.type_comes_first else set())
    return frozenset(
        [*words.intersection(tokens), *[PROPERTY] * (dialect is ECMA and tokens[-1:] in (["get"], ["set"]))]
    )


def _parameters(listed: list[Token], dialect: Dialect) -> list[Parameter]:
    parameters: list[Parameter] = []
    by_position = True
    for part in filter(None, split(listed, ",")):
        if part == ["/"]:
            parameters = [replace(each, by_name=False) for each in parameters]
        elif part != ["void"] and not (part == ["*"] and dialect is PYTHON):
            parameter = _parameter(part, dialect)
            parameters.append(replace(parameter, by_position=by_position and parameter.by_position))
        by_position = by_position and not (part[0] == "*" and dialect is PYTHON)
    return _fill_shared_types(parameters) if dialect is GO else parameters


def _is_receiver(first: Parameter, dialect: Dialect, *, is_bound: bool) -> bool:
    """Return whether the first parameter is `self` or `this`. In Python it may have any name."""
    if dialect is PYTHON:
        return is_bound and first.name not in (REST, KEYWORDS)
    return dialect is ECMA and first.name == "this"


def _parameter(part: list[Token], dialect: Dialect) -> Parameter:
    head, *value = split(list(_without_annotations(iter(part))), "=", 1)
    default = tuple(unwrap(value[0])) if value else ()
    if dialect is RUBY and head[1:2] == [":"]:
        default = tuple(head[2:])
        return Parameter(str(head[0]), "", default, not default, by_position=False, by_name=True)
    name, annotation = _name_and_type(head, dialect)
    if head[:1] == [KEYWORDS] or (dialect is RUBY and head[:1] == ["&"]):
        return Parameter(str(head[0]), _normalize_type(annotation, dialect), is_required=False, by_position=False)
    if _is_variadic(head, dialect):
        return Parameter(REST, _normalize_type(annotation, dialect), is_required=False)
    is_optional = bool(default) or (dialect is ECMA and split(head, ":", 1)[0][-1:] == ["?"])
    is_nameless = (dialect is SWIFT and head[:1] == ["_"]) or (dialect is PYTHON and name.startswith("__"))
    by_name = dialect.has_keywords and not is_nameless
    return Parameter(name, _normalize_type(annotation, dialect), default, not is_optional, by_name=by_name)


def _is_variadic(head: list[Token], dialect: Dialect) -> bool:
    if dialect in (PYTHON, RUBY):
        return head[:1] == [REST]
    is_marked = len(head) > 2 and head[0] in ("vararg", "params") and head[1].isidentifier()
    return is_marked or len(split(head, "..")) > 1 or (dialect.name == "scala" and head[-1:] == [REST])


def _name_and_type(head: list[Token], dialect: Dialect) -> tuple[str, list[Token]]:
    if dialect is GO:
        is_named = len(head) > 1 and head[1].written[0] == " " and head[0] not in ("chan", "func")
        return (str(head[0]), head[1:]) if is_named else ("".join(head), [])
    if dialect.type_comes_first:
        outside = next((at for at, token in enumerate(head) if token == "[" and head[-1] == "]"), len(head))
        pointed = [at + 2 for at in range(len(head) - 2) if head[at : at + 2] == ["(", "*"]]
        words = [at for at, token in enumerate(head[:outside]) if _WORD.fullmatch(token)]
        at = (pointed or words[::-1] or [0])[0]
        is_named = at > 0 and head[at - 1] not in _BEFORE_A_TYPE and (at >= outside - 1 or bool(pointed))
        return (str(head[at]), head[:at] + head[at + 1 :]) if is_named else (render_tokens(head), head)
    pattern, *annotation = split(head, ":", 1)
    words_ = [str(token) for token in pattern if _WORD.fullmatch(token) and (token != "_" or len(pattern) == 1)]
    is_destructured = bool(pattern) and pattern[0] in OPENERS
    return "{…}" if is_destructured else (words_ or [render_tokens(pattern)])[0], annotation[0] if annotation else []


def _without_annotations(tokens: Iterator[Token]) -> Iterator[Token]:
    """Drop the annotations and modifiers before a parameter's name and type."""
    token = next(tokens, None)
    while token is not None:
        following = next(tokens, None)
        if token == "@":
            token = next(tokens, None)
            if token == "(":
                take_enclosed(tokens)
                token = next(tokens, None)
        elif token in _MODIFIERS and following and _WORD.fullmatch(following):
            token = following
        else:
            yield from chain(filter(None, (token, following)), tokens)
            return


def _fill_shared_types(parameters: list[Parameter]) -> list[Parameter]:
    """Fill in Go's shared types: `a, b int` gives both a type, and a list with no types is one of types alone."""
    shared, typed = "", []
    for parameter in reversed(parameters):
        shared = parameter.type or shared
        typed.append(replace(parameter, type=shared or parameter.name))
    return typed[::-1]


def _go_result_type(tokens: list[Token]) -> str:
    """Return a Go function's result type, without the names of its results."""
    if len(tokens) != 1 or not tokens[0].startswith("("):
        return _normalize_type(tokens, GO)
    types = [each.type for each in _parameters(list(tokens_of(tokens[0][1:-1], GO)), GO)]
    return types[0] if len(types) == 1 else f"({', '.join(types)})"


def _normalize_type(tokens: list[Token], dialect: Dialect) -> str:
    """Normalize a type, so that it is the same with or without the quotes of a forward reference."""
    joined = re.sub(r"\s+", " ", " ".join(tokens).replace('"', ""))
    compact = re.sub(r"(?<![\w$]) | (?![\w$])", "", joined).removeprefix("->").removeprefix(":").rstrip(",")
    return normalize_annotation(compact) if dialect is PYTHON else compact
