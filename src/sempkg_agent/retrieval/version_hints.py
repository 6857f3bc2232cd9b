"""Warnings about symbols that a question names, which the version in scope lacks and another installed version has."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, Symbol
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.question import Name, Question
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.scope import Packages, Searchable
from sempkg_agent.retrieval.terms import whole

MAX_WARNINGS = 3


def version_hints(question: Question[Searchable], packages: Packages[Searchable]) -> list[str]:
    """Return a warning for each symbol that only another version has. An MCP backend's symbols are not known."""
    scope = question.scope
    searched = [index for index in scope.indexes if isinstance(index, Index)]
    known = dict.fromkeys(index.bundle.name for index in searched if index.bundle.graph.symbol_count)
    others = [each for name in known for each in packages[name] if isinstance(each, Index) and each not in searched]
    warnings = []
    for name in question.names if others else ():
        term = whole(name.own)  # the keyword index rules out a bundle far faster than its graph can
        candidates = [other for other in others if other.frequency(term)]
        if not candidates or any(index.frequency(term) and any(_definitions(index, name.own)) for index in searched):
            continue
        for package, having in groupby(
            (each.bundle for each in candidates if _defines(each, name)), attrgetter("name")
        ):
            lacking = " or ".join(index.bundle.label for index in scope.packages[package])
            warnings.append(
                f"{name.own} is not defined in {lacking}, but it is in {', '.join(b.label for b in having)}."
            )
    return list(dict.fromkeys(warnings))[:MAX_WARNINGS]


def _defines(index: Index, name: Name) -> bool:
    return any(
        name.fits(f"{index.bundle.name}.{symbol.file.rpartition('.')[0].replace('/', '.')}.{symbol.dotted_name}")
        and not _is_local(index, symbol)
        for symbol in _definitions(index, name.own)
    )


def _definitions(index: Index, name: str) -> Iterator[Symbol]:
    """Return the definitions of `name`, except in tests and examples, which are not the package's."""
    return (
        each for each in index.bundle.graph.named(name) if role_of(each.file, "code") not in (Role.TEST, Role.EXAMPLE)
    )


def _is_local(index: Index, symbol: Symbol) -> bool:
    owner = symbol.dotted_name.rpartition(".")[0]
    around = index.bundle.graph.named(owner.rpartition(".")[2])
    return any(each.dotted_name == owner and each.kind in CALLABLE_KINDS for each in around)
