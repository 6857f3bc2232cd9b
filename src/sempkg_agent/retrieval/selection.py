"""Choosing the passages that answer a question, if any do.

Scores here are in the reranker's logits. docs/ranking.md shows what each rule is worth.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from sempkg_agent.retrieval.bm25 import prior
from sempkg_agent.retrieval.confidence import Doubt, doubts
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.index import Passage
from sempkg_agent.retrieval.question import Query
from sempkg_agent.retrieval.rerank import FOR_PASSAGES, judge
from sempkg_agent.retrieval.roles import role_of
from sempkg_agent.retrieval.snippets import trimmed
from sempkg_agent.retrieval.terms import terms

SNIPPET_CHARS = (750, 550, 400, 400, 400)  # characters for each quotation: together, about one screen
MARGIN = 5.5  # a passage this far behind the best adds nothing
MIN_SHARE_OF_WHOLE = 0.5  # nor does one with less of the question than this, if the best has all of it
KEYWORD_WEIGHT = 2.0  # for each factor of e in the fast tier's score
PRIOR_WEIGHT = 3.0  # to the reranker, a test or a changelog is as good as the thing itself
EXPLANATION_BONUS = 0.5  # prose explains; code mostly mentions
DEFINITION_BONUS = 5.0  # unless the question is where that very symbol is
CODE_BONUS = 8.0  # for holding a code that the question gives: the reranker cannot tell M150 from M15
REPEAT_SHARE = 0.8  # a passage whose terms were nearly all quoted already is a copy

# The reranker learnt from factual questions about prose, and there a low score means no answer. It underrates
# everything else: code, and people describing their own trouble.
FACTUAL_THRESHOLD = -1.5
EVERYDAY_THRESHOLD = -6.0
COVERAGE_WEIGHT = 5.0
LEADERS = 3  # the passages on which answering or refusing is decided

_CODE = re.compile(r"\b[A-Z]{1,5}-?\d+\w*")
_QUESTION_WORD = re.compile(r"\b(?:who|whom|whose|what|when|where|which|why|how)\b", re.IGNORECASE)
_PERSONAL = re.compile(r"\b(?:i|my|me|we|our|how to)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    passages: list[Passage]
    """Best first; none means that the corpus does not answer."""
    warnings: list[str]


def select_evidence(query: Query, encoders: Encoders) -> Selection:
    coverage = cache(partial(_coverage, query))
    judged = [
        (passage, guessed_logit(coverage(passage)) if logit is None else logit)
        for passage, logit in judge(query, FOR_PASSAGES, encoders)
    ]
    ranked = sorted(((score(query, *each), each[0]) for each in judged), key=lambda pair: -pair[0])
    leaders = [passage for _, passage in ranked[:LEADERS]]
    doubted = doubts(query, leaders)
    warnings = [doubt.reason for doubt in doubted if doubt.reason]
    if not leaders or not is_answerable(query, leaders, coverage, max(logit for _, logit in judged), doubted):
        return Selection([], warnings)
    least_coverage = MIN_SHARE_OF_WHOLE if coverage(leaders[0]) == 1 else 0
    close = (p for merit, p in ranked if merit > ranked[0][0] - MARGIN and coverage(p) >= least_coverage)
    chosen = islice(_without_repeats(close), len(SNIPPET_CHARS))
    return Selection([trimmed(passage, query, room) for passage, room in zip(chosen, SNIPPET_CHARS, strict=False)], warnings)


def score(query: Query, passage: Passage, logit: float) -> float:
    explains = passage.kind == "docs" and not query.is_about_code
    defines = query.is_about_code and passage.title.rpartition(".")[2] in query.identifiers
    holds_code = not set(_CODE.findall(query.text)).isdisjoint(_CODE.findall(passage.text))
    return (
        logit
        + KEYWORD_WEIGHT * math.log(passage.score)
        + PRIOR_WEIGHT * math.log(prior(query, passage.bundle.name, role_of(passage.file, passage.kind)))
        + EXPLANATION_BONUS * explains
        + DEFINITION_BONUS * defines
        + CODE_BONUS * holds_code
    )


def is_answerable(
    query: Query, leaders: list[Passage], coverage: Callable[[Passage], float], best_logit: float, doubted: list[Doubt]
) -> bool:
    covered = max(map(coverage, leaders))
    unheard_of = query.share(lambda term: not query.frequency(term))
    support = best_logit + COVERAGE_WEIGHT * (covered - 0.5 - unheard_of)
    is_prose = all(passage.kind == "docs" for passage in leaders) and not query.is_about_code
    is_factual = is_prose and _QUESTION_WORD.search(query.text) and not _PERSONAL.search(query.text)
    return support - max((doubt.weight for doubt in doubted), default=0) > (FACTUAL_THRESHOLD if is_factual else EVERYDAY_THRESHOLD)


def _coverage(query: Query, passage: Passage) -> float:
    return query.share(set(terms(f"{passage.title} {passage.words or passage.text}")).__contains__)


def guessed_logit(coverage: float) -> float:
    """Without a reranker: from -10 for none of the question's terms to 5 for all of them."""
    return 15 * coverage - 10


def _without_repeats(passages: Iterator[Passage]) -> Iterator[Passage]:
    quoted: list[tuple[str, set[str]]] = []
    for passage in passages:
        package, held = passage.bundle.name, set(terms(passage.text))
        if all(
            package != other or len(held & earlier) < REPEAT_SHARE * len(held | earlier) for other, earlier in quoted
        ):
            quoted.append((package, held))
            yield passage
