"""Parsing Python, with the valid forms that the tree-sitter grammar rejects."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sempkg_agent.bundles.code.parsing import parser_for

MAX_INDENT_CHARS = 400  # Python allows 100 levels

_TOKEN = re.compile(
    r"""
    (?P<quote>"{3}|'{3}) (?:\\.|.)*? (?:(?P=quote)|\Z) | "(?:\\.|[^"\n])*"? | '(?:\\.|[^'\n])*'? | \#[^\n]* | \\\n
    | (?P<line>\n[ \t]*)
    | (?P<type_parameters>(?:def|class|type)[ ]+\w+\[) | (?P<subscript>(?<=[\w)\]])\[) | (?P<display>[(\[{])
    | (?P<closer>[)\]}])
    | (?P<star>(?<!\*)\*(?=[ ]*(?:[-(\[{]|\w{0,2}["']|await\b)))
    | (?P<default>=)
    | \w+ | .
    """,
    re.VERBOSE | re.DOTALL,
)


def parse_python(text: str) -> Node:
    """Return the root of a file's syntax tree. It has an error only if the respelled text has one too."""
    parser = parser_for("module.py")
    root = parser.parse(text.encode()).root_node
    if not root.has_error:
        return root
    respelled = parser.parse("".join(_respelled(text)).encode()).root_node
    return root if respelled.has_error else respelled


def _respelled(text: str) -> Iterator[str]:
    """Yield the text in a form that the grammar reads, with every name on its own line as before.

    The grammar rejects a `*` before anything but a name in a bare tuple or a subscript, the default of a type
    parameter, and a line within brackets that is indented less than its statement.
    """
    brackets: list[str] = []
    margin = ""
    for token in _TOKEN.finditer(text):
        written, within = token[0], brackets[-1] if brackets else None
        match token.lastgroup:
            case "type_parameters" | "subscript" | "display" as kind:
                brackets.append(kind)
            case "closer":
                del brackets[-1:]
            case "line" if not within:
                margin = written[:MAX_INDENT_CHARS]
            case "line":
                written = max(written, margin, key=len)
            case "star" if within in (None, "subscript"):
                written = "+"  # which stands both before an operand and between two, as `*` does
            case "default" if within == "type_parameters":
                written = ":"
        yield written
