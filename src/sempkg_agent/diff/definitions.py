"""Collecting the definitions in a file, including attributes that are only assigned, which the parser does not list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON, Dialect
from sempkg_agent.bundles.code.parsing import parse
from sempkg_agent.bundles.code.symbols import (
    CALLABLE_KINDS,
    CONSTRUCTOR,
    SEPARATOR,
    VALUE_KINDS,
    Parsed,
    Reference,
    Symbol,
)
from sempkg_agent.bundles.texts import ABSENT, is_own_text
from sempkg_agent.diff.files import File

ATTRIBUTE = "attribute"
"""The kind of what is assigned to an object."""
IMPORTED = "import"
"""The kind of what is exported here but defined outside the bundle."""
SCOPES = frozenset({"module", "namespace"})
INHERITS = ("extends", "implements")
MAX_COMMENT_LINES = 40

_OWN_ATTRIBUTE = re.compile(r"\s+(?:self|this)\.([A-Za-z]\w*)\s*(?::\s*\S|=(?!=))")
_ASSIGNED = re.compile(r"(?:module\.)?([\w$]+)(?:\.prototype)?\.([\w$]+)\s*=(?!=)")
_MAIN_GUARD = re.compile(r"""^if __name__ == ["']__main__["']:.*(?:\n(?!\S).*)*""", re.MULTILINE)
_CONSTRUCTORS = ("__init__", CONSTRUCTOR)


@dataclass(frozen=True)
class Part:
    """One of the places where a name is defined: an overload, a setter, a class that is opened again."""

    file: File
    symbol: Symbol

    @cached_property
    def is_whole(self) -> bool:
        """Whether the bundle holds all of its lines."""
        return is_own_text(self.file.document, self.symbol.start_line, self.symbol.end_line)

    @property
    def written_name(self) -> str:
        """The name as the source spells it. A constructor may be written as its class is, or as `this`."""
        *owners, name = self.symbol.qualified_name.split(SEPARATOR)
        spellings = (name, *owners[-1:], "this") if name == CONSTRUCTOR else ()
        return next(
            (each for each in spellings if re.search(rf"\b{re.escape(each)}\s*[(<{{]", self.code)), self.symbol.name
        )

    @cached_property
    def code(self) -> str:
        """Its source text, or only its signature where a foreign bundle lacks its lines."""
        symbol = self.symbol
        lines = self.file.document.lines[symbol.start_line - 1 : symbol.end_line]
        if not lines or not is_own_text(self.file.document, symbol.start_line, symbol.start_line):
            signature = symbol.signature or ""
            return signature if symbol.name in signature.partition("(")[0] else f"{symbol.name} {signature}"
        if symbol.end_column:
            lines[-1] = lines[-1].encode()[: symbol.end_column].decode(errors="ignore")
        if (lead := lines[0].encode()[: symbol.start_column]).strip() and symbol.name.encode() not in lead:
            lines[0] = lines[0].encode()[symbol.start_column :].decode(errors="ignore")
        return "\n".join(line for line in lines if line != ABSENT)


@dataclass(eq=False)
class Definition:
    """All that one module defines under one qualified name."""

    name: str
    module: str
    dialect: Dialect
    parts: list[Part]
    bases: list[tuple[str, ...]] = field(default_factory=list)
    members: dict[str, "Definition"] = field(default_factory=dict)
    owner: "Definition | None" = None

    @property
    def symbol(self) -> Symbol:
        return self.parts[0].symbol

    @property
    def file(self) -> File:
        return self.parts[0].file

    @property
    def owners(self) -> list["Definition"]:
        return [self.owner, *self.owner.owners] if self.owner else []

    @property
    def dotted_name(self) -> str:
        return self.name.replace(SEPARATOR, ".")

    @property
    def code(self) -> str:
        return "\n".join(part.code for part in self.parts)

    @property
    def is_value(self) -> bool:
        return self.symbol.kind in (*VALUE_KINDS, ATTRIBUTE)

    @property
    def is_callable(self) -> bool:
        return self.symbol.kind in CALLABLE_KINDS


def read(file: File) -> Parsed:
    """Parse a file. One that a foreign bundle holds only in part is read from the bundle's graph instead."""
    bundle, document = file
    if bundle.manifest.has_texts:
        return parse(document)
    symbols = bundle.graph.symbols_in(document.path)
    bases = [
        Reference(link.kind, symbol, symbol.qualified_name, (link.other.name,), symbol.start_line, 0)
        for symbol in symbols
        if symbol.kind not in CALLABLE_KINDS | VALUE_KINDS
        for link in bundle.graph.outgoing(symbol, INHERITS)
    ]
    return Parsed(symbols, bases)


def reachable_symbols(file: File, parsed: Parsed, dialect: Dialect) -> Iterator[Symbol]:
    """Yield the symbols that are not local to a function, under the names by which they are reached."""
    local: set[str] = set()
    script = _main_guard_lines(file) if dialect is PYTHON else range(0)
    attributes: list[Symbol] = []
    for symbol in parsed.symbols:
        parent = symbol.qualified_name.rpartition(SEPARATOR)[0]
        if parent in local or symbol.kind in CALLABLE_KINDS:
            local.add(symbol.qualified_name)
        if parent not in local and symbol.start_line not in script:
            yield _qualify_assignment(file, symbol) if dialect is ECMA else symbol
            if symbol.name in _CONSTRUCTORS and parent and dialect in (PYTHON, ECMA):
                attributes += _instance_attributes(file, symbol, parent)
    yield from attributes
    if dialect is ECMA:
        yield from _top_level_assignments(file)


def _main_guard_lines(file: File) -> range:
    """Return the lines under the `__main__` guard, which run only when the file is a program."""
    text = file.document.text
    guarded = _MAIN_GUARD.search(text)
    return range(*(text.count("\n", 0, at) + 2 for at in guarded.span())) if guarded else range(0)


def _qualify_assignment(file: File, symbol: Symbol) -> Symbol:
    """Qualify a symbol by its assignment: `Pump.prototype.start = function` defines `Pump::start`."""
    symbol = symbol._replace(docstring=symbol.docstring or _comment_above(file, symbol.start_line))
    if (assigned := _ASSIGNED.match(symbol.signature or "")) and assigned[1] not in ("exports", "module", "this"):
        return symbol._replace(qualified_name=f"{assigned[1]}{SEPARATOR}{symbol.name}")
    return symbol


def _instance_attributes(file: File, constructor: Symbol, owner: str) -> Iterator[Symbol]:
    for row, line in enumerate(
        file.document.lines[constructor.start_line - 1 : constructor.end_line], constructor.start_line
    ):
        if found := _OWN_ATTRIBUTE.match(line):
            yield Symbol(ATTRIBUTE, found[1], f"{owner}{SEPARATOR}{found[1]}", constructor.file, row, row)


def _top_level_assignments(file: File) -> Iterator[Symbol]:
    for row, line in enumerate(file.document.lines, 1):
        if (found := _ASSIGNED.match(line)) and found[1] != "module":
            name = found[2] if found[1] == "exports" else f"{found[1]}{SEPARATOR}{found[2]}"
            yield Symbol(ATTRIBUTE, found[2], name, file.document.path, row, row, docstring=_comment_above(file, row))


def _comment_above(file: File, row: int) -> str:
    """Return the block comment before that line. Scripts often leave a blank line between the two."""
    above = "\n".join(file.document.lines[max(0, row - 1 - MAX_COMMENT_LINES) : row - 1]).rstrip()
    comment = above.removesuffix("*/").rpartition("/*")[2] if above.endswith("*/") else ""
    return "\n".join(line.lstrip("* \t") for line in comment.split("\n"))
