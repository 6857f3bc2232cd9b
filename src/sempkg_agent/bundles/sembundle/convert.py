"""Writing a foreign bundle's content as our own bundles have it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from sempkg_agent.bundles.database import DamagedError, ReadOnlyDatabase
from sempkg_agent.bundles.documents import MARKDOWN, PLAIN, RST, Document
from sempkg_agent.bundles.graph import Graph, writing_graph
from sempkg_agent.bundles.manifest import GRAPH, METADATA, TEXTS, Manifest
from sempkg_agent.bundles.sembundle.lance import CODE, DOCS, CodeRow, DocsRow, read_table
from sempkg_agent.bundles.sembundle.roots import Roots
from sempkg_agent.bundles.sembundle.stitching import Lines, code_files, docs_files, docs_lines
from sempkg_agent.bundles.sempkg_file import Dependency
from sempkg_agent.bundles.texts import ABSENT, absent_symbol, writing_texts
from sempkg_agent.errors import WorkspaceError

GRAPH_SCHEMA = 4
MAX_FILE_LINES = 2_000_000
MAX_LINES = 50_000_000  # line numbers are only claims, and each claimed line costs memory or disk

_PROSE = {".md": MARKDOWN, ".rst": RST}
_NODE_COLUMNS = (
    "id, kind, name, qualified_name, file_path, language, start_line, end_line, start_column, end_column, "
    "docstring, signature, visibility, is_exported, is_async, is_static, is_abstract, decorators, type_parameters"
)
_EDGE_COLUMNS = "source, target, kind, metadata, line, col, provenance"


class _Metadata(BaseModel):
    indexed_paths: list[str] = []


def convert(bundle: Path, manifest: Manifest, dependency: Dependency, folder: Path, label: str) -> set[str]:
    """Write the texts and the graph into `folder`. Returns the paths whose place in the repository is unknown."""
    conversion = _Conversion(bundle, manifest, dependency, label)
    try:
        languages = conversion.copy_graph(folder / GRAPH)
        with writing_texts(folder / TEXTS) as add_text:
            for document in conversion.documents(Graph(folder / GRAPH, label), languages):
                add_text(document)
    except (ValueError, TypeError, FileNotFoundError, sqlite3.IntegrityError) as error:
        raise DamagedError(label, str(error).partition("\n")[0]) from None
    return conversion.unplaced


class _Conversion:
    def __init__(self, bundle: Path, manifest: Manifest, dependency: Dependency, label: str) -> None:
        self._bundle = bundle
        self._manifest = manifest
        self._dependency = dependency
        self._label = label
        self._line_count = 0
        self.unplaced: set[str] = set()

    def copy_graph(self, target: Path) -> dict[str, str]:
        """Copy the rows, not the stranger's schema. Returns the language of each file."""
        theirs = ReadOnlyDatabase(self._bundle / GRAPH, self._label)
        if (theirs.rows("SELECT max(version) FROM schema_versions")[0][0] or 0) > GRAPH_SCHEMA:
            raise WorkspaceError(f"The bundle {self._label} has a later kind of graph. Upgrade sempkg-agent.")
        place = self._placer(METADATA, self._dependency.source_dirs)
        files = dict(theirs.rows("SELECT file_path, min(language) FROM nodes GROUP BY file_path"))
        paths = {stored: place(stored) for stored in files}

        def moved(node: tuple[str, ...]) -> tuple[str, ...]:
            identity, kind, name, qualified_name, stored, *rest = node
            return identity, kind, name, paths[stored] if kind == "file" else qualified_name, paths[stored], *rest

        with writing_graph(target):
            pass
        with closing(sqlite3.connect(target)) as ours, ours:
            for table, columns, rows in (
                ("nodes", _NODE_COLUMNS, map(moved, theirs.rows(f"SELECT {_NODE_COLUMNS} FROM nodes"))),
                ("edges", _EDGE_COLUMNS, theirs.rows(f"SELECT {_EDGE_COLUMNS} FROM edges")),
            ):
                ours.executemany(f"INSERT INTO {table} ({columns}) VALUES (?{', ?' * columns.count(',')})", rows)
        return {paths[stored]: language for stored, language in files.items()}

    def documents(self, graph: Graph, languages: dict[str, str]) -> Iterator[Document]:
        written = set()
        for document in self._docs():
            written.add(document.path)
            yield document
        place = self._placer(METADATA, self._dependency.source_dirs)
        rows = read_table(self._bundle, CODE, CodeRow) if CODE.extension in self._manifest.extensions else []
        held = {place(stored): lines for stored, lines in code_files(rows).items()}
        for path in sorted((held.keys() | languages.keys()) - written):
            lines = held.get(path, {})
            symbols = graph.symbols_in(path)
            for symbol in symbols:
                described = f"{symbol.kind} {symbol.dotted_name} {symbol.signature or ''} {symbol.docstring or ''}"
                lines.setdefault(symbol.start_line, absent_symbol(described))
            length = max([1, *lines, *(symbol.end_line for symbol in symbols)])
            yield Document(path, languages.get(path, "source"), self._text(lines, length, ABSENT))

    def _docs(self) -> Iterator[Document]:
        if DOCS.extension not in self._manifest.extensions:
            return
        place = self._placer(f"{DOCS.extension}/{METADATA}", self._dependency.docs_dirs, prefixed=False)
        copies: dict[str, int] = {}
        for stored, chunks in docs_files(read_table(self._bundle, DOCS, DocsRow)):
            path, lines = place(stored), docs_lines(chunks)
            copies[path] = copies.get(path, 0) + 1
            if copies[path] > 1:
                path = f"({copies[path]})/{path}"
                self.unplaced.add(path)
            locators: tuple[tuple[int, str], ...] = ()
            if not all(chunk.start_line for chunk in chunks):
                locators = ((1, "line numbers are estimates"),)
                self.unplaced.add(path)
            language = _PROSE.get(PurePosixPath(path).suffix.lower(), PLAIN)
            yield Document(path, language, self._text(lines, max(lines), ""), locators)

    def _placer(self, metadata: str, listed: list[str], *, prefixed: bool = True) -> Callable[[str], str]:
        """Gives a stored path's place in the repository, else itself. Several roots need paths that are `prefixed`."""
        indexed = _Metadata.model_validate_json((self._bundle / metadata).read_bytes()).indexed_paths
        usable = indexed if prefixed or len(indexed) == 1 else []
        roots = Roots(usable, self._manifest.source_repo, self._dependency, listed)

        def place(stored: str) -> str:
            if not (path := roots.resolve(stored)):
                self.unplaced.add(path := stored.replace("\\", "/"))
            return path

        return place

    def _text(self, lines: Lines, length: int, filler: str) -> str:
        self._line_count += length
        if length > MAX_FILE_LINES or self._line_count > MAX_LINES:
            raise ValueError(f"it claims over {MAX_FILE_LINES:,} lines in a file or {MAX_LINES:,} in all")
        return "".join(f"{lines.get(number, filler)}\n" for number in range(1, length + 1))
