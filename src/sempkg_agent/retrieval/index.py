"""One bundle's keyword index, on tantivy. Scope is hard because no index holds two bundles."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

import tantivy
from tantivy import Occur, Query

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.contract.excerpts import Kind

VERSION = 6
"""Raise it with any change to terms, chunks or fields: indexes of another version are rebuilt."""

BODY, TITLE, PATH, DEFINES = "body", "title", "path", "defines"

REMEMBERED_TERMS = 1_024  # one search asks for each frequency several times

Weights = Mapping[tuple[str, str], float]
"""A query: the weight of each (field, term)."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in (BODY, TITLE, PATH, DEFINES):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("kind", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_unsigned_field("chunk", stored=True, indexed=True, fast=True)
    builder.add_unsigned_field("file", stored=True, fast=True)
    builder.add_unsigned_field("role", fast=True)
    for name in ("start", "end"):
        builder.add_unsigned_field(name, stored=True)
    for name in ("text", "label", "words"):
        builder.add_bytes_field(name, stored=True)
    return builder.build()


SCHEMA = _schema()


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
    chunk: int | None = None
    """Its number in the index, if it came from there."""

    @property
    def home(self) -> tuple[Bundle, str]:
        """The same for all passages of one file."""
        return self.bundle, self.file

    def overlaps(self, other: "Passage") -> bool:
        return self.home == other.home and self.start <= other.end and other.start <= self.end


class Match(NamedTuple):
    """A matching chunk, with only what is cheap to know about it."""

    score: float
    address: tantivy.DocAddress
    file: int
    role: int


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
                (Occur.Should, Query.boost_query(Query.term_query(SCHEMA, field, term, "freq"), weight))
                for (field, term), weight in weights.items()
            ]
        )
        if kind:
            only = Query.const_score_query(Query.term_query(SCHEMA, "kind", kind, "basic"), 0.0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, only)])
        hits = self._searcher.search(query, limit, count=False).hits
        addresses = [address for _, address in hits]
        files, roles = self._column("file", addresses), self._column("role", addresses)
        return list(map(Match, (score for score, _ in hits), addresses, files, roles))

    def chunks_of(self, matches: Sequence[Match]) -> list[int]:
        """Return the number of each match's chunk."""
        return self._column("chunk", [match.address for match in matches])

    def chunks(self, roles: Container[int]) -> list[int]:
        """The numbers of the chunks in files of these roles."""
        addresses = [address for _, address in self._searcher.search(Query.all_query(), max(self.size, 1)).hits]
        found = zip(self._column("chunk", addresses), self._column("role", addresses), strict=True)
        return sorted(chunk for chunk, role in found if role in roles)

    def passage(self, chunk: int, score: float) -> Passage:
        """The passage of that number; they count from 0, in the order of files and lines."""
        ((_, address),) = self._searcher.search(Query.term_query(SCHEMA, "chunk", chunk, "basic"), 1, count=False).hits
        return self.passage_at(address, score)

    def passage_at(self, address: tantivy.DocAddress, score: float) -> Passage:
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
            chunk=stored["chunk"],
        )

    def _column(self, name: str, addresses: list[tantivy.DocAddress]) -> list[int]:
        return cast("list[int]", self._searcher.fast_field_values(name, addresses))
