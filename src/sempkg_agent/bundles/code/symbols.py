"""The data types for symbols, references and imports."""

from collections.abc import Sequence
from typing import NamedTuple

SEPARATOR = "::"  # in every language, as the bundle format has it
CALLABLE_KINDS = frozenset({"function", "method"})
TYPE_KINDS = frozenset({"class", "struct", "interface", "trait", "enum"})
VALUE_KINDS = frozenset({"variable", "constant", "field", "property", "enum_member"})
KINDS = CALLABLE_KINDS | TYPE_KINDS | VALUE_KINDS | {"module", "namespace", "type_alias"}
CONSTRUCTOR = "constructor"  # the name of one that is written as its class is, so that the class's name means the class
TYPED = "typed"  # a reference that makes no edge: the declared type of its owner


class Symbol(NamedTuple):
    """A named definition in code. Its lines include its decorators, but not the comment above it."""

    kind: str
    name: str
    qualified_name: str
    file: str
    start_line: int
    end_line: int
    start_column: int = 0
    end_column: int = 0
    signature: str | None = None
    docstring: str | None = None
    visibility: str | None = None
    """`public`, `protected`, `private` or `internal`; None where the language does not say."""

    @property
    def dotted_name(self) -> str:
        """The qualified name as people write it."""
        return self.qualified_name.replace(SEPARATOR, ".")


class Reference(NamedTuple):
    """A use of a name, such as `self.pump.start()`."""

    kind: str
    """The kind of edge that it makes."""
    owner: Symbol | None
    """The innermost symbol around it."""
    scope: str
    """The qualified name under which its first word is looked up."""
    path: tuple[str, ...]
    """Its words. The first is empty where the name is reached through a value of unknown type."""
    line: int
    column: int
    arguments: int | None = None
    """How many the call passes, where that tells overloads apart."""


class Import(NamedTuple):
    """One name that a file imports."""

    alias: str
    """The name that it binds, or `*`. Empty where it includes a file."""
    module: str
    """As written. Empty for the file itself."""
    name: str | None
    line: int


class Parsed(NamedTuple):
    """The symbols, references and imports of one file."""

    symbols: Sequence[Symbol] = ()
    references: Sequence[Reference] = ()
    imports: Sequence[Import] = ()
