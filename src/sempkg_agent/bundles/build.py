"""Writing a bundle from a fetched source."""

import filecmp
import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from sempkg_agent.bundles.code.parsing import parse
from sempkg_agent.bundles.code.symbols import Parsed
from sempkg_agent.bundles.corpus_file import Entry
from sempkg_agent.bundles.documents import Document
from sempkg_agent.bundles.fingerprint import checksums_of
from sempkg_agent.bundles.graph import writing_graph
from sempkg_agent.bundles.manifest import GRAPH, MANIFEST, TEXT_METADATA, TEXTS, Manifest, TextMetadata
from sempkg_agent.bundles.names import first_few
from sempkg_agent.bundles.progress import Progress, tracked
from sempkg_agent.bundles.readers.registry import UnreadableError, read_document
from sempkg_agent.bundles.secrets import masked
from sempkg_agent.bundles.sources.fetched import Fetched
from sempkg_agent.bundles.sources.manuals import Manual
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.bundles.texts import writing_texts
from sempkg_agent.bundles.walk import Skipped, Walk
from sempkg_agent.bundles.workers import parallel_map
from sempkg_agent.errors import SourceError

BUILDER_VERSION = 4
"""Raise it when the same source would give another bundle: `sync` then rebuilds every bundle."""
MAX_PATHS_NAMED = 5


class BuildReport(NamedTuple):
    skipped: list[Skipped]
    notes: list[str]


class _File(NamedTuple):
    path: str
    file: Path
    allows_secrets: bool


class _ReadResult(NamedTuple):
    skipped: list[Skipped]
    document: Document | None = None
    parsed: Parsed = Parsed()


def build_bundle(fetched: Fetched, manual: Manual, entry: Entry, folder: Path, progress: Progress) -> BuildReport:
    """Write the bundle into `folder`, and return what was left out of it or may be misread."""
    walk = Walk(fetched.root, entry, gitignore=fetched.is_working_copy)
    joined, clashes = _joining(manual, walk.files)
    skipped = [*walk.skipped, *manual.skipped, *clashes]
    files = [_File(path, file, walk.allows_secrets(path)) for path, file in sorted((walk.files | joined).items())]
    languages: Counter[str] = Counter()
    by_encoding: dict[str, list[str]] = defaultdict(list)
    with writing_texts(folder / TEXTS) as add_text, writing_graph(folder / GRAPH) as graph:
        for read in parallel_map(_read, tracked(files, "Reading", progress), _size):
            skipped += read.skipped
            if read.document:
                add_text(read.document)
                graph.add(read.document, read.parsed)
                languages[read.document.language] += 1
                if encoding := read.document.guessed_encoding:
                    by_encoding[encoding].append(read.document.path)
    if not languages:
        reasons = ", ".join(f"{count} {reason}" for reason, count in Counter(s.reason for s in skipped).items())
        raise SourceError(
            f"{without_credentials(entry.source)} has no text to index ({reasons or 'it is empty'}). Check the source."
        )
    links = {**fetched.links, **{path: manual.links[path] for path in joined}}
    _write_metadata(
        fetched, entry, folder, TextMetadata(card=fetched.card, links=links), languages.most_common(1)[0][0]
    )
    notes = [*fetched.omissions, *manual.omissions, *starmap(_encoding_note, by_encoding.items())]
    return BuildReport(sorted(skipped, key=lambda skip: skip.path), notes)


def _joining(manual: Manual, own: dict[str, Path]) -> tuple[dict[str, Path], list[Skipped]]:
    """Return the files of the manual that the package does not ship already, and those whose paths it has taken."""
    by_name = defaultdict(list)
    for file in own.values() if manual.files else ():
        by_name[file.name].append(file)
    new = {
        path: file
        for path, file in manual.files.items()
        if not any(filecmp.cmp(file, shipped, shallow=False) for shipped in by_name[file.name])
    }
    clashes = [Skipped(path, "of the manual; the package has a file of that name") for path in new if path in own]
    return {path: file for path, file in new.items() if path not in own}, clashes


def _encoding_note(encoding: str, paths: list[str]) -> str:
    files = first_few(paths, MAX_PATHS_NAMED)
    return f"Not valid UTF-8, so read as {encoding}: {files}. If letters look wrong, save as UTF-8."


def _read(named: _File) -> _ReadResult:
    path, file, allows_secrets = named
    try:
        document = read_document(file, path)
    except UnreadableError as error:
        return _ReadResult([Skipped(path, str(error))])
    except OSError as error:
        return _ReadResult([Skipped(path, f"unreadable: {error.strerror}")])
    document, kinds = (document, []) if allows_secrets else masked(document)
    omissions = [*document.omissions, *(f"a secret, masked: {kind}" for kind in kinds)]
    return _ReadResult([Skipped(path, reason) for reason in omissions], document, parse(document))


def _size(named: _File) -> int:
    try:
        return named.file.stat().st_size
    except OSError:  # `_read` will report it
        return 0


def _write_metadata(fetched: Fetched, entry: Entry, folder: Path, header: TextMetadata, language: str) -> None:
    origin = {
        "name": entry.name,
        "version": entry.version,
        "source_repo": fetched.repository,
        "commit_hash": fetched.commit,
        "tag": None,
        "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    _write_json(folder / "metadata.json", origin | {"language": language, "indexed_paths": ["."]})
    _write_json(folder / "config.json", {})
    _write_json(folder / "embeddings/source-index.json", {"format": "sempkg-native-source-index", "source_dirs": ["."]})
    _write_json(folder / TEXT_METADATA, header.model_dump())
    contents = {
        "codegraph_version": f"sempkg-agent/{version('sempkg-agent')}",
        "extensions": ["text"],
        "checksums": checksums_of(folder),
    }
    _write_json(folder / MANIFEST, Manifest.model_validate(origin | contents).model_dump())


def _write_json(file: Path, content: object) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content, indent=2), "utf-8")
