"""Sentence vectors of a bundle's passages, for finding by meaning what shares no words with a question.

Each vector is kept under the digest of the text it stands for. An interrupted run therefore resumes, and a new release
pays only for what changed. Once a bundle has them all, they are gathered into one file beside its keyword index.
"""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from sempkg_agent.bundles.progress import Progress
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.index import VERSION, Index
from sempkg_agent.retrieval.normalize import as_read
from sempkg_agent.retrieval.roles import Role

if TYPE_CHECKING:
    from sempkg_agent.retrieval.encoders.runtime import SentenceEncoder

EMBEDDED_ROLES = (Role.DOCS, Role.CODE, Role.DATA)  # tests and translations would triple the time, and rarely answer
BATCH = 64  # the most work that an interruption loses


def vectors_file(index: Index, model: str) -> Path:
    return index.folder.parent / f"vectors-{VERSION}-{_key(model)}.npy"


def load_vectors(index: Index, model: str) -> NDArray[Any] | None:
    """One record for each embedded chunk, or None if they are not all there yet. A damaged file is deleted."""
    file = vectors_file(index, model)
    try:
        return np.asarray(np.load(file, mmap_mode="r")) if file.exists() else None
    except (OSError, ValueError, EOFError):
        file.unlink(missing_ok=True)
        return None


def nearest(vectors: NDArray[Any], direction: NDArray[np.float32], count: int) -> list[tuple[float, int]]:
    """The `count` chunks closest to a unit vector, as (cosine, chunk)."""
    if not len(vectors):
        return []
    cosines = np.einsum("ij,j->i", vectors["vector"], direction) / vectors["length"]
    best = np.argsort(-cosines, kind="stable")[:count]
    return list(zip(cosines[best].tolist(), vectors["chunk"][best].tolist(), strict=True))


def embed(index: Index, encoder: "SentenceEncoder", progress: Progress) -> int:
    """Give `index` its vectors, and return how many had to be computed."""
    chunks, step = index.chunks(EMBEDDED_ROLES), f"Embedding {index.bundle.label}"
    rows: list[bytes] = []
    cache = index.folder.parents[1] / f"vectors-{_key(encoder.model)}.db"
    try:
        with FileLock(cache.with_suffix(".busy")), closing(sqlite3.connect(cache)) as known:
            known.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            for done in range(0, len(chunks), BATCH):
                progress(step, done, len(chunks))
                rows += _vectors_of([as_read(index.passage(n, 0)) for n in chunks[done : done + BATCH]], encoder, known)
            _gather(chunks, rows, vectors_file(index, encoder.model))
            return known.total_changes
    except (OSError, sqlite3.OperationalError) as error:
        raise WorkspaceError(f"Could not store vectors in {cache.parent}: {error}. Check its free space.") from None
    except sqlite3.DatabaseError:
        cache.unlink()  # damaged, and only a cache
        return embed(index, encoder, progress)


def _vectors_of(texts: Sequence[str], encoder: "SentenceEncoder", known: sqlite3.Connection) -> list[bytes]:
    """Each text's direction as int8, computed unless it is `known`."""
    digests = [hashlib.sha256(text.encode()).digest()[:16] for text in texts]
    query = f"SELECT digest, vector FROM vectors WHERE digest IN ({', '.join('?' * len(digests))})"
    found: dict[bytes, bytes] = dict(known.execute(query, digests))
    if missing := {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in found}:
        exact = encoder.vectors(list(missing.values()))
        quantised = np.round(127 * exact / np.abs(exact).max(axis=1, keepdims=True)).astype(np.int8)
        computed = {digest: row.tobytes() for digest, row in zip(missing, quantised, strict=True)}
        with known:
            known.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", computed.items())
        found |= computed
    return [found[digest] for digest in digests]


def _gather(chunks: Sequence[int], rows: Sequence[bytes], file: Path) -> None:
    width = len(rows[0]) if rows else 1
    records = np.zeros(len(rows), [("chunk", "<u4"), ("length", "<f4"), ("vector", "i1", (width,))])
    records["chunk"] = chunks
    records["vector"] = np.frombuffer(b"".join(rows), np.int8).reshape(-1, width)
    records["length"] = np.linalg.norm(records["vector"].astype(np.float32), axis=1)
    draft = file.with_suffix(".draft.npy")
    np.save(draft, records)
    draft.replace(file)


def _key(model: str) -> str:
    return hashlib.sha256(model.encode()).hexdigest()[:12]
