"""Building a symbol from a captured definition: its name, lines, signature and documentation."""

import inspect
import re
from typing import NamedTuple

from tree_sitter import Node

from sempkg_agent.bundles.code.nodes import first_children, text_of
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.code.uses import MAX_PATH_BYTES, Captures, without_type_arguments

MAX_SIGNATURE_CHARS = 1_000
MAX_DOCSTRING_CHARS = 1_000
MAX_COMMENTS = 200  # above one definition

_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "expression_statement", "lexical_declaration", "variable_declaration"}
    | {"template_declaration"}
)
_GROUPS = frozenset({"type_declaration", "const_declaration", "var_declaration"})  # wrappers when they hold one
_BODIES = frozenset(
    {"class_body", "enum_class_body", "function_body", "getter", "accessor_list", "arrow_expression_clause"}
    | {"computed_property", "field_initializer_list", "constructor_initializer", "comment", "end"}
)
COMMENT_MARKS = re.compile(r"^[ \t]*(?:/\*[*!]*|\*+/|\*|//[/!]?|#:?) ?|(?<!\*)\*+/\s*$|</?summary>", re.MULTILINE)
_OPERATOR = re.compile(r"\boperator\b")
_QUALIFIER = re.compile(r"\s*(?:::|\\|\.)\s*")


class Capture(NamedTuple):
    """One node that a tree-sitter query captured, with the rest of its match."""

    role: str
    kind: str
    node: Node
    name: Node
    match: Captures

    def part(self, label: str) -> Node | None:
        return self.match[label][0] if label in self.match else None


def declared_name(node: Node) -> tuple[Node, bool]:
    """Return the name at the heart of a declarator such as `*(*name)(int)`, and whether it is a function's."""
    is_function = False
    while node.type.endswith("_declarator") and node.named_child_count:
        if node.type not in ("parenthesized_declarator", "attributed_declarator"):
            is_function = node.type == "function_declarator"
        node = node.child_by_field_name("declarator") or node.named_children[-(node.type != "attributed_declarator")]
    return node, is_function or node.type == "operator_cast"


def names_of(node: Node) -> list[str]:
    """Return the words of a name that may be qualified, as `a::B<T>::operator ==` is."""
    text = text_of(node)
    if text.isidentifier():
        return [text]
    text, operator = text[:MAX_PATH_BYTES], []
    if not node.child_count or text.startswith("`"):
        return [text.removeprefix(":") if node.type == "simple_symbol" else text.strip("`")]
    if found := _OPERATOR.search(text):
        rest = " ".join(text[found.end() :].split())
        rest = f" {rest.partition('(')[0].strip()}" if rest[:1].isalpha() else rest
        text, operator = text[: found.start()], [f"operator{rest}"]
    words = _QUALIFIER.split(without_type_arguments(text))
    return [*filter(None, words), *operator] or [text]


class Source(NamedTuple):
    """A parsed file, from which symbols are built."""

    path: str
    data: bytes
    parsed: bytes
    """The same, with blanks for what the grammar cannot read."""
    root: Node

    def symbol(self, found: Capture, kind: str, name: str, qualified_name: str, visibility: str | None) -> Symbol:
        whole = found.node
        while (around := whole.parent) and (
            around.type in _WRAPPERS or (around.type in _GROUPS and around.child_count == 2)
        ):
            whole = around
        end_row, end_column = whole.end_point
        while self.data[max(0, (end := self._text_before(whole)) - 1) : end] == b"]":
            if not (above := whole.prev_sibling) or above.type != "attribute_item":
                break
            whole = above
        start_row, start_column = whole.start_point
        doc = found.part("doc")
        docstring = inspect.cleandoc(text_of(doc)) if doc else self._comment_above(whole)
        return Symbol(
            kind=kind,
            name=name,
            qualified_name=qualified_name,
            file=self.path,
            start_line=start_row + 1,
            end_line=max(start_row + 1, end_row + bool(end_column)),
            start_column=start_column,
            end_column=end_column,
            signature=self._signature(found),
            docstring=docstring[:MAX_DOCSTRING_CHARS] or None,
            visibility=visibility,
        )

    def _signature(self, found: Capture) -> str:
        """Return the definition up to its body, on one line."""
        node = found.node
        value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
        body = found.part("body") or value.child_by_field_name("body")
        end = min(body.start_byte if body else node.end_byte, node.start_byte + 4 * MAX_SIGNATURE_CHARS)
        if "doc" not in found.match and found.kind != "variable":
            later = (child.start_byte for child in first_children(node) if child.type in _BODIES)
            end = min(end, next((start for start in later if start > found.name.start_byte), end))
        return " ".join(self.data[node.start_byte : end].decode(errors="ignore").split())[:MAX_SIGNATURE_CHARS]

    def _comment_above(self, node: Node) -> str:
        """Return the comment above `node`, but not one that trails code.

        It is found by position, since grammars attach a comment wherever it falls.
        """
        comments: list[str] = []
        while len(comments) < MAX_COMMENTS and (end := self._text_before(node)):
            if self.data.count(b"\n", end, node.start_byte) > 1:
                break
            above = self.root.descendant_for_byte_range(end - 1, end)
            if above and (above.type == "doc_comment" or not above.is_named):
                above = above.parent
            if not above or "comment" not in above.type or self._trails_code(above):
                break
            comments.append(text_of(node := above).rstrip())
        return COMMENT_MARKS.sub("", "\n".join(reversed(comments))).strip() if comments else ""

    def _trails_code(self, comment: Node) -> bool:
        return self._text_before(comment) > comment.start_byte - comment.start_point[1]

    def _text_before(self, node: Node) -> int:
        """Return the offset where the white space before `node` begins."""
        start = max(0, node.start_byte - MAX_PATH_BYTES)
        return start + len(self.parsed[start : node.start_byte].rstrip())
