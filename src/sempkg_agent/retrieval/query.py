"""A question as weighted search terms. Nothing in it is syntax."""

import math
from collections import Counter
from functools import cached_property

from sempkg_agent.retrieval.index import BODY, DEFINES, PATH, TITLE, Index, Weights
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.terms import is_stop_word, looks_like_code, segments, terms, tokens, whole

MAX_TERMS = 48  # of a pasted traceback, only the rarest terms are searched
FIELD_WEIGHTS = {BODY: 1.0, TITLE: 0.6, PATH: 0.5}
DEFINITION_WEIGHT = 1.0


class Query:
    def __init__(self, text: str, scope: Scope) -> None:
        self.text = scope.topic(text)
        self.scope = scope
        written = tokens(self.text)
        self.words = [word for word in written if not is_stop_word(word)] or written

    @cached_property
    def rarity(self) -> dict[str, float]:
        """Each term's inverse document frequency over the whole scope."""
        found = {term: self._rarity(BODY, term) for term in dict.fromkeys(terms(" ".join(self.words)))}
        return dict(Counter(found).most_common(MAX_TERMS))

    @cached_property
    def identifiers(self) -> list[str]:
        """The words that name something in code. A query of one word is taken to."""
        return [word for word in self.words if looks_like_code(word) or len(self.words) == 1][:MAX_TERMS]

    def weights(self, index: Index) -> Weights:
        """For searching `index`. Its own statistics are traded for the scope's, so that bundles' scores compare."""
        if len(self.scope.indexes) == 1:
            return self._weights
        return {
            (field, term): weight * self._scope_rarity[field, term] / _idf(frequency, index.size)
            for (field, term), weight in self._weights.items()
            if (frequency := index.frequency(term, field))
        }

    @cached_property
    def _weights(self) -> Weights:
        weights = {(field, term): weight for term in self.rarity for field, weight in FIELD_WEIGHTS.items()}
        for identifier in self.identifiers:
            weights |= {(DEFINES, whole(name)): DEFINITION_WEIGHT for name in (identifier, *segments(identifier))}
        return weights

    @cached_property
    def _scope_rarity(self) -> Weights:
        return {key: self._rarity(*key) for key in self._weights}

    def _rarity(self, field: str, term: str) -> float:
        indexes = self.scope.indexes
        return _idf(sum(index.frequency(term, field) for index in indexes), sum(index.size for index in indexes))


def _idf(frequency: int, size: int) -> float:
    """As tantivy's BM25 has it."""
    return math.log(1 + (size - frequency + 0.5) / (frequency + 0.5))
