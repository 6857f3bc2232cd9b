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

_SEAL = "seal.json"  # written last


def derived(
    bundle: Path, manifest: Manifest, dependency: Dependency | None, home: Path, label: str
) -> tuple[Path, frozenset[str]]:
    """A folder in `home` with the bundle's texts and graph, and the paths whose place in the repository is unknown."""
    folder = home / f"derived-{VERSION}"
    with FileLock(home.with_suffix(".lock")):
        unplaced = _unsealed(folder)
        if unplaced is None:
            from sempkg_agent.bundles.sembundle.convert import convert  # lancedb takes seconds to import

            if any(stale != folder for stale in home.glob("derived-*")):
                shutil.rmtree(home)  # with the indexes, which describe other texts
            shutil.rmtree(folder, ignore_errors=True)
            unplaced = sorted(convert(bundle, manifest, dependency or Dependency(), folder, label))
            (folder / _SEAL).write_text(json.dumps({"checksums": _checksums(folder), "unplaced": unplaced}), "utf-8")
    return folder, frozenset(unplaced)


def _unsealed(folder: Path) -> list[str] | None:
    try:
        seal = json.loads((folder / _SEAL).read_bytes())
        return list(seal["unplaced"]) if seal["checksums"] == _checksums(folder) else None
    except (OSError, ValueError):
        return None


def _checksums(folder: Path) -> list[str]:
    return [sha256_of(folder / name) for name in (GRAPH, TEXTS)]
