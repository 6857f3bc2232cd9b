"""Captured references and imports, as plain names."""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from sempkg_agent.bundles.code.symbols import Import

Captures = dict[str, list[Node]]

MAX_PATH_BYTES = 200  # a longer callee is a chain of calls, of which only the last name counts

_WORD = re.compile(r"#?[\w$]+")
_PLAIN_PATH = re.compile(r"(?:super\(\)|#?[\w$]+)(?:\s*(?:\??\.|::)\s*#?[\w$]+)*")
_IMPORT_GROUP = "scoped_use_list"  # `a::{b, c::{d}}`


def path_of(node: Node, variables: Container[str], selves: Container[str]) -> tuple[str, ...]:
    """The words of `a.b.c`. A start that names no symbol, such as a local variable or a call's result, is empty."""
    text = text_of(node) if node.end_byte - node.start_byte <= MAX_PATH_BYTES else ""
    if not _PLAIN_PATH.fullmatch(text):
        return "", text_of(node.named_children[-1])[:MAX_PATH_BYTES] if node.named_child_count else ""
    first, *rest = _WORD.findall(text)
    return "" if first in variables and first not in selves else first, *rest


def imports_in(matches: list[Captures]) -> Iterator[Import]:
    for captures in matches:
        if parts := {name: nodes[0] for name, nodes in captures.items() if name.startswith("import.")}:
            said = {name.removeprefix("import."): text_of(node) for name, node in parts.items()}
            node = next(iter(parts.values()))
            module = "::".join(filter(None, [*_groups(node), said.get("module")]))
            alias = said.get("alias") or said.get("name") or "default"
            line = min(part.start_point[0] for part in parts.values()) + 1
            yield Import(alias, module, said.get("name") or said.get("default"), line)


def _groups(node: Node) -> list[str]:
    """The paths of the import groups around `node`, outermost first."""
    paths: list[str] = []
    while node.parent:
        node = node.parent
        if node.type == _IMPORT_GROUP and (path := node.child_by_field_name("path")):
            paths.insert(0, text_of(path))
    return paths


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
