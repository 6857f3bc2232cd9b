"""Writing a bundle's keyword index."""

import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath
from secrets import token_hex
from typing import NamedTuple

import tantivy
from filelock import FileLock

from sempkg_agent import filesystem
from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.progress import Progress, silent, tracked
from sempkg_agent.bundles.texts import held_spans
from sempkg_agent.bundles.workers import parallel_map
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.chunking import Chunk, chunks_of
from sempkg_agent.retrieval.index import BODY, DEFINES, PATH, SCHEMA, TITLE, VERSION, Index
from sempkg_agent.retrieval.roles import built_copies, is_compiled, role_of
from sempkg_agent.retrieval.terms import segments, term_text, tokens, whole

_WRITER_BYTES = 100_000_000

_Fields = dict[str, str | int | bytes]

_PRUNED = ".pruned"
_SEAL = ".seal"  # written last; holds a checksum of the rest


class _File(NamedTuple):
    number: int
    document: Document
    symbols: list[Symbol]


def write_index(bundle: Bundle, folder: Path, progress: Progress) -> None:
    copies = built_copies(bundle.texts.paths)
    paths = tracked(bundle.texts.paths, "Indexing", progress)
    files = (
        _File(number, document, bundle.graph.symbols_in(path))
        for number, path in enumerate(paths)
        if path not in copies and not is_compiled((document := bundle.document(path)).text)
    )
    passages = chain.from_iterable(parallel_map(_passages, files, lambda file: len(file.document.text)))
    # One thread gives one order of documents, so that ties fall the same way on every machine.
    with tantivy.Index(SCHEMA, str(folder)).writer(_WRITER_BYTES, num_threads=1) as writer:
        for number, fields in enumerate(passages):
            writer.add_document(_record(fields | {"chunk": number}))


def _record(fields: _Fields) -> tantivy.Document:
    record = tantivy.Document()
    for name, value in fields.items():
        match value:
            case str():
                record.add_text(name, value)
            case bytes():
                record.add_bytes(name, value)
            case int():
                record.add_unsigned(name, value)
    return record


def _passages(file: _File) -> list[_Fields]:
    """Return the index's fields for each passage of a file. No passage spans lines that a foreign bundle lacks."""
    number, document, symbols = file
    of_file: _Fields = {
        PATH: term_text(str(PurePosixPath(document.path).with_suffix(""))),
        "file": number,
        "kind": document.kind,
        "role": int(role_of(document.path, document.kind)),
    }
    return [
        of_file | _of_lines(document, chunk, start, end)
        for chunk in chunks_of(document, symbols)
        for start, end in held_spans(document, chunk.start, chunk.end)
    ]


def _of_lines(document: Document, chunk: Chunk, start: int, end: int) -> _Fields:
    text = document.excerpt(start, end)
    names = (segments(token)[-1] if "." in token else token for name in chunk.defines for token in tokens(name))
    return {
        BODY: term_text(chunk.words or text),
        TITLE: term_text(chunk.title),
        DEFINES: " ".join(set(map(whole, names))),
        "start": start,
        "end": end,
        "text": text.encode(),
        "label": chunk.title.encode(),
        "words": (chunk.words or "").encode(),
    }


def open_index(store: Path, bundle: Bundle, progress: Progress = silent) -> Index:
    """Return the index of `bundle`, built first if need be."""
    folder = store / bundle.digest / f"keywords-{VERSION}"
    try:
        with FileLock(store / f"{bundle.digest}.lock"):
            if not _is_sealed(folder):
                for stale in folder.parent.glob("keywords-*"):
                    shutil.rmtree(stale)
                folder.mkdir(parents=True)
                write_index(bundle, folder, progress)
                (folder / _SEAL).write_bytes(_checksum(folder))
            return Index(bundle, folder)
    except (OSError, ValueError) as error:  # tantivy reports a full disk as a ValueError
        shutil.rmtree(folder, ignore_errors=True)
        raise WorkspaceError(f"Could not index {bundle.label}: {error}. Check the free space in {store}.") from None


def prune_indexes(store: Path, keep: Iterable[Bundle]) -> None:
    """Delete the indexes of all other bundles. On Windows, one that is open stays whole until a later call."""
    stored = {path.stem for path in store.glob("*") if path.suffix in ("", ".lock")}
    for digest in stored - {bundle.digest for bundle in keep}:
        with suppress(OSError):
            with FileLock(lock := store / f"{digest}.lock"), suppress(FileNotFoundError):
                (store / digest).rename(store / f"{token_hex(8)}{_PRUNED}")
            lock.unlink(missing_ok=True)
    for folder in store.glob(f"*{_PRUNED}"):
        filesystem.remove_tree(folder)


def _is_sealed(folder: Path) -> bool:
    return (folder / _SEAL).exists() and (folder / _SEAL).read_bytes() == _checksum(folder)


def _checksum(folder: Path) -> bytes:
    checksum = 0
    for file in sorted(folder.glob("[!.]*")):
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return b"%08x" % checksum
