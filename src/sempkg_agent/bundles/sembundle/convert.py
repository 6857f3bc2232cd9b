"""Converting a foreign bundle to our texts and graph.

Its stored paths are mapped to the repository's, and its chunks are stitched back into files.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import BaseModel

from sempkg_agent.bundles.database import DamagedError, ReadOnlyDatabase
from sempkg_agent.bundles.documents import MARKDOWN, PLAIN, RST, Document
from sempkg_agent.bundles.graph import Graph, writing_graph
from sempkg_agent.bundles.manifest import GRAPH, METADATA, TEXTS, Manifest
from sempkg_agent.bundles.sembundle.lance import CODE, DOCS, CodeRow, DocsRow, is_comment, read_table
from sempkg_agent.bundles.sempkg_file import Dependency
from sempkg_agent.bundles.texts import ABSENT, symbol_placeholder, writing_texts
from sempkg_agent.errors import WorkspaceError

GRAPH_SCHEMA = 4
MAX_FILE_LINES = 2_000_000
MAX_LINES = 50_000_000  # line numbers are only claims, and each claimed line costs memory or disk

_PROSE = {".md": MARKDOWN, ".rst": RST}
_NUMBERED = re.compile(r"(.*?)(?:#(\d{1,9}))?", re.DOTALL)
_NODE_COLUMNS = (
    "id, kind, name, qualified_name, file_path, language, start_line, end_line, start_column, end_column, "
    "docstring, signature, visibility, is_exported, is_async, is_static, is_abstract, decorators, type_parameters"
)
_EDGE_COLUMNS = "source, target, kind, metadata, line, col, provenance"

Parts = tuple[str, ...]

Lines = dict[int, str]
"""The lines of one file that are known, by number."""


def convert(bundle: Path, manifest: Manifest, dependency: Dependency, folder: Path, label: str) -> set[str]:
    """Write the texts and the graph into `folder`, and return the paths that could not be mapped to the repository."""
    conversion = _Conversion(bundle, manifest, dependency, label)
    try:
        languages = conversion.copy_graph(folder / GRAPH)
        with writing_texts(folder / TEXTS) as add_text:
            for document in conversion.documents(Graph(folder / GRAPH, label), languages):
                add_text(document)
    except (ValueError, TypeError, FileNotFoundError, sqlite3.IntegrityError) as error:
        raise DamagedError(label, str(error).partition("\n")[0]) from None
    return conversion.unmapped


class Roots:
    """Maps stored paths to the repository's, for one kind of content.

    `indexed` are the folders that were indexed, and `listed` is what `sempkg.toml` says that they were.
    """

    def __init__(self, indexed: Sequence[str], source_repo: str, dependency: Dependency, listed: Sequence[str]) -> None:
        roots = [_parts(root) for root in indexed]
        # With several, each stored path begins with as many of its root's last components as tell the roots apart.
        depths = range(max(map(len, roots), default=0) + 1)
        depth = next((k for k in depths if len({_tail(root, k) for root in roots}) == len(roots)), 0)
        self._locations = {
            _tail(root, depth): _locate_root(written, source_repo, dependency, listed)
            for root, written in zip(roots, indexed, strict=True)
        }

    def resolve(self, stored: str) -> str | None:
        """Return the path in the repository, or None if the bundle does not tell."""
        parts = _parts(stored)
        for prefix, place in self._locations.items():
            if place is not None and parts[: len(prefix)] == prefix and _is_inside(stored):
                return "/".join(place + parts[len(prefix) :])
        return None


def code_files(rows: Iterable[CodeRow]) -> dict[str, Lines]:
    """Stitch symbols' chunks into numbered lines, by stored path. What lies between symbols is missing."""
    symbols: dict[tuple[str, str, int, int], dict[int, str]] = defaultdict(dict)
    for row in rows:
        symbol, part = _split_number(row.symbol)
        symbols[row.path, symbol, row.start_line, row.end_line][part] = row.content
    files: dict[str, Lines] = defaultdict(dict)
    for (path, _, start, end), parts in symbols.items():
        lines = "".join(parts[part] for part in sorted(parts)).split("\n")
        if len(lines) > end - start + 1 and not lines[-1]:
            lines.pop()
        for number, line in enumerate(lines, start - _comment_lines_above(lines, end - start + 1)):
            if number > 0 and (start <= number <= end or number not in files[path]):
                files[path][number] = line
    return files


class _Metadata(BaseModel):
    indexed_paths: list[str] = []


class _Conversion:
    def __init__(self, bundle: Path, manifest: Manifest, dependency: Dependency, label: str) -> None:
        self._bundle = bundle
        self._manifest = manifest
        self._dependency = dependency
        self._label = label
        self._line_count = 0
        self.unmapped: set[str] = set()

    def copy_graph(self, target: Path) -> dict[str, str]:
        """Copy the rows, but not the untrusted schema, and return the language of each file."""
        theirs = ReadOnlyDatabase(self._bundle / GRAPH, self._label)
        if (theirs.rows("SELECT max(version) FROM schema_versions")[0][0] or 0) > GRAPH_SCHEMA:
            raise WorkspaceError(f"The bundle {self._label} has a later kind of graph. Upgrade sempkg-agent.")
        place = self._path_mapper(METADATA, self._dependency.source_dirs)
        files = dict(theirs.rows("SELECT file_path, min(language) FROM nodes GROUP BY file_path"))
        paths = {stored: place(stored) for stored in files}

        def remap(node: tuple[str, ...]) -> tuple[str, ...]:
            identity, kind, name, qualified_name, stored, *rest = node
            return identity, kind, name, paths[stored] if kind == "file" else qualified_name, paths[stored], *rest

        with writing_graph(target):
            pass
        with closing(sqlite3.connect(target)) as ours, ours:
            for table, columns, rows in (
                ("nodes", _NODE_COLUMNS, map(remap, theirs.rows(f"SELECT {_NODE_COLUMNS} FROM nodes"))),
                ("edges", _EDGE_COLUMNS, theirs.rows(f"SELECT {_EDGE_COLUMNS} FROM edges")),
            ):
                ours.executemany(f"INSERT INTO {table} ({columns}) VALUES (?{', ?' * columns.count(',')})", rows)
        return {paths[stored]: language for stored, language in files.items()}

    def documents(self, graph: Graph, languages: dict[str, str]) -> Iterator[Document]:
        written = set()
        for document in self._docs():
            written.add(document.path)
            yield document
        place = self._path_mapper(METADATA, self._dependency.source_dirs)
        rows = read_table(self._bundle, CODE, CodeRow) if CODE.extension in self._manifest.extensions else []
        held = {place(stored): lines for stored, lines in code_files(rows).items()}
        for path in sorted((held.keys() | languages.keys()) - written):
            lines = held.get(path, {})
            symbols = graph.symbols_in(path)
            for symbol in symbols:
                described = f"{symbol.kind} {symbol.dotted_name} {symbol.signature or ''} {symbol.docstring or ''}"
                lines.setdefault(symbol.start_line, symbol_placeholder(described))
            length = max([1, *lines, *(symbol.end_line for symbol in symbols)])
            yield Document(path, languages.get(path, "source"), self._text(lines, length, ABSENT))

    def _docs(self) -> Iterator[Document]:
        if DOCS.extension not in self._manifest.extensions:
            return
        place = self._path_mapper(f"{DOCS.extension}/{METADATA}", self._dependency.docs_dirs, prefixed=False)
        copies: dict[str, int] = {}
        for stored, chunks in _docs_files(read_table(self._bundle, DOCS, DocsRow)):
            path, lines = place(stored), _docs_lines(chunks)
            copies[path] = copies.get(path, 0) + 1
            if copies[path] > 1:
                path = f"({copies[path]})/{path}"
                self.unmapped.add(path)
            locators: tuple[tuple[int, str], ...] = ()
            if not all(chunk.start_line for chunk in chunks):
                locators = ((1, "line numbers are estimates"),)
                self.unmapped.add(path)
            language = _PROSE.get(PurePosixPath(path).suffix.lower(), PLAIN)
            yield Document(path, language, self._text(lines, max(lines), ""), locators)

    def _path_mapper(self, metadata: str, listed: list[str], *, prefixed: bool = True) -> Callable[[str], str]:
        """Return a function that maps a stored path to the repository's, else to itself.

        Several roots need paths that are `prefixed`.
        """
        indexed = _Metadata.model_validate_json((self._bundle / metadata).read_bytes()).indexed_paths
        usable = indexed if prefixed or len(indexed) == 1 else []
        roots = Roots(usable, self._manifest.source_repo, self._dependency, listed)

        def place(stored: str) -> str:
            if not (path := roots.resolve(stored)):
                self.unmapped.add(path := stored.replace("\\", "/"))
            return path

        return place

    def _text(self, lines: Lines, length: int, filler: str) -> str:
        self._line_count += length
        if length > MAX_FILE_LINES or self._line_count > MAX_LINES:
            raise ValueError(f"it claims over {MAX_FILE_LINES:,} lines in a file or {MAX_LINES:,} in all")
        return "".join(f"{lines.get(number, filler)}\n" for number in range(1, length + 1))


def _locate_root(root: str, source_repo: str, dependency: Dependency, listed: Sequence[str]) -> Parts | None:
    """Return where an indexed folder lies in the repository.

    `sempkg add` records its path on the builder's disk instead.
    """
    parts = _parts(root)
    if _is_inside(root):
        return parts
    if source_repo.startswith("local:"):
        checkout = _parts(source_repo.removeprefix("local:"))
        if parts[: len(checkout)] == checkout:
            return parts[len(checkout) :]
    if not (dependency.git or dependency.local):
        return None
    candidates = [_parts(dependency.subdir) + _parts(folder) for folder in listed or ["."]]
    return max((place for place in candidates if _tail(parts, len(place)) == place), key=len, default=None)


def _parts(path: str) -> Parts:
    parsed = PureWindowsPath(path)  # which knows both separators
    return parsed.parts[bool(parsed.anchor) :]


def _is_inside(path: str) -> bool:
    return not PureWindowsPath(path).anchor and ".." not in _parts(path)


def _tail(parts: Parts, count: int) -> Parts:
    return parts[-count:] if count else ()


def _docs_files(rows: Iterable[DocsRow]) -> Iterator[tuple[str, list[DocsRow]]]:
    """Yield each file's stored path and chunks, in order. Files of one name from several roots follow each other."""
    files: dict[tuple[str, int], list[DocsRow]] = defaultdict(list)
    seen: Counter[str] = Counter()
    for row in rows:
        files[_split_number(row.path)[0], seen[row.path]].append(row)
        seen[row.path] += 1
    for (path, _), chunks in files.items():
        yield path, sorted(chunks, key=lambda chunk: _split_number(chunk.path)[1])


def _docs_lines(chunks: Sequence[DocsRow]) -> Lines:
    """Stitch a file's chunks into numbered lines.

    Only white space lies between chunks. Those of old bundles have no numbers, and are set a blank line apart.
    """
    lines: Lines = {}
    last_line = -1
    last_byte = 0
    for chunk in chunks:
        for number, line in enumerate(chunk.content.split("\n"), chunk.start_line or last_line + 2):
            if number in lines:  # a long line, cut in the middle
                line = lines[number] + " " * (chunk.start_byte > last_byte) + line
            lines[number] = line
        last_line, last_byte = number, chunk.end_byte
    return {number: line.removesuffix("\r") for number, line in lines.items()}


def _comment_lines_above(lines: Sequence[str], length: int) -> int:
    """Count the comment lines above a symbol, which its chunk holds though its line numbers do not count them."""
    first_code = next((row for row, line in enumerate(lines) if line.strip() and not is_comment(line)), len(lines))
    return max(0, min(first_code, len(lines) - length))  # a symbol such as `#define X` looks like a comment itself


def _split_number(numbered: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(numbered)
    return (match[1], int(match[2] or 0)) if match else (numbered, 0)
