"""Finding a file's symbols with tree-sitter. A file with syntax errors gives what can be parsed.

A query captures each definition as `@definition.<kind>`, with its `@name` and, where the language keeps it inside the
definition, its `@doc`. Where two patterns match one name, the earlier pattern wins. `@definition.extension` is a block
of methods for a type, and no symbol itself. Uses are `@reference.calls`, `.extends` and `.implements`; `@local` is a
name that hides outer ones; `@import.module`, `.name` and `.alias` are the parts of an import, and `@import.default`
is what a module stands for when it is called. From a `@section.<visibility>` on, that is the default of its scope.
"""

import inspect
import pkgutil
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor

from sempkg_agent.bundles.code.access import USUAL_WORDS
from sempkg_agent.bundles.code.languages import Language, language_of
from sempkg_agent.bundles.code.symbols import (
    CALLABLE_KINDS,
    SEPARATOR,
    TYPE_KINDS,
    VALUE_KINDS,
    Parsed,
    Reference,
    Symbol,
)
from sempkg_agent.bundles.code.uses import Captures, imports_in, path_of, text_of
from sempkg_agent.bundles.documents import Document

MAX_SIGNATURE_CHARS = 1_000
MAX_DOCSTRING_CHARS = 1_000

_EXTENSION = "extension"
_REFERENCES = frozenset({"calls", "extends", "implements"})
_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "expression_statement", "lexical_declaration", "variable_declaration"}
)
_COMMENT_MARKS = re.compile(r"^[ \t]*(?:/\*+|\*+/|\*|//[/!]?|#:?) ?|\*+/\s*$", re.MULTILINE)


class _Scope(NamedTuple):
    end_byte: int
    parent: Symbol | None
    owner: Symbol | None
    """The innermost scope that is a node of the graph."""
    variables: set[str]
    visibility: str | None


class _Definition(NamedTuple):
    kind: str
    node: Node
    name: Node
    doc: Node | None


def parse(document: Document) -> Parsed:
    """Symbols come in source order, each after the one that encloses it."""
    language = language_of(document.path)
    if language is None:
        return Parsed()
    grammar, query = _load(language)
    tree = Parser(grammar).parse(document.text.encode())
    matches = [found for _, found in sorted(QueryCursor(query).matches(tree.root_node), key=lambda match: match[0])]
    symbols, references = [], []
    access = language.access
    usual = access.default if access else None
    scopes = [_Scope(tree.root_node.end_byte + 1, None, None, set(), usual)]
    for kind, node, name, doc in _in_source_order(matches):
        while scopes[-1].end_byte <= node.start_byte:
            scopes.pop()
        _, parent, owner, variables, visibility = scopes[-1]
        if kind in USUAL_WORDS:
            scopes[-1] = scopes[-1]._replace(visibility=kind)
        elif kind == "local" or (kind in VALUE_KINDS and parent and parent.kind in CALLABLE_KINDS):
            if parent:
                variables.add(text_of(name))
        elif kind in _REFERENCES:
            path = path_of(node, variables, language.family.selves)
            row, column = node.end_point
            references.append(Reference(kind, owner, parent.qualified_name if parent else "", path, row + 1, column))
        else:
            stated = access.stated(node, text_of(name)) if access else None
            symbol = _symbol(_Definition(kind, node, name, doc), parent, document.path, stated or visibility)
            if kind != _EXTENSION:
                symbols.append(symbol)
            scopes.append(_Scope(node.end_byte, symbol, owner if kind == _EXTENSION else symbol, set(variables), usual))
    return Parsed(symbols, references, list(imports_in(matches)))


@cache
def _load(language: Language) -> tuple[tree_sitter.Language, Query]:
    grammar = tree_sitter.Language(pkgutil.resolve_name(language.grammar)())
    folder = files("sempkg_agent.bundles.code") / "queries"
    return grammar, Query(grammar, "".join((folder / f"{name}.scm").read_text("utf-8") for name in language.queries))


def _in_source_order(matches: list[Captures]) -> list[_Definition]:
    """Definitions, and with them the references and local names, each of which is its own name."""
    by_name: dict[int, _Definition] = {}
    uses = []
    for captures in matches:
        for capture, (node, *_) in captures.items():
            role, _dot, kind = capture.partition(".")
            if role == "definition":
                name, doc = captures["name"][0], captures["doc"][0] if "doc" in captures else None
                by_name.setdefault(name.start_byte, _Definition(kind, node, name, doc))
            elif role in ("reference", "local", "section"):
                uses.append(_Definition(kind or role, node, node, None))
    return sorted([*by_name.values(), *uses], key=lambda found: (found.node.start_byte, -found.node.end_byte))


def _symbol(definition: _Definition, parent: Symbol | None, path: str, visibility: str | None) -> Symbol:
    name, kind = text_of(definition.name), definition.kind
    if kind == "function" and parent and (parent.kind in TYPE_KINDS or parent.kind == _EXTENSION):
        kind = "method"
    elif kind == "variable" and name.isupper():
        kind = "constant"
    whole = definition.node
    while whole.parent and whole.parent.type in _WRAPPERS:
        whole = whole.parent
    end_row, end_column = whole.end_point
    while (above := whole.prev_sibling) and above.type == "attribute_item":
        whole = above
    start_row, start_column = whole.start_point
    docstring = inspect.cleandoc(text_of(definition.doc)) if definition.doc else _comment_above(whole)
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
        visibility=visibility,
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
        comments.insert(0, text_of(above).rstrip())
        node = above
    return _COMMENT_MARKS.sub("", "\n".join(comments)).strip()
