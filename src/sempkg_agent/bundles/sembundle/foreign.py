"""Bundles that sempkg built. They hold chunks in place of files, under paths that are not the repository's.

Each is converted once into the texts and graph that our own bundles have, and the result is kept beside its index.
"""

import json
import shutil
from pathlib import Path

from filelock import FileLock

from sempkg_agent.bundles.fingerprint import sha256_of
from sempkg_agent.bundles.manifest import GRAPH, TEXTS, Manifest
from sempkg_agent.bundles.sempkg_file import Dependency

VERSION = 1
"""Raise it with any change to what is derived: the results of another version are made again."""

_MARKER_FILE = "seal.json"  # written last


def ensure_converted(
    bundle: Path, manifest: Manifest, dependency: Dependency | None, cache_dir: Path, label: str
) -> tuple[Path, frozenset[str]]:
    """Convert the bundle unless that is cached, and return the result.

    That is a folder in `cache_dir` with its texts and graph, and the paths that could not be mapped to the repository.
    """
    folder = cache_dir / f"derived-{VERSION}"
    with FileLock(cache_dir.with_suffix(".lock")):
        unmapped = _read_marker(folder)
        if unmapped is None:
            from sempkg_agent.bundles.sembundle.convert import convert  # lancedb takes seconds to import

            if any(stale != folder for stale in cache_dir.glob("derived-*")):
                shutil.rmtree(cache_dir)  # with the indexes, which describe other texts
            shutil.rmtree(folder, ignore_errors=True)
            unmapped = sorted(convert(bundle, manifest, dependency or Dependency(), folder, label))
            (folder / _MARKER_FILE).write_text(
                json.dumps({"checksums": _checksums(folder), "unplaced": unmapped}), "utf-8"
            )
    return folder, frozenset(unmapped)


def _read_marker(folder: Path) -> list[str] | None:
    """Return the unmapped paths of a complete and intact conversion, else None."""
    try:
        marker = json.loads((folder / _MARKER_FILE).read_bytes())
        return list(marker["unplaced"]) if marker["checksums"] == _checksums(folder) else None
    except (OSError, ValueError):
        return None


def _checksums(folder: Path) -> list[str]:
    return [sha256_of(folder / name) for name in (GRAPH, TEXTS)]
