"""The deep search: keywords and vectors merged, spread over files, and adjusted by the reranker.

A search wants each relevant file once, where an answer wants the best lines. So it builds on the fast tier's scores,
not on the learned ranker's. docs/design/ranking.md describes the weights.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sempkg_agent.retrieval.bm25 import SAME_FILE_DECAY, decayed, prior, search
from sempkg_agent.retrieval.dense import DenseQuery
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.normalize import abridged, as_read
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.roles import role_of

MIN_CANDIDATES = 12
DEPTH = 60
TEMPERATURE = 0.2  # a passage whose cosine is this far below the best one's counts for 1/e
SUPPORT_DECAY = 0.85  # as with keywords, a file's passages vouch for each other
FILE_WEIGHT = 0.4
LOGIT_WEIGHTS = {"docs": 0.1, "code": 0.01, "other": 0.01}  # the reranker learnt from prose
PROSE_ALLOWANCE = 1.0  # prose this far behind the best prose keeps its place among the code


def deep_search(query: Query, limit: int, encoders: Encoders) -> list[Passage]:
    """Return the best passages in the query's scope, with whichever encoders there are."""
    size = max(limit, MIN_CANDIDATES)
    if (dense := DenseQuery.of(query, encoders)) and (similar := _similar(query, dense)):
        passages = _spread(_merged(search(query, size + DEPTH, decay=1), similar))[:size]
    else:
        passages = search(query, size)
    if passages and (reranker := encoders.reranker()):
        passages = _rescored(query, passages, reranker.scores(abridged(query.text), list(map(as_read, passages))))
    return passages[:limit]


def _similar(query: Query, dense: DenseQuery) -> list[Passage]:
    """Return the nearest passages, with scores of about 1 and less."""
    near = dense.nearest(DEPTH)
    passages = (index.passage(chunk, math.exp((cosine - near[0][0]) / TEMPERATURE)) for cosine, index, chunk in near)
    return [replace(p, score=p.score * prior(query, p.bundle.name, role_of(p.file, p.kind))) for p in passages]


def _merged(by_keywords: list[Passage], similar: list[Passage]) -> list[Passage]:
    """Return both lists as one, in which a passage gains by how near its file is."""
    scores = {replace(passage, score=0): passage.score / by_keywords[0].score for passage in by_keywords}
    of_files: defaultdict[object, list[float]] = defaultdict(list)
    for passage in similar:
        scores.setdefault(replace(passage, score=0), 0)
        of_files[passage.home].append(passage.score)
    support = {file: sum(decayed(each, SUPPORT_DECAY)) for file, each in of_files.items()}
    unit = FILE_WEIGHT / max(support.values())
    return _best_first(replace(p, score=score + unit * support.get(p.home, 0)) for p, score in scores.items())


def _spread(passages: list[Passage]) -> list[Passage]:
    seen: Counter[object] = Counter()
    spread = []
    for passage in passages:
        spread.append(replace(passage, score=passage.score * SAME_FILE_DECAY ** seen[passage.home]))
        seen[passage.home] += 1
    return _best_first(spread)


def _rescored(query: Query, passages: list[Passage], logits: list[float]) -> list[Passage]:
    """Blend in the logits. Prose always gets higher ones than code, so each passage is measured against its kind."""
    rescored = []
    for kind, weight in LOGIT_WEIGHTS.items():
        alike = [(passage, logit) for passage, logit in zip(passages, logits, strict=True) if passage.kind == kind]
        best = max((logit for _, logit in alike), default=0.0)
        best -= PROSE_ALLOWANCE * (kind == "docs" and not query.intent.is_about_code)
        rescored += [replace(p, score=p.score * math.exp(weight * (logit - best))) for p, logit in alike]
    return _best_first(rescored)


def _best_first(passages: Iterable[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: -passage.score)
