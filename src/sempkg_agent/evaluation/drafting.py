"""Proposing cases, from what the corpus holds and from what users voted on. No model is asked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import PurePosixPath

from sempkg_agent.answering.markdown import without_references
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import CALLABLE_KINDS, TYPE_KINDS
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.readers.outline import Heading, outline_of
from sempkg_agent.contract.answers import LOCAL, Result
from sempkg_agent.evaluation.golden import Case
from sempkg_agent.evaluation.scoring import contains_fact
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.markup import ROLE_NAME
from sempkg_agent.retrieval.roles import Role, role_of
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, tokens
from sempkg_agent.state.reports import VotedTurn

MIN_SECTION_WORDS = 12  # a shorter section only introduces others, or links to them
MAX_TITLE_CHARS = 80
MAX_FACTS = 2
MAX_NOTE_CHARS = 500

_CODE_SPAN = re.compile(r"(?<!`)`{1,2}~?([\w.-]{3,60})(?:\(\))?`")
_TITLE_MARKUP = re.compile(rf"`|\*|{ROLE_NAME}|\{{#[^}}]*\}}|\]\([^)]*\)|\[|^[\d.]+ ")


def new_cases(proposed: Iterable[Case], existing: Iterable[Case]) -> Iterator[Case]:
    """Yield the proposed cases that repeat neither an existing case nor each other."""
    seen = {case.identity for case in existing}
    for case in proposed:
        if case.identity not in seen:
            seen.add(case.identity)
            yield case


def from_corpus(corpus: Corpus, count: int) -> Iterator[Case]:
    """Draft `count` cases for each bundle, spread over its files and the same every time."""
    for versions in corpus.packages.values():
        for index in versions:
            bundle = index.bundle
            scope = {"package": bundle.name, "version": bundle.version if len(versions) > 1 else None}
            kinds = _round_robin(
                [
                    _starter_cases(bundle),
                    *(_sample_cases(bundle, kind, count) for kind in ("section", "name", "symbol")),
                ]
            )
            for case in islice(new_cases(kinds, ()), count):
                yield case.model_copy(update={**scope, "drafted": True})


def from_feedback(votes: Iterable[VotedTurn]) -> Iterator[Case]:
    """Draft a case for each vote.

    An upvoted answer becomes what is expected. A downvoted one only shows what is not.
    """
    for turn, rating, comment in votes:
        request, result = turn.request, turn.answer.result
        asked = Case(question=request.prompt, package=request.package, version=request.version)
        if not (request.package or request.version) and len(turn.picked) == 1:
            asked = asked.model_copy(update={"package": turn.picked[0]})
        if turn.is_follow_up:
            expected = {"todo": f"Word this follow-up so that it stands alone. It followed: {turn.subject}"}
        elif rating == "up" and result:
            expected = {}
        else:
            user_comment = f" The user said: {comment}" if comment else ""
            expected = {
                "todo": f"Voted {rating}. Add the files or facts of a good answer, or answerable: false.{user_comment}"
            }
        notes = {key: " ".join(text.split())[:MAX_NOTE_CHARS] for key, text in expected.items()}
        approved = (
            _expectations_from(result, is_quoted=turn.answer.usage.model == LOCAL) if rating == "up" and result else {}
        )
        yield Case.model_validate({**dict(asked), **approved, **notes, "tags": ["feedback"], "drafted": True})


def _expectations_from(result: Result, *, is_quoted: bool) -> dict[str, object]:
    if result.status == "not_found":
        return {"answerable": False}
    findings = [finding for finding in result.findings if finding.verified]
    # A quoted answer says everything in its sources, so no name in it stands out as the point.
    names = [] if is_quoted else _CODE_SPAN.findall(without_references(result.answer))
    facts = [name for name in dict.fromkeys(names) if any(contains_fact(finding.snippet, name) for finding in findings)]
    return {
        "packages": list(dict.fromkeys(finding.package for finding in findings)),
        "files": list(dict.fromkeys(finding.file for finding in findings)),
        "facts": facts[:MAX_FACTS],
    }


def _starter_cases(bundle: Bundle) -> list[Case]:
    return [Case(question=text, packages=(bundle.name,), tags=("starter",)) for text in bundle.card.starters if text]


def _sample_cases(bundle: Bundle, kind: str, count: int) -> list[Case]:
    """Return up to `count` cases of one kind, spread over the bundle's files.

    A question that several files could answer is left out, since it would expect only one of them.
    """
    role, document_kind = (Role.CODE, "code") if kind == "symbol" else (Role.DOCS, "docs")
    paths = [
        path for path in bundle.texts.paths if not PurePosixPath(path).name.lower().startswith(("licen", "notice"))
    ]
    documents = (each for each in map(bundle.document, paths) if each.kind == document_kind)
    by_file = [
        list(_symbol_cases(bundle, each) if kind == "symbol" else _heading_cases(each, names=kind == "name"))
        for each in documents
        if role_of(each.path, each.kind) is role
    ]
    asked = Counter(case.question for cases in by_file for case in cases)
    by_file = [unique for cases in by_file if (unique := [case for case in cases if asked[case.question] == 1])]
    by_file.sort(key=lambda cases: -len(cases))  # what says the most matters the most
    return list(islice(_round_robin(by_file), count))


def _heading_cases(document: Document, *, names: bool) -> Iterator[Case]:
    headings = outline_of(document).headings
    ends = [*(heading.line - 1 for heading in headings[1:]), len(document.lines)]
    page = _title(headings[0]) if headings else ""
    for heading, end in zip(headings, ends, strict=False):
        title, text = _title(heading), document.excerpt(heading.line, end)
        if heading.describes_name != names or len(text.split()) < MIN_SECTION_WORDS:
            continue
        if not 0 < len(title) <= MAX_TITLE_CHARS:
            continue
        if names and (looks_like_code(title) or not title.islower()):  # `modified` alone would ask nothing
            yield Case(question=f"What is {title} for?", symbols=(title,), tags=("name",))
        elif not names and (question := _question_about(title, page)):
            mentioned = Counter(name for name in _CODE_SPAN.findall(text) if looks_like_code(name))
            facts = [
                name for name, times in mentioned.most_common(1) if times > 1 and not contains_fact(question, name)
            ]
            yield Case(question=question, files=(document.path,), facts=tuple(facts), tags=("section",))


def _question_about(title: str, page: str) -> str | None:
    """Return a question about a section, or None.

    A title of one word, such as "Usage", needs its page's to mean anything.
    """
    if title.endswith("?"):
        return title
    if sum(not is_stop_word(word) for word in tokens(title)) > 1 or (title == page and title):
        return f"Tell me about {title}."
    return f"Tell me about {page}: {title}." if 0 < len(page) <= MAX_TITLE_CHARS else None


def _symbol_cases(bundle: Bundle, document: Document) -> Iterator[Case]:
    """Yield a case for each public symbol: the documented ones first, then the longest."""
    symbols = [each for each in bundle.graph.symbols_in(document.path) if each.kind in CALLABLE_KINDS | TYPE_KINDS]
    for symbol in sorted(symbols, key=lambda each: (not each.docstring, each.start_line - each.end_line)):
        name = symbol.dotted_name
        if len(name) <= MAX_TITLE_CHARS and not re.search(r"(^|\.)[_#]", name):
            yield Case(question=f"Where is the {symbol.kind} {name} defined?", symbols=(name,), tags=("symbol",))


def _title(heading: Heading) -> str:
    return _TITLE_MARKUP.sub("", heading.title).strip(" .:")


def _round_robin(lists: Iterable[list[Case]]) -> Iterator[Case]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))
