"""The workspace's own indexes as a backend."""

import asyncio
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence

from sempkg_agent.answering.extractive import quote, tell
from sempkg_agent.backends.base import Arguments, Output, ToolCache
from sempkg_agent.contract.answers import Finding, Result
from sempkg_agent.contract.excerpts import SearchRequest, SearchResponse
from sempkg_agent.diff import evidence
from sempkg_agent.retrieval.bm25 import search
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.evidence import Evidence, as_hit, exhibits_in
from sempkg_agent.retrieval.index import Index
from sempkg_agent.retrieval.question import Query
from sempkg_agent.retrieval.rerank import deep_search
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.settings import Settings
from sempkg_agent.tools import TOOL_NAMES, Toolbox


class LocalBackend:
    def __init__(self, corpus: Corpus, encoders: Encoders, settings: Settings) -> None:
        self.corpus = corpus
        self.encoders = encoders
        self.cards = {
            f"{b.name}@{b.version}": f"{b.description or ''} {'; '.join(b.answers)}".strip()
            for b in corpus.info.bundles
        }
        self._query_limit = settings.default_query_limit
        self._cache = ToolCache()

    async def installed(self) -> Corpus:
        return self.corpus

    async def library(self, scope: Scope) -> "ScopedLocalBackend":
        return ScopedLocalBackend(self, scope, await asyncio.to_thread(self._embedded, scope.indexes))

    async def search(self, request: SearchRequest) -> SearchResponse:
        return await asyncio.to_thread(self._search, request)

    async def call(self, tool: str, arguments: Arguments) -> Output:
        indexes = [index for versions in self.corpus.packages.values() for index in versions]
        cache_key = await asyncio.to_thread(self._embedded, indexes) if tool == "query" else ()
        return await self.call_within(None, cache_key, tool, arguments)

    async def call_within(self, scope: Scope | None, cache_key: Hashable, tool: str, arguments: Arguments) -> Output:
        def run(given: Arguments) -> Output:
            text = self.toolbox(scope).functions()[tool](**given)
            return Output(text, exhibits_in(text))

        where = scope and (tuple(scope.labels), tuple(sorted(scope.named)), scope.warnings)
        return await self._cache.call(tool, arguments, (where, cache_key), lambda given: asyncio.to_thread(run, given))

    def toolbox(self, scope: Scope | None = None) -> Toolbox:
        return Toolbox(self.corpus, self.encoders, scope=scope, default_query_limit=self._query_limit)

    def _embedded(self, indexes: Iterable[Index]) -> tuple[str, ...]:
        """`embed` gives a bundle its vectors without changing its digest."""
        if (model := self.encoders.embedding_model).lower() == OFF:
            return ()
        from sempkg_agent.retrieval.vectors import vectors_file

        return tuple(index.bundle.label for index in indexes if vectors_file(index, model).exists())

    def _search(self, request: SearchRequest) -> SearchResponse:
        started = time.perf_counter()
        query = Query(request.query, self.corpus.scope(request.package, request.version, request.query))
        warnings = [*query.scope.warnings, *self.corpus.info.warnings]
        if request.deep:
            passages = deep_search(query, request.limit, self.encoders)
            warnings += self.encoders.warnings
        else:
            passages = search(query, request.limit)
        return SearchResponse(hits=list(map(as_hit, passages)), elapsed_ms=ms_since(started), warnings=warnings)


class ScopedLocalBackend:
    tool_names: Sequence[str] = TOOL_NAMES

    def __init__(self, backend: LocalBackend, scope: Scope, cache_key: Hashable) -> None:
        self._backend = backend
        self.scope = scope
        self.cache_key = cache_key
        self.cards: Mapping[str, str] = backend.cards

    @property
    def warnings(self) -> list[str]:
        return [*self.scope.warnings, *self._backend.encoders.warnings, *self._backend.corpus.info.warnings]

    async def evidence(self, question: str, count: int) -> list[Evidence]:
        encoders = self._backend.encoders
        if self.scope.is_comparing:
            return await asyncio.to_thread(evidence.exhibits, question, self.scope, count, encoders)
        found = await asyncio.to_thread(lambda: deep_search(Query(question, self.scope), count, encoders))
        return list(map(Evidence.of, found))

    async def call(self, tool: str, arguments: Arguments) -> Output:
        return await self._backend.call_within(self.scope, self.cache_key, tool, arguments)

    async def confirm(self, finding: Finding) -> Finding:
        """Here, what stays `seen` stands in for lines that a foreign bundle lacks."""
        return finding

    async def quote(self, question: str, max_findings: int) -> Result:
        backend = self._backend
        if self.scope.is_comparing:
            account = await asyncio.to_thread(evidence.account, question, self.scope, backend.encoders)
            return tell(account, self.scope, backend.corpus.inventory(), self.warnings, max_findings)
        return await asyncio.to_thread(quote, question, backend.corpus, self.scope, backend.encoders, max_findings)


def ms_since(started: float) -> float:
    return round(1000 * (time.perf_counter() - started), 3)
