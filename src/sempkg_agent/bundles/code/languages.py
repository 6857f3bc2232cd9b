"""The languages that are parsed. Each is one declaration here and its query files in `queries/`."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from sempkg_agent.bundles.code import modules
from sempkg_agent.bundles.code.access import INTERNAL, PRIVATE, PUBLIC, USUAL_WORDS, Access


@dataclass(frozen=True)
class Family:
    """Languages whose files can import each other, and how their names are looked up."""

    locate: modules.Locator
    folder_files: tuple[str, ...]
    """The stems of files that stand for their folder."""
    selves: tuple[str, ...]
    parent: str | None = None
    """The word for a class's base."""
    paths_need_no_import: bool = False


PYTHON = Family(modules.dotted, ("__init__",), ("self", "cls"), "super")
ECMA = Family(modules.relative, ("index",), ("this",), "super")
RUST = Family(modules.crate, ("lib", "main", "mod"), ("self", "Self"), paths_need_no_import=True)


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    grammar: str
    """`module:function` of its tree-sitter wheel."""
    queries: tuple[str, ...]
    family: Family
    access: Access | None = None


_ECMA_ACCESS = Access(words=USUAL_WORDS, names={"#": PRIVATE})
_RUST_ACCESS = Access(PRIVATE, {"pub": PUBLIC, "pub crate": INTERNAL, "pub super": INTERNAL, "pub in": INTERNAL})

LANGUAGES = (
    Language("python", (".py", ".pyi"), "tree_sitter_python:language", ("python",), PYTHON),
    Language(
        "javascript",
        (".js", ".mjs", ".cjs", ".jsx"),
        "tree_sitter_javascript:language",
        ("ecma", "javascript"),
        ECMA,
        _ECMA_ACCESS,
    ),
    Language(
        "typescript",
        (".ts", ".mts", ".cts"),
        "tree_sitter_typescript:language_typescript",
        ("ecma", "typescript"),
        ECMA,
        _ECMA_ACCESS,
    ),
    Language("tsx", (".tsx",), "tree_sitter_typescript:language_tsx", ("ecma", "typescript"), ECMA, _ECMA_ACCESS),
    Language("rust", (".rs",), "tree_sitter_rust:language", ("rust",), RUST, _RUST_ACCESS),
)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def only_declares(path: str) -> bool:
    """Whether the file gives the types of code that stands elsewhere."""
    return path.lower().endswith((".pyi", ".d.ts", ".d.mts", ".d.cts"))


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())
