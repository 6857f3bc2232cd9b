"""Scoring one answer against its case. No model is asked: the same answer always gets the same marks."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel

from sempkg_agent.answering.markdown import without_references
from sempkg_agent.contract.answers import Answer, Finding, Result, Usage
from sempkg_agent.evaluation.golden import Case
from sempkg_agent.evaluation.targets import Target

MAX_ANSWER_CHARS = 2_000  # of a failed answer: enough to see what went wrong, and a large set stays small

_MARKUP = re.compile(r"[\\`*]")


class Marks(BaseModel, frozen=True):
    """The checks that one answer passed or failed. Each is None where the case does not measure it."""

    hit: bool | None = None
    fact: bool | None = None
    citation: bool | None = None
    refusal: bool | None = None
    false_refusal: bool | None = None


class Outcome(BaseModel, frozen=True):
    """The result of one case."""

    id: str
    case: Case
    verdict: Literal["passed", "failed", "error", "skipped"]
    marks: Marks = Marks()
    problems: tuple[str, ...] = ()
    """Why it did not pass."""
    faults: tuple[str, ...] = ()
    """What is wrong with the case itself."""
    packages: tuple[str, ...] = ()
    """The bundles under which it is counted."""
    cited: tuple[str, ...] = ()
    answer: str | None = None
    """Its beginning, if the case failed."""
    usage: Usage | None = None


def score(name: str, case: Case, target: Target, answer: Answer) -> Outcome:
    """Score `answer` against `case`, and list each reason why it fails."""
    result = answer.result
    findings = result.findings if result else []
    is_refused = not result or result.status == "not_found"
    wrong = [problem for finding in findings if (problem := _citation_problem(finding, target))]
    valid = [finding for finding in findings if not _citation_problem(finding, target)]
    answer_text = _answer_text(result) if result and not is_refused else ""
    missing = [fact for fact in case.facts if not contains_fact(answer_text, fact)]
    marks = Marks(
        hit=any(span.overlaps(finding) for span in target.spans for finding in valid) if target.spans else None,
        fact=not missing if case.facts else None,
        citation=None if is_refused else bool(findings) and not wrong,
        refusal=None if case.answerable else bool(result) and is_refused,
        false_refusal=is_refused if case.answerable else None,
    )
    is_wrong_package = target.expected and not target.spans and target.expected.isdisjoint(each.label for each in valid)
    checks = {
        "It asked a question back.": not result,
        "It was refused.": result and marks.false_refusal,
        "It was answered, but should have been refused.": result and marks.refusal is False,
        "No expected file or symbol is cited.": not is_refused and marks.hit is False,
        "No expected package is cited.": not is_refused and is_wrong_package,
        f"The answer lacks {', '.join(missing)}.": not is_refused and missing,
        "The answer cites nothing.": not is_refused and not findings,
    }
    problems = (*(problem for problem, applies in checks.items() if applies), *wrong)
    return Outcome(
        id=name,
        case=case,
        verdict="failed" if problems else "passed",
        marks=marks,
        problems=problems,
        faults=tuple(target.faults),
        packages=_packages(case, target),
        cited=tuple(finding.citation for finding in findings),
        answer=_truncate(result.answer if result else answer.markdown) if problems else None,
        usage=answer.usage,
    )


def error_outcome(name: str, case: Case, target: Target, problem: str, usage: Usage | None = None) -> Outcome:
    """Return the outcome of a case that got no answer.

    It misses whatever it expects, so that an outage cannot pass for a good score.
    """
    marks = Marks(
        hit=False if target.spans else None,
        fact=False if case.facts else None,
        refusal=None if case.answerable else False,
    )
    return Outcome(
        id=name,
        case=case,
        verdict="error",
        marks=marks,
        problems=(problem,),
        faults=tuple(target.faults),
        packages=_packages(case, target),
        usage=usage,
    )


def contains_fact(text: str, fact: str) -> bool:
    """Whether `text` holds `fact` as whole words: `no` is not in `know`, nor `30` in `300` or `1.30`, but in `30s`."""
    needle = _normalize(fact)
    if not needle:
        return fact in text
    before = r"(?<![a-z0-9_])(?<!\d[.,])" if needle[0].isdigit() else r"(?<![a-z0-9_])" * _is_word_character(needle[0])
    after = r"(?![.,]?\d)" if needle[-1].isdigit() else r"(?![a-z0-9_])" * _is_word_character(needle[-1])
    return re.search(before + re.escape(needle) + after, _normalize(text)) is not None


def _is_word_character(character: str) -> bool:
    """Whether word boundaries apply to `character`. Signs, and scripts written without spaces, have none."""
    return character.isascii() and (character.isalnum() or character == "_")


def _normalize(text: str) -> str:
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFKC", text).replace("’", "'")).casefold().split())


def _answer_text(result: Result) -> str:
    """Return the answer without its references and labels.

    Neither the reference `[2]` nor the label `acme@1.10` states a fact.
    """
    text = without_references(result.answer)
    for label in sorted({each.label for each in result.findings}, key=len, reverse=True):
        text = text.replace(label, " ")
    return text


def _citation_problem(finding: Finding, target: Target) -> str | None:
    """Say what is wrong with a citation, or return None.

    The lines are read again, so that the answerer's own check is checked too.
    """
    if not (bundle := target.scope.get(finding.label)):
        return f"{finding.citation} is outside the scope of the question."
    document = bundle.texts.get(finding.file)
    lines = document.excerpt(finding.start_line, finding.end_line) if document else ""
    holds = finding.snippet == lines if finding.check != "seen" else _normalize(finding.snippet) in _normalize(lines)
    return None if finding.verified and document and holds else f"{finding.citation} does not hold what is cited."


def _truncate(text: str) -> str:
    return text if len(text) <= MAX_ANSWER_CHARS else f"{text[:MAX_ANSWER_CHARS]} […]"


def _packages(case: Case, target: Target) -> tuple[str, ...]:
    asked = target.scope if case.package or len(target.scope) == 1 else ()
    return tuple(sorted(target.expected or {span.bundle for span in target.spans} or asked))
