"""The small neural models of the deep tier. Each loads on first use; one that cannot be had is done without."""

import threading
from typing import TYPE_CHECKING

from sempkg_agent.errors import SempkgAgentError

if TYPE_CHECKING:
    from sempkg_agent.retrieval.encoders.runtime import CrossEncoder

OFF = "off"


class EncoderError(SempkgAgentError):
    """A model could not be fetched or loaded."""


class Encoders:
    def __init__(self, rerank_model: str) -> None:
        """`rerank_model` is a name on Hugging Face, a folder, or `off`."""
        self._rerank_model = rerank_model
        self._reranker: CrossEncoder | None = None
        self._lock = threading.Lock()
        self.warnings: list[str] = []
        """Why a model that was wanted is missing."""

    def reranker(self) -> "CrossEncoder | None":
        with self._lock:
            if not (self._reranker or self.warnings or self._rerank_model.lower() == OFF):
                from sempkg_agent.retrieval.encoders.runtime import CrossEncoder

                try:
                    self._reranker = CrossEncoder(self._rerank_model)
                except EncoderError as error:
                    self.warnings.append(
                        f"The reranker {self._rerank_model} is unavailable ({error}), so passages were ranked by "
                        "keywords alone. Set SEMPKG_AGENT_RERANK_MODEL to a folder that holds it, or to off."
                    )
            return self._reranker
