"""Deciding what is public: which files, which of a file's names, and which members."""

import re
from collections import defaultdict
from collections.abc import Container
from pathlib import PurePosixPath

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import ECMA, GO, PYTHON, RUST, C, Dialect
from sempkg_agent.bundles.code.languages import dialect_of
from sempkg_agent.bundles.code.symbols import SEPARATOR
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.diff.definitions import Definition
from sempkg_agent.diff.files import python_module_name

VERSION = "__version__"

_NOT_THE_PACKAGE = re.compile(
    r"(?:^|/)(?:tests|__tests__|testdata|_?vendor(?:ed)?|third[-_]?party|node_modules|\.[^/]+|[^/]+\.(?:egg|dist)-info"
    r"|[^/]+\.tests?|src/(?:test|(?-i:[a-z]+Test)))/"
    r"|(?:^|/)(?:test_[^/]+|conftest|tests)\.py$|_test\.\w+$|_spec\.rb$"
    r"|\.(?:test|spec|min|config)\.\w+$|^(?:(?:setup|noxfile|manage)\.py|build\.rs|package\.swift|g\w+file\.js)$",
    re.IGNORECASE,
)
_BESIDE_THE_PACKAGE = re.compile(
    r"test|testing|specs?|fixtures|examples?|samples?|demos?|bench(?:es|marks?)?|docs?|docs?_src|documentation|scripts|tools",
    re.IGNORECASE,
)
_DISTRIBUTION = re.compile(r"PKG-INFO|[^/]+\.dist-info/METADATA")
_HEADER = re.compile(r"\.(?:h|hh|hpp|hxx|h\+\+)$", re.IGNORECASE)
_NAMESPACE_ROOTS = ("com", "org", "net", "java", "kotlin", "scala", "include")
_HIDDEN_NAMESPACES = frozenset({"detail", "details", "internal"})
_HIDDEN = re.compile(r"(?:^|/)(?:_(?!_init__\.)[^/]*|internal|detail)(?:/|$)")

_PYTHON_2_METHODS = frozenset(
    {"__unicode__", "__nonzero__", "__cmp__", "__div__", "__rdiv__", "__long__", "__getslice__"}
)
_TOOLING = re.compile(r"=\s*[\w.]*\b(?:TypeVar|ParamSpec|TypeVarTuple|getLogger)\(")

_PRIVATE_TAG = re.compile(r"@(?:api )?(?:private|internal)\b")


def code_files(bundle: Bundle) -> dict[Dialect, list[str]]:
    """Return the files that define the API, by dialect.

    Where C and C++ have headers, only those count. So does a Python package under `src/`. In a Python distribution,
    the other languages only serve it.
    """
    files, paths = defaultdict[Dialect, list[str]](list), set(bundle.texts.paths)
    for path in bundle.texts.paths:
        dialect = dialect_of(path)
        is_unreachable = dialect and dialect.module == "bundle" and is_hidden(path)
        if dialect and not is_unreachable and is_package_file(path, paths):
            files[dialect].append(path)
    if headers := [path for path in files.get(C, ()) if _HEADER.search(path)]:
        files[C] = headers
    if any(path.startswith("src/") and path.endswith("/__init__.py") for path in files.get(PYTHON, ())):
        files[PYTHON] = [path for path in files[PYTHON] if path.startswith("src/")]
    if files.get(PYTHON) and any(_DISTRIBUTION.fullmatch(path) for path in paths):
        return {PYTHON: _installed(bundle, files[PYTHON])}
    return files


def _installed(bundle: Bundle, paths: list[str]) -> list[str]:
    """Return the files that installing a Python distribution gives, without the scripts that lie beside them."""
    listings = (bundle.document(path).text for path in bundle.texts.paths if path.endswith("-info/top_level.txt"))
    known = set(paths)
    tops = {path: python_module_name(path.rpartition(".")[0], known).partition(".")[0] for path in paths}
    packages = {top for path, top in tops.items() if f"/{top}/" in f"/{path}"}
    named = {top for top in tops.values() if normal_name(top) == normal_name(bundle.name)}
    kept = {line for text in listings for line in text.split()} & set(tops.values()) or packages | named
    return [path for path in paths if tops[path] in kept] or paths


def is_package_file(path: str, paths: Container[str]) -> bool:
    """Return whether a file is the package's own, and not a test, an example or vendored code.

    Inside a package, as in `django/test` or `com/example`, a folder may have any name.
    """
    if _NOT_THE_PACKAGE.search(path):
        return False
    for folder in reversed(PurePosixPath(path).parents[:-1]):
        if _BESIDE_THE_PACKAGE.fullmatch(folder.name):
            return False
        if folder.name in _NAMESPACE_ROOTS or f"{folder}/__init__.py" in paths:
            break
    return True


def is_hidden(path: str) -> bool:
    """Return whether a file's names are public only where another file exports them."""
    return bool(_HIDDEN.search(path))


def is_visible(definition: Definition) -> bool:
    """Return whether a definition is public by its own name and modifiers.

    Special methods such as `__init__` are public, but `__slots__` is not.
    """
    name = definition.symbol.name
    if not definition.is_listed or all(part.symbol.visibility in ("private", "internal") for part in definition.parts):
        return False
    if definition.dialect is GO and definition.name.startswith(f"main{SEPARATOR}"):  # a program cannot be imported
        return False
    if definition.dialect is C and _HIDDEN_NAMESPACES.intersection(definition.name.split(SEPARATOR)[:-1]):
        return False
    if name in _PYTHON_2_METHODS or (definition.dialect is RUST and _is_trait_item(definition)):
        return False
    if name == VERSION:
        return True
    if name.startswith("__") and definition.is_callable and definition.owner:
        return name.endswith("__") or definition.dialect is not PYTHON
    is_tooling = definition.dialect is PYTHON and definition.is_value and _TOOLING.search(definition.code)
    return not (name.startswith(("_", "#")) or _is_tagged_private(definition) or is_tooling)


def _is_trait_item(definition: Definition) -> bool:
    """Return whether it is an item of `impl Trait for Type`, which the trait defines and which may be derived."""
    is_item = definition.is_callable or definition.symbol.kind == "type_alias"
    is_in_impl = SEPARATOR in definition.name and not (definition.owner and definition.owner.symbol.kind == "trait")
    return is_item and is_in_impl and not any((p.symbol.signature or "").startswith("pub") for p in definition.parts)


def _is_tagged_private(definition: Definition) -> bool:
    return definition.dialect is ECMA and bool(_PRIVATE_TAG.search(definition.symbol.docstring or ""))
