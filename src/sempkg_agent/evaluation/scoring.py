"""Judging one answer against its case. No model is asked: the same answer always gets the same marks."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel

from sempkg_agent.answering.markdown import without_references
from sempkg_agent.contract.answers import Answer, Finding, Result, Usage
from sempkg_agent.evaluation.golden import Case
from sempkg_agent.evaluation.targets import Target, label_of

KEPT_CHARS = 2_000  # of a failed answer: enough to see what went wrong, and a large set stays small

_MARKUP = re.compile(r"[\\`*]")


class Marks(BaseModel, frozen=True):
    """Each is None where the case does not measure it."""

    hit: bool | None = None
    fact: bool | None = None
    citation: bool | None = None
    refusal: bool | None = None
    false_refusal: bool | None = None


class Outcome(BaseModel, frozen=True):
    """What became of one case."""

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
    result = answer.result
    findings = result.findings if result else []
    is_refused = not result or result.status == "not_found"
    wrong = [problem for finding in findings if (problem := _wrong_citation(finding, target))]
    sound = [finding for finding in findings if not _wrong_citation(finding, target)]
    said = _said(result) if result and not is_refused else ""
    missing = [fact for fact in case.facts if not states(said, fact)]
    marks = Marks(
        hit=any(place.holds(finding) for place in target.places for finding in sound) if target.places else None,
        fact=not missing if case.facts else None,
        citation=None if is_refused else bool(findings) and not wrong,
        refusal=None if case.answerable else bool(result) and is_refused,
        false_refusal=is_refused if case.answerable else None,
    )
    is_elsewhere = target.expected and not target.places and target.expected.isdisjoint(map(label_of, sound))
    checks = {
        "It asked a question back.": not result,
        "It was refused.": result and marks.false_refusal,
        "It was answered, but should have been refused.": result and marks.refusal is False,
        "No expected file or symbol is cited.": not is_refused and marks.hit is False,
        "No expected package is cited.": not is_refused and is_elsewhere,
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
        answer=_beginning(result.answer if result else answer.markdown) if problems else None,
        usage=answer.usage,
    )


def errored(name: str, case: Case, target: Target, problem: str, usage: Usage | None = None) -> Outcome:
    """It misses whatever it expects, so that an outage cannot pass for a good score."""
    marks = Marks(
        hit=False if target.places else None,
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


def states(text: str, fact: str) -> bool:
    """Whether `text` holds `fact` as whole words: `no` is not in `know`, nor `30` in `300` or `1.30`, but in `30s`."""
    wanted = _plain(fact)
    if not wanted:
        return fact in text
    before = r"(?<![a-z0-9_])(?<!\d[.,])" if wanted[0].isdigit() else r"(?<![a-z0-9_])" * _is_spelt(wanted[0])
    after = r"(?![.,]?\d)" if wanted[-1].isdigit() else r"(?![a-z0-9_])" * _is_spelt(wanted[-1])
    return re.search(before + re.escape(wanted) + after, _plain(text)) is not None


def _is_spelt(character: str) -> bool:
    """Signs, and scripts written without spaces, have no edges of words."""
    return character.isascii() and (character.isalnum() or character == "_")


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", unicodedata.normalize("NFKC", text).replace("’", "'")).casefold().split())


def _said(result: Result) -> str:
    """Neither the reference `[2]` nor the label `acme@1.10` states a fact."""
    text = without_references(result.answer)
    for label in sorted(set(map(label_of, result.findings)), key=len, reverse=True):
        text = text.replace(label, " ")
    return text


def _wrong_citation(finding: Finding, target: Target) -> str | None:
    """The lines are read again, so that the answerer's own check is checked too."""
    if not (bundle := target.scope.get(label_of(finding))):
        return f"{finding.citation} is outside the scope of the question."
    document = bundle.texts.get(finding.file)
    lines = document.excerpt(finding.start_line, finding.end_line) if document else ""
    holds = finding.snippet == lines if finding.check != "seen" else _plain(finding.snippet) in _plain(lines)
    return None if finding.verified and document and holds else f"{finding.citation} does not hold what is cited."


def _beginning(text: str) -> str:
    return text if len(text) <= KEPT_CHARS else f"{text[:KEPT_CHARS]} […]"


def _packages(case: Case, target: Target) -> tuple[str, ...]:
    asked = target.scope if case.package or len(target.scope) == 1 else ()
    return tuple(sorted(target.expected or {place.bundle for place in target.places} or asked))
