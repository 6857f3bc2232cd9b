"""Requests that read the corpus and need no answer."""

import time

from sempkg_agent.contract import SearchRequest, SearchResponse, Source, SourceRequest
from sempkg_agent.errors import BundleChangedError, UsageError
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.encoders import Encoders
from sempkg_agent.retrieval.excerpts import as_hit
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.ranking import search
from sempkg_agent.retrieval.reranking import deep_search


def find_hits(corpus: Corpus, encoders: Encoders, request: SearchRequest) -> SearchResponse:
    started = time.perf_counter()
    query = Query(request.query, corpus.scope(request.package, request.version, request.query))
    warnings = [*query.scope.warnings, *corpus.info.warnings]
    if request.deep:
        passages = deep_search(query, request.limit, encoders)
        warnings += encoders.warnings
    else:
        passages = search(query, request.limit)
    return SearchResponse(hits=list(map(as_hit, passages)), elapsed_ms=ms_since(started), warnings=warnings)


def read_source(corpus: Corpus, request: SourceRequest) -> Source:
    bundle = corpus.scope(request.package, request.version).indexes[0].bundle
    if request.digest and request.digest != bundle.digest:
        raise BundleChangedError(f"{bundle.label} has changed since then. Ask again, or leave the digest out.")
    document = bundle.document(request.file)
    total = len(document.lines)
    start, end = request.start_line or 1, min(request.end_line or total, total)
    if start > end:
        raise UsageError(f"That range holds no lines. Give one within 1-{total}, its start first.")
    return Source(
        package=bundle.name,
        version=bundle.version,
        file=document.path,
        start_line=start,
        end_line=end,
        kind=document.kind,
        snippet=document.excerpt(start, end),
        url=bundle.link(document.path, start, end),
        locator=bundle.texts.locator(document.path, start),
        digest=bundle.digest,
        language=document.syntax,
        total_lines=total,
    )


def ms_since(started: float) -> float:
    return round(1000 * (time.perf_counter() - started), 3)
