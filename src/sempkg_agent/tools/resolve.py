"""Resolving the names that a caller types to the files and symbols of a scope."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import NamedTuple

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.languages import language_of, only_declares
from sempkg_agent.bundles.code.symbols import SEPARATOR, TYPE_KINDS, VALUE_KINDS, Symbol
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.tools.base import ToolError, require_text
from sempkg_agent.tools.output import listing, symbol_line

MAX_CHOICES = 20
MAX_NAME_PARTS = 20
MAX_SYMBOL_CANDIDATES = 500  # of each bundle's matching names, this many of the shortest are ranked

_INSTALLED_AT = re.compile(r"^(?:/|[A-Za-z]:/).*/(?:site|dist)-packages/")  # as a traceback gives it
_LOCATION = re.compile(r"(?:(?P<label>\S+@\S+) )?(?P<file>.+):(?P<line>\d{1,9})(?:-\d+)?")


class Definition(NamedTuple):
    """A symbol and the bundle that defines it."""

    bundle: Bundle
    symbol: Symbol


def labels(bundles: Sequence[Bundle]) -> str:
    """Return the bundles' labels as a phrase for a message."""
    return ", ".join(bundle.label for bundle in bundles) or "an empty corpus"


def find_file(bundles: Sequence[Bundle], file: str) -> tuple[Bundle, Document]:
    """Return the file with that path, else the only one whose path ends so."""
    requested = _INSTALLED_AT.sub("", require_text(file, "file").replace("\\", "/")).removeprefix("./").lstrip("/")
    files = [(bundle, path) for bundle in bundles for path in bundle.texts.paths]
    ending = f"/{requested.lower()}"
    matches = [f for f in files if f[1] == requested] or [f for f in files if f"/{f[1].lower()}".endswith(ending)]
    if len(matches) == 1:
        ((bundle, path),) = matches
        return bundle, bundle.document(path)
    if matches:
        _require_one_version([bundle for bundle, _ in matches], file)
        choices = listing((f"{b.label} {path}" for b, path in matches[:MAX_CHOICES]), len(matches), "Use list_files.")
        raise ToolError(f"Several files match {file!r}. Give the package and the whole path:\n{choices.text}")
    by_name = {path.rpartition("/")[2]: path for _, path in files}
    close = [by_name[name] for name in get_close_matches(requested.rpartition("/")[2], by_name, cutoff=0.75)]
    raise ToolError(f"There is no file {file!r} in {labels(bundles)}. {_suggestions(close)}Try list_files.")


def enclosing(bundle: Bundle, path: str, line: int) -> list[Symbol]:
    """Return the symbols that hold `line`, outermost first."""
    return [symbol for symbol in bundle.graph.symbols_in(path) if symbol.start_line <= line <= symbol.end_line]


def find_definitions(bundles: Sequence[Bundle], name: str) -> list[Definition]:
    """Return the definitions of the one symbol that `name` means. Overloads, or a getter and a setter, are several."""
    name = require_text(name, "symbol")
    matches = _at_location(bundles, name) or _named(bundles, name)
    if not matches:
        close = [found.symbol.dotted_name for found in find_symbols(bundles, _name_parts(name)[-1], None)[:5]]
        raise ToolError(
            f"There is no symbol {name!r} in {labels(bundles)}. {_suggestions(close)}Try search_symbols or search_code."
        )
    _require_one_version([found.bundle for found in matches], name)
    if len({(bundle, symbol.file, symbol.qualified_name) for bundle, symbol in matches}) > 1:
        choices = listing((symbol_line(*found) for found in matches[:MAX_CHOICES]), len(matches), "Use search_symbols.")
        raise ToolError(
            f"{name!r} is ambiguous. Give `symbol` as Class.name or as path:line, from these:\n{choices.text}"
        )
    return matches


def find_in_each_version(bundles: Sequence[Bundle], name: str) -> list[Definition]:
    """As `find_definitions`, but where two versions of a package have the symbol, its definitions in both."""
    having = dict.fromkeys(found.bundle for found in _named(bundles, name))
    if len(having) > 1 and len({bundle.name for bundle in having}) == 1 and not _LOCATION.fullmatch(name):
        return [found for bundle in having for found in find_definitions([bundle], name)]
    return find_definitions(bundles, name)


def find_symbols(bundles: Sequence[Bundle], query: str, kind: str | None) -> list[Definition]:
    """Return symbols whose qualified names hold every word of `query`: exact names first, and tests last."""
    parts = _name_parts(query)
    found = [
        Definition(b, symbol) for b in bundles for symbol in b.graph.containing(parts, kind, MAX_SYMBOL_CANDIDATES)
    ]
    names = {parts[-1].lower(), "".join(parts).lower(), "_".join(parts).lower()}

    def rank(match: Definition) -> tuple[bool, ...]:
        symbol = match.symbol
        name = symbol.name.lower()
        return (
            name not in names,
            role_of(symbol.file, "code") != Role.CODE,
            parts[-1].lower() not in name,
            symbol.name != query,
        )

    return sorted(found, key=rank)


def _require_one_version(bundles: Sequence[Bundle], what: str) -> None:
    """Raise `ToolError` if `bundles` are several versions of one package. Lines and edges belong to one version."""
    sides = list(dict.fromkeys(bundles))
    if len(sides) > 1 and len({bundle.name for bundle in sides}) == 1:
        raise ToolError(f"{what!r} is in {' and in '.join(side.label for side in sides)}. Give the `version` to read.")


def _at_location(bundles: Sequence[Bundle], name: str) -> list[Definition]:
    if not (location := _LOCATION.fullmatch(name)):
        return []
    bundle, document = find_file([b for b in bundles if b.label == location["label"]] or bundles, location["file"])
    line = int(location["line"])
    around = enclosing(bundle, document.path, line)
    starting = [symbol for symbol in around if symbol.start_line == line]
    return [Definition(bundle, symbol) for symbol in starting[:1] or around[-1:]]


def _named(bundles: Sequence[Bundle], name: str) -> list[Definition]:
    """Return what the packages' users mean by `name`, else the definitions that are called so."""
    from sempkg_agent.tools.public_names import exported_as  # which parses the package's files

    parts, called = _name_parts(name), _by_name(bundles, name)
    named = [bundle for bundle in bundles if bundle.name == normal_name(parts[0]) and parts[1:]]
    if not named and len({(bundle, symbol.file, symbol.qualified_name) for bundle, symbol in called}) == 1:
        return called
    is_meant = bool(named) or len({bundle.name for bundle in bundles}) == 1
    likely = named or [bundle for bundle in bundles if is_meant or bundle.texts.containing(".".join(parts[-2:]), 1)]
    exported = (Definition(b, each) for b in likely[:MAX_CHOICES] for each in exported_as(b, parts, is_meant=is_meant))
    return list(exported) or called


def _by_name(bundles: Sequence[Bundle], name: str) -> list[Definition]:
    """Return the best definitions of a qualified name.

    Qualifiers may be enclosing symbols or parts of the path. Tests, typings and mere values give way.
    """
    *qualifiers, last = _name_parts(name)
    matches = [
        Definition(b, symbol)
        for b in bundles
        for symbol in b.graph.named(last)
        if _matches_qualifiers(b, symbol, qualifiers)
    ]
    preferences: tuple[Callable[[Symbol], bool], ...] = (
        lambda symbol: role_of(symbol.file, "code") == Role.CODE,
        lambda symbol: not _is_declaration(symbol),
        lambda symbol: bool(qualifiers) and symbol.qualified_name.split(SEPARATOR)[-2:-1] == qualifiers[-1:],
        lambda symbol: symbol.kind not in VALUE_KINDS,
        lambda symbol: bool(qualifiers) and SEPARATOR not in symbol.qualified_name,  # `module.name` is no method
        lambda symbol: symbol.qualified_name == SEPARATOR.join([*qualifiers, last]),
    )
    for prefers in preferences:
        matches = [found for found in matches if prefers(found.symbol)] or matches
    return matches


def _is_declaration(symbol: Symbol) -> bool:
    """Whether `symbol` only declares what another file defines. A type's own place is the header, though."""
    language = language_of(symbol.file)
    if language and language.family.has_headers and symbol.kind in TYPE_KINDS:
        return not only_declares(symbol.file)
    return only_declares(symbol.file)


def _matches_qualifiers(bundle: Bundle, symbol: Symbol, qualifiers: list[str]) -> bool:
    path = PurePosixPath(symbol.file)
    around = {bundle.name, *path.parts, path.stem, path.suffix[1:], *symbol.qualified_name.split(SEPARATOR)[:-1]}
    return around.issuperset(qualifiers)


def _name_parts(name: str) -> list[str]:
    return re.findall(r"(?:(?<!\w)#|~)?[\w$]+[?!]?", name)[-MAX_NAME_PARTS:] or [name]


def _suggestions(names: list[str]) -> str:
    return f"Similar: {', '.join(dict.fromkeys(names))}. " if names else ""
