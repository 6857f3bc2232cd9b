"""Storing the vectors of a bundle's passages: one for each passage, and one bit a dimension for each of its tokens.

They are computed into a cache, under the digest of the text that they stand for. An interrupted run therefore resumes,
and a new release pays only for what changed. Searches read a file beside the keyword index, gathered from that cache.
"""

import hashlib
import math
import sqlite3
import time
from collections.abc import Hashable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sempkg_agent import filesystem
from sempkg_agent.bundles.fingerprint import stamp_of
from sempkg_agent.bundles.progress import Progress
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.index import VERSION, Index
from sempkg_agent.retrieval.normalize import as_read, words_only
from sempkg_agent.retrieval.roles import Role

if TYPE_CHECKING:
    from sempkg_agent.retrieval.encoders.runtime import SentenceEncoder

# In the order in which they get vectors. Tests and translations would triple the time, and rarely answer.
EMBEDDED_ROLES = (Role.DOCS, Role.CODE, Role.EXAMPLE, Role.DATA)
BATCH = 32  # the most work that an interruption loses, and by which a deadline is overrun
OPEN_FILES = 64


class BusyError(Exception):
    """Another process is computing vectors, and a deadline leaves no time to wait for it."""


class Vectors:
    """The vectors of one bundle, or of those of its passages that have them so far."""

    def __init__(self, file: Path) -> None:
        opened = safe_open(file, "numpy")
        self.is_complete = opened.metadata()["complete"] == "yes"
        self.chunks, self._ends, self._directions, self._lengths = (
            opened.get_tensor(name) for name in ("chunks", "ends", "directions", "lengths")
        )
        # An incomplete file is going to be replaced, which Windows refuses while it is mapped.
        self._tokens = opened.get_slice("tokens") if self.is_complete else opened.get_tensor("tokens")
        self._rows = {chunk: row for row, chunk in enumerate(self.chunks.tolist())}

    def __contains__(self, chunk: object) -> bool:
        return chunk in self._rows

    def nearest(self, direction: NDArray[np.float32], count: int) -> list[tuple[float, int]]:
        """Return the `count` chunks closest to a unit vector, as (cosine, chunk)."""
        if not self._rows:
            return []
        cosines = np.einsum("ij,j->i", self._directions, direction) / self._lengths
        best = np.argsort(-cosines, kind="stable")[:count]
        return list(zip(cosines[best].tolist(), self.chunks[best].tolist(), strict=True))

    def direction(self, chunk: int) -> NDArray[np.float32]:
        """Return a passage's vector, of unit length."""
        row = self._rows[chunk]
        return np.asarray(self._directions[row] / self._lengths[row], np.float32)

    def token_bits(self, chunk: int) -> NDArray[np.uint8]:
        """Return a row for each of a passage's tokens: the packed signs of its vector."""
        row = self._rows[chunk]
        return np.asarray(self._tokens[int(self._ends[row]) : int(self._ends[row + 1])])


class _Encoded(NamedTuple):
    direction: bytes
    token_bits: bytes


def vectors_file(index: Index, model: str) -> Path:
    return index.folder.parent / f"vectors-{VERSION}-{_key(model)}.safetensors"


def load_vectors(index: Index, model: str) -> Vectors | None:
    """Return the vectors of `index`, if it has any. A damaged file is deleted."""
    file = vectors_file(index, model)
    try:
        return _opened(file, stamp) if (stamp := stamp_of(file)) else None
    except (OSError, SafetensorError):
        file.unlink(missing_ok=True)
        return None


def is_embedded(index: Index, model: str) -> bool:
    """Whether `index` has all its vectors."""
    return (vectors := load_vectors(index, model)) is not None and vectors.is_complete


def embed(index: Index, encoder: "SentenceEncoder", progress: Progress, deadline: float = math.inf) -> int:
    """Give `index` its vectors, or as many as there is time for, and return how many had to be computed."""
    chunks = [chunk for role in EMBEDDED_ROLES for chunk in index.chunks([role])]
    rows: list[_Encoded] = []
    cache = index.folder.parents[1] / f"vectors-{_key(encoder.model)}.db"
    turn = FileLock(cache.with_suffix(".busy"), timeout=-1 if deadline == math.inf else 0)
    try:
        with turn, closing(sqlite3.connect(cache)) as known:
            if (vectors := load_vectors(index, encoder.model)) and vectors.is_complete:
                return 0
            stored = len(vectors.chunks) if vectors else 0  # never to be given up
            known.execute("CREATE TABLE IF NOT EXISTS encoded (digest BLOB PRIMARY KEY, direction BLOB, tokens BLOB)")
            while len(rows) < len(chunks) and (len(rows) < stored or time.monotonic() < deadline):
                progress(f"Embedding {index.bundle.label}", len(rows), len(chunks))
                batch = (index.passage(chunk, 0) for chunk in chunks[len(rows) : len(rows) + BATCH])
                rows += _encoded([words_only(as_read(passage)) for passage in batch], encoder, known)
            _gather(chunks, rows, vectors_file(index, encoder.model))
            return known.total_changes
    except Timeout:
        raise BusyError from None
    except (OSError, SafetensorError, sqlite3.OperationalError) as error:
        raise WorkspaceError(f"Could not store vectors in {cache.parent}: {error}. Check its free space.") from None
    except sqlite3.DatabaseError:
        cache.unlink()  # damaged, and only a cache
        return embed(index, encoder, progress, deadline)


@lru_cache(OPEN_FILES)
def _opened(file: Path, _stamp: Hashable) -> Vectors:
    return Vectors(file)


def _encoded(texts: Sequence[str], encoder: "SentenceEncoder", known: sqlite3.Connection) -> list[_Encoded]:
    """Return each text's vectors, computed unless they are `known`."""
    digests = [hashlib.sha256(text.encode()).digest()[:16] for text in texts]
    query = f"SELECT * FROM encoded WHERE digest IN ({', '.join('?' * len(digests))})"
    found = {digest: _Encoded(*row) for digest, *row in known.execute(query, digests)}
    if missing := {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in found}:
        for digest, tokens in zip(missing, encoder.token_vectors(list(missing.values())), strict=True):
            found[digest] = _quantised(encoder.pooled(tokens), tokens)
        with known:
            known.executemany("INSERT OR IGNORE INTO encoded VALUES (?, ?, ?)", ((d, *found[d]) for d in missing))
    return [found[digest] for digest in digests]


def _quantised(pooled: NDArray[np.float32], tokens: NDArray[np.float32]) -> _Encoded:
    direction = np.round(127 * pooled / np.abs(pooled).max()).astype(np.int8)
    return _Encoded(direction.tobytes(), np.packbits(tokens > 0, axis=1).tobytes())


def _gather(chunks: Sequence[int], rows: Sequence[_Encoded], file: Path) -> None:
    """Write `rows`, which are those of the first `chunks`."""
    width = len(rows[0].direction) if rows else 8
    token_bytes = math.ceil(width / 8)
    directions = np.frombuffer(b"".join(row.direction for row in rows), np.int8).reshape(-1, width)
    tensors = {
        "chunks": np.array(chunks[: len(rows)], np.int32),
        "directions": directions,
        "lengths": np.linalg.norm(directions.astype(np.float32), axis=1),
        "ends": np.cumsum([0, *(len(row.token_bits) // token_bytes for row in rows)]),
        "tokens": np.frombuffer(b"".join(row.token_bits for row in rows), np.uint8).reshape(-1, token_bytes),
    }
    draft = file.with_suffix(".draft")
    save_file(tensors, draft, {"complete": "yes" if len(rows) == len(chunks) else "no"})
    filesystem.replace(draft, file)


def _key(model: str) -> str:
    return hashlib.sha256(model.encode()).hexdigest()[:12]
