"""The languages that are parsed. Each is one declaration here and its query files in `queries/`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sempkg_agent.bundles.code import dialects, modules
from sempkg_agent.bundles.code.access import INTERNAL, PRIVATE, PROTECTED, PUBLIC, STANDARD_MODIFIERS, VisibilityRules
from sempkg_agent.bundles.code.dialects import Dialect
from sempkg_agent.bundles.code.macros import blank_conditionals, blank_macros
from sempkg_agent.bundles.code.symbols import TYPE_KINDS


@dataclass(frozen=True, eq=False)
class Family:
    """Languages whose files can use each other, and how their names are looked up."""

    self_names: tuple[str, ...]
    parent: str | None = None
    """The word for a class's base."""
    locate: modules.Locator | None = None
    """Given where each file is a module. Otherwise the files share their names, through namespaces."""
    folder_files: tuple[str, ...] = ()
    """The stems of files that stand for their folder."""
    paths_need_no_import: bool = False
    implicit_self: bool = True
    """Whether, in files that share their names, a bare name can mean a member."""
    imports_folders: bool = False
    has_headers: bool = False
    """Whether only a header can share a type or a macro."""
    types: frozenset[str] = TYPE_KINDS
    """The kinds that have methods and can be inherited."""


PYTHON = Family(("self", "cls"), "super", modules.locate_python, ("__init__",))
ECMA = Family(("this",), "super", modules.locate_ecma, ("index",))
RUST = Family(("self", "Self"), None, modules.locate_rust, ("lib", "main", "mod"), paths_need_no_import=True)
GO = Family((), implicit_self=False, imports_folders=True)
JVM = Family(("this",), "super")
C = Family(("this",), has_headers=True)
DOTNET = Family(("this",), "base")
RUBY = Family(("self",), types=TYPE_KINDS | {"module"})
PHP = Family(("$this", "self", "static"), "parent", implicit_self=False)
SWIFT = Family(("self", "Self"), "super")


@dataclass(frozen=True)
class Language:
    """A parsed language: its file suffixes, grammar, queries and rules."""

    name: str
    suffixes: tuple[str, ...]
    grammar: str
    """`module:function` of its tree-sitter wheel."""
    queries: tuple[str, ...]
    family: Family
    dialect: Dialect
    """How `diff` reads its signatures."""
    access: VisibilityRules = field(default_factory=VisibilityRules)
    prepare: Callable[[bytes], bytes] | None = None
    """Blanks what the grammar cannot read."""


_ECMA_ACCESS = VisibilityRules(words=STANDARD_MODIFIERS, names={"#": PRIVATE})
_RUST_ACCESS = VisibilityRules(
    PRIVATE, {"pub": PUBLIC, "pub crate": INTERNAL, "pub super": INTERNAL, "pub in": INTERNAL}
)
_GO_ACCESS = VisibilityRules(PUBLIC, names={"[_a-zß-ÿα-ωа-я]": PRIVATE})
_C_ACCESS = VisibilityRules(PUBLIC, {"static": PRIVATE}, members_have_modifiers=False)
_CSHARP_ACCESS = VisibilityRules(
    INTERNAL, {word: word for word in (PUBLIC, PRIVATE, PROTECTED, INTERNAL)} | {"file": PRIVATE}
)
_SCALA_ACCESS = VisibilityRules(PUBLIC, STANDARD_MODIFIERS | {"private [": INTERNAL, "protected [": PROTECTED})
_SWIFT_ACCESS = VisibilityRules(
    INTERNAL, STANDARD_MODIFIERS | {"open": PUBLIC, "fileprivate": PRIVATE, "package": INTERNAL}
)
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tcc")
_CPP = "tree_sitter_cpp:language"

_JAVASCRIPT, _TYPESCRIPT = "tree_sitter_javascript:language", "tree_sitter_typescript:language_typescript"
_TSX = "tree_sitter_typescript:language_tsx"

LANGUAGES = (
    Language("python", (".py", ".pyi"), "tree_sitter_python:language", ("python",), PYTHON, dialects.PYTHON),
    Language(
        "javascript",
        (".js", ".mjs", ".cjs", ".jsx"),
        _JAVASCRIPT,
        ("ecma", "javascript"),
        ECMA,
        dialects.ECMA,
        _ECMA_ACCESS,
    ),
    Language(
        "typescript", (".ts", ".mts", ".cts"), _TYPESCRIPT, ("ecma", "typescript"), ECMA, dialects.ECMA, _ECMA_ACCESS
    ),
    Language("tsx", (".tsx",), _TSX, ("ecma", "typescript"), ECMA, dialects.ECMA, _ECMA_ACCESS),
    Language("rust", (".rs",), "tree_sitter_rust:language", ("rust",), RUST, dialects.RUST, _RUST_ACCESS),
    Language("go", (".go",), "tree_sitter_go:language", ("go",), GO, dialects.GO, _GO_ACCESS),
    Language(
        "java",
        (".java",),
        "tree_sitter_java:language",
        ("java",),
        JVM,
        Dialect("java", "folder", type_comes_first=True),
        VisibilityRules(INTERNAL, STANDARD_MODIFIERS),
    ),
    Language(
        "kotlin",
        (".kt", ".kts"),
        "tree_sitter_kotlin:language",
        ("kotlin",),
        JVM,
        Dialect("kotlin", "folder", has_keywords=True),
        VisibilityRules(PUBLIC, STANDARD_MODIFIERS),
    ),
    Language(
        "scala",
        (".scala", ".sc"),
        "tree_sitter_scala:language",
        ("scala",),
        JVM,
        Dialect("scala", "folder", has_keywords=True),
        _SCALA_ACCESS,
    ),
    Language("c", (".c",), "tree_sitter_c:language", ("c",), C, dialects.C, _C_ACCESS, blank_macros),
    Language("cpp", (".cc", ".cpp", ".cxx", ".c++"), _CPP, ("cpp", "c"), C, dialects.C, _C_ACCESS, blank_macros),
    # A header may hold either language, and what is `static` in it reaches every file that includes it.
    Language("cpp", _HEADERS, _CPP, ("cpp", "c"), C, dialects.C, VisibilityRules(PUBLIC), blank_macros),
    Language(
        "csharp",
        (".cs",),
        "tree_sitter_c_sharp:language",
        ("csharp",),
        DOTNET,
        Dialect("csharp", "bundle", has_keywords=True, type_comes_first=True),
        _CSHARP_ACCESS,
        blank_conditionals,
    ),
    Language(
        "ruby",
        (".rb", ".rake"),
        "tree_sitter_ruby:language",
        ("ruby",),
        RUBY,
        dialects.RUBY,
        VisibilityRules(PUBLIC, {"self": PUBLIC}),
    ),
    Language(
        "php",
        (".php",),
        "tree_sitter_php:language_php",
        ("php",),
        PHP,
        Dialect("php", "bundle", enforces_types=False, has_keywords=True, type_comes_first=True),
        VisibilityRules(PUBLIC, STANDARD_MODIFIERS),
    ),
    Language(
        "swift",
        (".swift",),
        "tree_sitter_swift:language",
        ("swift",),
        SWIFT,
        dialects.SWIFT,
        _SWIFT_ACCESS,
        blank_conditionals,
    ),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def only_declares(path: str) -> bool:
    """Return whether the file is a stub or a header, which declares code that is defined elsewhere."""
    return path.lower().endswith((".pyi", ".d.ts", ".d.mts", ".d.cts", *_HEADERS))


def is_javascript(path: str) -> bool:
    """Return whether the file is plain JavaScript, which unlike TypeScript declares no types."""
    return bool((language := language_of(path)) and language.name == "javascript")


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())


def dialect_of(path: str) -> Dialect | None:
    return language.dialect if (language := language_of(path)) else None
