"""A named thing in the code."""

from dataclasses import dataclass

SEPARATOR = "::"  # in every language, as the bundle format has it
CALLABLE_KINDS = frozenset({"function", "method"})
TYPE_KINDS = frozenset({"class", "struct", "interface", "trait", "enum"})
VALUE_KINDS = frozenset({"variable", "constant", "field", "property", "enum_member"})
KINDS = CALLABLE_KINDS | TYPE_KINDS | VALUE_KINDS | {"module", "namespace", "type_alias"}


@dataclass(frozen=True, slots=True)
class Symbol:
    """Its lines include its decorators, but not the comment above it."""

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

    @property
    def dotted_name(self) -> str:
        """The qualified name as people write it."""
        return self.qualified_name.replace(SEPARATOR, ".")
