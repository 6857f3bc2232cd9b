"""The deep tier: the best passages by keywords and by meaning, read again by a cross-encoder.

docs/ranking.md shows what each weight is worth.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sempkg_agent.retrieval.bm25 import SAME_FILE_DECAY, search
from sempkg_agent.retrieval.dense import DEPTH, dense_search, merged
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.normalize import as_read, plain
from sempkg_agent.retrieval.question import Query

MAX_QUESTION_CHARS = 500  # of a longer one the end is kept too, since that is where a traceback names its error
RELEVANCE_WEIGHTS = {"docs": 0.1, "code": 0.01, "other": 0.01}  # for each logit; the reranker learnt from prose
PROSE_ALLOWANCE = 1.0  # prose this far behind the best prose keeps its place among the code


@dataclass(frozen=True)
class CandidateConfig:
    """Which passages the reranker reads."""

    size: int
    same_file_decay: float
    dense_weight: float


FOR_FILES = CandidateConfig(size=12, same_file_decay=SAME_FILE_DECAY, dense_weight=0.0)
FOR_PASSAGES = CandidateConfig(size=20, same_file_decay=0.9, dense_weight=0.6)


def deep_search(query: Query, limit: int, encoders: Encoders) -> list[Passage]:
    """The best passages, spread over files as in the fast tier."""
    judged = rerank(query, replace(FOR_FILES, size=max(limit, FOR_FILES.size)), encoders)
    if any(logit is None for _, logit in judged):
        return [passage for passage, _ in judged[:limit]]
    rescored = []
    for kind, weight in RELEVANCE_WEIGHTS.items():
        # Prose always gets higher logits than code, so each passage is measured against its own kind.
        alike = [(passage, logit or 0.0) for passage, logit in judged if passage.kind == kind]
        best = max((logit for _, logit in alike), default=0.0)
        best -= PROSE_ALLOWANCE * (kind == "docs" and not query.is_about_code)
        rescored += [replace(p, score=p.score * math.exp(weight * (logit - best))) for p, logit in alike]
    return _best_first(rescored)[:limit]


def rerank(query: Query, config: CandidateConfig, encoders: Encoders) -> list[tuple[Passage, float | None]]:
    """The most promising passages, each with the reranker's logit if there is a reranker."""
    passages = _gather(query, config, encoders)
    reranker = encoders.reranker() if passages else None
    if reranker is None:
        return [(passage, None) for passage in passages]
    question, half = plain(query.text), MAX_QUESTION_CHARS // 2
    if len(question) > MAX_QUESTION_CHARS:
        question = f"{question[:half]} {question[-half:]}"
    return list(zip(passages, reranker.scores(question, list(map(as_read, passages))), strict=True))


def _gather(query: Query, config: CandidateConfig, encoders: Encoders) -> list[Passage]:
    if not (similar := dense_search(query, encoders)):
        return search(query, config.size, decay=config.same_file_decay)
    seen: Counter[object] = Counter()
    spread = []
    for passage in _best_first(merged(search(query, config.size + DEPTH, decay=1), similar, config.dense_weight)):
        spread.append(replace(passage, score=passage.score * config.same_file_decay ** seen[passage.home]))
        seen[passage.home] += 1
    return _best_first(spread)[: config.size]


def _best_first(passages: Iterable[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: -passage.score)
