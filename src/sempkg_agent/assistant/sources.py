"""Lines of a file, asked for by their place."""

from sempkg_agent.contract.excerpts import Source, SourceRequest
from sempkg_agent.errors import BundleChangedError, UsageError
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.excerpts import excerpt_of


def read_source(corpus: Corpus, request: SourceRequest) -> Source:
    bundle = corpus.scope(request.package, request.version).indexes[0].bundle
    if request.digest and request.digest != bundle.digest:
        raise BundleChangedError(f"{bundle.label} has changed since then. Ask again, or leave the digest out.")
    document = bundle.document(request.file)
    total = len(document.lines)
    start, end = request.start_line or 1, min(request.end_line or total, total)
    if start > end:
        raise UsageError(f"That range holds no lines. Give one within 1-{total}, its start first.")
    lines = excerpt_of(bundle, document, start, end)
    return Source(**dict(lines), digest=bundle.digest, language=document.syntax, total_lines=total)
