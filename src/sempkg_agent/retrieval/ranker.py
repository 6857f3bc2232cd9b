"""The learned ranker: it scores every candidate by its features, then blends in the reranker's view of the best few."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sempkg_agent.retrieval.candidates import Candidate, gather
from sempkg_agent.retrieval.dense import DenseQuery
from sempkg_agent.retrieval.encoders import Encoders, Reranker
from sempkg_agent.retrieval.features import Features, candidate_features
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.network import Array, network
from sempkg_agent.retrieval.normalize import abridged, as_read
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.terms import terms

KEPT = 12  # enough for an answer and the places that it points to
RERANKED = 3  # the reranker takes most of an answer's time, and more of it ranks no better
REPEAT_SHARE = 0.8  # a passage that has this much of its terms in common with a better one is a copy
# In logits. The training questions are each about one package, and few ask for source code or about a removed name.
NAMED_PACKAGE_BONUS = 2.0
SOURCE_BONUS = 3.0
REMOVAL_BONUS = 3.0


@dataclass(frozen=True)
class Ranking:
    """The best candidates for a question, best first."""

    query: Query
    candidates: list[Candidate]
    features: Features
    scores: Array
    """For each, the logit of its holding the answer."""

    @property
    def passages(self) -> list[Passage]:
        return [
            replace(each.passage, score=score)
            for each, score in zip(self.candidates, self.scores.tolist(), strict=True)
        ]

    def only(self, rows: list[int]) -> Self:
        features = {name: values[rows] for name, values in self.features.items()}
        return replace(
            self, candidates=[self.candidates[row] for row in rows], features=features, scores=self.scores[rows]
        )

    def best_first(self) -> Self:
        return self.only(np.argsort(-self.scores, kind="stable").tolist())


def rank(query: Query, encoders: Encoders, count: int = KEPT) -> Ranking:
    """Return the `count` passages that most likely answer, with whichever encoders there are."""
    dense = DenseQuery.of(query, encoders)
    if not (candidates := gather(query, dense)):
        return Ranking(query, [], {}, np.zeros(0, np.float32))
    features = candidate_features(query, dense, candidates)
    ranking = first_stage(query, candidates, features, count, _penalties(query, candidates, features))
    if reranker := encoders.reranker():
        ranking = blended(with_logits(ranking, reranker))
    return ranking


def _penalties(query: Query, candidates: list[Candidate], features: Features) -> Array:
    """Return what each candidate loses for being outside the package that is named, or the source that is asked for."""
    is_named = np.array([each.passage.bundle.name in query.scope.named for each in candidates])
    is_code = features["role_code"] > 0
    wants_code = query.intent.asks_for_source and is_code.any()
    return np.asarray(NAMED_PACKAGE_BONUS * (is_named.any() & ~is_named) + SOURCE_BONUS * (wants_code & ~is_code))


def first_stage(
    query: Query, candidates: list[Candidate], features: Features, count: int = KEPT, penalties: Array | float = 0.0
) -> Ranking:
    """Score the candidates, and keep the best that are no copies of each other."""
    scores = network("ranker").logits(features) + REMOVAL_BONUS * features["tells_removal"] - penalties
    ranking = Ranking(query, candidates, features, scores.astype(np.float32)).best_first()
    kept: dict[int, tuple[str, set[str]]] = {}
    for row, each in enumerate(ranking.candidates):
        label, held = each.passage.bundle.label, set(terms(each.passage.text))
        if all(label != other or len(held & seen) < REPEAT_SHARE * len(held | seen) for other, seen in kept.values()):
            kept[row] = label, held
        if len(kept) == count:
            break
    return ranking.only(list(kept))


def with_logits(ranking: Ranking, reranker: Reranker) -> Ranking:
    """Add what the reranker makes of the best few as features. The others count as its worst."""
    texts = [as_read(each.passage) for each in ranking.candidates[:RERANKED]]
    read = np.array(reranker.scores(abridged(ranking.query.text), texts), np.float32)
    logits = np.pad(read, (0, len(ranking.scores) - len(read)), constant_values=read.min())
    added = {
        "logit": logits,
        "logit_behind": logits.max() - logits,
        "was_reranked": (np.arange(len(logits)) < len(read)).astype(np.float32),
        "score": ranking.scores,
        "score_behind": ranking.scores[0] - ranking.scores,
    }
    return replace(ranking, features=ranking.features | added)


def blended(ranking: Ranking) -> Ranking:
    return replace(ranking, scores=network("blend").logits(ranking.features)).best_first()
