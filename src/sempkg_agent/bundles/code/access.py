"""Reading a symbol's visibility from its modifiers and name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from sempkg_agent.bundles.code.nodes import first_children, text_of

PUBLIC, PROTECTED, PRIVATE, INTERNAL = "public", "protected", "private", "internal"
STANDARD_MODIFIERS = {word: word for word in (PUBLIC, PROTECTED, PRIVATE, INTERNAL)}

_MODIFIER = re.compile(r"\w+(?![\w.]*\])|\[")  # `pub(crate)` is `pub crate`, and `private[any]` is `private [`


@dataclass(frozen=True, eq=False)
class VisibilityRules:
    """A language's rules for the visibility of symbols."""

    default: str | None = None
    """Where neither a modifier, the name nor a `@section` of the query says otherwise."""
    words: Mapping[str, str] = field(default_factory=dict)
    """By modifier. Of several, the first here wins."""
    names: Mapping[str, str] = field(default_factory=dict)
    """By a pattern for the start of the name."""
    members_have_modifiers: bool = True

    def explicit_visibility(self, definition: Node, name: str, is_member: bool) -> str | None:
        """Return the visibility that a definition's modifiers or name state, if any."""
        if not (self.words or self.names):
            return None
        present = set(_modifiers(definition)) if self.members_have_modifiers or not is_member else ()
        by_word = (visibility for word, visibility in self.words.items() if word in present)
        by_name = (visibility for pattern, visibility in self.names.items() if re.match(pattern, name))
        return next(by_word, None) or next(by_name, None)


def _modifiers(node: Node) -> Iterator[str]:
    for child in first_children(node):
        if child.type == "modifiers":
            yield from _modifiers(child)
        elif child.type.endswith(("modifier", "class_specifier")):
            yield " ".join(_MODIFIER.findall(text_of(child))[:2])
        else:
            yield child.type
