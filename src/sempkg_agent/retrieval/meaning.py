"""Finding passages by meaning, and merging them with what keywords found."""

from collections import defaultdict
from dataclasses import replace
from heapq import nlargest

from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranking import prior
from sempkg_agent.retrieval.roles import role_of
from sempkg_agent.retrieval.wording import plain

DEPTH = 40  # of each list, before merging
PRIOR_POWER = 0.25  # cosines lie close together, so a file's prior must weigh less than on keyword scores
MEANING_WEIGHT = 1.0
RANK_OFFSET = 10  # of reciprocal rank fusion: the larger, the more it counts to be on both lists


def by_meaning(query: Query, encoders: Encoders) -> list[Passage]:
    """Best first, from the bundles in scope that have vectors."""
    if encoders.embedding_model.lower() == OFF:
        return []
    from sempkg_agent.retrieval.vectors import load_vectors, nearest  # numpy is slow to import

    stores = [(index, load_vectors(index, encoders.embedding_model)) for index in query.scope.indexes]
    embedded = [(index, vectors) for index, vectors in stores if vectors is not None]
    if not embedded or not (embedder := encoders.embedder()):
        return []
    (direction,) = embedder.vectors([plain(query.text)])
    near = (
        (cosine, chunk, index) for index, vectors in embedded for cosine, chunk in nearest(vectors, direction, DEPTH)
    )
    passages = [index.passage(chunk, cosine) for cosine, chunk, index in nlargest(DEPTH, near, key=lambda hit: hit[0])]
    return sorted(
        passages, key=lambda p: -p.score * prior(query, p.bundle.name, role_of(p.file, p.kind)) ** PRIOR_POWER
    )


def merged(by_keywords: list[Passage], by_meaning: list[Passage]) -> list[Passage]:
    """Both lists as one, best first."""
    scores: defaultdict[Passage, float] = defaultdict(float)
    for passages, weight in ((by_keywords, 1.0), (by_meaning, MEANING_WEIGHT)):
        for rank, passage in enumerate(passages):
            scores[replace(passage, score=0)] += weight / (RANK_OFFSET + rank)
    return sorted((replace(passage, score=score) for passage, score in scores.items()), key=lambda p: -p.score)
