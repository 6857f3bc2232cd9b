"""How likely the best passages are to answer a question, and so whether it is answered or refused."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sempkg_agent.bundles.names import normal_name, parse_version
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import PATH
from sempkg_agent.retrieval.network import network, probability
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranker import Ranking
from sempkg_agent.retrieval.terms import looks_like_code, segments, terms, whole
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL

ANSWER_THRESHOLD = 0.57
ON_TOPIC_THRESHOLD = 0.8
LEADERS = 3
MAX_WARNINGS = 3

# The ranker's features that are passed on: the highest among the leaders, and those of the first.
_OF_THE_BEST = (
    *("coverage", "known_coverage", "bm25_per_weight", "phrases", "title_coverage", "heading_asked"),
    *("longest_phrase", "latest_coverage", "holds_rarest"),
)
_OF_THE_FIRST = (
    *("role_docs", "lacks_code", "prose_share", "is_named", "holds_names", "bm25", "has_vectors", "maxsim"),
    *("maxsim_behind", "shared_identifier", "is_about_code", "names_code", "is_error", "misses_name"),
    *("is_follow_up", "tells_removal", "question_terms", "unseen_share", "corpus_size", "docs_share"),
)
_OTHER_LANGUAGE = "The packages are not written in this question's language"
_ASK_IN_ENGLISH = f"{_OTHER_LANGUAGE}. Ask in theirs, which is mostly English."
_NOT_JUDGED = f"{_OTHER_LANGUAGE}, so passages were found by meaning, and whether they answer cannot be judged."
_ABOUT_A_RELEASE = re.compile(
    r"\b(?:(?:is|s) new|new (?:in|features?)|changed|changes|removed|dropped|deprecat\w+|added|introduc\w+|releas\w+"
    r"|will)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Assessment:
    confidence: float | None
    """The chance that the best passages answer the question, where it can be estimated."""
    is_on_topic: bool
    warnings: list[str]

    @property
    def is_answerable(self) -> bool:
        """Whether to claim an answer. If not, the question is refused."""
        return (self.confidence or 0) >= ANSWER_THRESHOLD


def assess(ranking: Ranking, encoders: Encoders) -> Assessment:
    """Judge a ranking. The scores of other models than the default ones have unknown scales, and are left out."""
    query = ranking.query
    unknown = [f"Nothing that was searched mentions {name}." for name in _unknown_names(query)][:MAX_WARNINGS]
    if query.is_foreign and query.scope.indexes:
        encoder = encoders.question_encoder() if any(ranking.features.get("has_vectors", ())) else None
        is_understood = bool(encoder and encoder.usage.is_multilingual)
        return Assessment(None, is_understood, [_NOT_JUDGED if is_understood else _ASK_IN_ENGLISH])
    if (obstacles := list(_later_releases(query))) or not ranking.candidates or _lacks_its_package(ranking):
        return Assessment(0.0, False, [*obstacles, *unknown])
    found = signals(
        ranking,
        trust_reranker=encoders.rerank_model == DEFAULT_RERANK_MODEL,
        trust_embedder=encoders.embedding_model == DEFAULT_EMBEDDING_MODEL,
    )
    confidence, on_topic = (float(probability(network(name).logits(found))) for name in ("confidence", "on_topic"))
    return Assessment(confidence, on_topic >= ON_TOPIC_THRESHOLD, unknown)


def signals(ranking: Ranking, *, trust_reranker: bool, trust_embedder: bool) -> dict[str, float]:
    """Describe a whole ranking: how good its best passages are, and what the question names that they lack."""
    query, features, scores = ranking.query, ranking.features, ranking.scores
    has_logits = trust_reranker and "logit" in features
    has_cosines = trust_embedder and bool(features["has_vectors"][0])
    logits = features["logit"] if has_logits else np.zeros(1)
    unknown, words = list(_unknown_names(query)), len(query.words) or 1
    held = set(terms(" ".join(f"{p.file} {p.title} {p.text}" for p in ranking.passages[:LEADERS])))
    absent = [word for word in query.words if _is_name(word, query) and not held.issuperset(_parts(word))]
    found = {
        "score": scores[0],
        "leaders_score": scores[:LEADERS].mean(),
        "total_score": np.logaddexp.reduce(scores[: 2 * LEADERS]),
        "margin": scores[0] - scores[: 2 * LEADERS].min(),
        **{f"best_{name}": features[name][:LEADERS].max() for name in _OF_THE_BEST},
        **{name: features[name][0] for name in _OF_THE_FIRST},
        "is_add_on_unknown": any(_is_add_on(name, query) for name in unknown),
        "unknown_constants": any(name.isupper() for name in unknown),
        "is_personal": any(word.lower() in ("i", "my", "our", "we") for word in query.question.words),
        "leaders_coverage": query.share(held.__contains__),
        "unknown_names": min(len(unknown), 2),
        "unknown_name_share": len(unknown) / words,
        "unknown_name_is_called": any(f"{name}(" in query.text or f"`{name}" in query.text for name in unknown),
        "absent_name_share": len(absent) / words,
        "question_words": math.log(len(query.question.words) or 1),
        "has_logits": has_logits,
        "logit": logits[0],
        "best_logit": logits.max(),
        "leaders_logit": logits[:LEADERS].mean(),
        "prose_logit": logits.max() * features["prose_share"][0] * features["docs_share"][0] ** 4,  # what it knows best
        "has_cosines": has_cosines,
        **{name: has_cosines * features[name][0] for name in ("raw_maxsim", "raw_cosine", "raw_weakest")},
        "best_raw_maxsim": has_cosines * features["raw_maxsim"].max(),
        "best_raw_cosine": has_cosines * features["raw_cosine"].max(),
    }
    return {name: float(value) for name, value in found.items()}


def _unknown_names(query: Query) -> Iterator[str]:
    """Yield the identifiers of the question that the corpus has never seen. They may be invented, or the asker's."""
    packages = query.scope.packages
    for word in dict.fromkeys(query.words):
        parts = [part for part in _parts(word) if part not in packages]
        is_known = all(query.frequency(part) or query.frequency(part, PATH) for part in parts)
        if (_is_add_on(word, query) or looks_like_code(word)) and normal_name(word) not in packages and not is_known:
            yield word


def _is_add_on(word: str, query: Query) -> bool:
    return any(normal_name(word).startswith(f"{package}-") for package in query.scope.packages)


def _is_name(word: str, query: Query) -> bool:
    return looks_like_code(word) or (word[0].isupper() and not query.text.startswith(word))


def _parts(word: str) -> list[str]:
    return [term for part in segments(word) if len(part) > 1 and (term := whole(part))]


def _lacks_its_package(ranking: Ranking) -> bool:
    """Whether the question names a package that is not installed, and of which the best passage does not speak."""
    best = ranking.candidates[0].passage
    return not set(terms(f"{best.title} {best.text}")).issuperset(map(whole, ranking.query.scope.absent_packages))


def _later_releases(query: Query) -> Iterator[str]:
    """Yield why the question cannot be answered, if it asks what a later release than the installed one brings."""
    installed = {index.bundle.name: parse_version(index.bundle.version) for index in query.scope.indexes}
    for name, release in query.scope.absent_releases:
        asked, have = parse_version(release.removesuffix(".x")), installed[name]
        if asked and have and asked > have and _ABOUT_A_RELEASE.search(query.text):
            yield f"What {name} {release} brings cannot be read from an earlier release."
