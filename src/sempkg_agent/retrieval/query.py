"""A question as weighted search terms. Nothing in it is syntax."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from sempkg_agent.retrieval.index import BODY, DEFINES, PATH, TITLE, Index, Weights
from sempkg_agent.retrieval.question import CODE_TALK, Question
from sempkg_agent.retrieval.terms import (
    is_english,
    is_stop_word,
    looks_like_code,
    may_be_foreign_stop_word,
    segments,
    terms,
    whole,
)

MAX_TERMS = 48  # of a pasted traceback, only the rarest terms are searched
UNSEEN_CHUNKS = 100  # in a corpus of a few chunks, a word that stands in all of them is still worth something
FOREIGN_SHARE = 0.4  # of its content words; the rest may be names, or words that the two languages share

# docs/design/ranking.md describes these.
FIELD_WEIGHTS = {BODY: 1.0, TITLE: 0.5, PATH: 0.6}
DEFINITION_WEIGHT = 1.5
REPETITION_WEIGHT = 0.7  # a word that a long question repeats is what it is about


class Query:
    """A question's terms, weighted by the statistics of the indexes in its scope."""

    def __init__(self, question: Question[Index]) -> None:
        self.question = question
        self.text, self.scope, self.intent = question.text, question.scope, question.intent
        own = set(filter(self._is_unknown_name, question.own_names))
        kept = [word for word in question.words if word not in own and not self._is_filler(word)]
        self.words = kept or list(question.words)
        self._counts = Counter(terms(" ".join(self.words)))
        self._size = UNSEEN_CHUNKS + sum(index.size for index in self.scope.indexes)

    @cached_property
    def idf(self) -> dict[str, float]:
        """Each term's inverse document frequency over the whole scope."""
        return dict(Counter({term: self.idf_of(term) for term in self._counts}).most_common(MAX_TERMS))

    @cached_property
    def identifiers(self) -> list[str]:
        """The words that name something in code. A query of one word is taken to."""
        marked = self.question.marked
        return [w for w in self.words if looks_like_code(w) or w in marked or len(self.words) == 1][:MAX_TERMS]

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the question is in a language other than English, and one that the corpus lacks."""
        words = [word for word in self.question.words if not looks_like_code(word) and not word.isdigit()]
        unseen = [word for word in words if not is_stop_word(word) and not all(map(self.frequency, terms(word)))]
        if not any(may_be_foreign_stop_word(word) or not word.isascii() for word in unseen):
            return False
        content = [word for word in words if not may_be_foreign_stop_word(word)]
        foreign = [word for word in content if word in unseen and not is_english(word)]
        return bool(foreign) and len(foreign) >= FOREIGN_SHARE * len(content)

    def frequency(self, term: str, field: str = BODY) -> int:
        """Return how many of the scope's chunks hold `term`."""
        return sum([index.frequency(term, field) for index in self.scope.indexes])

    def idf_of(self, term: str) -> float:
        return _idf(self.frequency(term), self._size)

    def share(self, holds: Callable[[str], bool]) -> float:
        """Return the share of the query's IDF in the terms of which `holds` is true, or 1 if it has no terms."""
        total = sum(self.idf.values())
        return sum(idf for term, idf in self.idf.items() if holds(term)) / total if total else 1.0

    def weights(self, index: Index) -> Weights:
        """Return the weights for searching `index`. Its own IDF is divided out, so that all bundles score alike."""
        return {
            (field, term): worth / _idf(frequency, index.size)
            for (field, term), worth in self._worth.items()
            if (frequency := index.frequency(term, field))
        }

    def _is_filler(self, word: str) -> bool:
        is_optional = may_be_foreign_stop_word(word) or CODE_TALK.fullmatch(word)
        return is_stop_word(word) or bool(is_optional and not self.frequency(whole(word)))

    def _is_unknown_name(self, word: str) -> bool:
        is_name = looks_like_code(word) or word[0].isupper()
        return is_name and not all(self.frequency(whole(part)) for part in segments(word))

    @cached_property
    def _worth(self) -> Weights:
        """What a match of each term in each field is worth, IDF included."""
        worth = {}
        for term, idf in self.idf.items():
            emphasis = 1 + REPETITION_WEIGHT * math.log(self._counts[term])
            for field, weight in FIELD_WEIGHTS.items():
                # A common word is rare among titles, so the field's own IDF is only half believed.
                worth[field, term] = weight * emphasis * math.sqrt(idf * _idf(self.frequency(term, field), self._size))
        for name in {whole(name) for word in self.identifiers for name in (word, *segments(word))}:
            worth[DEFINES, name] = DEFINITION_WEIGHT * _idf(self.frequency(name, DEFINES), self._size)
        return dict(sorted(worth.items()))


def _idf(frequency: int, size: int) -> float:
    """Return the inverse document frequency, as tantivy's BM25 computes it."""
    return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))
