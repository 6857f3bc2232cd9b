"""`graph/codegraph.db`: a bundle's symbols and edges, in version 4 of sempkg's schema.

Every time in it is zero, so that the same files always give the same bytes, and so the same digest.
"""

import hashlib
import sqlite3
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from sempkg_agent.bundles.code.edges import Edge, EdgeBuilder
from sempkg_agent.bundles.code.symbols import Parsed, Symbol
from sempkg_agent.bundles.database import ReadOnlyDatabase, new_database
from sempkg_agent.bundles.documents import Document

_SCHEMA = """
CREATE TABLE schema_versions (version INTEGER PRIMARY KEY, applied_at INTEGER NOT NULL, description TEXT);
INSERT INTO schema_versions VALUES (1, 0, NULL), (4, 0, NULL);
CREATE TABLE nodes (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, qualified_name TEXT NOT NULL,
    file_path TEXT NOT NULL, language TEXT NOT NULL, start_line INTEGER NOT NULL, end_line INTEGER NOT NULL,
    start_column INTEGER NOT NULL, end_column INTEGER NOT NULL, docstring TEXT, signature TEXT, visibility TEXT,
    is_exported INTEGER DEFAULT 0, is_async INTEGER DEFAULT 0, is_static INTEGER DEFAULT 0,
    is_abstract INTEGER DEFAULT 0, decorators TEXT, type_parameters TEXT, updated_at INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE edges (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, kind TEXT NOT NULL,
    metadata TEXT, line INTEGER, col INTEGER, provenance TEXT
);
CREATE TABLE files (
    path TEXT PRIMARY KEY, content_hash TEXT NOT NULL, language TEXT NOT NULL, size INTEGER NOT NULL,
    modified_at INTEGER NOT NULL, indexed_at INTEGER NOT NULL, node_count INTEGER NOT NULL, errors TEXT
);
CREATE TABLE unresolved_refs (
    id INTEGER PRIMARY KEY, from_node_id TEXT, reference_name TEXT, reference_kind TEXT, line INTEGER, col INTEGER,
    candidates TEXT, file_path TEXT, language TEXT
);
CREATE TABLE project_metadata (key TEXT PRIMARY KEY, value TEXT, updated_at INTEGER);
CREATE INDEX nodes_by_file ON nodes (file_path);
"""
_LATE_INDEXES = """
CREATE INDEX nodes_by_name ON nodes (name);
CREATE INDEX edges_by_source ON edges (source);
CREATE INDEX edges_by_target ON edges (target);
"""

_COLUMNS = """kind, name, qualified_name, file_path, start_line, end_line, start_column, end_column,
    signature, docstring, visibility"""
_CONFIDENCE_THRESHOLD = 0.8  # an edge of less confidence rests on a name alone
_IS_SYMBOL = "kind NOT IN ('file', 'import')"


class GraphWriter:
    """Inserts files, symbols and edges into a new graph."""

    def __init__(self, connection: sqlite3.Connection, edges: EdgeBuilder) -> None:
        self._edges = edges
        self._connection = connection

    def add(self, document: Document, parsed: Parsed) -> None:
        path, data = document.path, document.text.encode()
        nodes = [Symbol("file", path.rpartition("/")[2], path, path, 1, len(document.lines)), *parsed.symbols]
        ids = [node_id(node) for node in nodes]
        self._connection.execute(
            "INSERT INTO files VALUES (?, ?, ?, ?, 0, 0, ?, NULL)",
            (path, hashlib.sha256(data).hexdigest(), document.language, len(data), len(nodes)),
        )
        self._connection.executemany(
            f"INSERT OR IGNORE INTO nodes (id, language, {_COLUMNS}) VALUES ({', '.join('?' * 13)})",
            [(key, document.language, *node) for key, node in zip(ids, nodes, strict=True)],
        )
        self.add_edges(self._edges.add(path, parsed, ids[1:]))

    def add_edges(self, edges: Iterable[Edge]) -> None:
        insert = "INSERT INTO edges (source, target, kind, metadata, line, col) VALUES (?, ?, ?, ?, ?, ?)"
        self._connection.executemany(insert, edges)


@contextmanager
def writing_graph(path: Path) -> Iterator[GraphWriter]:
    """Create the graph and yield its writer. References are resolved when the block ends."""
    with new_database(path, _SCHEMA) as connection, TemporaryFile(dir=path.parent) as spool:
        edges = EdgeBuilder(spool)
        yield (writer := GraphWriter(connection, edges))
        writer.add_edges(edges.resolve_all())
        connection.executescript(_LATE_INDEXES)


def node_id(symbol: Symbol) -> str:
    """Return the id that sempkg's schema gives a symbol's node."""
    if symbol.kind == "file":
        return f"file:{symbol.file}"
    position = (struct.pack("<I", number) for number in (symbol.start_line, symbol.start_column))
    identity = b"\0".join([symbol.qualified_name.encode(), symbol.file.encode(), *position])
    return f"{symbol.kind}:{hashlib.sha256(identity).hexdigest()[:32]}"


class Link(NamedTuple):
    """An edge, seen from one of its ends."""

    other: Symbol
    kind: str
    line: int | None
    """Where the reference stands, in the file of the edge's source."""
    is_guess: bool


class Graph:
    """The symbols of one bundle and the edges between them. It reads sempkg's graphs as well as ours."""

    def __init__(self, file: Path, bundle: str) -> None:
        self._database = ReadOnlyDatabase(file, bundle)
        self.symbol_count: int = self._database.rows(f"SELECT count(*) FROM nodes WHERE {_IS_SYMBOL}")[0][0]

    def symbols_in(self, path: str) -> list[Symbol]:
        """Return a file's symbols in source order, each after the one that encloses it."""
        query = f"SELECT {_COLUMNS} FROM nodes WHERE file_path = ? AND {_IS_SYMBOL} ORDER BY start_line, end_line DESC"
        return [Symbol(*row) for row in self._database.rows(query, path)]

    def named(self, name: str) -> list[Symbol]:
        """Return the symbols whose own name is exactly `name`."""
        query = f"SELECT {_COLUMNS} FROM nodes WHERE name = ? AND {_IS_SYMBOL} ORDER BY file_path, start_line"
        return [Symbol(*row) for row in self._database.rows(query, name)]

    def containing(self, parts: Sequence[str], kind: str | None, limit: int) -> list[Symbol]:
        """Return the symbols whose qualified name holds all `parts`, in any case; the shortest names first."""
        holds_parts = " AND ".join(["instr(lower(qualified_name), lower(?))"] * len(parts))
        query = f"""
            SELECT {_COLUMNS} FROM nodes WHERE {holds_parts} AND {_IS_SYMBOL} AND kind = coalesce(?, kind)
            ORDER BY NOT instr(lower(name), lower(?)), length(name), file_path, start_line LIMIT ?"""
        return [Symbol(*row) for row in self._database.rows(query, *parts, kind, parts[-1], limit)]

    def incoming(self, symbol: Symbol, kinds: Collection[str]) -> list[Link]:
        """Return the edges of those kinds that point at `symbol`."""
        return self._links(symbol, kinds, near="target", far="source")

    def outgoing(self, symbol: Symbol, kinds: Collection[str]) -> list[Link]:
        """Return the edges of those kinds that start from `symbol`."""
        return self._links(symbol, kinds, near="source", far="target")

    def _links(self, symbol: Symbol, kinds: Collection[str], near: str, far: str) -> list[Link]:
        query = f"""
            SELECT {_COLUMNS}, edge_kind, line, confidence FROM nodes JOIN (
                SELECT {far} AS far, kind AS edge_kind, line,
                    CASE WHEN json_valid(metadata) THEN json_extract(metadata, '$.confidence') + 0 END AS confidence
                FROM edges
                WHERE {near} IN (SELECT id FROM nodes WHERE file_path = ? AND qualified_name = ? AND start_line = ?)
            ) ON id = far ORDER BY file_path, line, start_line"""
        rows = self._database.rows(query, symbol.file, symbol.qualified_name, symbol.start_line)
        return [
            Link(Symbol(*columns), kind, line, is_guess=confidence is not None and confidence < _CONFIDENCE_THRESHOLD)
            for *columns, kind, line, confidence in rows
            if kind in kinds
        ]
