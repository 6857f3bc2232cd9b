"""A definition, with all the places where it stands and what the source says that it refers to."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from sempkg_agent.bundles.code.dialects import Dialect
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
from sempkg_agent.diff.signatures import PROPERTY, Signature

ATTRIBUTE = "attribute"
"""The kind of what is assigned to an object."""
IMPORTED = "import"
"""The kind of a name that only passes on another. What resolves to one is defined outside the bundle."""
SCOPES = frozenset({"module", "namespace"})
CONSTRUCTORS = frozenset({"__init__", "__new__", CONSTRUCTOR})
INHERITS = ("extends", "implements")
MAX_NESTING = 40  # of blocks, definitions and types in one file

Path = tuple[str, ...]
"""An expression such as `a.b().c`, as its steps. The first is a name in scope, or `MODULE` and a module's name."""
CALL, MODULE = "()", "<"


@dataclass(frozen=True)
class Part:
    """One of the places where a name is defined: an overload, a setter, a class that is opened again."""

    file: File
    symbol: Symbol
    is_exact: bool = False
    """Whether its columns take in all that declares it. Those of `b` in `int a, b` do not."""

    @cached_property
    def is_whole(self) -> bool:
        """Whether the bundle holds all of its lines."""
        return is_own_text(self.file.document, self.symbol.start_line, self.symbol.end_line)

    @property
    def is_overload(self) -> bool:
        """Whether Python's `@overload` marks it."""
        return bool(re.search(r"^\s*@[\w.]*overload\b", self.code.partition("def ")[0], re.MULTILINE))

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
        if (lead := lines[0].encode()[: symbol.start_column]).strip() and (
            self.is_exact or symbol.name.encode() not in lead
        ):
            lines[0] = lines[0].encode()[symbol.start_column :].decode(errors="ignore")
        return "\n".join(line for line in lines if line != ABSENT)


@dataclass(eq=False)
class Definition:
    """All that one module defines under one qualified name."""

    name: str
    module: str
    dialect: Dialect
    parts: list[Part]
    bases: list[Path] = field(default_factory=list)
    members: dict[str, "Definition"] = field(default_factory=dict)
    owner: "Definition | None" = None

    # The rest is known of Python, JavaScript and TypeScript alone.
    value: Path | None = None
    """What it is assigned, or imports."""
    types: list[Path] = field(default_factory=list)
    """The types that it is declared to have, and so has the members of."""
    views: list["Definition"] = field(default_factory=list)
    """The types such as `Omit<A, "b">` that it also has the members of."""
    admits: Callable[[str], bool] | None = None
    """Of such a type: whether it keeps a member."""
    returns: Path | None = None
    product: "Definition | None" = None
    """The object that a script's function puts together and returns."""
    calls: list[Signature] = field(default_factory=list)
    """The signatures that a script or a declaration gives it as a function."""
    type_calls: list[Signature] = field(default_factory=list)
    """Those that it has as a type, or by a type that is written out."""
    is_of_instance: bool = False
    """Whether it is a member of a script's instances, and not of their class."""
    decorators: list[Path] = field(default_factory=list)
    metaclass: Path | None = None
    is_open: bool = False
    """Whether it may have members that the source does not spell out."""
    is_listed: bool = True
    """Whether it is meant for callers, if its name is."""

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

    @property
    def is_accessor(self) -> bool:
        """Whether it is the setter or the deleter of a Python property."""
        return self.has_decorator("setter", "deleter")

    @property
    def is_getter(self) -> bool:
        """Whether a script or a declaration defines it with `get` or `set`."""
        return any(PROPERTY in each.words for each in self.calls)

    @property
    def origin(self) -> str:
        """The dotted name of what it imports."""
        return ".".join(self.value or ()).removeprefix(MODULE)

    def has_decorator(self, *endings: str) -> bool:
        return any(step.endswith(endings) for path in self.decorators for step in path)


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


def new_definition(
    file: File, module: str, dialect: Dialect, kind: str, name: str, node: Node, owner: Definition | None, doc: str
) -> Definition:
    """Build the definition that a node of a syntax tree spans."""
    qualified_name = f"{owner.name}{SEPARATOR}{name}" if owner else name
    (start_row, start_column), (end_row, end_column) = node.start_point, node.end_point
    lines = start_row + 1, max(start_row + 1, end_row + bool(end_column))
    symbol = Symbol(kind, name, qualified_name, file.document.path, *lines, start_column, end_column, None, doc or None)
    return Definition(qualified_name, module, dialect, [Part(file, symbol, is_exact=True)], owner=owner)


def imported(module: str, *names: str) -> Path:
    """Return the path that starts at an imported module, as the import writes it."""
    return (MODULE + module, *names)
