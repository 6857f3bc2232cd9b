"""The small neural models of the deep tier. Each loads on first use; one that cannot be had is done without."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.settings import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL

if TYPE_CHECKING:
    from sempkg_agent.retrieval.encoders.runtime import QuestionEncoder, SentenceEncoder

OFF = "off"
WEIGHTS = Path(__file__).parents[1] / "weights"
"""What `training/train.py` writes. It was learned on top of the default models, at these revisions."""
REVISIONS = {
    DEFAULT_EMBEDDING_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    DEFAULT_RERANK_MODEL: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}
RETRY_SECONDS = 300.0  # until a model that failed to load is tried again

_WITHOUT_RERANKER = "RERANK_MODEL", "passages are ranked by keywords alone"
_WITHOUT_EMBEDDER = "EMBEDDING_MODEL", "nothing is found by meaning"

T = TypeVar("T")


class EncoderError(SempkgAgentError):
    """A model could not be fetched or loaded."""


class Reranker(Protocol):
    """Judges how well texts answer a question."""

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """Return a logit for each passage."""


class Encoders:
    """The reranker and the embedder of one assistant."""

    def __init__(self, rerank_model: str, embedding_model: str = OFF) -> None:
        """Each model is a name on Hugging Face, a folder, or `off`."""
        self.rerank_model = rerank_model
        self.embedding_model = embedding_model
        self._reranker = _LazyModel(_reranker, rerank_model, *_WITHOUT_RERANKER)
        self._embedder = _LazyModel(_embedder, embedding_model, *_WITHOUT_EMBEDDER)
        self._question_encoder = _LazyModel(_question_encoder, embedding_model, *_WITHOUT_EMBEDDER)
        fitted = rerank_model if rerank_model == DEFAULT_RERANK_MODEL else OFF
        self._field_reranker = _LazyModel(_field_reranker, fitted, *_WITHOUT_RERANKER)
        self._models = self._reranker, self._embedder, self._question_encoder, self._field_reranker

    @property
    def warnings(self) -> list[str]:
        """Why a model that was wanted is missing."""
        return list(dict.fromkeys(model.warning for model in self._models if model.warning))

    def reranker(self) -> Reranker | None:
        return self._reranker.get()

    def field_reranker(self) -> Reranker | None:
        """Return the reranker as it reads the fields of a record. Only the default one has an adapter for that."""
        return self._field_reranker.get()

    def embedder(self) -> "SentenceEncoder | None":
        return self._embedder.get()

    def question_encoder(self) -> "QuestionEncoder | None":
        return self._question_encoder.get()

    def retry(self) -> None:
        """Try again now to load the models that have failed."""
        for model in self._models:
            model.retry()


class _LazyModel(Generic[T]):
    """A model that loads on first use. Only that attempt is waited for: later ones run in the background."""

    def __init__(self, load: Callable[[str], T], name: str, setting: str, consequence: str) -> None:
        self._load, self._name, self._setting, self._consequence = load, name, setting, consequence
        self._lock = threading.Lock()
        self._model: T | None = None
        self._retry_at = math.inf
        self.warning: str | None = None

    def get(self) -> T | None:
        with self._lock:
            if self._name.lower() != OFF and not (self._model or self.warning):
                self._attempt()
            elif time.monotonic() >= self._retry_at:
                self._retry_at = math.inf
                threading.Thread(target=self.retry, name="encoder-retry", daemon=True).start()
            return self._model

    def retry(self) -> None:
        if self.warning:
            self._attempt()

    def _attempt(self) -> None:
        try:
            self._model, self.warning = self._load(self._name), None
        except EncoderError as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self.warning = (
                f"The model {self._name} is unavailable ({error}), so {self._consequence}. "
                f"Set SEMPKG_AGENT_{self._setting} to a folder that holds it, or to off."
            )


def adapter_for(embedding_model: str) -> Path | None:
    return WEIGHTS / "adapter.safetensors" if embedding_model == DEFAULT_EMBEDDING_MODEL else None


def _reranker(name: str) -> Reranker:
    from sempkg_agent.retrieval.encoders.runtime import CrossEncoder

    return CrossEncoder(name)


def _field_reranker(name: str) -> Reranker:
    from sempkg_agent.retrieval.encoders.runtime import CrossEncoder

    return CrossEncoder(name, WEIGHTS / "lookup_adapter.safetensors")


def _embedder(name: str) -> "SentenceEncoder":
    from sempkg_agent.retrieval.encoders.runtime import SentenceEncoder

    return SentenceEncoder(name)


def _question_encoder(name: str) -> "QuestionEncoder":
    from sempkg_agent.retrieval.encoders.runtime import QuestionEncoder

    return QuestionEncoder(name, adapter_for(name))
