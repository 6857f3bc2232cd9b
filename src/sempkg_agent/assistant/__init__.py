"""One turn, from request to answer. Every door goes through here."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Coroutine
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sempkg_agent.answering.model.catalog import catalog
from sempkg_agent.answering.model.prompts import persona
from sempkg_agent.assistant.reading import find_hits, read_source
from sempkg_agent.assistant.refreshing import refreshed
from sempkg_agent.assistant.snapshot import Snapshot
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
    Health,
    Refreshed,
    SearchRequest,
    SearchResponse,
    Source,
    SourceRequest,
    ToolCall,
    ToolFailure,
    ToolResult,
)
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.tools import Toolbox
from sempkg_agent.settings import load_settings

if TYPE_CHECKING:
    from sempkg_agent.answering.lookup.messages import LookupAnswer, LookupRequest
    from sempkg_agent.answering.model.provider import Provider
    from sempkg_agent.assistant.lookups import Lookups
    from sempkg_agent.state.conversations import Conversations
    from sempkg_agent.state.database import Database

log = logging.getLogger(__name__)


class Assistant:
    """Answers from a workspace as it stood at the last refresh. Safe to share between tasks."""

    def __init__(self, workspace: Path | str | None = None, *, progress: Progress = silent) -> None:
        """The default workspace is `SEMPKG_AGENT_MCP_WORKSPACE`, else the current folder."""
        self.settings = load_settings(workspace)
        self._workspace = Workspace(self.settings.mcp_workspace)
        self._snapshot = Snapshot(Corpus.load(self._workspace, progress), persona(self.settings))
        self._encoders = Encoders(self.settings.rerank_model, self.settings.embedding_model)
        self._providers: dict[str, Provider] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._refreshing = asyncio.Lock()

    async def start(self) -> None:
        """Begin to load what the first question would otherwise wait for. Optional, and returns at once."""
        self._spawn(self._warm())

    async def aclose(self) -> None:
        """Stop all work in progress, and close the database."""
        if running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running)
        if "lookups" in vars(self):
            await self.lookups.desk.aclose()
        if "database" in vars(self):
            await self.database.aclose()

    async def refresh(self) -> Refreshed:
        """Sync the workspace and answer from the result. If that raises, the old corpus stays."""
        async with self._refreshing:
            self._snapshot, report = await refreshed(self._snapshot, self._workspace, self.settings)
            return report

    async def health(self) -> Health:
        """Prompt even under load."""
        database = await self.database.status()
        return Health(
            status="degraded" if database == "down" else "ok",
            model=self.models().default,
            corpus_digest=self.corpus().digest,
            database=database,
        )

    async def secret(self, name: str) -> str:
        """A random text that outlives restarts, for signing."""
        return await self.database.secret(name)

    async def source(self, request: SourceRequest) -> Source:
        """Lines of one file. Raises `BundleChangedError` if the bundle is no longer that of `request.digest`."""
        return await asyncio.to_thread(read_source, self._snapshot.corpus, request)

    def models(self) -> Catalog:
        """The models that a request may choose."""
        return catalog(self.settings)

    async def check_models(self) -> list[str]:
        """Warnings about models on offer that the provider lacks, or that take no tools."""
        provider = await self._provider(self.models().default)
        return await provider.check_catalog() if provider else []

    def corpus(self) -> CorpusInfo:
        """What is installed."""
        return self._snapshot.corpus.info

    def toolbox(self) -> Toolbox:
        """The retrieval tools, over everything that is installed."""
        return Toolbox(self._snapshot.corpus, self._encoders, default_query_limit=self.settings.default_query_limit)

    async def search(self, request: SearchRequest | str) -> SearchResponse:
        """The passages that best match."""
        request = SearchRequest(query=request) if isinstance(request, str) else request
        return await asyncio.to_thread(find_hits, self._snapshot.corpus, self._encoders, request)

    async def lookup(self, request: "LookupRequest", *, caller: str = "") -> "LookupAnswer":
        """As `answer_kb_question`, but a model request counts against the budgets, as a conversation of its own."""
        return await self.lookups.answer(request, self._snapshot.corpus, caller)

    async def ask(self, request: AskRequest | str, *, caller: str = "", ephemeral: bool = False) -> Answer:
        """The answer, once it is complete."""
        events = [event async for event in self.stream(request, caller=caller, ephemeral=ephemeral)]
        return next(event.answer for event in events if isinstance(event, Finished))

    async def stream(
        self, request: AskRequest | str, *, caller: str = "", ephemeral: bool = False
    ) -> AsyncGenerator[Event, None]:
        """The events of one turn in one of `caller`'s conversations. Closing the stream stops the work.

        A scope that is not installed, or a spent budget, raises before the first event. An `ephemeral` turn neither
        reads nor joins the history and the answer cache; its spend still counts.
        """
        request = AskRequest(prompt=request) if isinstance(request, str) else request
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        # In a task of its own the turn can still record its spend, however its reader is cancelled.
        turn = self._spawn(self._run(request, caller, events.put_nowait, ephemeral))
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

    async def _run(self, request: AskRequest, caller: str, emit: Callable[[Event], None], ephemeral: bool) -> None:
        from sempkg_agent.assistant.turn import TurnRunner

        offered = self.models()
        model = next((each.id for each in offered.models if each.id == request.model), offered.default)
        runner = TurnRunner(
            self.settings,
            self._snapshot.corpus,
            self._encoders,
            self.database,
            self._snapshot.voice,
            request,
            caller,
            model,
            emit,
            ephemeral,
        )
        await runner.run(await self._provider(model))

    @cached_property
    def lookups(self) -> "Lookups":
        from sempkg_agent.assistant.lookups import Lookups

        return Lookups(self.settings, self.database)

    @cached_property
    def conversations(self) -> "Conversations":
        """Each caller's history and votes."""
        from sempkg_agent.state.conversations import Conversations

        return Conversations(self.database)

    @cached_property
    def database(self) -> "Database":
        from sempkg_agent.state.database import Database

        given = self.settings.state_db
        return Database(given.get_secret_value() if given else str(self._workspace.data / "state.db"))

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _warm(self) -> None:
        await asyncio.to_thread(import_module, "sempkg_agent.assistant.turn")
        await self.database.status()
        await asyncio.to_thread(lambda: (self._encoders.reranker(), self._encoders.embedder()))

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
