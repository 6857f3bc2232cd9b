"""The deep tier: the fast tier's best passages, read again by a cross-encoder."""

import math
from collections import Counter
from dataclasses import replace

from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.meaning import DEPTH, by_meaning, merged
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranking import SAME_FILE_DECAY, search
from sempkg_agent.retrieval.wording import as_read, plain

POOL = 20
POOL_DECAY = 0.9  # the reranker should see several passages of a promising file
MAX_QUESTION_CHARS = 500  # of a long question the end is kept too, since that is where a traceback names its error

RELEVANCE_WEIGHT = 0.1  # for finding files, keywords know more than the reranker does


def deep_search(query: Query, limit: int, encoders: Encoders) -> list[Passage]:
    """The best passages, spread over files as in the fast tier."""
    judged = judge(query, max(limit, POOL), encoders)
    scored = [replace(p, score=p.score * math.exp(RELEVANCE_WEIGHT * (logit or 0))) for p, logit in judged]
    seen: Counter[tuple[str, str]] = Counter()
    spread = []
    for passage in sorted(scored, key=lambda passage: -passage.score):
        file = passage.bundle.label, passage.file
        spread.append(replace(passage, score=passage.score * (SAME_FILE_DECAY / POOL_DECAY) ** seen[file]))
        seen[file] += 1
    return sorted(spread, key=lambda passage: -passage.score)[:limit]


def judge(query: Query, count: int, encoders: Encoders) -> list[tuple[Passage, float | None]]:
    """The `count` most promising passages, each with the reranker's logit if there is a reranker."""
    if similar := by_meaning(query, encoders):
        passages = merged(search(query, max(count, DEPTH), decay=POOL_DECAY), similar)[:count]
    else:
        passages = search(query, count, decay=POOL_DECAY)
    reranker = encoders.reranker() if passages else None
    if reranker is None:
        return [(passage, None) for passage in passages]
    question, half = plain(query.text), MAX_QUESTION_CHARS // 2
    if len(question) > MAX_QUESTION_CHARS:
        question = f"{question[:half]} {question[-half:]}"
    return list(zip(passages, reranker.scores(question, list(map(as_read, passages))), strict=True))
