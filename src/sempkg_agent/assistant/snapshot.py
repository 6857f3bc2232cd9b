"""The state that a refresh replaces: the corpus, the system prompt, the backend and the answer cache."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from sempkg_agent.assistant.cache import AnswerCache
from sempkg_agent.backends.base import Backend
from sempkg_agent.backends.factory import BackendFactory
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.settings import Settings

if TYPE_CHECKING:
    from sempkg_agent.state.database import Database

# Replicas may differ in these, which shape no answer. A change of any other setting leaves the cached answers behind.
_PER_REPLICA = {
    *("mcp_workspace", "system_prompt_file", "host", "port", "log_level", "refresh_interval", "queue_seconds"),
}


@dataclass(frozen=True)
class Snapshot:
    """The state that a request holds from start to end.

    The caches are parts of it, so none can outlive its corpus or system prompt.
    """

    corpus: Corpus
    system_prompt: str
    backend: Backend[Any]
    answers: AnswerCache


@dataclass(frozen=True)
class SnapshotFactory:
    """Creates snapshots. Two share cached answers, across processes too, exactly if they would give the same ones."""

    settings: Settings
    backends: BackendFactory
    encoders: Encoders
    database: "Callable[[], Database]"

    def create(self, corpus: Corpus, system_prompt: str) -> Snapshot:
        # No digest covers what an MCP backend holds, so its answers are good for this snapshot alone.
        content = secrets.token_hex(16) if self.backends.is_mcp else corpus.info.digest
        settings = self.settings.model_dump_json(exclude=_PER_REPLICA)

        def fingerprint() -> object:
            return _release(), content, corpus.info.warnings, system_prompt, settings, self.encoders.warnings

        return Snapshot(corpus, system_prompt, self.backends.create(corpus), AnswerCache(self.database, fingerprint))


@cache
def _release() -> str:
    from importlib.metadata import version

    return version("sempkg-agent")
