"""One turn, from request to answer. Every door goes through here."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from pathlib import Path

from sempkg_agent.answering.markdown import render
from sempkg_agent.answering.quoting import quote
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.contract import (
    Answer,
    AskRequest,
    CorpusInfo,
    Event,
    Finished,
    SearchRequest,
    SearchResponse,
    Usage,
    Working,
)
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.excerpts import as_hit
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranking import search
from sempkg_agent.retrieval.reranking import deep_search
from sempkg_agent.retrieval.tools import Toolbox
from sempkg_agent.settings import load_settings


class Assistant:
    """Answers from a workspace as it stood when the assistant was made. Safe to share between tasks."""

    def __init__(self, workspace: Path | str | None = None, *, progress: Progress = silent) -> None:
        """The default workspace is `SEMPKG_AGENT_MCP_WORKSPACE`, else the current folder."""
        self.settings = load_settings(workspace)
        self._corpus = Corpus.load(Workspace(self.settings.mcp_workspace), progress)
        self._encoders = Encoders(self.settings.rerank_model)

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

    async def ask(self, request: AskRequest | str) -> Answer:
        """The answer, once it is complete."""
        events = [event async for event in self.stream(request)]
        return next(event.answer for event in events if isinstance(event, Finished))

    async def stream(self, request: AskRequest | str) -> AsyncIterator[Event]:
        """The events of one turn. A scope that is not installed raises before the first."""
        started = time.perf_counter()
        request = AskRequest(prompt=request) if isinstance(request, str) else request
        corpus = self._corpus
        scope = corpus.scope(request.package, request.version, request.prompt)
        session_id = request.session_id or secrets.token_hex(16)
        yield Working(model="local", session_id=session_id)
        max_findings = request.max_findings or self.settings.max_findings
        result = await asyncio.to_thread(quote, request.prompt, corpus, scope, self._encoders, max_findings)
        yield Finished(
            answer=Answer(
                session_id=session_id,
                answer_id=secrets.token_hex(16),
                kind=result.kind,
                result=result,
                markdown=render(result),
                usage=Usage(elapsed_ms=_ms_since(started)),
            )
        )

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
