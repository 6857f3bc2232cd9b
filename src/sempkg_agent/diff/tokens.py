"""Tokenizing code and normalizing Python annotations, so that formatting is not taken for a change.

Tokens leave out white space, comments, kinds of quote, trailing commas and the grouping of digits.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Self

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String, _TokenType, is_token_subtype

from sempkg_agent.bundles.code.dialects import PYTHON, Dialect

OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
MAX_ANNOTATION_CHARS = 1_000

_PIECE = re.compile(r"[\w$]+|\S")
_GROUPED_DIGITS = re.compile(r"""(?<![\w"'.])\d{1,3}(?:_\d{3})+\b""")
_JOINED = frozenset({"=>", "->", "::", "**", "==", "!=", "<=", ".."})
_QUOTE = re.compile(r"""^[uU](?=["'])|\\?["'`]""")


_TYPING_MODULES = frozenset({"t", "te", "typing", "typing_extensions", "abc", "cabc", "collections.abc"})
_BUILT_IN = frozenset({"List", "Dict", "Set", "FrozenSet", "Tuple", "Type"})


class Token(str):
    """A token of code, equal to another that differs only in its quotes."""

    written: str
    """With a space before it if the source has any."""
    row: int
    """Counted from 0."""

    def __new__(cls, written: str, row: int, *, is_string: bool = False) -> Self:
        text = written.strip()
        token = super().__new__(cls, f'"{_QUOTE.sub("", text)}"' if is_string else text)
        token.written, token.row = written, row
        return token


def tokens_of(code: str, dialect: Dialect) -> Iterator[Token]:
    """Yield the tokens of `code` lazily, since most callers read no further than a definition's head."""
    pending: Token | None = None
    for token in _raw_tokens(_GROUPED_DIGITS.sub(lambda number: number[0].replace("_", ""), code), dialect):
        if pending and pending + token.written in _JOINED:
            token = Token(pending.written + token, pending.row)
        elif pending and not (pending == "," and token in CLOSERS):
            yield pending
        pending = token
    if pending:
        yield pending


def render_tokens(tokens: Iterable[Token]) -> str:
    """Join tokens into one line of code."""
    text = " ".join("".join(token.written for token in tokens).split())
    return re.sub(r"(?<=[(\[]) | (?=[)\]])", "", text)


def take_enclosed(tokens: Iterator[Token]) -> list[Token]:
    """Take the tokens up to the bracket that closes the one just taken."""
    inside, depth = [], 0
    for token in tokens:
        depth += (token in OPENERS) - (token in CLOSERS)
        if depth < 0:
            break
        inside.append(token)
    return inside


def split(tokens: Sequence[Token], separator: str, max_splits: int | None = None) -> list[list[Token]]:
    """Split tokens at each `separator` that is in no bracket, nor in a type's `<…>`."""
    parts: list[list[Token]] = [[]]
    depth = angles = 0
    for position, token in enumerate(tokens):
        depth += (token in OPENERS) - (token in CLOSERS)
        if token == "<" and ">" in tokens[position:]:
            angles += 1
        elif token == ">" and angles:
            angles -= 1
        if token == separator and not (depth or angles) and (max_splits is None or len(parts) <= max_splits):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def unwrap(tokens: list[Token]) -> list[Token]:
    """Strip a closing semicolon, and the parentheses that a formatter puts around a long value."""
    tokens = tokens[:-1] if tokens[-1:] == [";"] else tokens
    while tokens[:1] == ["("] and len(tokens) > 2 and len(take_enclosed(iter(tokens[1:]))) == len(tokens) - 2:
        tokens = tokens[1:-1]
    return tokens


@lru_cache(maxsize=4_096)
def normalize_annotation(annotation: str) -> str:
    """Normalize a Python annotation: `t.Optional[t.List[str]]` is `list[str] | None`.

    What cannot be parsed stays as it is.
    """
    try:
        tree = ast.parse(annotation, mode="eval") if len(annotation) <= MAX_ANNOTATION_CHARS else None
        return _format_annotation(tree.body) if tree else annotation
    except (SyntaxError, ValueError, RecursionError):
        return annotation


def _raw_tokens(code: str, dialect: Dialect) -> Iterator[Token]:
    """Yield raw tokens, using Pygments to tell comments and strings from code. Adjacent strings are one token."""
    string, space, row, string_row = "", "", 0, 0
    for _, kind, text in _lexer(dialect).get_tokens_unprocessed(code + "\n"):
        is_comment = _is_comment(kind) or (kind is String.Doc and dialect is not PYTHON)
        if is_token_subtype(kind, String) and kind is not String.Symbol and not is_comment:
            string_row = string_row if string else row
            string, space = string + ("" if string else space) + text, ""
        elif not text.strip() or is_comment:
            space = " " if text else space
        else:
            if string:
                yield Token(string, string_row, is_string=True)
            for piece in _PIECE.finditer(text):
                is_spaced = text[piece.start() - 1].isspace() if piece.start() else bool(space)
                yield Token(" " * is_spaced + piece[0], row + text.count("\n", 0, piece.start()))
            string, space = "", " " * text[-1].isspace()
        row += text.count("\n")
    if string:
        yield Token(string, string_row, is_string=True)


def _is_comment(kind: _TokenType) -> bool:
    """Return whether a token is a real comment. To Pygments, attributes and macros are comments too."""
    return is_token_subtype(kind, Comment) and kind is not Comment.Preproc


@cache
def _lexer(dialect: Dialect) -> Lexer:
    return get_lexer_by_name(dialect.name, startinline=True)


def _format_annotation(node: ast.expr) -> str:
    return " | ".join(sorted(set(_union_members(node)), key=lambda each: (each == "None", each)))


def _union_members(node: ast.expr) -> Iterator[str]:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            yield from (*_union_members(left), *_union_members(right))
        case ast.Subscript(generic, inside):
            name, arguments = _format_annotation(generic), inside.elts if isinstance(inside, ast.Tuple) else [inside]
            if name in ("Union", "Optional"):
                yield from (each for argument in arguments for each in _union_members(argument))
                yield from ["None"] * (name == "Optional")
            else:
                yield f"{name}[{', '.join(map(_format_annotation, arguments))}]"
        case ast.List(elements):
            yield f"[{', '.join(map(_format_annotation, elements))}]"
        case _:
            module, _, name = (written := ast.unparse(node)).rpartition(".")
            name = name if module in _TYPING_MODULES else written
            yield name.lower() if name in _BUILT_IN else name
