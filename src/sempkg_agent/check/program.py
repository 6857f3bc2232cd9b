"""The user's files as one program, in which an import leads to another file or into the package."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import PurePosixPath

from tree_sitter import Node

from sempkg_agent.bundles.code.dialects import ECMA, PYTHON
from sempkg_agent.bundles.code.languages import dialect_of, language_of
from sempkg_agent.bundles.decoding import storable
from sempkg_agent.bundles.documents import Document
from sempkg_agent.check.javascript import JavaScriptScanner
from sempkg_agent.check.python import PythonScanner
from sempkg_agent.check.scanner import Scanner
from sempkg_agent.check.values import Api, Value
from sempkg_agent.diff.ecma.syntax import Syntax
from sempkg_agent.diff.python.syntax import parse_python
from sempkg_agent.diff.resolver import Found, Resolution, Resolver

MAX_IMPORT_DEPTH = 8  # of files that wait for one another; a deeper import is not followed

# The grammar takes quadratic time over a run of these. One with triple quotes may be the end of a string.
_COMMENT_LINE = re.compile(r"""^[ \t]*#(?!.*(?:\"{3}|'{3})).*""", re.MULTILINE)
_SCRIPT_SUFFIX = re.compile(r"(?:/index)?(?:\.d)?\.[cm]?[jt]sx?$", re.IGNORECASE)
_ROOT_ALIAS = re.compile(r"[@~#]/")  # what `paths` in tsconfig.json usually calls the source folder


def is_checked(path: str) -> bool:
    """Return whether a file is in one of the languages that are read."""
    return dialect_of(path) in (PYTHON, ECMA)


@dataclass
class _Package(Value):
    """One of the user's Python modules, whose members may be the files below it."""

    program: "Program"
    stem: str
    """Its path without `.py` or `/__init__.py`."""

    def member(self, name: str) -> Value | None:
        own = self.program.exports(self.program.python_files.get(self.stem))
        return (own and own.member(name)) or self.program.python_package(posixpath.join(self.stem, name))


class Program:
    """Scans each file once: when another imports it, or else in its turn."""

    def __init__(self, files: Mapping[str, str], old: Resolver, new: Resolver) -> None:
        self._texts, self._old, self._new = files, old, new
        self.scanners: dict[str, Scanner] = {}
        self.problems: dict[str, str] = {}
        """Why a file was not read in full."""
        self.defined_names: set[str] = set()
        """Those of the members of the user's own classes and objects."""
        package = re.escape(re.split(r"\W", new.bundle.name.rpartition("/")[2])[0])
        self.names_a_version = re.compile(rf"{package}[._]?(?:version|major|v?\d)", re.IGNORECASE)
        self.version_flags: set[str] = set()
        """The names that hold the result of a test for a version."""
        self.missing_modules: set[str] = set()
        """What is imported as the package's, though its old version has no such module."""
        places = {posixpath.normpath(path.replace("\\", "/")): path for path in files}
        self._places = {path: place for place, path in places.items()}
        python = {place: path for place, path in places.items() if dialect_of(path) is PYTHON}
        self.python_files = {re.sub(r"(?i)(?:/?__init__)?\.py\w?$", "", place): path for place, path in python.items()}
        self._python_stems = {str(folder) for stem in self.python_files for folder in _with_parents(stem)}
        self._by_dotted_name = dict(self._dotted_names())
        self._scripts = {_SCRIPT_SUFFIX.sub("", f"/{at}"): path for at, path in places.items() if at not in python}
        self._modules: dict[str, Api | None] = {}
        self._depth = 0

    def scan(self) -> None:
        for path in self._texts:
            self.exports(path)

    def exports(self, path: str | None) -> Value | None:
        """Return what a file offers to those that import it."""
        if path and path not in self.scanners and self._depth < MAX_IMPORT_DEPTH:
            self._depth += 1
            scanner = self.scanners[path] = self._scanner(path)
            try:
                scanner.scan()
            except RecursionError:
                self.problems[path] = "is nested too deeply"
            self._depth -= 1
        return self.scanners[path].exports if path in self.scanners else None

    def python_module(self, dotted: str, importer: str) -> Value | None:
        """Return the module that a Python file imports by that name."""
        name, folder = dotted.lstrip("."), posixpath.dirname(self._places[importer])
        if dots := len(dotted) - len(name):
            return self.python_package(posixpath.join(folder, *[".."] * (dots - 1), *name.split(".")))
        if self._old.provides(name):
            first, *steps = name.split(".")
            top = self._api(first, lambda resolver: resolver.python_module(first))
            member = reduce(lambda api, step: api and api.member(step), steps, top)
            is_module = member and member.old.module  # a package may bind a module's name to something else
            return member if is_module else self._api(name, lambda resolver: resolver.python_module(name))
        beside = posixpath.join(folder, *name.split("."))
        return self.python_package(self._by_dotted_name.get(name, "/" if folder in self.python_files else beside))

    def python_package(self, stem: str) -> Value | None:
        stem = posixpath.normpath(stem)
        return _Package(self, "" if stem == "." else stem) if stem in self._python_stems else None

    def npm_module(self, specifier: str, importer: str) -> Value | None:
        """Return the module that a script imports or requires by that specifier."""
        if self._old.provides(specifier) and not self._old.python_api.entry(specifier):
            return self._api(specifier, lambda resolver: resolver.npm(specifier))
        stem, folder = _SCRIPT_SUFFIX.sub("", specifier).removesuffix("/index"), PurePosixPath(self._places[importer])
        if _ROOT_ALIAS.match(specifier):
            tried = [posixpath.join(above, inner, stem[2:]) for above in folder.parents for inner in ("", "src")]
        else:
            tried = [posixpath.join(folder.parent, stem)] if specifier.startswith(".") else []
        stems = (f"/{posixpath.normpath(each)}".removesuffix("/.") for each in tried)
        return self.exports(next(filter(None, map(self._scripts.get, stems)), None))

    def _api(self, name: str, resolve: Callable[[Resolver], Resolution]) -> Api | None:
        if name not in self._modules:
            old = resolve(self._old)
            self._modules[name] = Api(old, resolve(self._new), name) if isinstance(old, Found) else None
            if not self._modules[name]:
                self.missing_modules.add(name)
        return self._modules[name]

    def _scanner(self, path: str) -> Scanner:
        text, language = storable(self._texts[path].removeprefix("\ufeff")), language_of(path)
        is_python = dialect_of(path) is PYTHON
        document = Document(path, language.name if language else "", text)
        root = parse_python(_COMMENT_LINE.sub("", text)) if is_python else Syntax(document).root
        if root.has_error:
            self.problems[path] = f"cannot be parsed at line {_first_error(root).start_point.row + 1}"
        return (PythonScanner if is_python else JavaScriptScanner)(self, path, root)

    def _dotted_names(self) -> Iterator[tuple[str, str]]:
        """Yield each name that a module may be imported by: its path from any folder that is not itself a package."""
        for stem in sorted(self._python_stems, key=len, reverse=True):
            parts = stem.split("/")
            for start in range(len(parts)):
                if "/".join(parts[:start]) not in self.python_files or not start:
                    yield ".".join(parts[start:]), stem


def _with_parents(stem: str) -> list[PurePosixPath]:
    return [PurePosixPath(stem), *PurePosixPath(stem).parents]


def _first_error(node: Node) -> Node:
    while not node.is_error and (child := next((each for each in node.children if each.has_error), None)):
        node = child
    return node
