"""Deciding whether to answer or to refuse.

A reranker cannot tell a setting that exists from a similar one that does not. The index can: it never saw the second.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sempkg_agent.bundles.names import normal_name, parse_version
from sempkg_agent.retrieval.index import PATH, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, segments, terms, tokens, whole

# What each penalty takes off the reranker's logit.
DECISIVE = math.inf
UNKNOWN_NAME = 3.5  # it may be a misspelling, or the user's own
ABSENT_NAME = 3.0  # the corpus knows it, but the best passages do not
QUOTED = -8.0  # the opposite of a penalty

QUOTED_WORDS = 4  # so many words in a row, shared with a passage, are a message that the user pasted

# The reranker learnt from factual questions about prose, and there a low score means no answer. It underrates
# everything else: code, and people describing their own trouble.
FACTUAL_THRESHOLD = -1.5
EVERYDAY_THRESHOLD = -6.0
COVERAGE_WEIGHT = 5.0

_QUESTION_WORD = re.compile(r"\b(?:who|whom|whose|what|when|where|which|why|how)\b", re.IGNORECASE)
_PERSONAL = re.compile(r"\b(?:i|my|me|we|our|how to)\b", re.IGNORECASE)
_ABOUT_A_RELEASE = re.compile(
    r"\b(?:new|chang\w+|remov\w+|dropp\w+|deprecat\w+|added|introduc\w+|releas\w+|came|com(?:es?|ing)|will)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Penalty:
    weight: float
    reason: str | None = None
    """For the user, if it is worth telling."""


def is_answerable(
    query: Query, leaders: Sequence[Passage], coverage: float, best_logit: float, found: Sequence[Penalty]
) -> bool:
    """Decide whether the best passages answer the question. If not, it is refused."""
    unseen = query.share(lambda term: not query.frequency(term))
    is_prose = all(passage.kind == "docs" for passage in leaders) and not query.intent.is_about_code
    is_factual = is_prose and _QUESTION_WORD.search(query.text) and not _PERSONAL.search(query.text)
    penalty = max((each.weight for each in found), default=0)
    return support(best_logit, coverage, unseen) - penalty > (FACTUAL_THRESHOLD if is_factual else EVERYDAY_THRESHOLD)


def support(best_logit: float, coverage: float, unseen: float) -> float:
    """Return the best logit, corrected by the shares of the question that were found and that are unknown."""
    return best_logit + COVERAGE_WEIGHT * (coverage - 0.5 - unseen)


def penalties(query: Query, leaders: Sequence[Passage]) -> list[Penalty]:
    """What the question names that the scope, or its best passages, lack."""
    found = list(_later_releases(query))
    if any(_is_quoted(query, passage) for passage in leaders):
        return found or [Penalty(QUOTED)]
    is_pasted = "\n" in query.text
    return found if is_pasted else [*found, *_missing_names(query, leaders)]  # pasted text is full of the user's names


def _later_releases(query: Query) -> Iterator[Penalty]:
    installed = {index.bundle.name: parse_version(index.bundle.version) for index in query.scope.indexes}
    for name, release in query.scope.absent_releases:
        asked, have = parse_version(release.removesuffix(".x")), installed[name]
        if asked and have and asked > have and _ABOUT_A_RELEASE.search(query.text):
            yield Penalty(DECISIVE, f"What {name} {release} brings cannot be read from an earlier release.")


def _missing_names(query: Query, leaders: Sequence[Passage]) -> Iterator[Penalty]:
    packages = {index.bundle.name for index in query.scope.indexes}
    held = set(terms(" ".join(f"{passage.file} {passage.title} {passage.text}" for passage in leaders)))
    for word in dict.fromkeys(query.words):
        is_add_on = "-" in word and any(normal_name(word).startswith(f"{package}-") for package in packages)
        is_name = is_add_on or looks_like_code(word) or _is_proper_noun(word, query.text)
        if not is_name or normal_name(word) in packages:
            continue
        parts = terms(word) if is_add_on else [whole(part) for part in segments(word) if len(part) > 1]
        parts = [part for part in parts if part and part not in packages]
        if not all(query.frequency(part) or query.frequency(part, PATH) for part in parts):
            # An add-on, a CONSTANT or a TypeName is the subject; a lower_case name is as often the user's.
            is_subject = is_add_on or (looks_like_code(word) and not word.islower())
            yield Penalty(DECISIVE if is_subject else UNKNOWN_NAME, f"Nothing that was searched mentions {word}.")
        elif not held.issuperset(parts):
            yield Penalty(ABSENT_NAME)


def _is_proper_noun(word: str, text: str) -> bool:
    return word[0].isupper() and not re.search(rf"(?:^|[.?!:] +)\W?{re.escape(word)}", text)


def _is_quoted(query: Query, passage: Passage) -> bool:
    asked, said = tokens(query.text.lower()), f" {' '.join(tokens(passage.text.lower()))} "
    runs = (asked[start : start + QUOTED_WORDS] for start in range(len(asked) - QUOTED_WORDS + 1))
    return any(f" {' '.join(run)} " in said for run in runs if not (is_stop_word(run[0]) or is_stop_word(run[-1])))
