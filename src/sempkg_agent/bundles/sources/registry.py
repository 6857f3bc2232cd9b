"""`registry:[URL/]NAME[@VERSION]`: a bundle from a sempkg registry, by default the one that `sempkg.toml` names."""

import re
from dataclasses import replace
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from sempkg_agent.bundles.names import LATEST, normal_name, same_version, version_label, version_sort_key
from sempkg_agent.bundles.sembundle.unpack import InvalidBundleError
from sempkg_agent.bundles.sempkg_file import read_sempkg_file
from sempkg_agent.bundles.sources import sembundle
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.web import credentials_note, download, without_credentials
from sempkg_agent.errors import SourceError, UsageError

MAX_INDEX_BYTES = 50_000_000

_SOURCE = re.compile(r"registry:(?:(https?://\S+)/)?(\w[\w.-]*)(?:@([\w.+!-]+))?", re.IGNORECASE)


class _Release(BaseModel):
    sha256: str | None = None


class _Package(BaseModel):
    versions: list[str]
    bundles: dict[str, _Release] = {}


class _Index(BaseModel):
    packages: dict[str, _Package]


def fetch(request: Request) -> Fetched:
    """Download a sembundle from a registry, verify it and unpack it."""
    recipe, sempkg = request.recipe, read_sempkg_file(request.base)
    given, name, asked = _parse(recipe.source)
    request.stop_if_pinned()
    if not (url := (given or sempkg.registry_for(name) or "").rstrip("/")):
        raise UsageError(f"No registry is known for {name}. Write registry:URL/{name}, or name one in sempkg.toml.")
    request.progress(f"Downloading {name}", 0, None)
    requested = asked or recipe.version
    version, expected_sha256 = _choose(request, url, name, requested)
    request.stop_if_installed(expected_sha256)

    archive = request.scratch / f"{name}-{version_label(version)}{sembundle.SUFFIX}"
    address = f"{url}/bundles/{name}/{quote(version, safe='')}/{name}-{quote(version, safe='')}{sembundle.SUFFIX}"
    if not download(address, archive, request.registry_token):
        raise SourceError(f"The registry lists {name}@{version} but does not have it. Tell its operator.")
    sha256 = request.verify_sha256(archive)
    if expected_sha256 not in (None, sha256):
        raise InvalidBundleError("CHECKSUM_MISMATCH", "it is not what the registry's index lists")
    if key := recipe.verify_key or sempkg.workspace.verify_key:
        signature = sembundle.signature_path(archive)
        download(f"{address}.sig", signature, request.registry_token, sembundle.MAX_SIGNATURE_BYTES)

    fetched = sembundle.open_archive(request, archive, sha256, key)
    rolling = LATEST in (requested, version)
    return replace(
        fetched,
        source=f"registry:{without_credentials(given) + '/' if given else ''}{name}@{LATEST if rolling else version}",
        name=name,  # what was asked for, so that a manifest cannot take another package's place
        version=LATEST if rolling else version_label(version),
        sha256=None if rolling else sha256,
        notes=(*fetched.notes, *credentials_note(given or "")),
    )


def provides(source: str, listed: str) -> bool:
    """Return whether the bundle `listed` satisfies `source`."""
    (url, name, version), theirs = _parse(without_credentials(source)), _parse(without_credentials(listed))
    return (url, name) == theirs[:2] and (not version or same_version(version, theirs[2] or LATEST))


def _parse(source: str) -> tuple[str | None, str, str | None]:
    if not (match := _SOURCE.fullmatch(source)):
        raise UsageError("That is not a registry source. Write registry:NAME@VERSION or registry:URL/NAME@VERSION.")
    return match[1], normal_name(match[2]), match[3]


def _choose(request: Request, url: str, name: str, requested: str | None) -> tuple[str, str | None]:
    """Return a version and its SHA-256. The index's own `latest` is ignored: it sorts 1.9 after 1.10."""
    file, redacted = request.scratch / "index.json", without_credentials(url)
    try:
        found = download(f"{url}/index.json", file, request.registry_token, MAX_INDEX_BYTES)
        packages = _Index.model_validate_json(file.read_bytes() if found else b"").packages
    except ValidationError:
        raise SourceError(
            f"{redacted} is not a sempkg registry: it has no valid index.json. Check the address."
        ) from None
    if name not in packages:
        raise SourceError(
            f"{redacted} has no package {name!r}. It has: {', '.join(sorted(packages)[:30]) or 'nothing'}."
        )
    versions = sorted(packages[name].versions, key=lambda version: version_sort_key(version, version), reverse=True)
    for version in versions:
        if requested in (None, LATEST) or same_version(version, requested or ""):
            return version, packages[name].bundles.get(version, _Release()).sha256 or None
    raise SourceError(
        f"{redacted} has no {name} {requested or 'release'}. Its newest versions: {', '.join(versions[:8])}."
    )
