"""Choosing, of all that changed, what a question asks about."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, zip_longest

from sempkg_agent.answering.elsewhere import names_in
from sempkg_agent.answering.evidence import guessed_logit
from sempkg_agent.contract.changes import Change
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.retrieval.comparing import compare
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.terms import terms
from sempkg_agent.retrieval.wording import plain

MAX_SYMBOLS = 3
# Shares of the question, by rarity, that a change must hold. Where no passage answers, it has to convince by itself.
MIN_COVERAGE = 0.4
MIN_COVERAGE_ALONE = 0.75
CANDIDATES = 20  # for the reranker
MARGIN = 5.0  # in its logits: a change this far behind the best is about something else
BREAKING_BONUS = 2.0

_MINOR = ("annotation", "docs", "file")
_ITEM = re.compile(r" *(?:[-*+•]|\d{1,2}[.)]) +(?=\S)")
# How a changelog says each aspect.
_WORDING = {
    "breaking": r"breaking|incompatib|remov|drop|no longer|renam",
    "removed": r"remov|drop",
    "deprecated": r"deprecat",
    "added": r"add|new\b",
}


def outstanding(changes: Sequence[Change], aspects: Sequence[str]) -> list[Change]:
    """For a question about the whole package."""
    asked = [change for change in changes if any(_is_of(change, aspect) for aspect in aspects)]
    chosen = asked if aspects else [change for change in changes if change.kind not in _MINOR] or changes
    return _in_turn(sorted(chosen, key=lambda change: not _is_of(change, "breaking")))


def of_named_symbols(query: Query) -> list[Change]:
    old, new = query.scope.indexes
    names = [name.own for name in names_in(query.text)][-MAX_SYMBOLS:]
    own = [change for name in names for change in compare(old, new, symbol=name).changes]
    return _in_turn(_narrowed(change, query) for change in dict.fromkeys(own) if change.kind not in ("docs", "file"))


def on_the_subject(query: Query, least_coverage: float, encoders: Encoders) -> list[Change]:
    changes = (change for change in compare(*query.scope.indexes).changes if change.kind not in _MINOR)
    items = (_narrowed(change, query) for change in changes if _coverage(query, _said(change)) >= least_coverage)
    covering = {item: share for item in items if (share := _coverage(query, _said(item))) >= least_coverage}
    leaders = _in_turn(sorted(covering, key=lambda change: -covering[change]))[:CANDIDATES]
    logits: Sequence[float] = [guessed_logit(covering[change]) for change in leaders]
    if leaders and (reranker := encoders.reranker()):
        logits = reranker.scores(plain(query.text), [plain(_said(change)) for change in leaders])
    merits = {c: logit + BREAKING_BONUS * _is_of(c, "breaking") for c, logit in zip(leaders, logits, strict=True)}
    close = (change for change in merits if merits[change] > max(merits.values()) - MARGIN)
    return _in_turn(sorted(close, key=lambda change: -merits[change]))


def _in_turn(changes: Iterable[Change]) -> list[Change]:
    """Each kind in turn, so that none crowds out the rest."""
    kinds: dict[str, list[Change]] = {}
    for change in changes:
        kinds.setdefault(change.kind, []).append(change)
    return list(filter(None, chain(*zip_longest(*kinds.values()))))


def _narrowed(change: Change, query: Query) -> Change:
    """Of a changelog entry that is a list in itself, the item that holds most of the question."""
    entry = change.new or change.old
    if change.kind != "changelog" or not entry:
        return change
    lines = entry.snippet.split("\n")
    starts = sorted({0, len(lines), *(row for row, line in enumerate(lines) if _ITEM.match(line))})
    items = [_part(entry, lines, start, stop) for start, stop in pairwise(starts)]
    best = max(items, key=lambda item: _coverage(query, item.snippet))
    if best is items[0]:
        return change
    summary = _ITEM.sub("", best.snippet, count=1).replace("``", "`")
    return change.model_copy(update={"new" if change.new else "old": best, "summary": summary})


def _part(entry: Excerpt, lines: list[str], start: int, stop: int) -> Excerpt:
    text, first = "\n".join(lines[start:stop]).rstrip("\n"), entry.start_line + start
    return entry.model_copy(update={"start_line": first, "end_line": first + text.count("\n"), "snippet": text})


def _is_of(change: Change, aspect: str) -> bool:
    if change.kind == "changelog" and (entry := change.new or change.old):
        return bool(re.search(rf"(?i)\b(?:{_WORDING[aspect]})", f"{entry.symbol} {change.summary}"))
    return change.breaking if aspect == "breaking" else change.kind == aspect


def _said(change: Change) -> str:
    entry = change.new or change.old
    return entry.snippet if entry and change.kind == "changelog" else change.summary


def _coverage(query: Query, text: str) -> float:
    return query.share(set(terms(text)).__contains__) if query.rarity else 0.0
