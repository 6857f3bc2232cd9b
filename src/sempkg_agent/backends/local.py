"""The workspace's own indexes as a backend."""

import asyncio
import time
from collections.abc import Hashable, Iterable, Sequence

from sempkg_agent import work_queue
from sempkg_agent.backends.base import DIFF, Arguments, Retrieved, ToolCache, ms_since
from sempkg_agent.bundles.fingerprint import stamp_of
from sempkg_agent.contract.answers import Finding
from sempkg_agent.contract.excerpts import SearchRequest, SearchResponse
from sempkg_agent.diff.evidence import ChangeSummary, change_evidence, change_summary
from sempkg_agent.retrieval.bm25 import search
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import OFF, Encoders
from sempkg_agent.retrieval.evidence import Evidence, as_excerpt, as_finding, as_hit
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Question, parse_search
from sempkg_agent.retrieval.scope import Scope
from sempkg_agent.retrieval.selection import FOR_ANSWER, SelectionConfig, for_evidence, for_search, select_passages
from sempkg_agent.settings import Settings
from sempkg_agent.tools import TOOL_NAMES, Output, Toolbox

HEAVY_TOOLS = ("query", DIFF)  # the others read an index, in milliseconds


class LocalBackend:
    """Searches a corpus in this process."""

    def __init__(self, corpus: Corpus, encoders: Encoders, settings: Settings) -> None:
        self.corpus = corpus
        self.encoders = encoders
        self._query_limit = settings.default_query_limit
        self._cache = ToolCache()

    async def installed(self) -> Corpus:
        return self.corpus

    async def scoped(self, scope: Scope) -> "ScopedLocalBackend":
        return ScopedLocalBackend(self, scope, await asyncio.to_thread(self._vector_stamps, scope.indexes))

    async def search(self, request: SearchRequest) -> SearchResponse:
        in_thread = work_queue.run if request.deep else asyncio.to_thread
        return await in_thread(self._search, request)

    async def call(self, tool: str, arguments: Arguments) -> Output:
        cache_key = await asyncio.to_thread(self._vector_stamps, self.corpus.indexes) if tool == "query" else ()
        return await self.call_within(None, cache_key, tool, arguments)

    async def call_within(self, scope: Scope | None, cache_key: Hashable, tool: str, arguments: Arguments) -> Output:
        """Run a tool through the cache, restricted to `scope` if there is one."""

        def run(given: Arguments) -> Output:
            toolbox = Toolbox(self.corpus, self.encoders, scope=scope, default_query_limit=self._query_limit)
            return toolbox.functions()[tool](**given)

        scope_key = scope and (tuple(scope.labels), tuple(sorted(scope.named)), scope.warnings)
        in_thread = work_queue.run if tool in HEAVY_TOOLS else asyncio.to_thread
        return await self._cache.call(tool, arguments, (scope_key, cache_key), lambda given: in_thread(run, given))

    def _vector_stamps(self, indexes: Iterable[Index]) -> Hashable:
        """Return a value that changes whenever a bundle gains vectors, which its digest does not."""
        if (model := self.encoders.embedding_model).lower() == OFF:
            return ()
        from sempkg_agent.retrieval.vectors import vectors_file

        return tuple(stamp_of(vectors_file(index, model)) for index in indexes)

    def _search(self, request: SearchRequest) -> SearchResponse:
        started = time.perf_counter()
        question = parse_search(request.query, self.corpus.scope(request.package, request.version, request.query))
        warnings = [*question.scope.warnings, *self.corpus.info.warnings]
        if request.deep:
            selection = select_passages(question, for_search(request.limit), self.encoders)
            passages, warnings = selection.passages, [*warnings, *selection.warnings, *self.encoders.warnings]
        else:
            passages = search(Query(question), request.limit)
        return SearchResponse(hits=list(map(as_hit, passages)), elapsed_ms=ms_since(started), warnings=warnings)


class ScopedLocalBackend:
    """A `LocalBackend` restricted to one turn's scope."""

    tool_names: Sequence[str] = TOOL_NAMES

    def __init__(self, backend: LocalBackend, scope: Scope, cache_key: Hashable) -> None:
        self._backend, self._encoders = backend, backend.encoders
        self.scope = scope
        self.cache_key = cache_key

    @property
    def warnings(self) -> list[str]:
        return [*self._encoders.warnings, *self._backend.corpus.info.warnings]

    async def evidence(self, question: Question[Index], count: int) -> list[Evidence]:
        if self.scope.is_comparing:
            return await work_queue.run(change_evidence, question, count, self._encoders)
        return list((await work_queue.run(self._retrieve, question, for_evidence(count))).evidence)

    async def answers(self, question: Question[Index]) -> Retrieved:
        return await work_queue.run(self._retrieve, question, FOR_ANSWER)

    async def changes(self, question: Question[Index]) -> ChangeSummary:
        return await work_queue.run(change_summary, question, self._encoders)

    async def call(self, tool: str, arguments: Arguments) -> Output:
        return await self._backend.call_within(self.scope, self.cache_key, tool, arguments)

    async def confirm(self, finding: Finding) -> Finding:
        """Read the lines from their bundle. Those that a foreign bundle holds only in part stay `seen`."""
        bundle = next(index.bundle for index in self.scope.indexes if index.bundle.label == finding.label)
        place = finding.file, finding.start_line, finding.end_line
        passage = Passage(bundle, *place, finding.kind, finding.symbol or "", finding.snippet, 0.0)
        return await asyncio.to_thread(as_finding, passage, finding.explanation)

    def _retrieve(self, question: Question[Index], config: SelectionConfig) -> Retrieved:
        selection = select_passages(question, config, self._encoders)
        evidence, related = list(map(Evidence.of, selection.passages)), list(map(as_excerpt, selection.related))
        return Retrieved(evidence, selection.warnings, related, selection.confidence)
