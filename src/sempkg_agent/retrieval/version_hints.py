"""Symbols that a question names, which the version in scope lacks and another installed version has."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, Symbol
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.scope import Packages, ScopeOf, Searchable
from sempkg_agent.retrieval.terms import looks_like_code, segments, tokens, whole

MAX_NAMES = 24  # a pasted traceback ends on the ones that matter
MAX_WARNINGS = 3

_MARKED_AS_CODE = re.compile(r"`@?([\w.:]+)(?:\(\))?`|(?<![\w.])([\w.]+)\(\)|(?:attribute|import name) '(\w+)'")


class Name(NamedTuple):
    """A word that is written as code."""

    own: str
    owner: str | None
    needs_owner: bool
    """Whether only that makes it code, as `Flask` does in `Flask.env`."""

    def fits(self, qualified: str) -> bool:
        """Whether it can mean the symbol of that dotted name, which begins with its package or module."""
        *owners, own = segments(qualified)
        return own == self.own and (not self.needs_owner or normal_name(self.owner or "") in map(normal_name, owners))


def names_in(question: str) -> list[Name]:
    marked = {"".join(groups).lstrip(".") for groups in _MARKED_AS_CODE.findall(question)}
    names = []
    for word in dict.fromkeys(tokens(question)):
        *owners, own = segments(word)
        if word in marked or looks_like_code(word):
            names.append(Name(own, owners[-1] if owners else None, not (word in marked or looks_like_code(own))))
    return names[-MAX_NAMES:]


def version_hints(question: str, scope: ScopeOf[Searchable], packages: Packages[Searchable]) -> list[str]:
    """A warning for each. An outside backend's symbols are not known, so it gets none."""
    searched = [index for index in scope.indexes if isinstance(index, Index)]
    known = dict.fromkeys(index.bundle.name for index in searched if index.bundle.graph.symbol_count)
    others = [each for name in known for each in packages[name] if isinstance(each, Index) and each not in searched]
    warnings = []
    for name in names_in(question) if others else ():
        term = whole(name.own)  # the keyword index rules out a bundle far faster than its graph can
        suspects = [other for other in others if other.frequency(term)]
        if not suspects or any(index.frequency(term) and any(_definitions(index, name.own)) for index in searched):
            continue
        for package, having in groupby((each.bundle for each in suspects if _offers(each, name)), attrgetter("name")):
            lacking = " or ".join(index.bundle.label for index in scope.packages[package])
            warnings.append(
                f"{name.own} is not defined in {lacking}, but it is in {', '.join(b.label for b in having)}."
            )
    return list(dict.fromkeys(warnings))[:MAX_WARNINGS]


def _offers(index: Index, name: Name) -> bool:
    return any(
        name.fits(f"{index.bundle.name}.{symbol.file.rpartition('.')[0].replace('/', '.')}.{symbol.dotted_name}")
        and not _is_local(index, symbol)
        for symbol in _definitions(index, name.own)
    )


def _definitions(index: Index, name: str) -> Iterator[Symbol]:
    """What a test or an example defines is not the package's."""
    return (
        each for each in index.bundle.graph.named(name) if role_of(each.file, "code") not in (Role.TEST, Role.EXAMPLE)
    )


def _is_local(index: Index, symbol: Symbol) -> bool:
    owner = symbol.dotted_name.rpartition(".")[0]
    around = index.bundle.graph.named(owner.rpartition(".")[2])
    return any(each.dotted_name == owner and each.kind in CALLABLE_KINDS for each in around)
