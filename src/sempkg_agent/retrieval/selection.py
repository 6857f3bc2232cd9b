"""The passage picker, for quoted answers, a model's evidence, searches, comparisons and lookups.

Its parts that need numpy are imported on first use, which keeps them out of the program's start.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeVar

from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.includes import included
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.normalize import abridged
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Question
from sempkg_agent.retrieval.scope import Searchable
from sempkg_agent.retrieval.snippets import quotations, trimmed
from sempkg_agent.retrieval.spelling import corrected
from sempkg_agent.retrieval.terms import english, is_stop_word, terms

if TYPE_CHECKING:
    from sempkg_agent.retrieval.ranker import Ranking

MAX_RELATED = 5
FURTHER_PLACES = 3
INCLUDED_CHARS = 900
SHOWN_LEAD = 1.5  # in logits. With a shown passage this far ahead of them, new ones seldom answer a follow-up
_SHOWN_BEFORE = "The passage that matches best was in the last answer. It comes first here, and then the new ones."

# For the hits of an MCP server, of which no index knows anything. Scores are in the reranker's logits.
MAX_HITS = 3  # they come whole, so few fill a screen
HIT_MARGIN = 5.5  # a hit this far behind the best adds nothing
HIT_THRESHOLD = -6.0
COVERAGE_WEIGHT = 5.0

T = TypeVar("T")


@dataclass(frozen=True)
class SelectionConfig:
    """What to pick passages for."""

    purpose: Literal["answer", "evidence", "search"]
    """An `answer` is cut to the lines that matter, or refused. `evidence` is the same passages, whole, for a model to
    judge. A `search` spreads over files."""
    limit: int


@dataclass(frozen=True)
class Selection:
    passages: list[Passage]
    """Best first. For an answer, none means that it is refused."""
    warnings: Sequence[str] = ()
    related: Sequence[Passage] = ()
    """The nearest passages of a refused answer, or further ones of a given answer."""
    confidence: float | None = None


FOR_ANSWER = SelectionConfig("answer", MAX_RELATED + FURTHER_PLACES)


def for_evidence(limit: int) -> SelectionConfig:
    return SelectionConfig("evidence", limit)


def for_search(limit: int) -> SelectionConfig:
    return SelectionConfig("search", limit)


def select_passages(question: Question[Index], config: SelectionConfig, encoders: Encoders) -> Selection:
    """Pick the passages for a question: retrieve candidates, rank them, and keep the best."""
    from sempkg_agent.retrieval.deep_search import deep_search
    from sempkg_agent.retrieval.ranker import KEPT, rank

    query, warnings = corrected(Query(question))
    if config.purpose == "search":
        return Selection(deep_search(query, config.limit, encoders), warnings)
    if config.purpose == "evidence":
        passages = rank(query, encoders, max(config.limit, KEPT)).passages
        return Selection(_with_includes(passages, query)[: config.limit], warnings)
    answer = _answer(rank(query, encoders), config.limit, encoders)
    return replace(answer, warnings=[*warnings, *answer.warnings])


def _with_includes(passages: list[Passage], query: Query) -> list[Passage]:
    """Follow each passage with what its first directive stands for: a manual's example is often in another file."""
    kept: list[Passage] = []
    for passage in passages:
        for each in (passage, *(trimmed(target, query, INCLUDED_CHARS) for target in islice(included(passage), 1))):
            if not any(other.overlaps(each) and other.start <= each.start <= each.end <= other.end for other in kept):
                kept.append(each)
    return kept


def _answer(ranking: "Ranking", limit: int, encoders: Encoders) -> Selection:
    """Quote the best passages, or refuse. A follow-up passes over what was shown, unless there is nothing else."""
    from sempkg_agent.retrieval.confidence import assess

    query, shown, best = ranking.query, ranking.query.question.shown, ranking.passages[:1]
    unshown = [row for row, each in enumerate(ranking.passages) if quotations([each], query, shown)] if shown else []
    ranking, shown = (ranking.only(unshown), shown) if unshown else (ranking, ())
    passages = ranking.passages[:limit]
    verdict, quoted = assess(ranking, encoders), quotations(passages, query, shown)
    if unshown and best[0].score > passages[0].score + SHOWN_LEAD:
        return Selection([], [_SHOWN_BEFORE, *verdict.warnings], [*quotations(best, query), *quoted][:MAX_RELATED])
    if verdict.is_answerable:
        further = [passage for passage in passages if not any(map(passage.overlaps, quoted))]
        return Selection(quoted, verdict.warnings, further[:FURTHER_PLACES], verdict.confidence)
    return Selection([], verdict.warnings, quoted if verdict.is_on_topic else [], verdict.confidence)


def warm_up(encoders: Encoders) -> None:
    """Load what the first question would otherwise wait for."""
    encoders.reranker()
    encoders.question_encoder()
    english()


def select_hits(question: Question[Searchable], hits: Sequence[Evidence], encoders: Encoders) -> list[Evidence]:
    """Pick those of an MCP server's hits that answer, going by the reranker and by the terms that they hold."""
    if not hits:
        return []
    texts = [f"{hit.title} {hit.text}" for hit in hits]
    asked = set(terms(" ".join(word for word in question.words if not is_stop_word(word)) or question.text))
    held = [asked.intersection(terms(f"{hit.package} {text}")) for hit, text in zip(hits, texts, strict=True)]
    coverages = [len(each) / (len(asked) or 1) for each in held]
    unseen = len(asked.difference(*held)) / (len(asked) or 1)
    logits = relevance(question.text, texts, coverages, encoders)
    if max(logits) + COVERAGE_WEIGHT * (max(coverages) - 0.5 - unseen) <= HIT_THRESHOLD:
        return []
    return near_best(hits, logits, HIT_MARGIN)[:MAX_HITS]


def relevance(question: str, texts: Sequence[str], coverages: Iterable[float], encoders: Encoders) -> list[float]:
    """Return each text's logit. Without a reranker it is -10 for none of the question's terms, up to 5 for all."""
    if texts and (reranker := encoders.reranker()):
        return reranker.scores(abridged(question), texts)
    return [15 * coverage - 10 for coverage in coverages]


def near_best(items: Sequence[T], scores: Sequence[float], margin: float) -> list[T]:
    """Return the items that score within `margin` of the best, best first."""
    ranked = sorted(zip(scores, items, strict=True), key=lambda pair: -pair[0])
    return [item for points, item in ranked if points > ranked[0][0] - margin]
