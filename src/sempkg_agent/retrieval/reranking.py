"""The deep tier: the fast tier's best passages, read again by a cross-encoder."""

from dataclasses import replace

from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranking import search

POOL = 20
KEYWORD_WEIGHT = 10.0


def deep_search(query: Query, limit: int, encoders: Encoders) -> list[Passage]:
    passages = search(query, max(limit, POOL))
    reranker = encoders.reranker()
    if not (reranker and passages):
        return passages[:limit]
    logits = reranker.scores(query.text, [as_read(passage) for passage in passages])
    best = passages[0].score
    rescored = [
        replace(p, score=logit + KEYWORD_WEIGHT * p.score / best) for p, logit in zip(passages, logits, strict=True)
    ]
    return sorted(rescored, key=lambda passage: -passage.score)[:limit]


def as_read(passage: Passage) -> str:
    return f"{passage.title or passage.file}: {passage.text}"
