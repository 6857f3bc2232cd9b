"""A `.sembundle` on this machine, wherever it came from."""

from pathlib import Path

from sempkg_agent.bundles.names import MAX_LABEL_CHARS, normal_name, version_label
from sempkg_agent.bundles.sembundle.unpack import InvalidBundleError, unpack_sembundle
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.errors import SourceError

SUFFIX = ".sembundle"
MAX_SIGNATURE_BYTES = 10_000


def open_archive(request: Request, archive: Path, sha256: str, verify_key: str | None) -> Fetched:
    """Verify the archive's signature if there is a key, and only then unpack it."""
    if verify_key:
        _verify(archive, sha256, request.path(verify_key))
    folder = request.scratch / "received"
    request.progress(f"Checking {archive.name}", 0, None)
    manifest = unpack_sembundle(archive, folder)
    name = request.recipe.name or normal_name(manifest.name)[:MAX_LABEL_CHARS]
    if not name:
        raise InvalidBundleError("INVALID_FIELD", "its name has no letter or digit")
    checked = "signature and checksums are right." if verify_key else "checksums are right; no signature was checked."
    return Fetched(
        root=folder,
        source=request.recipe.source,
        name=name,
        version=version_label(manifest.version),
        repository=manifest.source_repo,
        revision=sha256,
        is_bundle=True,
        notes=(f"Its {checked}",),
    )


def signature_path(archive: Path) -> Path:
    """Return the path of an archive's `.sig` file."""
    return archive.with_name(f"{archive.name}.sig")


def _verify(archive: Path, sha256: str, key_file: Path) -> None:
    from sempkg_agent.bundles.sembundle.signatures import is_signed, load_public_key

    key, signature = load_public_key(key_file), signature_path(archive)
    if not signature.is_file():
        raise SourceError(f"There is no signature {signature.name} beside the archive. Ask its publisher for one.")
    with signature.open("rb") as stream:
        if not is_signed(sha256, stream.read(MAX_SIGNATURE_BYTES), key):
            raise SourceError(
                f"The signature of {archive.name} does not match {key_file.name}: it was altered, "
                "or signed with another key. Check the key, and get the archive again."
            )
