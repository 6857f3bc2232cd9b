"""Gathering candidates by keywords and by vectors, and scoring them with the reranker."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sempkg_agent.retrieval.bm25 import search
from sempkg_agent.retrieval.dense import DEPTH, dense_search, merged
from sempkg_agent.retrieval.encoders import Encoders, Reranker
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.normalize import plain
from sempkg_agent.retrieval.query import Query

MAX_QUESTION_CHARS = 500  # of a longer one the end is kept too, since that is where a traceback names its error


@dataclass(frozen=True)
class CandidateConfig:
    """Which passages the reranker reads."""

    size: int
    same_file_decay: float
    dense_weight: float


def candidates(query: Query, config: CandidateConfig, encoders: Encoders) -> list[Passage]:
    """Return the most promising passages, best first."""
    if not (similar := dense_search(query, encoders)):
        return search(query, config.size, decay=config.same_file_decay)
    seen: Counter[object] = Counter()
    spread = []
    for passage in best_first(merged(search(query, config.size + DEPTH, decay=1), similar, config.dense_weight)):
        spread.append(replace(passage, score=passage.score * config.same_file_decay ** seen[passage.home]))
        seen[passage.home] += 1
    return best_first(spread)[: config.size]


def rerank(question: str, texts: Sequence[str], reranker: Reranker) -> list[float]:
    """Return the reranker's logit for each text."""
    question, half = plain(question), MAX_QUESTION_CHARS // 2
    if len(question) > MAX_QUESTION_CHARS:
        question = f"{question[:half]} {question[-half:]}"
    return reranker.scores(question, texts)


def best_first(passages: Iterable[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: -passage.score)
