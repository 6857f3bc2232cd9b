"""Unpacking and validating an untrusted `.sembundle`."""

import errno
import gzip
import shutil
import tarfile
import zlib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sempkg_agent import filesystem
from sempkg_agent.bundles.fingerprint import checksums_of
from sempkg_agent.bundles.manifest import GRAPH, MANIFEST, METADATA, TEXT_METADATA, Manifest, TextMetadata
from sempkg_agent.bundles.names import safe_path_parts
from sempkg_agent.errors import SourceError, describe_invalid

MAX_ENTRIES = 20_000
MAX_UNPACKED_BYTES = 4_000_000_000
MAX_JSON_BYTES = 10_000_000
MAX_DEPTH = 32
_HEADER_BYTES = 100_000  # for one entry's headers, and for the padding that ends the archive

_BAD_NAMES = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)
_TABLE_EXTENSIONS = ("lance", "code")

Model = TypeVar("Model", bound=BaseModel)


class InvalidBundleError(SourceError):
    """An archive breaks the bundle format."""

    def __init__(self, code: str, problem: str) -> None:
        super().__init__(f"E_{code}: the sembundle is refused: {problem}. Get a sound copy from its publisher.")


class _Identity(BaseModel):
    name: str
    version: str


class _LimitedGzip(gzip.GzipFile):
    """A gzip stream that reads at most `allowance` bytes, since tarfile loads a header of any claimed length."""

    allowance = _HEADER_BYTES

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.allowance -= len(data)
        if self.allowance < 0:
            raise tarfile.ReadError
        return data


def unpack_sembundle(archive: Path, folder: Path) -> Manifest:
    """Unpack `archive` as `folder` and check all of it. After a refusal, the caller throws `folder` away."""
    try:
        _extract(archive, folder)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError):
        raise InvalidBundleError("NOT_ARCHIVE", "it is cut short, altered or not a gzipped tar") from None
    except OSError as error:
        if error.errno not in _BAD_NAMES:
            raise
        raise InvalidBundleError("EXTRA_FILE", "an entry's name is too long or is used twice") from None
    manifest = _read(folder, MANIFEST, Manifest)
    if manifest.spec_version.partition(".")[0] != "1":
        raise InvalidBundleError("SPEC_VERSION", f"it follows version {manifest.spec_version!r} of the format, not 1.x")
    _check_files(folder, manifest)
    identity = _read(folder, METADATA, _Identity)
    if (identity.name, identity.version) != (manifest.name, manifest.version):
        raise InvalidBundleError("CONSISTENCY_MISMATCH", f"{METADATA} and {MANIFEST} name different packages")
    if TEXT_METADATA in manifest.checksums:
        _read(folder, TEXT_METADATA, TextMetadata)
    return manifest


def _extract(archive: Path, folder: Path) -> None:
    roots, total = set(), 0
    with _LimitedGzip(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for count, member in enumerate(tar, 1):
            total += member.size
            stream.allowance = member.size + _HEADER_BYTES
            if count > MAX_ENTRIES or total > MAX_UNPACKED_BYTES:
                limits = f"{MAX_ENTRIES:,} entries or {MAX_UNPACKED_BYTES // 10**9} GB"
                raise InvalidBundleError("NOT_ARCHIVE", f"it is past the limit of {limits}")
            parts = _validate_member(member)
            if content := tar.extractfile(member):
                roots.add(parts[0] if len(parts) > 1 else "")
                if len(roots) > 1 or "" in roots:
                    raise InvalidBundleError("INVALID_ROOT", "its files do not lie in one top folder")
                target = folder.joinpath(*parts[1:])
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("xb") as output:
                    shutil.copyfileobj(content, output)
        while stream.read(tarfile.RECORDSIZE):  # gzip checks its length and checksum only at the very end
            pass


def _validate_member(member: tarfile.TarInfo) -> tuple[str, ...]:
    if (parts := safe_path_parts(member.name)) is None:
        raise InvalidBundleError("PATH_TRAVERSAL", f"its entry {member.name!r} points outside it")
    if not all(map(filesystem.is_allowed_name, parts)):
        raise InvalidBundleError("PATH_TRAVERSAL", f"its entry {member.name!r} has a name that Windows does not allow")
    if not (member.isfile() or member.isdir()):
        raise InvalidBundleError("SYMLINK", f"its entry {member.name!r} is a link or a device")
    if len(parts) > MAX_DEPTH:
        raise InvalidBundleError("NOT_ARCHIVE", f"it is past the limit of {MAX_DEPTH} nested folders")
    return parts


def _check_files(folder: Path, manifest: Manifest) -> None:
    found = checksums_of(folder)
    del found[MANIFEST]
    required = [GRAPH, *(f"{name}/{METADATA}" for name in _TABLE_EXTENSIONS if name in manifest.extensions)]
    if missing := {*required, *manifest.checksums} - found.keys():
        raise InvalidBundleError("MISSING_FILE", f"it lacks {min(missing)!r}")
    if extra := found.keys() - manifest.checksums.keys():
        raise InvalidBundleError("EXTRA_FILE", f"its manifest does not list {min(extra)!r}")
    if altered := [path for path, checksum in found.items() if checksum != manifest.checksums[path]]:
        raise InvalidBundleError("CHECKSUM_MISMATCH", f"{altered[0]!r} is not what its manifest lists")


def _read(folder: Path, name: str, model: type[Model]) -> Model:
    file = folder / name
    if not file.is_file():
        raise InvalidBundleError("MISSING_FILE", f"it lacks {name!r}")
    if file.stat().st_size > MAX_JSON_BYTES:
        raise InvalidBundleError("INVALID_JSON", f"{name} is past the limit of {MAX_JSON_BYTES // 10**6} MB")
    try:
        return model.model_validate_json(file.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        code = {"json_invalid": "INVALID_JSON", "missing": "MISSING_FIELD"}.get(problem["type"], "INVALID_FIELD")
        raise InvalidBundleError(code, f"in {name}, {describe_invalid([problem])}") from None
