"""The candidates for a question's answer: the best passages by keywords, and the nearest by vectors."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from sempkg_agent.retrieval.dense import DenseQuery
from sempkg_agent.retrieval.index import BODY, Index, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.roles import Role
from sempkg_agent.retrieval.terms import terms, whole
from sempkg_agent.retrieval.vectors import EMBEDDED_ROLES

MATCHES = 300  # of each index, whose keyword scores are known
BY_KEYWORDS = 30
BY_VECTORS = 40
ON_A_REMOVAL = 6
REMOVAL_WORDS = "removed renamed replaced deprecated dropped"
OF_A_MINOR_ROLE = 3  # so that tests, changelogs and generated files cannot crowd out the rest


@dataclass(frozen=True)
class Candidate:
    index: Index
    chunk: int
    passage: Passage
    bm25: float
    bm25_rank: int


def gather(query: Query, dense: DenseQuery | None) -> list[Candidate]:
    """Return the passages that are worth scoring, each once."""
    matches = _keyword_matches(query)
    ranks = {place: rank for rank, place in enumerate(matches)}
    seen: Counter[int] = Counter()

    def has_room(role: int) -> bool:
        seen[role] += 1
        return role in EMBEDDED_ROLES or seen[role] <= OF_A_MINOR_ROLE

    places = list(islice((place for place, (_, role) in matches.items() if has_room(role)), BY_KEYWORDS))
    places += _removal_notes(query) if query.intent.missing_name else []
    places += [(index, chunk) for _, index, chunk in dense.nearest(BY_VECTORS)] if dense else []
    return [
        Candidate(*place, place[0].passage(place[1], 0), matches.get(place, (0.0,))[0], ranks.get(place, MATCHES))
        for place in dict.fromkeys(places)
    ]


def _removal_notes(query: Query) -> list[tuple[Index, int]]:
    """Return the chunks that most likely tell what became of the name that an error misses."""
    weights = {(BODY, term): 1.0 for term in terms(REMOVAL_WORDS)} | {(BODY, whole(query.intent.missing_name)): 3.0}
    return [
        (index, chunk)
        for index in query.scope.indexes
        for chunk in index.chunks_of(index.matches(weights, ON_A_REMOVAL))
    ]


def _keyword_matches(query: Query) -> dict[tuple[Index, int], tuple[float, Role]]:
    """Return the BM25 score and the role of each matching chunk, best first."""
    found = []
    for index in query.scope.indexes if query.idf else ():
        matches = index.matches(query.weights(index), MATCHES)
        found += [
            (m.score, Role(m.role), index, chunk) for m, chunk in zip(matches, index.chunks_of(matches), strict=True)
        ]
    found.sort(key=itemgetter(0), reverse=True)
    return {(index, chunk): (score, role) for score, role, index, chunk in found[:MATCHES]}
