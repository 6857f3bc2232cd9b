"""All that a refresh replaces."""

from dataclasses import dataclass, field
from typing import Any

from sempkg_agent.answering.library import Backend
from sempkg_agent.assistant.answer_cache import AnswerCache
from sempkg_agent.retrieval.corpus import Corpus


@dataclass(frozen=True)
class Snapshot:
    """A request holds one from start to end. The caches are parts of it, so none can outlive its corpus or persona."""

    corpus: Corpus
    voice: str
    backend: Backend[Any]
    answers: AnswerCache = field(default_factory=AnswerCache)
