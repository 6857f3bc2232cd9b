"""Lines of a file, asked for by their place."""

from sempkg_agent.contract.excerpts import Source, SourceRequest
from sempkg_agent.errors import BundleChangedError, UsageError
from sempkg_agent.retrieval.corpus import Corpus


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
