"""The evidence for a question across two versions: what changed, and what each side says."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from sempkg_agent.contract.answers import MAX_FINDINGS, Finding
from sempkg_agent.contract.changes import Change, ChangeKind
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff import compare, comparison_warnings
from sempkg_agent.diff.relevance import (
    MIN_COVERAGE,
    MIN_COVERAGE_ALONE,
    named_symbol_changes,
    notable_changes,
    topic_changes,
)
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence, as_finding
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Question
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import FOR_ANSWER, for_evidence, select_passages

MAX_TOPIC_CHANGES = 5
MAX_OVERVIEW_CHANGES = 24  # about what a model's first request has room for
# A model is shown this many lines of each change. The summary beside them says the rest.
OVERVIEW_LINES = 4
TOPIC_LINES = 15

_KIND_LABELS: dict[ChangeKind, str] = {
    "removed": "removed",
    "signature": "with another signature",
    "value": "with another value",
    "deprecated": "deprecated",
    "moved": "moved",
    "added": "added",
}


@dataclass(frozen=True)
class CitedChange:
    """One change in a sentence, with its lines on either side."""

    text: str
    findings: Sequence[Finding]
    is_quotation: bool
    """Whether `text` is those lines already."""


@dataclass(frozen=True)
class ChangeSummary:
    """The changes and passages that an extractive answer across two versions is made of."""

    points: Sequence[CitedChange] = ()
    passages: Sequence[Finding] = ()
    """Each side's best first."""
    tally: str = ""
    """All changes in a few words, if the question is about the whole package. Nothing is quoted then."""
    is_unchanged: bool = False
    """Whether changes on the topic were looked for, and none was found."""
    warnings: Sequence[str] = ()


def change_summary(question: Question[Index], encoders: Encoders) -> ChangeSummary:
    """Return the changes and passages that are good enough to be quoted as the answer."""
    scope = question.scope
    if question.intent.is_overview:
        comparison = compare(*scope.indexes)
        notable = notable_changes(comparison.changes, question.intent.change_kinds)[:MAX_FINDINGS]
        points = [_cite_change(change, scope) for change in notable]
        return ChangeSummary(points, tally=_count_summary(comparison.changes, scope), warnings=comparison.warnings)
    old, new = (select_passages(question.within(side), FOR_ANSWER, encoders) for side in scope.each_side())
    query, found = Query(question), _without_changelog([*old.passages, *new.passages])
    if changes := named_symbol_changes(query):  # a side that lacks the symbol returns others of the same name instead
        found = [each for each in found if any(name.own in each.text for name in question.names)]
    else:
        changes = topic_changes(query, MIN_COVERAGE if found else MIN_COVERAGE_ALONE, encoders)
    points = [_cite_change(change, scope) for change in changes[:MAX_TOPIC_CHANGES]]
    passages = [as_finding(each, each.title) for each in found]
    on_both_sides = [warning for warning in old.warnings if warning in new.warnings]
    return ChangeSummary(
        points, passages, is_unchanged=not changes, warnings=[*comparison_warnings(*scope.indexes), *on_both_sides]
    )


def change_evidence(question: Question[Index], count: int, encoders: Encoders) -> list[Evidence]:
    """Return a model's evidence: the changes first, then each side's best `count` / 2 passages in turn."""
    scope = question.scope
    if question.intent.is_overview:
        changes = notable_changes(compare(*scope.indexes).changes, question.intent.change_kinds)
        return _as_evidence(changes[:MAX_OVERVIEW_CHANGES], OVERVIEW_LINES, scope)
    query = Query(question)
    changes = named_symbol_changes(query) or topic_changes(query, MIN_COVERAGE, encoders)
    changed = _as_evidence(changes[:MAX_TOPIC_CHANGES], TOPIC_LINES, scope)
    selections = (select_passages(question.within(side), for_evidence(count), encoders) for side in scope.each_side())
    sides = (_without_changelog(selection.passages)[: count // 2] for selection in selections)
    found = map(Evidence.of, filter(None, chain(*zip_longest(*sides))))
    return [*changed, *(each for each in found if not any(other.covers(each) for other in changed))]


def _as_evidence(changes: Sequence[Change], lines: int, scope: Scope) -> list[Evidence]:
    whole = (
        replace(Evidence.of(_passage(excerpt, scope)), note=_summary(change))
        for change in changes
        for excerpt in (change.old, change.new)
        if excerpt
    )
    return [each.narrowed(each.start, min(each.end, each.start + lines - 1)) for each in whole]


def _without_changelog(passages: Sequence[Passage]) -> list[Passage]:
    """Drop changelog passages, which are mostly about other releases. The entries between these two come as changes."""
    return [passage for passage in passages if role_of(passage.file, passage.kind) is not Role.HISTORY]


def _cite_change(change: Change, scope: Scope) -> CitedChange:
    findings: list[Finding] = [
        as_finding(_passage(excerpt, scope), change.summary) for excerpt in (change.old, change.new) if excerpt
    ]
    return CitedChange(_summary(change), findings, is_quotation=change.kind == "changelog")


def _summary(change: Change) -> str:
    return f"Changelog, {change.name}: {change.summary}" if change.kind == "changelog" else change.summary


def _passage(excerpt: Excerpt, scope: Scope) -> Passage:
    bundle = next(index.bundle for index in scope.indexes if index.bundle.version == excerpt.version)
    span = excerpt.file, excerpt.start_line, excerpt.end_line
    return Passage(bundle, *span, excerpt.kind, excerpt.symbol or "", excerpt.snippet, 0.0)


def _count_summary(changes: Sequence[Change], scope: Scope) -> str:
    """Summarize the number of changes of each kind."""
    if not changes:
        return "The comparison finds no difference."
    counts, (old, new) = Counter(change.kind for change in changes), (index.bundle for index in scope.indexes)
    symbols = ", ".join(f"{counts[kind]:,} {words}" for kind, words in _KIND_LABELS.items() if counts[kind])
    parts = [
        symbols and f"Public symbols: {symbols}.",
        f"Changelog entries: {counts['changelog']:,}." if counts["changelog"] else "",
        f"`sempkg-agent diff {old.name} {old.version} {new.version}` lists every change.",
    ]
    return " ".join(filter(None, parts))
