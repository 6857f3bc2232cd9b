"""Finding passages by meaning, and merging them with what keywords found."""

import math
from collections import defaultdict
from dataclasses import replace
from heapq import nlargest
from operator import itemgetter

from sempkg_agent.retrieval.bm25 import decayed, prior
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.normalize import plain
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.roles import role_of

DEPTH = 60
TEMPERATURE = 0.2  # a passage whose cosine is this far below the best one's counts for 1/e
SUPPORT_DECAY = 0.85  # as with keywords, a file's passages vouch for each other
FILE_WEIGHT = 0.4


def dense_search(query: Query, encoders: Encoders) -> list[Passage]:
    """From the bundles in scope that have vectors, nearest first, with scores of about 1 and less."""
    if encoders.embedding_model.lower() == OFF:
        return []
    from sempkg_agent.retrieval.vectors import load_vectors, nearest  # numpy is slow to import

    stores = [(index, load_vectors(index, encoders.embedding_model)) for index in query.scope.indexes]
    embedded = [(index, vectors) for index, vectors in stores if vectors is not None]
    if not embedded or not (embedder := encoders.embedder()):
        return []
    (direction,) = embedder.vectors([plain(query.text)])
    near = ((*hit, index) for index, vectors in embedded for hit in nearest(vectors, direction, DEPTH))
    best = nlargest(DEPTH, near, key=itemgetter(0))
    passages = (index.passage(chunk, math.exp((cosine - best[0][0]) / TEMPERATURE)) for cosine, chunk, index in best)
    return [replace(p, score=p.score * prior(query, p.bundle.name, role_of(p.file, p.kind))) for p in passages]


def merged(by_keywords: list[Passage], similar: list[Passage], weight: float) -> list[Passage]:
    """Both lists as one. A passage gains by what its file means, and at `weight` by what it means itself."""
    scores: defaultdict[Passage, float] = defaultdict(float)
    of_files: defaultdict[object, list[float]] = defaultdict(list)
    for passage in by_keywords:
        scores[replace(passage, score=0)] += passage.score / by_keywords[0].score
    for passage in similar:
        scores[replace(passage, score=0)] += weight * passage.score / similar[0].score
        of_files[passage.home].append(passage.score)
    support = {file: sum(decayed(each, SUPPORT_DECAY)) for file, each in of_files.items()}
    unit = FILE_WEIGHT / max(support.values(), default=1)
    return [replace(passage, score=score + unit * support.get(passage.home, 0)) for passage, score in scores.items()]
