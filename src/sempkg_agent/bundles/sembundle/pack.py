"""Writing an installed bundle as a `.sembundle`, with its text chunked into the tables that sempkg searches."""

import gzip
import json
import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import mkdtemp

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.code.symbols import Symbol
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.fingerprint import checksums_of
from sempkg_agent.bundles.manifest import MANIFEST, METADATA, TEXT_METADATA, TextMetadata
from sempkg_agent.bundles.progress import Progress, tracked
from sempkg_agent.bundles.sembundle.lance import CODE, DOCS, CodeRow, DocsRow, Table, is_comment, write_table
from sempkg_agent.errors import UsageError, WorkspaceError

DOCS_BYTES = 800
CODE_BYTES = 8_192

_PARAGRAPH = re.compile(rb"[^\n]+(?:\n[^\n]+)*")
_LINE = re.compile(rb"[^\n]+")

Span = tuple[int, int]


def pack_bundle(bundle: Bundle, scratch: Path, progress: Progress) -> Path:
    """Write the archive into `scratch`, and return its path."""
    if len(bundle.name) < 2:
        raise UsageError(f"sempkg needs a name of two characters or more. Add {bundle.label} under a longer --name.")
    folder = Path(mkdtemp(dir=scratch)) / f"{bundle.name}-{bundle.version}"
    extensions = _copy_content(bundle, folder)
    if bundle.manifest.has_texts:
        extensions += _write_tables(bundle, folder, progress)
    identity = {"name": bundle.name, "version": bundle.version}
    _write_json(folder / METADATA, json.loads((folder / METADATA).read_bytes()) | identity)
    _write_json(folder / TEXT_METADATA, TextMetadata(card=bundle.card, links=bundle.links).model_dump())
    contents = {
        "spec_version": "1.3.0" if CODE.extension in extensions else "1.2.0",
        "extensions": sorted({*extensions, "text"}),
        "checksums": (checksums := checksums_of(folder)),
    }
    _write_json(folder / MANIFEST, bundle.manifest.model_dump() | identity | contents)
    progress("Compressing", 0, None)
    return _archive(folder, [MANIFEST, *checksums])


def _copy_content(bundle: Bundle, folder: Path) -> list[str]:
    """Copy all but the tables that are written anew, and return the extensions copied."""
    renewed = (DOCS.extension, CODE.extension) if bundle.manifest.has_texts else ()
    present = checksums_of(bundle.folder)
    for path, checksum in bundle.manifest.checksums.items():
        if path.partition("/")[0] in renewed:
            continue
        if present.get(path) != checksum:
            raise WorkspaceError(f"{path} of {bundle.label} has changed since it was installed. Add its source again.")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(bundle.folder / path, folder / path)
    return [extension for extension in bundle.manifest.extensions if extension not in renewed]


def _write_tables(bundle: Bundle, folder: Path, progress: Progress) -> list[str]:
    """Write the Lance tables, and return their extensions.

    A file with symbols goes into the code table, and any other into the docs table, so that none is lost.
    """
    docs: list[DocsRow] = []
    code: list[CodeRow] = []
    for path in tracked(bundle.texts.paths, "Packing", progress):
        if symbols := bundle.graph.symbols_in(path):
            code += _code_rows(bundle.document(path), symbols)
        else:
            docs += _docs_rows(bundle.document(path))

    def describe(table: Table, **counts: int) -> None:
        facts = {"indexed_paths": ["."], "fts_enabled": True, "created_at": bundle.manifest.created_at}
        _write_json(folder / table.extension / METADATA, {"table_name": table.name, **counts, **facts})

    if docs:
        write_table(folder, DOCS, docs)
        describe(DOCS, document_count=sum(row.path.endswith("#0") for row in docs), chunk_count=len(docs))
    if code:
        write_table(folder, CODE, code)
        describe(CODE, symbol_count=bundle.graph.symbol_count, chunk_count=len(code))
    return [table.extension for table, rows in ((DOCS, docs), (CODE, code)) if rows]


def _archive(folder: Path, paths: list[str]) -> Path:
    archive = folder.with_name(f"{folder.name}.sembundle")
    with (
        gzip.GzipFile(archive, "wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for path in paths:
            member = tarfile.TarInfo(f"{folder.name}/{path}")  # with mode 0644 and time 0, as the format asks
            member.size = (folder / path).stat().st_size
            with (folder / path).open("rb") as content:
                tar.addfile(member, content)
    return archive


def _write_json(file: Path, content: object) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content, indent=2), "utf-8")


def _docs_rows(document: Document) -> Iterator[DocsRow]:
    """Yield rows of paragraphs, packed together while they fit. Each row is an exact slice of the text."""
    data = document.text.encode()
    spans: list[Span] = []
    for start, end in _paragraph_spans(data):
        if spans and end - spans[-1][0] <= DOCS_BYTES:
            start = spans.pop()[0]
        spans.append((start, end))
    line, counted = 1, 0
    for number, (start, end) in enumerate(spans):
        line, counted = line + data.count(b"\n", counted, start), start
        content = data[start:end].decode()
        yield DocsRow(f"{document.path}#{number}", content, line, line + content.count("\n"), start, end)


def _code_rows(document: Document, symbols: Iterable[Symbol]) -> Iterator[CodeRow]:
    """Yield rows of each symbol's own lines. The comments around it are left out, since they shift sempkg's reads."""
    for symbol in symbols:
        body = document.excerpt(symbol.start_line, symbol.end_line)
        signature = next((line.strip() for line in body.split("\n") if not is_comment(line)), "")
        data = body.encode()
        parts = list(_slices(data, 0, len(data), CODE_BYTES))
        for number, (start, end) in enumerate(parts):
            name = symbol.qualified_name + f"#{number}" * (len(parts) > 1)
            content, lines = data[start:end].decode(), (symbol.start_line, symbol.end_line)
            yield CodeRow(document.path, name, symbol.kind, "" if number else signature, content, *lines)


def _paragraph_spans(data: bytes) -> Iterator[Span]:
    """Yield the spans of paragraphs; one that is too long comes line by line, and a line that is too long in slices."""
    for paragraph in _PARAGRAPH.finditer(data):
        if len(paragraph[0]) <= DOCS_BYTES:
            yield paragraph.span()
        else:
            for line in _LINE.finditer(data, *paragraph.span()):
                yield from _slices(data, *line.span(), DOCS_BYTES)


def _slices(data: bytes, start: int, end: int, size: int) -> Iterator[Span]:
    while start < end:
        length = len(data[start : min(start + size, end)].decode(errors="ignore").encode())  # whole characters
        yield start, start + length
        start += length
