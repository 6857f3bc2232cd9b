"""Converting captured references and imports to plain names."""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from sempkg_agent.bundles.code.nodes import text_of
from sempkg_agent.bundles.code.symbols import SEPARATOR, Import

Captures = dict[str, list[Node]]
Variables = dict[str, tuple[str, ...]]
"""Local names, each with the path of its declared type, if it has one."""

MAX_PATH_BYTES = 200  # a longer callee is a chain of calls, of which only the last name counts

_WORD = re.compile(r"#?[\w$]+")
_PLAIN_PATH = re.compile(r"(\\|::)?(?:super\(\)|#?[\w$]+)(?:\s*(?:(?:[?&]|!!?)?\.|::|\??->|\\)\s*#?[\w$]+)*")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*>")
_IMPORT_PATH = re.compile(
    r"(?:(?:import|static)\s+)*(?P<path>[^{]*?)(?:\s+as\s+(?P<alias>\w+))?\s*(?:[{;].*)?", re.DOTALL
)
_PACKAGE = re.compile(r"([^/]*?)(?:[./]v\d+)?$")
_IMPORT_GROUP = "scoped_use_list"  # `a::{b, c::{d}}`


def path_of(node: Node, receiver: Node | None, variables: Variables, self_names: Container[str]) -> tuple[str, ...]:
    """Return the words of `a.b.c`. A local variable is replaced by its type; a start of unknown type is empty."""
    if receiver:
        first, *rest = *(plain_path(receiver) or ("",)), text_of(node)[:MAX_PATH_BYTES]
    elif not node.child_count:
        first, rest = text_of(node)[:MAX_PATH_BYTES], []
    elif path := plain_path(node):
        first, *rest = path
    else:
        return "", text_of(node.named_children[-1])[:MAX_PATH_BYTES] if node.named_child_count else ""
    if first in variables and first not in self_names:
        return *((rest and variables[first]) or ("",)), *rest
    return first, *rest


def plain_path(node: Node | None) -> tuple[str, ...]:
    """Return the words of a node that is only a path. One from the root, such as `::a`, starts with the separator."""
    if node is None or node.end_byte - node.start_byte > MAX_PATH_BYTES:
        return ()
    text = text_of(node)
    if text.isidentifier():
        return (text,)
    if not (plain := _PLAIN_PATH.fullmatch(text := without_type_arguments(text).lstrip("*").rstrip("?!"))):
        return ()
    return (SEPARATOR, *_WORD.findall(text)) if plain[1] else tuple(_WORD.findall(text))


def without_type_arguments(text: str) -> str:
    while "<" in text and (shorter := _TYPE_ARGUMENTS.sub("", text)) != text:
        text = shorter
    return text


def imports_in(matches: list[Captures]) -> Iterator[Import]:
    """Yield the imports among a file's query matches."""
    for captures in matches:
        if parts := {name: nodes[0] for name, nodes in captures.items() if name.startswith("import.")}:
            texts = {name.removeprefix("import."): text_of(node) for name, node in parts.items()}
            line = min(part.start_point[0] for part in parts.values()) + 1
            if "file" in texts:
                yield Import("", texts["file"].strip('"<>'), None, line)
            elif "folder" in texts:
                package = texts["folder"].strip('"`')
                alias = texts.get("alias") or _PACKAGE.findall(package[-MAX_PATH_BYTES:])[0]
                yield Import("*" if alias == "." else alias, package, None, line)
            elif "path" in texts or "all" in texts:
                yield from _qualified_import(texts, line)
            else:
                module = "::".join(filter(None, [*_groups(next(iter(parts.values()))), texts.get("module")]))
                alias = texts.get("alias") or texts.get("name") or "default"
                yield Import(alias, module, texts.get("name") or texts.get("default"), line)


def _qualified_import(texts: dict[str, str], line: int) -> Iterator[Import]:
    """Parse `a.b.C`, `a.b.C as D` or `a.b.*`, whose last word may be captured apart as the name."""
    if written := _IMPORT_PATH.fullmatch((texts.get("path") or f"{texts.get('all')}.*")[:MAX_PATH_BYTES]):
        *words, last = re.findall(r"[\w$]+|\*", f"{written['path']} {texts.get('name', '')}") or ["*"]
        if last in ("*", "_"):
            yield Import("*", SEPARATOR.join(words), None, line)
        else:
            yield Import(texts.get("alias") or written["alias"] or last, SEPARATOR.join([*words, last]), None, line)


def _groups(node: Node) -> list[str]:
    """Return the paths of the import groups around `node`, outermost first."""
    paths: list[str] = []
    while node.parent:
        node = node.parent
        if node.type == _IMPORT_GROUP and (path := node.child_by_field_name("path")):
            paths.insert(0, text_of(path))
    return paths
