"""The small neural models of the deep tier. Each loads on first use; one that cannot be had is done without."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from sempkg_agent.errors import SempkgAgentError

if TYPE_CHECKING:
    from sempkg_agent.retrieval.encoders.runtime import CrossEncoder, SentenceEncoder

OFF = "off"

T = TypeVar("T")


class EncoderError(SempkgAgentError):
    """A model could not be fetched or loaded."""


class Encoders:
    def __init__(self, rerank_model: str, embedding_model: str = OFF) -> None:
        """Each model is a name on Hugging Face, a folder, or `off`."""
        self.rerank_model = rerank_model
        self.embedding_model = embedding_model
        self._loaded: dict[str, Any] = {}
        self._lock = threading.Lock()
        self.warnings: list[str] = []
        """Why a model that was wanted is missing."""

    def reranker(self) -> "CrossEncoder | None":
        if self.rerank_model.lower() == OFF:
            return None
        from sempkg_agent.retrieval.encoders.runtime import CrossEncoder

        return self._load(CrossEncoder, self.rerank_model, "RERANK_MODEL", "passages are ranked by keywords alone")

    def embedder(self) -> "SentenceEncoder | None":
        if self.embedding_model.lower() == OFF:
            return None
        from sempkg_agent.retrieval.encoders.runtime import SentenceEncoder

        return self._load(SentenceEncoder, self.embedding_model, "EMBEDDING_MODEL", "nothing is found by meaning")

    def _load(self, encoder: Callable[[str], T], model: str, setting: str, consequence: str) -> T | None:
        with self._lock:
            if setting not in self._loaded:
                try:
                    self._loaded[setting] = encoder(model)
                except EncoderError as error:
                    self._loaded[setting] = None
                    self.warnings.append(
                        f"The model {model} is unavailable ({error}), so {consequence}. "
                        f"Set SEMPKG_AGENT_{setting} to a folder that holds it, or to off."
                    )
            loaded: T | None = self._loaded[setting]
            return loaded
