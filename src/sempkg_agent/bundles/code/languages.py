"""The languages that are parsed. Each is one declaration here and its query files in `queries/`."""

from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    grammar: str
    """`module:function` of its tree-sitter wheel."""
    queries: tuple[str, ...]


LANGUAGES = (
    Language("python", (".py", ".pyi"), "tree_sitter_python:language", ("python",)),
    Language("javascript", (".js", ".mjs", ".cjs", ".jsx"), "tree_sitter_javascript:language", ("ecma", "javascript")),
    Language(
        "typescript", (".ts", ".mts", ".cts"), "tree_sitter_typescript:language_typescript", ("ecma", "typescript")
    ),
    Language("tsx", (".tsx",), "tree_sitter_typescript:language_tsx", ("ecma", "typescript")),
)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())
