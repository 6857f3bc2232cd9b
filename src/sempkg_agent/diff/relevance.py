"""Selecting the changes that are relevant to a question."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import VALUE_KINDS, Symbol
from sempkg_agent.contract.changes import Change
from sempkg_agent.diff import compare
from sempkg_agent.diff.popularity import popularity
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.normalize import plain
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Name
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import near_best, relevance
from sempkg_agent.retrieval.terms import is_stop_word, terms

MAX_SYMBOLS = 3
LEADING_SYMBOLS, LEADING_ENTRIES = 5, 2  # about what one answer has room for
# Shares of the question, weighted by IDF, that a change must hold. It needs more where no passage answers.
MIN_COVERAGE = 0.4
MIN_COVERAGE_ALONE = 0.75
CANDIDATES = 20  # for the reranker
MARGIN = 5.0  # in its logits: a change this far behind the best is about something else
BREAKING_BONUS = 2.0

_VERSIONED_ACRONYM = re.compile(r"\b[A-Z]{2,}v?[/-]?\d+\b")  # to the reranker, HTTP/3 is much like Python 3
_BREAKING = re.compile(r"(?<!non-)\bbreaking\b|\bbackwards?.incompatible\b|\bincompatible changes?\b", re.IGNORECASE)
_IMPORTED = re.compile(r"\bfrom [\w.]+ import (\w+)|\bimport \{ ?(\w+)")
_MINOR_KINDS = ("annotation", "docs", "file")
_NOTABLE_KINDS = ("deprecated", "added", "changelog")
# What a changelog entry is about, going by which of these it says first.
_ASPECT_WORDS = re.compile(
    r"\b(?:(?P<removed>remov|drop)|(?P<breaking>breaking|incompatib|no longer|renam)"
    r"|(?P<deprecated>(?<!the )deprecat)|(?P<added>add(?:s|ed)?\b|new\b))",
    re.IGNORECASE,
)


def notable_changes(changes: Sequence[Change], aspects: Sequence[str], scope: Scope) -> list[Change]:
    """Return the changes for a question about the whole package, limited to `aspects` if there are any.

    The most used symbols come first. The changelog follows them, except where an entry says that it is breaking.
    """
    if aspects:
        notable = [change for change in changes if any(_has_aspect(change, aspect) for aspect in aspects)]
    else:
        notable = [change for change in changes if change.breaking or change.kind in _NOTABLE_KINDS] or list(changes)
    old, new = (index.bundle for index in scope.indexes)
    symbols = [change for change in notable if change.kind != "changelog"]
    symbols.sort(key=lambda change: -popularity(change, new if change.kind == "added" else old))
    entries = [change for change in notable if change.kind == "changelog"]
    entries.sort(key=lambda change: not _has_aspect(change, "breaking"))
    announced = [entry for entry in entries if _BREAKING.search(f"{entry.new and entry.new.symbol} {entry.summary}")]
    if not aspects:
        return _interleave_kinds([*symbols, *entries])
    return list(
        dict.fromkeys([*symbols[:LEADING_SYMBOLS], *announced[:LEADING_ENTRIES], *symbols, *announced, *entries])
    )


def symbol_names(query: Query) -> list[Name]:
    """Return the names of the symbols that the question asks about. Those of a follow-up replace the earlier ones.

    A plain word counts if it is all that is asked about, and the name of a function or a class in both versions.
    """
    words = [word for word in query.question.words if not is_stop_word(word) and word not in query.scope.packages]
    imported = [Name("".join(each), None, needs_owner=False) for each in _IMPORTED.findall(query.text)]
    latest = [name for name in query.question.names if name.own in query.question.follow_up]
    if (names := latest or [*query.question.names, *imported]) or len(words) != 1:
        return names[-MAX_SYMBOLS:]
    name = Name(words[0], None, needs_owner=False)
    found = definitions_of(name, query.scope)
    is_top_level = all(each and each.name == each.qualified_name and each.kind not in VALUE_KINDS for each in found)
    return [name] if is_top_level else []


def definitions_of(name: Name, scope: Scope) -> list[Symbol | None]:
    """Return the definition that `name` most likely means in each version."""

    def likeliest(bundle: Bundle) -> Symbol | None:
        found = [each for each in bundle.graph.named(name.own) if role_of(each.file, "code") is Role.CODE]
        owned = [each for each in found if name.fits(f"{each.file.replace('/', '.')}.{each.dotted_name}")]
        return min(owned, key=lambda each: (not each.docstring, each.dotted_name.count(".")), default=None)

    return [likeliest(index.bundle) for index in scope.indexes]


def named_symbol_changes(query: Query) -> list[Change]:
    """Return the changes of the symbols that the question names: what breaks first, and code before changelog."""
    named = dict.fromkeys(change for name in symbol_names(query) for change in _symbol_changes(name, query.scope))
    ranked = sorted(
        named, key=lambda c: (c.kind in _MINOR_KINDS, not c.breaking, c.kind == "changelog", -_coverage(query, c))
    )
    return _interleave_kinds(ranked)


def topic_changes(query: Query, min_coverage: float, encoders: Encoders) -> list[Change]:
    """Return the changes that cover enough of the question's terms, reranked."""
    compared = compare(*query.scope.indexes, with_other_files=False)
    acronyms = [_strip_separators(each) for each in _VERSIONED_ACRONYM.findall(query.text)]
    major = (change for change in compared.changes if change.kind not in _MINOR_KINDS)
    changes = (change for change in major if all(each in _strip_separators(_change_text(change)) for each in acronyms))
    covering = {change: share for change in changes if (share := _coverage(query, change)) >= min_coverage}
    candidates = _interleave_kinds(sorted(covering, key=lambda change: -covering[change]))[:CANDIDATES]
    logits = relevance(
        query.text, [plain(_change_text(each)) for each in candidates], map(covering.__getitem__, candidates), encoders
    )
    scores = [
        logit + BREAKING_BONUS * _has_aspect(each, "breaking") for each, logit in zip(candidates, logits, strict=True)
    ]
    return _interleave_kinds(near_best(candidates, scores, MARGIN))


def _symbol_changes(name: Name, scope: Scope) -> list[Change]:
    """Return the changes of one named symbol.

    An owner may be the user's own variable, so a name that can stand alone is also tried without it.
    """
    is_common = name.needs_owner or name.own.startswith("__")
    owned = compare(*scope.indexes, symbol=f"{name.owner}.{name.own}").changes if name.owner else []
    if is_common and name.owner:
        written = f"{name.owner}.{name.own}".lower()
        entries = {change: _change_text(change).lower() for change in owned if change.kind == "changelog"}
        of_namesakes = {entry for entry, text in entries.items() if name.own.lower() in text and written not in text}
        return [change for change in owned if change not in of_namesakes]
    is_found = any(change.kind != "changelog" for change in owned)
    return owned if is_found else compare(*scope.indexes, symbol=name.own).changes


def _interleave_kinds(changes: Iterable[Change]) -> list[Change]:
    """Interleave changes by kind, so that none crowds out the rest. To a caller, a breaking move is a removal."""
    kinds: dict[str, list[Change]] = {}
    for change in changes:
        kinds.setdefault("removed" if change.breaking and change.kind == "moved" else change.kind, []).append(change)
    return list(filter(None, chain(*zip_longest(*kinds.values()))))


def _has_aspect(change: Change, aspect: str) -> bool:
    if change.kind == "changelog" and (entry := change.new or change.old):
        match = _ASPECT_WORDS.search(f"{entry.symbol} {change.summary}")
        return bool(match and (match[aspect] or (aspect == "breaking" and match["removed"])))
    return change.breaking if aspect == "breaking" else change.kind == aspect


def _change_text(change: Change) -> str:
    entry = change.new or change.old
    return entry.snippet if entry and change.kind == "changelog" else change.summary


def _strip_separators(text: str) -> str:
    return re.sub(r"[-/_ ]", "", text).lower()


def _coverage(query: Query, change: Change) -> float:
    return query.share(set(terms(_change_text(change))).__contains__) if query.idf else 0.0
