"""Finding a file's symbols with tree-sitter. A file with syntax errors gives what can be parsed.

A query captures each definition as `@definition.<kind>`, with its `@name` and, where the language keeps it inside the
definition, its `@doc`. Where two patterns match one name, the earlier pattern wins.
"""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor

from sempkg_agent.bundles.code.languages import Language, language_of
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, SEPARATOR, TYPE_KINDS, VALUE_KINDS, Symbol
from sempkg_agent.bundles.documents import Document

MAX_SIGNATURE_CHARS = 1_000
MAX_DOCSTRING_CHARS = 1_000

_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "expression_statement", "lexical_declaration", "variable_declaration"}
)
_COMMENT_MARKS = re.compile(r"^[ \t]*(?:/\*+|\*+/|\*|//[/!]?|#:?) ?|\*+/\s*$", re.MULTILINE)


class _Definition(NamedTuple):
    kind: str
    node: Node
    name: Node
    doc: Node | None


def parse_symbols(document: Document) -> list[Symbol]:
    """The symbols of `document` in source order, each after the one that encloses it."""
    language = language_of(document.path)
    if language is None:
        return []
    grammar, query = _load(language)
    tree = Parser(grammar).parse(document.text.encode())
    symbols = []
    enclosing: list[tuple[int, Symbol]] = []  # each with the byte it ends at
    for definition in _definitions(query, tree.root_node):
        while enclosing and enclosing[-1][0] <= definition.node.start_byte:
            enclosing.pop()
        parent = enclosing[-1][1] if enclosing else None
        if definition.kind in VALUE_KINDS and parent and parent.kind in CALLABLE_KINDS:
            continue  # a local variable
        symbols.append(symbol := _symbol(definition, parent, document.path))
        enclosing.append((definition.node.end_byte, symbol))
    return symbols


@cache
def _load(language: Language) -> tuple[tree_sitter.Language, Query]:
    grammar = tree_sitter.Language(pkgutil.resolve_name(language.grammar)())
    folder = files("sempkg_agent.bundles.code") / "queries"
    return grammar, Query(grammar, "".join((folder / f"{name}.scm").read_text("utf-8") for name in language.queries))


def _definitions(query: Query, root: Node) -> Iterator[_Definition]:
    by_name: dict[int, _Definition] = {}
    for _, captures in sorted(QueryCursor(query).matches(root), key=lambda match: match[0]):
        (name,), (doc, *_) = captures.pop("name"), captures.pop("doc", [None])
        ((capture, (node,)),) = captures.items()
        by_name.setdefault(name.start_byte, _Definition(capture.removeprefix("definition."), node, name, doc))
    yield from sorted(by_name.values(), key=lambda found: (found.node.start_byte, -found.node.end_byte))


def _symbol(definition: _Definition, parent: Symbol | None, path: str) -> Symbol:
    name, kind = _text(definition.name), definition.kind
    if kind == "function" and parent and parent.kind in TYPE_KINDS:
        kind = "method"
    elif kind == "variable" and name.isupper():
        kind = "constant"
    whole = definition.node
    while whole.parent and whole.parent.type in _WRAPPERS:
        whole = whole.parent
    (start_row, start_column), (end_row, end_column) = whole.start_point, whole.end_point
    docstring = inspect.cleandoc(_text(definition.doc)) if definition.doc else _comment_above(whole)
    return Symbol(
        kind=kind,
        name=name,
        qualified_name=f"{parent.qualified_name}{SEPARATOR}{name}" if parent else name,
        file=path,
        start_line=start_row + 1,
        end_line=max(start_row + 1, end_row + bool(end_column)),
        start_column=start_column,
        end_column=end_column,
        signature=_signature(definition.node),
        docstring=docstring[:MAX_DOCSTRING_CHARS] or None,
    )


def _signature(node: Node) -> str:
    """The definition up to its body, on one line."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    body = value.child_by_field_name("body")
    head = (node.text or b"")[: body.start_byte - node.start_byte if body else None]
    return " ".join(head[: 4 * MAX_SIGNATURE_CHARS].decode(errors="ignore").split())[:MAX_SIGNATURE_CHARS]


def _comment_above(node: Node) -> str:
    comments: list[str] = []
    while (above := node.prev_sibling) and "comment" in above.type and node.start_point[0] - above.end_point[0] <= 1:
        comments.insert(0, _text(above).rstrip())
        node = above
    return _COMMENT_MARKS.sub("", "\n".join(comments)).strip()


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
