"""Finding a file's symbols with tree-sitter. A file with syntax errors gives what can be parsed.

Nothing here knows a language: its query says what each node is, in the captures that docs/reference/content.md lists.
"""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor

from sempkg_agent.bundles.code.definitions import Capture, Source, declared_name, names_of
from sempkg_agent.bundles.code.languages import Language, language_of
from sempkg_agent.bundles.code.nodes import text_of
from sempkg_agent.bundles.code.symbols import (
    CALLABLE_KINDS,
    CONSTRUCTOR,
    SEPARATOR,
    TYPED,
    VALUE_KINDS,
    Parsed,
    Reference,
    Symbol,
)
from sempkg_agent.bundles.code.uses import Captures, Variables, imports_in, path_of, plain_path
from sempkg_agent.bundles.documents import Document

MAX_NESTING = 60  # of definitions, whose qualified names grow with it
MAX_DEPTH = 500  # of the syntax tree, past which a query slows down

_EXTENSION = "extension"
_ROLES = frozenset({"definition", "local", "reference", "scope", "section", "mark"})


@dataclass(slots=True)
class _Scope:
    node: Node
    end_byte: int
    name: str
    kind: str
    owner: Symbol | None
    """The innermost scope that is a node of the graph."""
    variables: Variables
    visibility: str | None
    """Of the members that state none."""
    own_visibility: str | None = None
    start_byte: int = 0
    """A type defined before this, as in `struct a {} b`, is no member."""


def parse(document: Document) -> Parsed:
    """Return a file's symbols, references and imports.

    Symbols come in source order, each after the one that encloses it.
    """
    language = language_of(document.path)
    if language is None:
        return Parsed()
    grammar, query = _load(language)
    data = document.text.encode()
    readable = language.prepare(data) if language.prepare else data
    root = Parser(grammar).parse(readable).root_node
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(MAX_DEPTH)
    matches = [found for _, found in sorted(cursor.matches(root), key=lambda match: match[0])]
    walk = _Walk(language, Source(document.path, data, readable, root))
    walk.visit(sorted(_captures(matches), key=lambda found: (found.node.start_byte, -found.node.end_byte)))
    return Parsed(walk.symbols, walk.references, list(imports_in(matches)))


def parser_for(path: str) -> Parser:
    """Return a parser for a file, which must be in one of the parsed languages."""
    language = language_of(path)
    assert language
    return Parser(_grammar(language))


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(pkgutil.resolve_name(language.grammar)())


@cache
def _load(language: Language) -> tuple[tree_sitter.Language, Query]:
    grammar = _grammar(language)
    folder = files("sempkg_agent.bundles.code") / "queries"
    return grammar, Query(grammar, "".join((folder / f"{name}.scm").read_text("utf-8") for name in language.queries))


def _captures(matches: list[Captures]) -> Iterator[Capture]:
    """Yield the captures that have a role. Where two patterns declare one name, the earlier pattern wins."""
    declared = set()
    for captures in matches:
        for label, nodes in captures.items():
            role, _, kind = label.partition(".")
            if role not in _ROLES:
                continue
            name = captures.get("name", nodes)[0]
            if role in ("definition", "local"):
                name, is_function = declared_name(name)
                if name.start_byte in declared or name.is_missing:
                    continue
                declared.add(name.start_byte)
                kind = "function" if is_function and kind in VALUE_KINDS else kind
            yield Capture(role, kind, nodes[0], name, captures)


class _Walk:
    """One pass over a file's captures, in source order."""

    def __init__(self, language: Language, source: Source) -> None:
        self.symbols: list[Symbol] = []
        self.references: list[Reference] = []
        self._family, self._access, self._source = language.family, language.access, source
        self._scopes = [_Scope(source.root, len(source.data) + 1, "", "", None, {}, self._access.default)]
        self._marks: dict[str, Capture] = {}

    def visit(self, captures: list[Capture]) -> None:
        self._marks = {names_of(found.node)[-1]: found for found in captures if found.role == "mark"}
        scopes = self._scopes
        for found in captures:
            start = found.node.start_byte
            while scopes[-1].end_byte <= start:
                scopes.pop()
            scope = scopes[-1]
            if found.role == "reference":
                self._add_reference(found, scope)
            elif found.role == "local":
                self._add_local(found, scope)
            elif found.role == "section":
                scope.visibility = scope.own_visibility if found.kind == "same" else found.kind
            elif found.role == "definition" and len(scopes) <= MAX_NESTING:
                self._define(found)
            elif found.role == "scope" and len(scopes) <= MAX_NESTING:
                self._open_scope(found)

    def _add_reference(self, found: Capture, scope: _Scope) -> None:
        path = path_of(found.node, found.part("receiver"), scope.variables, self._family.self_names)
        if path[-1]:
            row, column = found.node.end_point
            passed = found.part("arguments")
            count = sum(not child.is_extra for child in passed.named_children) if passed else None
            self.references.append(Reference(found.kind, scope.owner, scope.name, path, row + 1, column, count))

    def _add_local(self, found: Capture, scope: _Scope) -> None:
        if scope.name:
            scope.variables[text_of(found.name)] = plain_path(found.part("type"))

    def _open_scope(self, found: Capture) -> None:
        """Open the scope of a namespace, or of a block with no name and its own sections."""
        if found.kind == "file":
            del self._scopes[1:]
        around = self._scopes[-1]
        end_byte = found.node.end_byte if found.kind == "block" else around.end_byte
        scope = replace(around, node=found.node, end_byte=end_byte, visibility=self._access.default)
        if found.part("name"):
            scope.name, scope.kind = _qualify(around.name, names_of(found.name)), "namespace"
        self._scopes.append(scope)

    def _define(self, found: Capture) -> None:
        scopes, node = self._scopes, found.node
        if scopes[-1].node == node and len(scopes) > 1:  # `int a, b`
            scopes.pop()
        around = next(scope for scope in reversed(scopes) if scope.start_byte <= node.start_byte)
        if found.part("hoisted") and len(scopes) > 1:
            around = scopes[-2]
        if around.kind in CALLABLE_KINDS and (found.kind in VALUE_KINDS or found.part("type")):
            self._add_local(found, around)
            return
        *owners, name = *plain_path(found.part("owner")), *names_of(found.name)
        is_member = around.kind in self._family.types or around.kind == _EXTENSION
        kind = _kind(found.kind, name, is_member or bool(owners))
        owner = owners[-1] if owners else around.name.rpartition(SEPARATOR)[2] if is_member else None
        if found.kind == CONSTRUCTOR or (found.part("constructs") and name == owner):
            kind, name = "method", CONSTRUCTOR
        visibility = self._access.explicit_visibility(node, name, is_member) or self._marked_visibility(
            found, name, around
        )
        if not visibility and (found.part("owner") or not owners or kind in self._family.types):
            visibility = around.visibility  # `A::b() {}` has that of its declaration, which stands elsewhere
        qualified = _qualify(around.name, [*owners, name])
        symbol = None if kind == _EXTENSION else self._source.symbol(found, kind, name, qualified, visibility)
        if symbol:
            self.symbols.append(symbol)
        if kind in VALUE_KINDS and (path := plain_path(found.part("type"))):
            self.references.append(Reference(TYPED, symbol, around.name, path, node.start_point[0] + 1, 0))
        start_byte = found.name.start_byte if kind in VALUE_KINDS or kind == "type_alias" else 0
        members = dict(around.variables), self._access.default, visibility, start_byte
        scopes.append(_Scope(node, node.end_byte, qualified, kind, symbol or around.owner, *members))

    def _marked_visibility(self, found: Capture, name: str, around: _Scope) -> str | None:
        mark = self._marks.get(name)
        return mark.kind if mark and found.node.end_byte <= mark.node.start_byte < around.end_byte else None


def _kind(captured: str, name: str, is_member: bool) -> str:
    if captured == "function" and is_member:
        return "method"
    return "constant" if captured == "variable" and name.isupper() else captured


def _qualify(scope: str, names: list[str]) -> str:
    return SEPARATOR.join([scope, *names] if scope else names)
