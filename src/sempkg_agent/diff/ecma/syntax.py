"""Reading paths, signatures and comments from the syntax tree of a script or a declaration file."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sempkg_agent.bundles.code.definitions import COMMENT_MARKS
from sempkg_agent.bundles.code.dialects import ECMA
from sempkg_agent.bundles.code.languages import is_javascript
from sempkg_agent.bundles.code.nodes import parts
from sempkg_agent.bundles.code.parsing import parser_for
from sempkg_agent.bundles.documents import Document
from sempkg_agent.diff.definitions import CALL, Path, imported
from sempkg_agent.diff.signatures import PROPERTY, REST, Parameter, Signature
from sempkg_agent.diff.tokens import tokens_of

MAX_TYPE_CHARS = 2_000

# What the grammar cannot read: `import("a").B<T>`, the variance in `<in T, out U>`, and `export type *`.
_IMPORT_TYPE = re.compile(rb"""\bimport\(["'][^"'\n]*["']\)(?=\.)""")
_UNREAD = re.compile(rb"(?<=[<,\s])(?:in out|in|out)(?= [A-Z]\w*(?: extends | = |[,>]))|(?<=export )type(?= \*)")
_TRANSPARENT = frozenset(
    {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression", "generic_type"}
    | {"type_annotation", "parenthesized_type", "type_query", "instantiation_expression"}
)
_MEMBERS = frozenset({"member_expression", "nested_type_identifier", "nested_identifier"})
INTEROP = re.compile(r"(?:\w+\.)?(?:__importDefault|__importStar|__toESM|__toCommonJS|_interop\w+|Object\.freeze)")
"""The functions that compilers wrap a module in."""
_COMMENT = re.compile(r"/\*.*?\*/|//.*?$", re.DOTALL | re.MULTILINE)


class Syntax:
    """A parsed file."""

    def __init__(self, document: Document) -> None:
        self._data = readable = document.text.encode()
        self.is_typed = not is_javascript(document.path)
        if self.is_typed:
            readable = _IMPORT_TYPE.sub(lambda found: b"_" * len(found[0]), readable)
            readable = _UNREAD.sub(lambda found: b" " * len(found[0]), readable)
        self.root = parser_for(document.path).parse(readable).root_node

    def text(self, node: Node | None) -> str:
        return self._data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def name(self, node: Node | None) -> str:
        """Return an identifier, or a string without its quotes."""
        return self.text(node).strip("\"'`")

    def field(self, node: Node, name: str) -> str:
        return self.name(node.child_by_field_name(name))

    def statements(self, block: Node) -> Iterator[tuple[Node, str]]:
        """Yield a block's statements or members, each with the comment before it."""
        comment = None
        for node in block.named_children:
            if node.type == "comment":
                comment = node
            elif node.type != "decorator":
                yield node, COMMENT_MARKS.sub("", self.text(comment)).strip()
                comment = None

    def unwrap(self, node: Node) -> Node:
        """Strip what does not change which value or type an expression is."""
        while node.named_child_count:
            if node.type in _TRANSPARENT:
                node = parts(node)[0]
            elif node.type == "call_expression" and INTEROP.fullmatch(self.field(node, "function")) and arguments(node):
                node = arguments(node)[0]
            else:
                break
        return node

    def path(self, node: Node) -> Path | None:
        """Return an expression or a type such as `require("a").b()` as a path."""
        steps: list[str] = []
        while (node := self.unwrap(node)).type in _MEMBERS or node.type in ("call_expression", "new_expression"):
            inner, given = parts(node)[0], arguments(node)
            if self.text(inner) in ("require", "import") and given and given[0].type == "string":
                return imported(self.name(given[0]), *reversed(steps))
            steps.append(self.text(parts(node)[-1]) if node.type in _MEMBERS else CALL)
            node = inner
        if node.type not in ("identifier", "type_identifier", "shorthand_property_identifier", "this", "this_type"):
            return None
        if (first := self.text(node)).startswith("import("):
            return imported(first[len('import("') : -len('")')], *reversed(steps))
        return (first, *reversed(steps))

    def signature(self, node: Node, name: str) -> Signature:
        """Return the signature of a function, a method or a function's type."""
        listed = node.child_by_field_name("parameters")
        nodes = parts(listed) if listed else list(filter(None, [node.child_by_field_name("parameter")]))
        parameters = [each for each in map(self._parameter, nodes) if each.name != "this"]
        words = {child.type for child in node.children if not child.is_named}
        usage = {PROPERTY} if words & {"get", "set"} else words & {"static"}
        written = f"{name}({', '.join(' '.join(_COMMENT.sub('', self.text(each)).split()) for each in nodes)})"
        return Signature(
            tuple(parameters), self._type(result(node)), frozenset(usage), written, is_checked=self.is_typed
        )

    def _parameter(self, node: Node) -> Parameter:
        pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        annotation = self._type(node.child_by_field_name("type"))
        if pattern.type == "rest_pattern":
            return Parameter(REST, annotation, is_required=False)
        default = tuple(tokens_of(self.text(value), ECMA)) if value else ()
        is_required = node.type == "required_parameter" and not value
        return Parameter("{…}" if pattern.named_child_count else self.text(pattern), annotation, default, is_required)

    def _type(self, node: Node | None) -> str:
        """Return a type in one spelling for all its layouts."""
        text = " ".join(_COMMENT.sub("", self.text(node)[:MAX_TYPE_CHARS]).replace("'", '"').split())
        compact = re.sub(r"(?<![\w$]) | (?![\w$])", "", text).removeprefix(":").removeprefix("|")
        return re.sub(r"[,;](?=[})\]>])", "", compact)


def arguments(call: Node) -> list[Node]:
    return parts(call.child_by_field_name("arguments"))


def result(function: Node) -> Node | None:
    """Return a function's declared result type."""
    return function.child_by_field_name("return_type") or function.child_by_field_name("type")
