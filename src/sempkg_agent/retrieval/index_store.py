"""`.sempkg/index/`: indexes by bundle digest. They are disposable, and rebuilt when missing, stale or damaged."""

import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from sempkg_agent.bundles.bundle import Bundle
from sempkg_agent.bundles.progress import Progress, silent
from sempkg_agent.errors import WorkspaceError
from sempkg_agent.retrieval.index import VERSION, Index
from sempkg_agent.retrieval.indexing import write_index

_SEAL = ".seal"  # written last; holds a checksum of the rest


def open_index(store: Path, bundle: Bundle, progress: Progress = silent) -> Index:
    """The index of `bundle`, built first if need be."""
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
    """Delete the indexes of all other bundles."""
    digests = {bundle.digest for bundle in keep}
    for lock in store.glob("*.lock"):
        if lock.stem not in digests:
            with FileLock(lock):
                shutil.rmtree(store / lock.stem, ignore_errors=True)
            lock.unlink(missing_ok=True)


def _is_sealed(folder: Path) -> bool:
    return (folder / _SEAL).exists() and (folder / _SEAL).read_bytes() == _checksum(folder)


def _checksum(folder: Path) -> bytes:
    checksum = 0
    for file in sorted(folder.glob("[!.]*")):
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return b"%08x" % checksum
