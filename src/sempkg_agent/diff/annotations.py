"""One spelling for a Python annotation that can be written in several ways."""

import ast
from collections.abc import Iterator
from functools import lru_cache

MAX_ANNOTATION_CHARS = 1_000

_TYPING_MODULES = frozenset({"t", "te", "typing", "typing_extensions", "abc", "cabc", "collections.abc"})
_BUILT_IN = frozenset({"List", "Dict", "Set", "FrozenSet", "Tuple", "Type"})


@lru_cache(maxsize=4_096)
def modern(annotation: str) -> str:
    """`t.Optional[t.List[str]]` is `list[str] | None`. What cannot be read stays as it is."""
    try:
        tree = ast.parse(annotation, mode="eval") if len(annotation) <= MAX_ANNOTATION_CHARS else None
        return _spelled(tree.body) if tree else annotation
    except (SyntaxError, ValueError, RecursionError):
        return annotation


def _spelled(node: ast.expr) -> str:
    return " | ".join(sorted(set(_alternatives(node)), key=lambda each: (each == "None", each)))


def _alternatives(node: ast.expr) -> Iterator[str]:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            yield from (*_alternatives(left), *_alternatives(right))
        case ast.Subscript(generic, inside):
            name, arguments = _spelled(generic), inside.elts if isinstance(inside, ast.Tuple) else [inside]
            if name in ("Union", "Optional"):
                yield from (each for argument in arguments for each in _alternatives(argument))
                yield from ["None"] * (name == "Optional")
            else:
                yield f"{name}[{', '.join(map(_spelled, arguments))}]"
        case ast.List(elements):
            yield f"[{', '.join(map(_spelled, elements))}]"
        case _:
            module, _, name = (written := ast.unparse(node)).rpartition(".")
            name = name if module in _TYPING_MODULES else written
            yield name.lower() if name in _BUILT_IN else name
