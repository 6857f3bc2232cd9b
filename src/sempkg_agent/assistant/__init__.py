"""One turn, from request to answer. Every door goes through here."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sempkg_agent.answering.model.catalog import catalog
from sempkg_agent.answering.model.prompts import persona
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract import (
    LOCAL,
    Answer,
    AskRequest,
    Catalog,
    CorpusInfo,
    Event,
    Finished,
    SearchRequest,
    SearchResponse,
    ToolCall,
    ToolFailure,
    ToolResult,
)
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.excerpts import as_hit
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranking import search
from sempkg_agent.retrieval.reranking import deep_search
from sempkg_agent.retrieval.tools import Toolbox
from sempkg_agent.settings import load_settings

if TYPE_CHECKING:
    from sempkg_agent.answering.model.provider import Provider
    from sempkg_agent.state.database import Database

log = logging.getLogger(__name__)


class Assistant:
    """Answers from a workspace as it stood when the assistant was made. Safe to share between tasks."""

    def __init__(self, workspace: Path | str | None = None, *, progress: Progress = silent) -> None:
        """The default workspace is `SEMPKG_AGENT_MCP_WORKSPACE`, else the current folder."""
        self.settings = load_settings(workspace)
        self._corpus = Corpus.load(Workspace(self.settings.mcp_workspace), progress)
        self._encoders = Encoders(self.settings.rerank_model, self.settings.embedding_model)
        self._voice = persona(self.settings)
        self._providers: dict[str, Provider] = {}
        self._turns: set[asyncio.Task[None]] = set()

    def models(self) -> Catalog:
        """The models that a request may choose."""
        return catalog(self.settings)

    async def check_models(self) -> list[str]:
        """Warnings about models on offer that the provider lacks, or that take no tools."""
        provider = await self._provider(self.models().default)
        return await provider.check_catalog() if provider else []

    def corpus(self) -> CorpusInfo:
        """What is installed."""
        return self._corpus.info

    def toolbox(self) -> Toolbox:
        """The retrieval tools, over everything that is installed."""
        return Toolbox(self._corpus, self._encoders, default_query_limit=self.settings.default_query_limit)

    async def search(self, request: SearchRequest | str) -> SearchResponse:
        """The passages that best match."""
        return await asyncio.to_thread(
            self._search, SearchRequest(query=request) if isinstance(request, str) else request
        )

    async def ask(self, request: AskRequest | str, *, caller: str = "") -> Answer:
        """The answer, once it is complete."""
        events = [event async for event in self.stream(request, caller=caller)]
        return next(event.answer for event in events if isinstance(event, Finished))

    async def stream(self, request: AskRequest | str, *, caller: str = "") -> AsyncGenerator[Event, None]:
        """The events of one turn in one of `caller`'s conversations. Closing the stream stops the work.

        A scope that is not installed, or a spent budget, raises before the first event.
        """
        request = AskRequest(prompt=request) if isinstance(request, str) else request
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        # In a task of its own the turn can still record its spend, however its reader is cancelled.
        turn = asyncio.create_task(self._run(request, caller, events.put_nowait))
        self._turns.add(turn)
        turn.add_done_callback(self._turns.discard)
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                if self.settings.trace and isinstance(event, ToolCall | ToolResult | ToolFailure):
                    log.info("%s", event.model_dump_json())
                yield event
            turn.result()
        finally:
            if turn.cancel():
                await asyncio.wait([turn])

    async def _run(self, request: AskRequest, caller: str, emit: Callable[[Event], None]) -> None:
        from sempkg_agent.assistant.turn import TurnRunner

        offered = self.models()
        model = next((each.id for each in offered.models if each.id == request.model), offered.default)
        runner = TurnRunner(
            self.settings, self._corpus, self._encoders, self._database, self._voice, request, caller, model, emit
        )
        await runner.run(await self._provider(model))

    @cached_property
    def _database(self) -> "Database":
        from sempkg_agent.state.database import Database

        given = self.settings.state_db
        return Database(
            given.get_secret_value() if given else str(Workspace(self.settings.mcp_workspace).data / "state.db")
        )

    async def _provider(self, model: str) -> "Provider | None":
        def load() -> "Provider":
            from sempkg_agent.answering.model import provider, tools

            loaded = provider.Provider(self.settings, model)
            loaded.warm()
            tools.signatures()
            return loaded

        if model != LOCAL and model not in self._providers:
            self._providers[model] = await asyncio.to_thread(load)
        return self._providers.get(model)

    def _search(self, request: SearchRequest) -> SearchResponse:
        started = time.perf_counter()
        corpus = self._corpus
        query = Query(request.query, corpus.scope(request.package, request.version, request.query))
        warnings = [*query.scope.warnings, *corpus.info.warnings]
        if request.deep:
            passages = deep_search(query, request.limit, self._encoders)
            warnings += self._encoders.warnings
        else:
            passages = search(query, request.limit)
        return SearchResponse(hits=list(map(as_hit, passages)), elapsed_ms=_ms_since(started), warnings=warnings)


def _ms_since(started: float) -> float:
    return round(1000 * (time.perf_counter() - started), 3)
