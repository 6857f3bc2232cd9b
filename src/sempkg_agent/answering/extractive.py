"""The answerer that needs no model: it quotes the few passages that answer, or says that none does."""

from textwrap import dedent

from sempkg_agent.answering.markdown import escaped, fenced
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.retrieval.chunking import HEADING_SEPARATOR
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.excerpts import as_finding
from sempkg_agent.retrieval.question import Query
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import select_evidence

MAX_SHOWN_CHARS = 6_000  # of one quotation; only a single enormous line reaches it


def quote(question: str, corpus: Corpus, scope: Scope, encoders: Encoders, max_findings: int) -> Result:
    evidence = select_evidence(Query(question, scope), encoders)
    passages = evidence.passages[:max_findings]
    warnings = [*scope.warnings, *evidence.warnings, *encoders.warnings, *corpus.info.warnings]
    findings = [as_finding(passage, explanation=passage.title) for passage in passages]
    languages = [passage.bundle.document(passage.file).language for passage in passages]
    return quoted(findings, languages, scope.labels, corpus.inventory(), warnings)


def quoted(
    findings: list[Finding], languages: list[str], searched: list[str], inventory: str, warnings: list[str]
) -> Result:
    """The answer that consists of `findings`. With none, it is a refusal."""
    if not findings:
        return refusal(searched, inventory, warnings)
    lead = f"From {', '.join(dict.fromkeys(finding.label for finding in findings))}:"
    numbered = enumerate(zip(findings, languages, strict=True), 1)
    return Result(
        status="answered",
        summary=f"Quoted from {', '.join(finding.citation for finding in findings)}.",
        answer="\n\n".join([escaped(lead), *(quotation(each, f"[{n}]", language) for n, (each, language) in numbered)]),
        packages_searched=searched,
        findings=findings,
        warnings=warnings,
    )


def refusal(searched: list[str], inventory: str, warnings: list[str]) -> Result:
    summary = "I don't know: nothing in the packages searched answers this."
    answer = f"{summary}\n\n{escaped(inventory)}"
    return Result(status="not_found", summary=summary, answer=answer, packages_searched=searched, warnings=warnings)


def quotation(finding: Finding, references: str, language: str = "") -> str:
    text = dedent(finding.snippet)
    if len(text) > MAX_SHOWN_CHARS:
        text = f"{text[:MAX_SHOWN_CHARS]} […]"
    title = HEADING_SEPARATOR.join((finding.symbol or finding.file).split(HEADING_SEPARATOR)[-2:])
    return f"**{escaped(title)}** {references}\n\n{fenced(text, language)}"
