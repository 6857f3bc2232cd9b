"""Passages as the contract shows them."""

from typing import Any

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.texts import is_own_text
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import Excerpt, Hit
from sempkg_agent.retrieval.index import Passage


def as_hit(passage: Passage) -> Hit:
    return Hit(**_place(passage), snippet=passage.text, score=round(passage.score, 4))


def as_finding(passage: Passage, explanation: str = "") -> Finding:
    """Its snippet is read from the bundle itself, whatever the passage's text says."""
    document = passage.bundle.document(passage.file)
    return Finding(
        **_place(passage),
        snippet=document.excerpt(passage.start, passage.end),
        explanation=explanation,
        digest=passage.bundle.digest,
        check="exact" if is_own_text(document, passage.start, passage.end) else "seen",
        verified=True,
    )


def excerpt_of(bundle: Bundle, document: Document, start: int, end: int, title: str | None = None) -> Excerpt:
    passage = Passage(bundle, document.path, start, end, document.kind, title or "", document.excerpt(start, end), 0.0)
    return Excerpt(**_place(passage), snippet=passage.text)


def _place(passage: Passage) -> dict[str, Any]:
    return {
        "package": passage.bundle.name,
        "version": passage.bundle.version,
        "file": passage.file,
        "start_line": passage.start,
        "end_line": passage.end,
        "kind": passage.kind,
        "symbol": passage.title or None,
        "url": passage.bundle.link(passage.file, passage.start, passage.end),
        "locator": passage.bundle.texts.locator(passage.file, passage.start),
    }
