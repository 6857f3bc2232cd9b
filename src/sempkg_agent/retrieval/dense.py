"""Dense retrieval: finding passages by their vectors, and matching them token by token (late interaction)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nlargest
from operator import itemgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.encoders.runtime import QuestionEncoder, QuestionVectors
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.normalize import abridged, words_only
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.vectors import Vectors, load_vectors


@dataclass(frozen=True)
class DenseQuery:
    """A question's vectors, with those of the bundles in its scope that have any."""

    question: QuestionVectors
    stores: Mapping[Index, Vectors]

    @classmethod
    def of(cls, query: Query, encoders: Encoders) -> Self | None:
        """Return None if there is no embedder, or no bundle has vectors."""
        if (model := encoders.embedding_model).lower() == OFF or not _stores(query, model):
            return None
        return cls.with_encoder(query, encoder) if (encoder := encoders.question_encoder()) else None

    @classmethod
    def with_encoder(cls, query: Query, encoder: QuestionEncoder) -> Self:
        return cls(encoder.encode(as_embedded(query)), _stores(query, encoder.model))

    def has(self, index: Index, chunk: int) -> bool:
        return chunk in self.stores.get(index, ())

    def nearest(self, count: int) -> list[tuple[float, Index, int]]:
        """Return the closest passages as (cosine, index, chunk), the closest first."""
        near = (
            (cosine, index, chunk)
            for index, vectors in self.stores.items()
            for cosine, chunk in vectors.nearest(self.question.direction, count)
        )
        return nlargest(count, near, key=itemgetter(0))

    def similarities(self, index: Index, chunk: int) -> NDArray[np.float32]:
        """Return the cosine of each of the question's tokens (rows) with each of the passage's (columns)."""
        tokens = self.question.tokens
        bits = np.unpackbits(self.stores[index].token_bits(chunk), axis=1, count=tokens.shape[1]).astype(np.float32)
        with_signs = 2 * np.einsum("qd,pd->qp", tokens, bits) - tokens.sum(axis=1, keepdims=True)
        return np.asarray(with_signs / math.sqrt(tokens.shape[1]), np.float32)


def as_embedded(query: Query) -> str:
    return words_only(abridged(query.text))


def _stores(query: Query, model: str) -> dict[Index, Vectors]:
    return {index: vectors for index in query.scope.indexes if (vectors := load_vectors(index, model))}
