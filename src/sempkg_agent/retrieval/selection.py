"""The passage picker, for quoted answers, a model's evidence, searches, comparisons and lookups.

Scores here are in the reranker's logits.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from sempkg_agent.retrieval.bm25 import SAME_FILE_DECAY, prior
from sempkg_agent.retrieval.confidence import EVERYDAY_THRESHOLD, is_answerable, penalties, support
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.normalize import as_read
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Question
from sempkg_agent.retrieval.rerank import CandidateConfig, best_first, candidates, rerank
from sempkg_agent.retrieval.roles import role_of
from sempkg_agent.retrieval.scope import Searchable
from sempkg_agent.retrieval.snippets import trimmed
from sempkg_agent.retrieval.terms import is_stop_word, terms

SNIPPET_CHARS = (750, 550, 400, 400, 400)  # characters for each quotation: together, about one screen
MARGIN = 5.5  # a passage this far behind the best adds nothing
MIN_SHARE_OF_WHOLE = 0.5  # nor does one with less of the question than this, if the best has all of it
KEYWORD_WEIGHT = 2.0  # for each factor of e in the fast tier's score
PRIOR_WEIGHT = 3.0  # to the reranker, a test or a changelog is as good as the thing itself
EXPLANATION_BONUS = 0.5  # prose explains; code mostly mentions
DEFINITION_BONUS = 5.0  # unless the question is where that very symbol is
CODE_BONUS = 8.0  # for holding a code that the question gives: the reranker cannot tell M150 from M15
REPEAT_SHARE = 0.8  # a passage whose terms were nearly all quoted already is a copy

MAX_UNTRIMMED = 3  # an MCP server's hits come whole, so fewer fill a screen
MIN_CANDIDATES = 12
RELEVANCE_WEIGHTS = {"docs": 0.1, "code": 0.01, "other": 0.01}  # of a logit in a search; the reranker learnt from prose
PROSE_ALLOWANCE = 1.0  # prose this far behind the best prose keeps its place among the code
LEADERS = 3  # the passages on which answering or refusing is decided

T = TypeVar("T")
_CODE = re.compile(r"\b[A-Z]{1,5}-?\d+\w*")


@dataclass(frozen=True)
class SelectionConfig:
    """What to pick passages for."""

    limit: int
    candidates: CandidateConfig
    must_answer: bool = False
    """Whether to keep only the lines that answer, and so perhaps none. Otherwise the best passages come whole."""


@dataclass(frozen=True)
class Selection:
    passages: list[Passage]
    """Best first. None, where they must answer, means that the corpus does not."""
    warnings: Sequence[str] = ()


FOR_ANSWER = SelectionConfig(len(SNIPPET_CHARS), CandidateConfig(20, 0.9, 0.6), must_answer=True)


def for_search(limit: int) -> SelectionConfig:
    """Return the configuration of deep searches, a model's evidence and lookups, which spread over files."""
    return SelectionConfig(limit, CandidateConfig(max(limit, MIN_CANDIDATES), SAME_FILE_DECAY, 0.0))


def select_passages(question: Question[Index], config: SelectionConfig, encoders: Encoders) -> Selection:
    """Pick the passages for a question: retrieve candidates, rerank them, and keep the best."""
    query = Query(question)
    passages = candidates(query, config.candidates, encoders)
    if config.must_answer:
        return _answering(query, passages, config.limit, encoders)
    if passages and (reranker := encoders.reranker()):
        passages = _rescored(query, passages, rerank(query.text, list(map(as_read, passages)), reranker))
    return Selection(passages[: config.limit])


def select_hits(question: Question[Searchable], hits: Sequence[Evidence], encoders: Encoders) -> list[Evidence]:
    """Pick those of an MCP server's hits that answer. With no index, a term that no hit holds counts as unseen."""
    if not hits:
        return []
    texts = [f"{hit.title} {hit.text}" for hit in hits]
    asked = set(terms(" ".join(word for word in question.words if not is_stop_word(word)) or question.text))
    held = [asked.intersection(terms(f"{hit.package} {text}")) for hit, text in zip(hits, texts, strict=True)]
    coverages = [len(each) / (len(asked) or 1) for each in held]
    logits = relevance(question.text, texts, coverages, encoders)
    if support(max(logits), max(coverages), len(asked.difference(*held)) / (len(asked) or 1)) <= EVERYDAY_THRESHOLD:
        return []
    return near_best(hits, logits, MARGIN)[:MAX_UNTRIMMED]


def relevance(question: str, texts: Sequence[str], coverages: Iterable[float], encoders: Encoders) -> list[float]:
    """Return each text's logit. Without a reranker it is -10 for none of the question's terms, up to 5 for all."""
    if texts and (reranker := encoders.reranker()):
        return rerank(question, texts, reranker)
    return [15 * coverage - 10 for coverage in coverages]


def near_best(items: Sequence[T], scores: Sequence[float], margin: float) -> list[T]:
    """Return the items that score within `margin` of the best, best first."""
    ranked = sorted(zip(scores, items, strict=True), key=lambda pair: -pair[0])
    return [item for points, item in ranked if points > ranked[0][0] - margin]


def _answering(query: Query, passages: list[Passage], limit: int, encoders: Encoders) -> Selection:
    coverage = {passage: _coverage(query, passage) for passage in passages}
    logits = relevance(query.text, list(map(as_read, passages)), map(coverage.__getitem__, passages), encoders)
    scores = [_score(query, *each) for each in zip(passages, logits, strict=True)]
    leaders = near_best(passages, scores, math.inf)[:LEADERS]
    found = penalties(query, leaders)
    warnings = [penalty.reason for penalty in found if penalty.reason]
    if not leaders or not is_answerable(query, leaders, max(map(coverage.__getitem__, leaders)), max(logits), found):
        return Selection([], warnings)
    least_coverage = MIN_SHARE_OF_WHOLE if coverage[leaders[0]] == 1 else 0
    close = (passage for passage in near_best(passages, scores, MARGIN) if coverage[passage] >= least_coverage)
    chosen = zip(islice(_without_repeats(close), limit), SNIPPET_CHARS, strict=False)
    return Selection([trimmed(passage, query, room) for passage, room in chosen], warnings)


def _rescored(query: Query, passages: list[Passage], logits: list[float]) -> list[Passage]:
    """Blend in the logits. Prose always gets higher ones than code, so each passage is measured against its kind."""
    rescored = []
    for kind, weight in RELEVANCE_WEIGHTS.items():
        alike = [(passage, logit) for passage, logit in zip(passages, logits, strict=True) if passage.kind == kind]
        best = max((logit for _, logit in alike), default=0.0)
        best -= PROSE_ALLOWANCE * (kind == "docs" and not query.intent.is_about_code)
        rescored += [replace(p, score=p.score * math.exp(weight * (logit - best))) for p, logit in alike]
    return best_first(rescored)


def _score(query: Query, passage: Passage, logit: float) -> float:
    explains = passage.kind == "docs" and not query.intent.is_about_code
    defines = query.intent.is_about_code and passage.title.rpartition(".")[2] in query.identifiers
    holds_code = not set(_CODE.findall(query.text)).isdisjoint(_CODE.findall(passage.text))
    return (
        logit
        + KEYWORD_WEIGHT * math.log(passage.score)
        + PRIOR_WEIGHT * math.log(prior(query, passage.bundle.name, role_of(passage.file, passage.kind)))
        + EXPLANATION_BONUS * explains
        + DEFINITION_BONUS * defines
        + CODE_BONUS * holds_code
    )


def _coverage(query: Query, passage: Passage) -> float:
    return query.share(set(terms(f"{passage.title} {passage.words or passage.text}")).__contains__)


def _without_repeats(passages: Iterator[Passage]) -> Iterator[Passage]:
    quoted: list[tuple[str, set[str]]] = []
    for passage in passages:
        package, held = passage.bundle.name, set(terms(passage.text))
        if all(
            package != other or len(held & earlier) < REPEAT_SHARE * len(held | earlier) for other, earlier in quoted
        ):
            quoted.append((package, held))
            yield passage
