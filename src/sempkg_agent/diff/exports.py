"""Deciding what is public: which files, which of a file's names, and which members."""

import json
import posixpath
import re
import sys
from collections.abc import Container, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.dialects import ECMA, GO, PYTHON, RUST, C
from sempkg_agent.bundles.code.languages import only_declares
from sempkg_agent.bundles.code.symbols import SEPARATOR, Import
from sempkg_agent.bundles.documents import Document
from sempkg_agent.diff.definitions import Definition
from sempkg_agent.diff.tokens import split, take_enclosed, tokens_of

VERSION = "__version__"

_NOT_THE_PACKAGE = re.compile(
    r"(?:^|/)(?:tests|__tests__|testdata|_?vendor(?:ed)?|third[-_]?party|node_modules|\.[^/]+|[^/]+\.(?:egg|dist)-info"
    r"|[^/]+\.tests?|src/\w*test)/|(?:^|/)(?:test_[^/]+|conftest|tests)\.py$|_test\.\w+$|_spec\.rb$"
    r"|\.(?:test|spec|min|config)\.\w+$|^(?:(?:setup|noxfile|manage)\.py|build\.rs|package\.swift|g\w+file\.js)$",
    re.IGNORECASE,
)
_BESIDE_THE_PACKAGE = re.compile(
    r"test|testing|specs?|fixtures|examples?|samples?|demos?|bench(?:es|marks?)?|docs?|docs?_src|documentation|scripts|tools",
    re.IGNORECASE,
)
_NAMESPACE_ROOTS = ("com", "org", "net", "java", "kotlin", "scala", "include")
_HIDDEN_NAMESPACES = frozenset({"detail", "details", "internal"})
_HIDDEN = re.compile(r"(?:^|/)(?:_(?!_init__\.)[^/]*|internal|detail)(?:/|$)")

_ALL = re.compile(r"^[ \t]*__all__\b(?:[^=(\n]*=|\.\w+\()\s*((?:\[[^\]]*\]|\([^)]*\))?.*)", re.MULTILINE)
_STRING = re.compile(r"""["'](\w+)["']""")
_PYTHON_2_METHODS = frozenset(
    {"__unicode__", "__nonzero__", "__cmp__", "__div__", "__rdiv__", "__long__", "__getslice__"}
)
_TOOLING = re.compile(r"=\s*[\w.]*\b(?:TypeVar|ParamSpec|TypeVarTuple|getLogger)\(")

_PRIVATE_TAG = re.compile(r"@(?:api )?(?:private|internal)\b")
_EXPORTS_SOMETHING = re.compile(r"^\s*export\b|\bexports\b", re.MULTILINE)
_EXPORTED_HERE = re.compile(r"^\s*export\s|\bexports(?:\.[\w$]+)?\s*=[^=>]", re.MULTILINE)
_EXPORT_LIST = re.compile(r"^\s*export\s+(?:type\s+)?\{([^}]*)\}(\s*from)?", re.MULTILINE)
_EXPORT_OBJECT = re.compile(r"^\s*(?:module\.exports\s*=|export\s+default)\s*\{", re.MULTILINE)
_EXPORT_ONE = re.compile(r"\bexports\.([\w$]+)\s*=(?!=)\s*(?:([\w$]+)\s*(?:;|$))?", re.MULTILINE)
_EXPORT_WHOLE = re.compile(
    r"^\s*(?:module\.exports|export)\s*=\s*([\w$]+)\s*;?$|^\w+ ([\w$]+) = (?:exports = )?module\.exports =",
    re.MULTILINE,
)
_EXPORT_OTHER = re.compile(r"""^module\.exports = require\(["']([^"']+)["']\);?$""", re.MULTILINE)

_ENTRY_POINT_FIELDS = ("exports", "main", "module", "types", "typings")
_INNER_FOLDER = re.compile(r"(?:lib|src|dist\w*|build)/")
_SUFFIX = re.compile(r"(?:(?:^|/)index)?(?:\.d)?(?:\.[cm]?[jt]sx?)?$")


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
    if all(part.symbol.visibility in ("private", "internal") for part in definition.parts):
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


def python_all(text: str) -> tuple[list[str], bool]:
    """Return the names in `__all__`, and whether they are complete: it may be missing, or computed."""
    values = _ALL.findall(re.sub(r"#.*", "", text)) if "__all__" in text else []
    names = [name for value in values for name in _STRING.findall(value)]
    return names, bool(values) and not any(re.search(r"\w", _STRING.sub("", value)) for value in values)


def python_reexports(document: Document, imports: Sequence[Import]) -> Iterator[Import]:
    """Yield the imports that a Python module re-exports.

    These are `import a as a`, and what an `__init__.py` takes from below it, or imports and does not use.
    """
    folder, _, file = document.path.rpartition("/")
    for entry in imports:
        if not entry.name and entry.alias != "*":
            continue
        is_below = re.match(rf"\.\w|(?:.*\.)?{re.escape(folder.rpartition('/')[2])}\.", entry.module)
        if entry.module.partition(".")[0] in sys.stdlib_module_names or document.lines[entry.line - 1].startswith(
            " " * 8
        ):
            continue
        if f"{entry.alias} as {entry.alias}" in document.text or (
            file.startswith("__init__.") and (is_below or _is_unused(entry.alias, document.text))
        ):
            yield entry


def ecma_exports(document: Document, definitions: Sequence[Definition]) -> dict[str, str]:
    """Map each exported name to its name within the file. A plain script exports everything."""
    text = document.text
    is_open = not _EXPORTS_SOMETHING.search(text) or (
        only_declares(document.path) and not re.search(r"^export", text, re.MULTILINE)
    )
    exports = {each.name: each.name for each in definitions if is_open or _has_export_keyword(each)}
    for listed, source in _EXPORT_LIST.findall(text):
        for part in filter(None, split(list(tokens_of(listed, ECMA)), ",")):
            exports[str(part[-1])] = str(part[-1] if source or len(part) < 3 else part[-3])
    for start in _EXPORT_OBJECT.finditer(text):
        for part in filter(None, split(take_enclosed(tokens_of(text[start.end() :], ECMA)), ",")):
            name = next((str(a) for a, b in zip(part, [*part[1:], ":"], strict=True) if b in (":", "(")), "")
            exports[name.strip('"')] = str(part[2]) if len(part) == 3 and part[1] == ":" else name.strip('"')
    exports.update((name, local or name) for name, local in _EXPORT_ONE.findall(text))
    exports.update(("default", "".join(local)) for local in _EXPORT_WHOLE.findall(text))
    tagged = {each.name for each in definitions if _is_tagged_private(each)}
    return {name: local for name, local in exports.items() if name and name[0] != "_" and local not in tagged}


def ecma_star_exports(document: Document) -> list[Import]:
    """Return a `*` import for each `module.exports = require("./other")`, which re-exports the whole module."""
    return [Import("*", module, None, 1) for module in _EXPORT_OTHER.findall(document.text)]


def internal_files(bundle: Bundle, paths: list[str]) -> set[str]:
    """Return the files that are not entry points of an npm package.

    These are the ones that `exports` in package.json leaves out; without it, those beside `main` in a folder such as
    `lib`. There are none if package.json names no file that is here, as in a checkout that is not built.
    """
    manifest = _package_json(bundle)
    targets = [_stem(target) for field in _ENTRY_POINT_FIELDS for target in _strings(manifest.get(field))] or [""]
    named = {path for path in paths if any(fnmatchcase(_stem(path), target) for target in targets)}
    others = set(paths) - named if manifest and named else set()
    return others if "exports" in manifest else set(filter(_INNER_FOLDER.match, others))


def _is_trait_item(definition: Definition) -> bool:
    """Return whether it is an item of `impl Trait for Type`, which the trait defines and which may be derived."""
    is_item = definition.is_callable or definition.symbol.kind == "type_alias"
    is_in_impl = SEPARATOR in definition.name and not (definition.owner and definition.owner.symbol.kind == "trait")
    return is_item and is_in_impl and not any((p.symbol.signature or "").startswith("pub") for p in definition.parts)


def _is_tagged_private(definition: Definition) -> bool:
    return definition.dialect is ECMA and bool(_PRIVATE_TAG.search(definition.symbol.docstring or ""))


def _is_unused(name: str, text: str) -> bool:
    return len(re.findall(rf"(?<![\w.]){re.escape(name)}\b", text)) <= 1


def _has_export_keyword(definition: Definition) -> bool:
    while definition.owner:
        definition = definition.owner
    firsts = (part.file.document.excerpt(part.symbol.start_line, part.symbol.start_line) for part in definition.parts)
    heads = (text.partition("{")[0] for text in (*firsts, *(part.code for part in definition.parts)))
    return any(_EXPORTED_HERE.search(head) for head in heads)


def _package_json(bundle: Bundle) -> dict[str, object]:
    document = bundle.texts.get("package.json")
    try:
        manifest = json.loads(document.text) if document else {}
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _strings(value: object) -> Iterator[str]:
    queue = [value]
    for each in queue:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            queue += each.values() if isinstance(each, dict) else each


def _stem(path: str) -> str:
    """Strip a path to what a script, its typings and the folder that it is the index of have in common."""
    return _SUFFIX.sub("", posixpath.normpath(path), count=1)
