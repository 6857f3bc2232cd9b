"""Reading the text and the children of a tree-sitter node, in any language."""

from tree_sitter import Node

MAX_CHILDREN = 30  # modifiers and the body come within these


def text_of(node: Node | None) -> str:
    """Return a node's source text. A missing node has an empty one."""
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    """Return a node's named children, without comments. A missing node has none."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def first_children(node: Node) -> list[Node]:
    """Return at most `MAX_CHILDREN` children. One declaration may hold thousands of names, each of which calls this."""
    if node.child_count <= MAX_CHILDREN:
        return node.children
    return list(filter(None, map(node.child, range(MAX_CHILDREN))))
