"""Finding and downloading a Python release, on indexes that are asked in turn. The first that has its name decides."""

import shutil
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import requests
from pypi_simple import ACCEPT_ANY, DistributionPackage, Link, ProjectPage, UnsupportedContentTypeError

from sempkg_agent.bundles.fingerprint import has_any_hash
from sempkg_agent.bundles.names import normal_name, parse_version, same_version, version_sort_key
from sempkg_agent.bundles.sources.fetched import Lock, Request
from sempkg_agent.bundles.sources.index_config import Index, IndexConfig
from sempkg_agent.bundles.sources.web import TIMEOUT_S, download, validate_url, without_credentials
from sempkg_agent.errors import SourceError


def download_release(project: str, version: str | None, request: Request) -> tuple[DistributionPackage, Path]:
    """Download the sdist of `version` or of the newest release, else a wheel. Returns its listing and its path."""
    lock = request.lock or Lock(request.base)
    config = IndexConfig(lock)
    hashes = lock.hashes or {f"sha256:{sha256}" for sha256 in [request.recipe.sha256] if sha256}
    is_public = config.locked_index and config.locked_index.is_public  # then the user's mirror may stand in for it
    locked = [] if is_public else _usable((_listing(url, project) for url in lock.files), project)
    release = _best(locked, version, hashes) or _find(project, version, hashes, config, request.scratch)
    request.stop_if_installed(release.digests.get("sha256"))
    archive = request.scratch / release.filename
    if release.url.startswith("file:") and _path(release.url).is_file():
        shutil.copyfile(_path(release.url), archive)
    elif release.url.startswith("file:") or not download(
        release.url, archive, **config.request_options(release.url, request.scratch)
    ):
        raise SourceError(f"There is nothing at {without_credentials(release.url)}. Check the index, or lock again.")
    if release.digests and not has_any_hash(archive, _hashes(release)):
        raise SourceError(f"The download of {project} does not match the index's checksum. Try again.")
    return release, archive


def _find(
    project: str, version: str | None, hashes: Collection[str], config: IndexConfig, scratch: Path
) -> DistributionPackage:
    """Return the best file of the first index that has `project`. A cache's wheel is the last resort."""
    cached, known, advice = None, list[DistributionPackage](), ""
    indexes = config.indexes(project)
    for index in indexes:
        try:
            files = _usable(_list(index, project, config, scratch), project)
        except SourceError:
            if cached and version:
                return cached
            raise
        known += files
        best = _best(files, version, hashes)
        if best and not index.is_cache:
            return best
        if best and _may_have(best, hashes):
            if version and best.package_type == "sdist":
                return best
            cached = cached or best
        if files and not (index.is_cache or config.may_mix_indexes or index is indexes[-1]):
            advice = (
                f" Since {without_credentials(index.url)} has that name, no later index was asked. "
                "If the name is public, set UV_INDEX_STRATEGY=unsafe-first-match."
            )
            break
    if cached:
        return cached
    if not known:
        raise SourceError(f"The package index has no project named {project!r}. Check the spelling.")
    versions = sorted({str(file.version) for file in known}, key=lambda each: version_sort_key(each, ""), reverse=True)
    raise SourceError(
        f"The package index has no {project} {version or 'release'}. "
        f"Its newest versions: {', '.join(versions[:8])}.{advice}"
    )


def _list(index: Index, project: str, config: IndexConfig, scratch: Path) -> list[DistributionPackage]:
    url = index.url if index.is_flat else f"{index.url.rstrip('/')}/{project}/"
    if url.startswith("file:"):
        return _list_on_disk(_path(url), project)
    validate_url(url)
    try:
        options = config.request_options(url, scratch)
        response = requests.get(url, headers={"Accept": ACCEPT_ANY}, timeout=TIMEOUT_S, **options)
        if response.status_code == 404 or (response.status_code == 403 and index.is_cache):  # as a bucket says 404
            return []
        if response.ok:
            return ProjectPage.from_response(response, project).packages
        problem = f"answered {response.status_code} {response.reason}"
        fix = "its credentials, in its address or ~/.netrc" if response.status_code in (401, 403) else "its address"
    except requests.exceptions.SSLError:
        problem, fix = "has a certificate that is not trusted", "that PIP_CERT or SSL_CERT_FILE names its authority"
    except (UnsupportedContentTypeError, ValueError):
        problem, fix = "did not list any files", "its address"
    except requests.RequestException:  # whose own text holds the address, and so any password in it
        problem, fix = "could not be reached", "the network and its address"
    raise SourceError(
        f"Could not download {project}: the package index {without_credentials(index.url)} {problem}. Check {fix}."
    )


def _list_on_disk(path: Path, project: str) -> list[DistributionPackage]:
    page = path / "index.html" if path.is_dir() else path
    if page.is_file():
        return ProjectPage.from_html(project, page.read_bytes(), page.as_uri()).packages
    return [_listing(file.as_uri(), project) for file in path.glob("*")]


def _listing(url: str, project: str) -> DistributionPackage:
    return DistributionPackage.from_link(Link(unquote(PurePosixPath(urlsplit(url).path).name), url, {}), project)


def _usable(files: Iterable[DistributionPackage], project: str) -> list[DistributionPackage]:
    return [
        file
        for file in files
        if file.package_type in ("sdist", "wheel")
        and normal_name(file.project or "") == project
        and parse_version(file.version or "")
        and Path(file.filename).name == file.filename
    ]


def _best(files: list[DistributionPackage], version: str | None, hashes: Collection[str]) -> DistributionPackage | None:
    return max(
        (file for file in files if (same_version(str(file.version), version) if version else not file.is_yanked)),
        key=lambda file: (
            version_sort_key(str(file.version), ""),
            _may_have(file, hashes),
            file.package_type == "sdist",
            file.filename.endswith("-none-any.whl"),
            file.filename,
        ),
        default=None,
    )


def _may_have(file: DistributionPackage, hashes: Collection[str]) -> bool:
    """Return whether the index's own hashes allow `file` to have one of `hashes`."""
    comparable = [each for each in hashes if each.partition(":")[0] in file.digests]
    return not comparable or not _hashes(file).isdisjoint(comparable)


def _hashes(file: DistributionPackage) -> set[str]:
    return {f"{algorithm}:{digest.lower()}" for algorithm, digest in file.digests.items()}


def _path(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))
