"""Quoting an outside server's hits. With no index to say which words are rare, only the hits themselves are judged."""

from collections.abc import Sequence
from textwrap import dedent

from sempkg_agent.answering.evidence import COVERAGE_WEIGHT, EVERYDAY_BAR, MARGIN
from sempkg_agent.answering.exhibits import Exhibit
from sempkg_agent.answering.markdown import escaped, fenced
from sempkg_agent.answering.quoting import refusal
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.terms import is_stop_word, terms, tokens

CANDIDATES = 10
QUOTATIONS = 3  # they come untrimmed, so fewer fill a screen


def answering(question: str, found: Sequence[Exhibit], encoders: Encoders) -> list[Exhibit]:
    """Those that answer, best first. The bar is the built-in answerer's; a word in no hit counts as unheard of."""
    if not found:
        return []
    texts = [f"{exhibit.title} {exhibit.text}" for exhibit in found]
    asked = set(terms(" ".join(word for word in tokens(question) if not is_stop_word(word)) or question))
    held = [asked.intersection(terms(f"{each.package} {text}")) for each, text in zip(found, texts, strict=True)]
    shares = [len(each) / len(asked) if asked else 0.0 for each in held]
    unheard_of = len(asked.difference(*held)) / (len(asked) or 1)
    reranker = encoders.reranker()
    logits = reranker.scores(question, texts) if reranker else [15 * share - 10 for share in shares]
    if max(logits) + COVERAGE_WEIGHT * (max(shares) - 0.5 - unheard_of) <= EVERYDAY_BAR:
        return []
    ranked = sorted(zip(logits, found, strict=True), key=lambda pair: -pair[0])
    return [exhibit for logit, exhibit in ranked[:QUOTATIONS] if logit > max(logits) - MARGIN]


def quoted(findings: list[Finding], searched: list[str], inventory: str, warnings: list[str]) -> Result:
    if not findings:
        return refusal(searched, inventory, warnings)
    parts = [
        f"**{escaped(f.symbol or f.file)}** [{n}]\n\n{fenced(dedent(f.snippet))}" for n, f in enumerate(findings, 1)
    ]
    return Result(
        status="answered",
        summary=f"Quoted from {', '.join(finding.citation for finding in findings)}.",
        answer="\n\n".join(parts),
        packages_searched=searched,
        findings=findings,
        warnings=warnings,
    )
