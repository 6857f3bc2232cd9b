"""Who may use a symbol, as its language says it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from sempkg_agent.bundles.code.uses import text_of

PUBLIC, PROTECTED, PRIVATE, INTERNAL = "public", "protected", "private", "internal"
USUAL_WORDS = {word: word for word in (PUBLIC, PROTECTED, PRIVATE, INTERNAL)}


@dataclass(frozen=True, eq=False)
class Access:
    default: str | None = None
    """Where neither a modifier, the name nor a `@section` of the query says otherwise."""
    words: Mapping[str, str] = field(default_factory=dict)
    """By modifier. Of several, the first here wins."""
    names: Mapping[str, str] = field(default_factory=dict)
    """By a pattern for the start of the name."""

    def stated(self, definition: Node, name: str) -> str | None:
        said = set(_modifiers(definition)) if self.words else ()
        by_word = (visibility for word, visibility in self.words.items() if word in said)
        by_name = (visibility for pattern, visibility in self.names.items() if re.match(pattern, name))
        return next(by_word, None) or next(by_name, None)


def _modifiers(node: Node) -> Iterator[str]:
    for child in node.children:
        if child.type == "modifiers":
            yield from _modifiers(child)
        elif not child.is_named or child.type.endswith(("modifier", "class_specifier")):
            yield " ".join(re.findall(r"\w+", text_of(child))[:2])
