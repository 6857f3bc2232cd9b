"""One bundle's keyword index, on tantivy. Scope is hard because no index holds two bundles."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple, cast

import tantivy
from tantivy import Occur, Query

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.progress import Progress, tracked
from sempkg_agent.bundles.texts import held_spans
from sempkg_agent.contract.excerpts import Kind
from sempkg_agent.retrieval.chunking import Chunk, chunks_of
from sempkg_agent.retrieval.roles import role_of
from sempkg_agent.retrieval.terms import segments, term_text, tokens, whole

VERSION = 1
"""Raise it with any change to terms, chunks or fields: indexes of another version are rebuilt."""

BODY, TITLE, PATH, DEFINES = "body", "title", "path", "defines"

REMEMBERED_TERMS = 1_024  # one search asks for each frequency several times
_WRITER_BYTES = 100_000_000

Weights = Mapping[tuple[str, str], float]
"""A query: the weight of each (field, term)."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in (BODY, TITLE, PATH, DEFINES):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("kind", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("chunk", indexed=True, fast=True)
    builder.add_unsigned_field("file", stored=True, fast=True)
    builder.add_unsigned_field("role", fast=True)
    for name in ("start", "end"):
        builder.add_unsigned_field(name, stored=True)
    for name in ("text", "label", "words"):
        builder.add_bytes_field(name, stored=True)
    return builder.build()


_SCHEMA = _schema()


@dataclass(frozen=True, slots=True)
class Passage:
    """Some lines of a bundle, with their score in one search."""

    bundle: Bundle
    file: str
    start: int
    end: int
    kind: Kind
    title: str
    text: str
    score: float
    words: str = ""
    """What a reader sees of `text`, if that is not `text` itself."""

    @property
    def home(self) -> tuple[Bundle, str]:
        """The same for all passages of one file."""
        return self.bundle, self.file


class Match(NamedTuple):
    """A matching chunk, with only what is cheap to know about it."""

    score: float
    chunk: int
    file: int
    role: int


def write_index(bundle: Bundle, folder: Path, progress: Progress) -> None:
    chunk_numbers = count()
    # One thread gives one order of documents, so that ties fall the same way on every machine.
    with tantivy.Index(_SCHEMA, str(folder)).writer(_WRITER_BYTES, num_threads=1) as writer:
        for number, path in enumerate(tracked(bundle.texts.paths, "Indexing", progress)):
            document = bundle.document(path)
            path_terms = term_text(str(PurePosixPath(path).with_suffix("")))
            for chunk in _held_chunks(bundle, document):
                record = _record(document, chunk)
                record.add_text(PATH, path_terms)
                record.add_unsigned("file", number)
                record.add_unsigned("chunk", next(chunk_numbers))
                record.add_unsigned("role", role_of(path, document.kind))
                writer.add_document(record)


def _held_chunks(bundle: Bundle, document: Document) -> Iterator[Chunk]:
    """No passage spans lines that a foreign bundle lacks."""
    for chunk in chunks_of(document, bundle.graph.symbols_in(document.path)):
        for start, end in held_spans(document, chunk.start, chunk.end):
            yield replace(chunk, start=start, end=end)


def _record(document: Document, chunk: Chunk) -> tantivy.Document:
    text = document.excerpt(chunk.start, chunk.end)
    record = tantivy.Document()
    record.add_text(BODY, term_text(chunk.words or text))
    record.add_text(TITLE, term_text(chunk.title))
    record.add_text(
        DEFINES, " ".join({whole(segments(t)[-1] if "." in t else t) for n in chunk.defines for t in tokens(n)})
    )
    record.add_text("kind", document.kind)
    record.add_unsigned("start", chunk.start)
    record.add_unsigned("end", chunk.end)
    record.add_bytes("text", text.encode())
    record.add_bytes("label", chunk.title.encode())
    record.add_bytes("words", (chunk.words or "").encode())
    return record


class Index:
    """A read-only view that outlives the deletion of its folder."""

    def __init__(self, bundle: Bundle, folder: Path) -> None:
        self.bundle = bundle
        self.folder = folder
        index = tantivy.Index.open(str(folder))
        index.config_reader(reload_policy="manual")
        self._searcher = index.searcher()
        self.size = self._searcher.num_docs
        self._doc_freq = lru_cache(maxsize=REMEMBERED_TERMS)(self._searcher.doc_freq)

    def frequency(self, term: str, field: str = BODY) -> int:
        """In how many chunks `term` stands."""
        return self._doc_freq(field, term)

    def matches(self, weights: Weights, limit: int, kind: Kind | None = None) -> list[Match]:
        """The chunks with the highest weighted sum of BM25 scores, best first."""
        query = Query.boolean_query(
            [
                (Occur.Should, Query.boost_query(Query.term_query(_SCHEMA, field, term, "freq"), weight))
                for (field, term), weight in weights.items()
            ]
        )
        if kind:
            only = Query.const_score_query(Query.term_query(_SCHEMA, "kind", kind, "basic"), 0.0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, only)])
        hits = self._searcher.search(query, limit, count=False).hits
        addresses = [address for _, address in hits]
        columns = (self._column(name, addresses) for name in ("chunk", "file", "role"))
        return list(map(Match, (score for score, _ in hits), *columns))

    def chunks(self, roles: Container[int]) -> list[int]:
        """The numbers of the chunks in files of these roles."""
        addresses = [address for _, address in self._searcher.search(Query.all_query(), max(self.size, 1)).hits]
        found = zip(self._column("chunk", addresses), self._column("role", addresses), strict=True)
        return sorted(chunk for chunk, role in found if role in roles)

    def passage(self, chunk: int, score: float) -> Passage:
        """The passage of that number; they count from 0, in the order of files and lines."""
        ((_, address),) = self._searcher.search(Query.term_query(_SCHEMA, "chunk", chunk, "basic"), 1, count=False).hits
        stored = {name: values[0] for name, values in self._searcher.doc(address).to_dict().items()}
        return Passage(
            bundle=self.bundle,
            file=self.bundle.texts.paths[stored["file"]],
            start=stored["start"],
            end=stored["end"],
            kind=stored["kind"],
            title=stored["label"].decode(),
            text=stored["text"].decode(),
            score=score,
            words=stored["words"].decode(),
        )

    def _column(self, name: str, addresses: list[tantivy.DocAddress]) -> list[int]:
        return cast("list[int]", self._searcher.fast_field_values(name, addresses))
