"""The evidence for a question across two versions: what changed, and what each side says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.contract.answers import MAX_FINDINGS, Finding
from sempkg_agent.contract.changes import Change, ChangeKind
from sempkg_agent.contract.excerpts import Excerpt
from sempkg_agent.diff import compare, comparing, comparison_warnings
from sempkg_agent.diff.changelog import summarize
from sempkg_agent.diff.citing import cite_notice
from sempkg_agent.diff.deprecation import ADVISES, Notice
from sempkg_agent.diff.relevance import (
    MIN_COVERAGE,
    MIN_COVERAGE_ALONE,
    definitions_of,
    named_symbol_changes,
    notable_changes,
    symbol_names,
    topic_changes,
)
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence, as_finding
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Name, Question
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import FOR_ANSWER, for_evidence, select_passages
from sempkg_agent.retrieval.terms import terms

MAX_TOPIC_CHANGES = 5
MAX_OVERVIEW_CHANGES = 24  # about what a model's first request has room for
# A model is shown this many lines of each change. The summary beside them says the rest.
OVERVIEW_LINES = 4
TOPIC_LINES = 15
MAX_LISTED_CHANGES = 300
PASSING_MENTIONS = 10  # a word in more passages than these is one of the package's own subjects
NO_MATCH = "No changed symbol or changelog entry matches these words, which does not show that nothing changed."

_USAGE_KINDS = ("removed", "deprecated", "signature", "value", "added")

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
    listed: int | None = None
    """How many changes there are of the kinds asked for, if the question is about the whole package."""
    listed_entries: int = 0
    """How many of those are entries of the changelog."""
    others: Sequence[str] = ()
    """Each of those changes with its place, if all are asked for."""
    tally: str = ""
    """All changes in a few words, and the commands that show more. It stands in for what matched nothing, too."""
    is_downgrade: bool = False
    refusal: str = ""
    """Why the question cannot be answered from these two versions."""
    warnings: Sequence[str] = ()


def change_summary(question: Question[Index], encoders: Encoders) -> ChangeSummary:
    """Return the changes and passages that are good enough to be quoted as the answer."""
    question, intent = _directed(question), question.intent
    scope, query = question.scope, Query(question)
    if refusal := _other_package(question):
        return ChangeSummary(refusal=refusal)
    if intent.is_overview:
        return _overview(question)
    old, new = (select_passages(question.within(side), FOR_ANSWER, encoders) for side in scope.each_side())
    found, names = _without_changelog([*old.passages, *new.passages]), symbol_names(query)
    changes = named_symbol_changes(query)
    points = [*_still_there(names, changes, scope), *_with_advice(changes[:MAX_TOPIC_CHANGES], question)]
    if points:  # a side that lacks the symbol returns others of the same name instead
        found = [each for each in found if any(name.own in each.text for name in names)]
    else:
        changes = topic_changes(query, MIN_COVERAGE if found else MIN_COVERAGE_ALONE, encoders)
        if "breaking" in intent.change_kinds and not (names or any(change.breaking for change in changes)):
            return _overview(question)  # its other words, as in "in production", narrow nothing
        points = [_cite_change(change, scope) for change in changes[:MAX_TOPIC_CHANGES]]
    on_both_sides = [warning for warning in old.warnings if warning in new.warnings]
    return ChangeSummary(
        points,
        [as_finding(each, each.title) for each in found],
        tally="" if points else f"{NO_MATCH} {_commands(scope)}",
        is_downgrade=intent.is_downgrade,
        warnings=[*comparison_warnings(*scope.indexes), *on_both_sides],
    )


def change_evidence(question: Question[Index], count: int, encoders: Encoders) -> list[Evidence]:
    """Return a model's evidence: the changes first, then each side's best `count` / 2 passages in turn."""
    question = _directed(question)
    scope, query, kinds = question.scope, Query(question), question.intent.change_kinds
    if question.intent.is_overview:
        changes = []
    else:
        changes = named_symbol_changes(query) or topic_changes(query, MIN_COVERAGE, encoders)
    if question.intent.is_overview or ("breaking" in kinds and not (changes or question.names)):
        notable = notable_changes(compare(*scope.indexes).changes, kinds, scope)
        return _as_evidence(notable[:MAX_OVERVIEW_CHANGES], OVERVIEW_LINES, scope)
    changed = _as_evidence(changes[:MAX_TOPIC_CHANGES], TOPIC_LINES, scope)
    selections = (select_passages(question.within(side), for_evidence(count), encoders) for side in scope.each_side())
    sides = (_without_changelog(selection.passages)[: count // 2] for selection in selections)
    found = map(Evidence.of, filter(None, chain(*zip_longest(*sides))))
    return [*changed, *(each for each in found if not any(other.covers(each) for other in changed))]


def _directed(question: Question[Index]) -> Question[Index]:
    """Return the question with the version that it starts from first."""
    scope = question.scope
    return question.within(replace(scope, indexes=scope.indexes[::-1])) if question.intent.is_downgrade else question


def _other_package(question: Question[Index]) -> str:
    """Return a refusal if the question is only about a package that the compared one hardly mentions."""
    other, indexes = question.intent.other_package, question.scope.indexes
    if not other or any(index.frequency(term) > PASSING_MENTIONS for index in indexes for term in terms(other)):
        return ""
    compared = indexes[0].bundle.name
    return f"I don't know: this compares two versions of {compared}, not of {other}. Choose {other} and its versions."


def _overview(question: Question[Index]) -> ChangeSummary:
    scope, intent = question.scope, question.intent
    comparison = compare(*scope.indexes)
    notable = notable_changes(comparison.changes, intent.change_kinds, scope)
    everything = notable[:MAX_LISTED_CHANGES] if intent.wants_all else []
    return ChangeSummary(
        [_cite_change(change, scope) for change in notable[:MAX_FINDINGS]],
        listed=len(notable),
        listed_entries=sum(change.kind == "changelog" for change in notable),
        others=[f"{_summary(each)} ({place.citation})" for each in everything if (place := each.old or each.new)],
        tally=_count_summary(comparison.changes, scope),
        is_downgrade=intent.is_downgrade,
        warnings=comparison.warnings,
    )


def _still_there(names: list[Name], changes: list[Change], scope: Scope) -> Iterator[CitedChange]:
    """Say of each named symbol that both versions have, and that nothing broke, that this is so."""
    for name in names:
        own = [each for each in changes if each.kind != "changelog" and name.own in f"{each.name} {each.names}"]
        was, now = definitions_of(name, scope)
        if was and now and not any(each.breaking or each.maybe or each.kind in _USAGE_KINDS for each in own):
            lines = (_first_lines(index, symbol) for index, symbol in zip(scope.indexes, (was, now), strict=True))
            is_same = all(each.kind == "moved" for each in own)
            verdict = (
                "is the same in both versions" if is_same else "is in both versions, and is called in the same way"
            )
            yield CitedChange(f"`{name.own}` {verdict}.", [as_finding(each, each.title) for each in lines], False)


def _first_lines(index: Index, symbol: Symbol) -> Passage:
    start, end = symbol.start_line, min(symbol.end_line, symbol.start_line + TOPIC_LINES - 1)
    text = index.bundle.document(symbol.file).excerpt(start, end)
    return Passage(index.bundle, symbol.file, start, end, "code", symbol.dotted_name, text, 0.0)


def _with_advice(changes: list[Change], question: Question[Index]) -> list[CitedChange]:
    """Cite `changes`, with what the deprecation of the first removed one advised. That leads if it is asked for."""
    points = [_cite_change(change, question.scope) for change in changes]
    removal = next((change for change in changes if change.kind == "removed" and change.old), None)
    if removal and removal.old and (notice := _advising_notice(removal.old, question.scope)):
        text = f"Its deprecation in {removal.old.version} says: “{summarize(notice.reason)}”"
        advice = CitedChange(text, [as_finding(_passage(cite_notice(notice), question.scope), text)], False)
        points.insert(0 if question.intent.wants_replacement else changes.index(removal) + 1, advice)
    elif question.intent.wants_replacement:
        points.sort(key=lambda point: not ADVISES.search(point.text))
    return points


def _advising_notice(removed: Excerpt, scope: Scope) -> Notice | None:
    with comparing(*scope.indexes) as differ:
        resolver = differ.resolvers[0]
        apis = (api for api in (resolver.python_api, resolver.ecma_api) if removed.file in api.paths)
        notices = (
            notice
            for api in apis
            for each in api.definitions_in(removed.file)
            if each.dotted_name == removed.symbol
            for notice in api.notices(None, each.symbol.name, each)
        )
        return next((notice for notice in notices if ADVISES.search(notice.reason)), None)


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
    counts = Counter(change.kind for change in changes)
    symbols = ", ".join(f"{counts[kind]:,} {words}" for kind, words in _KIND_LABELS.items() if counts[kind])
    breaking, maybe = sum(change.breaking for change in changes), sum(change.maybe for change in changes)
    parts = [
        symbols and f"Public symbols: {symbols}.",
        f"Breaking: {breaking:,}." if breaking else "",
        f"May break: {maybe:,}." if maybe else "",
        f"Changelog entries: {counts['changelog']:,}." if counts["changelog"] else "",
        _commands(scope),
    ]
    return " ".join(filter(None, parts))


def _commands(scope: Scope) -> str:
    old, new = (index.bundle for index in scope.indexes)
    versions = f"{old.name} {old.version} {new.version}"
    return (
        f"`sempkg-agent diff {versions}` lists every change, "
        f"and `sempkg-agent check {versions} PATH` finds the lines of your code that they touch."
    )
