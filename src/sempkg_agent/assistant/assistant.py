"""`Assistant`, the facade through which every transport asks, searches, compares and refreshes."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sempkg_agent import work_queue
from sempkg_agent.answering.llm.models import Models
from sempkg_agent.assistant.refresh import Refresher
from sempkg_agent.assistant.snapshot import Snapshot, SnapshotFactory
from sempkg_agent.backends.factory import BackendFactory, pool_status
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract.answers import Answer, AskRequest
from sempkg_agent.contract.changes import Comparison, DiffRequest
from sempkg_agent.contract.events import Event, Finished, ToolCall, ToolFailure, ToolResult
from sempkg_agent.contract.excerpts import SearchRequest, SearchResponse, Source, SourceRequest
from sempkg_agent.contract.service import Catalog, CorpusInfo, Health, Refreshed
from sempkg_agent.diff import diff_versions
from sempkg_agent.errors import SempkgAgentError
from sempkg_agent.lazy_imports import QUIET_SECONDS
from sempkg_agent.retrieval.corpus import read_source
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.selection import warm_up
from sempkg_agent.settings import load_settings

if TYPE_CHECKING:
    from sempkg_agent.assistant.lookup import Lookups
    from sempkg_agent.backends.pool import Pool
    from sempkg_agent.contract.checks import CheckReport, CheckRequest
    from sempkg_agent.contract.lookup import LookupAnswer, LookupRequest
    from sempkg_agent.state.conversations import Conversations
    from sempkg_agent.state.database import Database

T = TypeVar("T")

log = logging.getLogger(__name__)


class Assistant:
    """Answers from a workspace as it stood at the last refresh. Safe to share between tasks."""

    def __init__(self, workspace: Path | str | None = None, *, progress: Progress = silent) -> None:
        """Load the settings and the corpus.

        The default workspace is `SEMPKG_AGENT_MCP_WORKSPACE`, else the current folder.
        """
        self.settings = load_settings(workspace)
        self._workspace = Workspace(self.settings.mcp_workspace)
        self.encoders = Encoders(self.settings.rerank_model, self.settings.embedding_model)
        self.queue = work_queue.WorkQueue(self.settings.queue_seconds)
        self._backends = BackendFactory(self.settings, self.encoders)
        self.providers = Models(self.settings)
        snapshots = SnapshotFactory(self.settings, self._backends, self.encoders, lambda: self.database)
        self.refresher = Refresher(self._workspace, snapshots, self._restart_pools, progress)
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def snapshot(self) -> Snapshot:
        return self.refresher.snapshot

    async def start(self) -> None:
        """Begin to load what the first question would otherwise wait for. Optional, and returns at once."""
        self._backends.start()
        self._spawn(self._warm())

    async def aclose(self) -> None:
        """Stop all work in progress, end any children, and close the database."""
        if running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running)
        await self._backends.aclose()
        if "lookups" in vars(self):
            await self.lookups.service.aclose()
        if "database" in vars(self):
            await self.database.aclose()

    async def refresh(self) -> Refreshed:
        """Sync the workspace and answer from the result; replicas follow. If it raises, the old corpus stays."""
        return await asyncio.shield(
            self._spawn(self.refresher.refresh_all(self.database))
        )  # it goes on if its caller leaves

    async def health(self) -> Health:
        """Report the state of the database and the pools. It returns promptly even under load."""
        database, pool, kb_pool = await self.database.status(), self._backends.status(), pool_status(self._kb_pool)
        is_pool_down = any(each and not each.ready for each in (pool, kb_pool))
        return Health(
            status="degraded" if database == "down" or is_pool_down else "ok",
            model=self.models().default,
            corpus_digest=self.corpus().digest,
            database=database,
            database_error=self.database.last_error if database == "down" else None,
            pool=pool,
            kb_pool=kb_pool,
        )

    async def secret(self, name: str) -> str:
        """Return the random signing secret called `name`, which outlives restarts."""
        return await self.database.secret(name)

    async def source(self, request: SourceRequest) -> Source:
        """Return lines of one file. Raises `BundleChangedError` if the bundle is no longer that of `request.digest`."""
        return await asyncio.to_thread(read_source, self.snapshot.corpus, request)

    def models(self) -> Catalog:
        """Return the models that a request may choose."""
        return self.providers.catalog

    async def check_models(self) -> list[str]:
        """Return warnings about models on offer that the provider lacks, or that take no tools."""
        _, provider = await self.providers.choose()
        return await provider.check_catalog() if provider else []

    def corpus(self) -> CorpusInfo:
        """Describe what is installed."""
        return self.snapshot.corpus.info

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> str:
        """Run one of the retrieval tools, and return its text."""
        return (await self.snapshot.backend.call(name, arguments or {})).text

    async def search(self, request: SearchRequest | str) -> SearchResponse:
        """Return the passages that best match."""
        request = SearchRequest(query=request) if isinstance(request, str) else request
        found = await self.snapshot.backend.search(request)
        if "database" in vars(self) and self.database.is_server and (fault := self.database.last_error):
            return found.model_copy(update={"warnings": [*found.warnings, f"A refresh may have been missed. {fault}"]})
        return found

    async def diff(self, request: DiffRequest) -> Comparison:
        """Return what changed between two installed versions of a package, breaking changes first."""
        return await work_queue.run(diff_versions, self.snapshot.corpus.packages, request)

    async def check(self, request: "CheckRequest") -> "CheckReport":
        """Return the lines of the request's files that an upgrade between two installed versions touches."""
        from sempkg_agent.check import check

        return await work_queue.run(check, self.snapshot.corpus.packages, request)

    async def lookup(self, request: "LookupRequest", *, caller: str = "") -> "LookupAnswer":
        """Look up a fact as `answer_kb_question` does.

        A model request counts against the budgets, as a conversation of its own.
        """
        return await self.lookups.answer(request, self.snapshot.corpus, caller)

    async def ask(self, request: AskRequest | str, *, caller: str = "", ephemeral: bool = False) -> Answer:
        """Return the answer, once it is complete."""
        events = [event async for event in self.stream(request, caller=caller, ephemeral=ephemeral)]
        return next(event.answer for event in events if isinstance(event, Finished))

    async def stream(
        self, request: AskRequest | str, *, caller: str = "", ephemeral: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Yield the events of one turn in one of `caller`'s conversations. Closing the stream stops the work.

        A scope that is not installed, a spent budget or a server's full queue raises before the first event. An
        `ephemeral` turn neither reads nor joins the history and the answer cache; its spend still counts.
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
            if turn.cancelled():
                raise SempkgAgentError("The assistant was closed before it had answered. Ask again.")
            turn.result()
        finally:
            if turn.cancel():
                await asyncio.wait([turn])

    async def _run(self, request: AskRequest, caller: str, emit: Callable[[Event], None], ephemeral: bool) -> None:
        from sempkg_agent.assistant.turn import TurnRunner

        model, provider = await self.providers.choose(request.model)
        await TurnRunner(
            self.settings, self.snapshot, self.database, request, caller, emit, ephemeral, model, provider
        ).run()

    async def _restart_pools(self) -> None:
        if kb_pool := self._kb_pool:
            await kb_pool.restart()
        await self._backends.restart()

    @property
    def _kb_pool(self) -> "Pool | None":
        return self.lookups.service.pool if "lookups" in vars(self) else None

    @cached_property
    def lookups(self) -> "Lookups":
        from sempkg_agent.assistant.lookup import Lookups

        return Lookups(self.settings, self.database, self.encoders)

    @cached_property
    def conversations(self) -> "Conversations":
        """Each caller's history and votes."""
        from sempkg_agent.state.conversations import Conversations

        return Conversations(self.database)

    @cached_property
    def database(self) -> "Database":
        from sempkg_agent.state.database import Database
        from sempkg_agent.state.locations import database_location

        return Database(database_location(self.settings), fail_fast=True)

    def _spawn(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _warm(self) -> None:
        await asyncio.sleep(QUIET_SECONDS)
        await asyncio.to_thread(import_module, "sempkg_agent.assistant.turn")
        await self.database.status()
        await asyncio.to_thread(warm_up, self.encoders)
        with suppress(SempkgAgentError):  # the first question will tell of it
            await self.providers.choose()
