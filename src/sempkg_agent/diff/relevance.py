"""Choosing, of all that changed, what a question asks about."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from sempkg_agent.contract.changes import Change
from sempkg_agent.diff import compare
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.normalize import plain
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Name
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import near_best, relevance
from sempkg_agent.retrieval.terms import terms

MAX_SYMBOLS = 3
# Shares of the question, by rarity, that a change must hold. Where no passage answers, it has to convince by itself.
MIN_COVERAGE = 0.4
MIN_COVERAGE_ALONE = 0.75
CANDIDATES = 20  # for the reranker
MARGIN = 5.0  # in its logits: a change this far behind the best is about something else
BREAKING_BONUS = 2.0

_DESIGNATION = re.compile(r"\b[A-Z]{2,}v?[/-]?\d+\b")  # to the reranker, HTTP/3 is much like Python 3
_MINOR = ("annotation", "docs", "file")
_NEWS = ("deprecated", "added", "changelog")
# What a changelog entry is about, going by which of these it says first.
_WORDING = re.compile(
    r"\b(?:(?P<removed>remov|drop)|(?P<breaking>breaking|incompatib|no longer|renam)"
    r"|(?P<deprecated>(?<!the )deprecat)|(?P<added>add(?:s|ed)?\b|new\b))",
    re.IGNORECASE,
)


def outstanding(changes: Sequence[Change], aspects: Sequence[str]) -> list[Change]:
    """For a question about the whole package."""
    if aspects:
        return _in_turn(change for change in changes if any(_is_of(change, aspect) for aspect in aspects))
    notable = [change for change in changes if change.breaking or change.kind in _NEWS] or changes
    return _in_turn(sorted(notable, key=lambda change: not _is_of(change, "breaking")))


def of_named_symbols(query: Query) -> list[Change]:
    named = (change for name in query.question.names[-MAX_SYMBOLS:] for change in _of_symbol(name, query.scope))
    return _in_turn(sorted(dict.fromkeys(named), key=lambda c: (c.kind in _MINOR, -_coverage(query, c))))


def on_the_subject(query: Query, least_coverage: float, encoders: Encoders) -> list[Change]:
    compared = compare(*query.scope.indexes, with_other_files=False)
    designations = [_squeezed(each) for each in _DESIGNATION.findall(query.text)]
    major = (change for change in compared.changes if change.kind not in _MINOR)
    changes = (change for change in major if all(each in _squeezed(_said(change)) for each in designations))
    covering = {change: share for change in changes if (share := _coverage(query, change)) >= least_coverage}
    leaders = _in_turn(sorted(covering, key=lambda change: -covering[change]))[:CANDIDATES]
    logits = relevance(
        query.text, [plain(_said(each)) for each in leaders], map(covering.__getitem__, leaders), encoders
    )
    scores = [logit + BREAKING_BONUS * _is_of(each, "breaking") for each, logit in zip(leaders, logits, strict=True)]
    return _in_turn(near_best(leaders, scores, MARGIN))


def _of_symbol(name: Name, scope: Scope) -> list[Change]:
    """An owner may be the user's own variable, so a name that can stand alone is also tried without it."""
    is_common = name.needs_owner or name.own.startswith("__")
    owned = compare(*scope.indexes, symbol=f"{name.owner}.{name.own}").changes if name.owner else []
    if is_common and name.owner:
        written = f"{name.owner}.{name.own}".lower()
        return [change for change in owned if change.kind != "changelog" or written in _said(change).lower()]
    is_found = any(change.kind != "changelog" for change in owned)
    return owned if is_found else compare(*scope.indexes, symbol=name.own).changes


def _in_turn(changes: Iterable[Change]) -> list[Change]:
    """Each kind in turn, so that none crowds out the rest. To a caller, a move that breaks is a removal."""
    kinds: dict[str, list[Change]] = {}
    for change in changes:
        kinds.setdefault("removed" if change.breaking and change.kind == "moved" else change.kind, []).append(change)
    return list(filter(None, chain(*zip_longest(*kinds.values()))))


def _is_of(change: Change, aspect: str) -> bool:
    if change.kind == "changelog" and (entry := change.new or change.old):
        said = _WORDING.search(f"{entry.symbol} {change.summary}")
        return bool(said and (said[aspect] or (aspect == "breaking" and said["removed"])))
    return change.breaking if aspect == "breaking" else change.kind == aspect


def _said(change: Change) -> str:
    entry = change.new or change.old
    return entry.snippet if entry and change.kind == "changelog" else change.summary


def _squeezed(text: str) -> str:
    return re.sub(r"[-/_ ]", "", text).lower()


def _coverage(query: Query, change: Change) -> float:
    return query.share(set(terms(_said(change))).__contains__) if query.idf else 0.0
