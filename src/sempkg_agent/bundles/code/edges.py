"""Building the edges of a code graph. References wait in a temporary file until every symbol is known."""

import json
import marshal
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from sempkg_agent.bundles.code.access import PRIVATE
from sempkg_agent.bundles.code.languages import Family, language_of, only_declares
from sempkg_agent.bundles.code.linking import Definition, Linker
from sempkg_agent.bundles.code.namespaces import NamespaceLinker
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, SEPARATOR, TYPE_KINDS, TYPED, Parsed, Symbol

_CONFIDENCE = {"scope": 0.95, "self": 0.9, "import": 0.9, "unique-name": 0.5}  # ranks of trust, not measured rates
_METADATA = {rule: json.dumps({"confidence": value, "resolvedBy": rule}) for rule, value in _CONFIDENCE.items()}
_INTERFACE_KINDS = ("interface", "trait")
_NOT_PARAMETERS = re.compile(r'"[^"]*"|@[\w.]+\([^()]*\)|<[^<>]*>|\[[^][]*\]')
_BASE_KINDS = TYPE_KINDS | {"module"}

_AnyLinker = Linker | NamespaceLinker
Edge = tuple[str, str, str, str | None, int | None, int | None]
"""Source, target, kind, metadata, line and column."""


class EdgeBuilder:
    """Collects the references of each file, and resolves them into edges."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._linkers: dict[Family, _AnyLinker] = {}
        self._files: list[tuple[str, _AnyLinker, int]] = []
        self._typed: list[tuple[NamespaceLinker, Definition, str, tuple[str, ...]]] = []
        self._overloads: dict[tuple[str, str, int], str] = {}

    def add(self, file: str, parsed: Parsed, ids: Sequence[str]) -> Iterator[Edge]:
        """Record a file, whose symbols have `ids`, and yield its `contains` edges."""
        if not (language := language_of(file)):
            return
        family = language.family
        linker = self._linkers.setdefault(
            family, Linker(family, family.locate) if family.locate else NamespaceLinker(family)
        )
        id_of = dict(zip(parsed.symbols, ids, strict=True))
        linker.add(file, (_definition(s, i, family) for s, i in id_of.items()), parsed.imports)
        rows = [
            (r.kind, id_of[r.owner] if r.owner else f"file:{file}", *r[2:])
            for r in parsed.references
            if r.kind != TYPED
        ]
        if isinstance(linker, NamespaceLinker):
            typed = (r for r in parsed.references if r.kind == TYPED)
            self._typed += (
                (linker, _definition(r.owner, id_of[r.owner], family), r.scope, r.path) for r in typed if r.owner
            )
            for symbol, node in sorted(id_of.items(), key=lambda item: _is_prototype(item[0])):
                if symbol.kind in CALLABLE_KINDS:
                    self._overloads.setdefault((file, symbol.qualified_name, _parameter_count(symbol)), node)
        self._files.append((file, linker, self._spool.write(marshal.dumps(rows))))
        latest: dict[str, str] = {}
        for symbol, node in id_of.items():
            parent = latest.get(symbol.qualified_name.rpartition(SEPARATOR)[0], f"file:{file}")
            latest[symbol.qualified_name] = node
            yield parent, node, "contains", None, None, None

    def resolve_all(self) -> Iterator[Edge]:
        """Yield the edges of all references.

        Inheritance and the types of fields come first, since calls are looked up through them.
        """
        for file, linker, _ in self._files:
            for entry, node in linker.imported(file):
                yield f"file:{file}", node, "imports", _METADATA["import"], entry.line, 0
        for file, linker, (kind, _, scope, path, line, column, _) in self._references(calls=False):
            subclass = linker.own_type(file, scope)
            base, rule = linker.resolve(file, scope.rpartition(SEPARATOR)[0], path) or (None, "")
            if subclass and base and base != subclass and base.kind in _BASE_KINDS:
                linker.inherit(subclass, base)
                kind = "implements" if base.kind in _INTERFACE_KINDS and subclass.kind not in _INTERFACE_KINDS else kind
                yield subclass.id, base.id, kind, _METADATA[rule], line, column
        for linker, value, scope, path in self._typed:
            linker.declare(value, scope, path)
        for file, linker, (kind, source, scope, path, line, column, arguments) in self._references(calls=True):
            if found := linker.resolve(file, scope, path):
                target, rule = found
                kind = "instantiates" if target.kind in TYPE_KINDS else kind
                overload = self._overloads.get((target.file, target.qualified_name, arguments), target.id)
                yield source, overload, kind, _METADATA[rule], line, column

    def _references(self, *, calls: bool) -> Iterator[tuple[str, _AnyLinker, Any]]:
        self._spool.seek(0)
        for file, linker, size in self._files:
            yield from (
                (file, linker, row) for row in marshal.loads(self._spool.read(size)) if (row[0] == "calls") == calls
            )


def _definition(symbol: Symbol, node: str, family: Family) -> Definition:
    is_local = _is_file_local(symbol, family)
    return Definition(node, symbol.kind, symbol.file, symbol.qualified_name, is_local, _is_prototype(symbol))


def _is_file_local(symbol: Symbol, family: Family) -> bool:
    if family.has_headers and (symbol.kind not in CALLABLE_KINDS or (symbol.signature or "").startswith("#")):
        return not only_declares(symbol.file)
    return symbol.kind == "function" and symbol.visibility == PRIVATE and not family.imports_folders


def _is_prototype(symbol: Symbol) -> bool:
    return symbol.kind == "type_alias" or (symbol.signature or "").endswith(";")


def _parameter_count(symbol: Symbol) -> int:
    signature, removed = symbol.signature or "", 1
    while removed:
        signature, removed = _NOT_PARAMETERS.subn("", signature)
    parameters = signature.partition("(")[2].partition(")")[0].strip()
    return parameters.count(",") + 1 if parameters else 0
