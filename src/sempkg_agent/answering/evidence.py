"""Choosing the passages that answer a question, if any do."""

from dataclasses import dataclass, field

from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.reranking import deep_search
from sempkg_agent.retrieval.terms import terms

MAX_PASSAGES = 3
MIN_COVERAGE = 0.3


@dataclass(frozen=True)
class Evidence:
    passages: list[Passage]
    """Best first; none means that the corpus does not answer."""
    warnings: list[str] = field(default_factory=list)


def select_evidence(query: Query, encoders: Encoders) -> Evidence:
    passages = deep_search(query, MAX_PASSAGES, encoders)
    return Evidence([passage for passage in passages if _coverage(query, passage) >= MIN_COVERAGE])


def _coverage(query: Query, passage: Passage) -> float:
    """The share of the question's terms, by rarity, that stand in `passage`."""
    held = set(terms(f"{passage.title} {passage.text}"))
    return sum(rarity for term, rarity in query.rarity.items() if term in held) / (sum(query.rarity.values()) or 1)
