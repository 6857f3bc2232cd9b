"""A sembundle, a tar or a zip, by path or URL; and any single file by URL."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from sempkg_agent.bundles.names import LATEST, MAX_LABEL_CHARS, UNVERSIONED, safe_path_parts, version_label
from sempkg_agent.bundles.sources import sembundle
from sempkg_agent.bundles.sources.archives import unpack
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.bundles.sources.web import credentials_note, download, validate_url, without_credentials
from sempkg_agent.errors import SourceError

_ARCHIVE = re.compile(r"\.(?:sembundle|zip|whl|crate|tgz|tbz2|txz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].*?)??<(?:!doctype html|html|head|body|urlset|sitemapindex)\b",
    re.IGNORECASE | re.DOTALL,
)
_SNIFFED_BYTES = 2_048
_RELEASE = re.compile(r"(.+?)[-_](v?\d+(?:\.\d+)+.*?)(?:-py\d.*)?")


def is_archive(path: Path) -> bool:
    return bool(_ARCHIVE.search(path.name))


def fetch_path(request: Request) -> Fetched:
    """Open an archive on this machine."""
    file = request.path(request.recipe.source)
    try:
        sha256 = request.verify_sha256(file)
    except PermissionError:
        raise SourceError(f"{file} cannot be read. Check its permissions.") from None
    return replace(_open(request, file, sha256, f"local:{file}"), sha256=request.recipe.sha256)


def fetch_url(request: Request) -> Fetched:
    """Download an archive or a file. It is pinned by its SHA-256, unless its version is `latest`."""
    recipe, url = request.recipe, request.recipe.source
    request.stop_if_pinned()
    validate_url(url)
    address, redacted = urlsplit(url), without_credentials(url)
    name = re.sub(r"[^\w.+ -]", "_", PurePosixPath(unquote(address.path)).name)[-MAX_LABEL_CHARS:].strip(".")
    file = request.scratch / "download" / (name or "download")
    file.parent.mkdir()
    request.progress(f"Downloading {file.name}", 0, None)
    if not download(url, file, **_options(url, request)):
        raise SourceError(f"There is nothing at {redacted}. Check the address.")
    sha256 = request.verify_sha256(file)
    if recipe.verify_key:
        signature_url = address._replace(path=f"{address.path}.sig").geturl()
        download(signature_url, sembundle.signature_path(file), limit=sembundle.MAX_SIGNATURE_BYTES)
    is_of_a_site = file.name == "llms.txt" or _opens_as_web_page(file)
    advice = f"To read the whole site, add site:{redacted}"
    if is_of_a_site and _is_packed(file):
        raise SourceError(f"{redacted} is a web page, not an archive or a document. {advice}")
    fetched = _open(request, file, sha256, redacted)
    rolling = (recipe.version or fetched.version) == LATEST
    notes = (
        *fetched.notes,
        *([f"Only this one file was read. {advice}"] if is_of_a_site else []),
        *credentials_note(url),
    )
    return replace(fetched, source=redacted, sha256=None if rolling else sha256, notes=notes)


def _options(url: str, request: Request) -> dict[str, Any]:
    """Return the credentials and certificates of the project that locks `url`, if one does."""
    if not request.lock:
        return {}
    from sempkg_agent.bundles.sources.index_config import IndexConfig

    return IndexConfig(request.lock).request_options(url, request.scratch)


def _opens_as_web_page(file: Path) -> bool:
    """Return whether the file is HTML or a sitemap."""
    with file.open("rb") as stream:
        return bool(_WEB_PAGE.match(stream.read(_SNIFFED_BYTES)))


def _is_packed(file: Path) -> bool:
    return is_archive(file) or not file.suffix[1:].isalpha()  # forges serve archives at addresses such as /tarball/v1.2


def _open(request: Request, file: Path, sha256: str, origin: str) -> Fetched:
    if file.suffix.lower() == sembundle.SUFFIX:
        return sembundle.open_archive(request, file, sha256, request.recipe.verify_key)
    root, omissions, stem = file, list[str](), file.stem
    if _is_packed(file):
        root, omissions = unpack(file, request.scratch / "files")
        stem = _ARCHIVE.sub("", file.name)
    release = _RELEASE.fullmatch(stem) or _RELEASE.fullmatch(root.name if root.is_dir() else "")
    subfolder = request.lock.subfolder if request.lock else ""
    if safe_path_parts(subfolder) is None or not (root / subfolder).exists():
        raise SourceError(f"{file.name} has no folder {subfolder!r}. Lock the project again.")
    return Fetched(
        root=root / subfolder,
        source=request.recipe.source,
        name=release[1] if release else stem,
        version=version_label(release[2]) if release else UNVERSIONED,
        repository=origin,
        revision=sha256,
        omissions=tuple(omissions),
    )
