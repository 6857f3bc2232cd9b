"""Change detection: digests of values and of files, and cheap stamps of files."""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_ALGORITHMS = {"md5", "sha1", "sha224", "sha256", "sha384", "sha512"}


def digest_of(*values: object) -> str:
    """Return one SHA-256 for any values that JSON can hold."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def has_any_hash(file: Path, hashes: Collection[str]) -> bool:
    """Return whether `file` has one of `hashes`, each of which is written like `sha512:HEX`."""
    for algorithm in {each.partition(":")[0] for each in hashes} & _ALGORITHMS:
        with file.open("rb") as stream:
            if f"{algorithm}:{hashlib.file_digest(stream, algorithm).hexdigest()}" in hashes:
                return True
    return False


def checksums_of(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of every file in `folder`, by relative path."""
    return {
        file.relative_to(folder).as_posix(): sha256_of(file) for file in sorted(folder.rglob("*")) if file.is_file()
    }


def stamp_of(file: Path) -> tuple[int, ...]:
    """Return what changes with any write, even one that keeps the size and restores the time of modification."""
    with suppress(OSError):
        status = file.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()
