"""`pypi:NAME[==VERSION]`: a release's sdist, else one of its wheels. Its build code never runs."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.metadata import RawMetadata, parse_email

from sempkg_agent.bundles.card import Card, forge_template
from sempkg_agent.bundles.names import LATEST, normal_name, parse_version, same_version, version_sort_key
from sempkg_agent.bundles.sources.archives import unpack
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.errors import SourceError, UsageError

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

SCHEME = "pypi:"
TIMEOUT_S = 60

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:(?:==|@)\s*([\w.!+-]+))?\s*")
_REPOSITORY = re.compile(
    r"https://(?:github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/(?!sponsors/)[\w.-]+/[\w.-]+"
)


def fetch(request: Request) -> Fetched:
    """Download a release from the package index, and unpack it."""
    recipe, scratch = request.recipe, request.scratch
    project, pinned = _parse(recipe.source)
    rolling = pinned == LATEST or (recipe.version == LATEST and not pinned)
    request.stop_if_installed(recipe.sha256)
    request.progress(f"Downloading {project}", 0, None)
    release = _download(project, None if rolling else pinned or recipe.version, request)
    archive, version = scratch / release.filename, str(release.version)
    sha256 = request.verify_sha256(archive)
    root, notes = unpack(archive, scratch / "files")
    metadata = _metadata(root)
    repository = _repository(metadata)
    source_url = None
    if repository and release.package_type == "sdist":  # a wheel's paths are not the repository's
        tag = _tag_prefix(root, repository) + version
        source_url = forge_template(repository, tag)
        if not recipe.source_url:
            notes.append(f"Links assume the tag {tag} in {repository}; --source-url sets another address.")
    return Fetched(
        root=root,
        source=SCHEME + (project if rolling else f"{project}=={version}"),
        name=project,
        version=LATEST if rolling else version,
        revision=sha256,
        repository=repository or SCHEME + project,
        sha256=None if rolling else sha256,
        card=Card(description=metadata.get("summary"), source_url=source_url),
        notes=tuple(notes),
    )


def provides(source: str, listed: str) -> bool:
    """Return whether the release `listed` satisfies `source`."""
    (project, version), (listed_project, listed_version) = _parse(source), _parse(listed)
    return project == listed_project and (not version or same_version(version, listed_version or LATEST))


def _parse(source: str) -> tuple[str, str | None]:
    if not (match := _REQUIREMENT.fullmatch(source, len(SCHEME))):
        raise UsageError(f"{source!r} is not a PyPI source. Write pypi:NAME, or pypi:NAME==VERSION for one release.")
    return normal_name(match[1]), match[2]


def _download(project: str, version: str | None, request: Request) -> "DistributionPackage":
    import pypi_simple  # with requests and an HTML parser, too slow for commands that download nothing
    import requests

    endpoint = os.environ.get("PIP_INDEX_URL") or os.environ.get("UV_DEFAULT_INDEX") or pypi_simple.PYPI_SIMPLE_ENDPOINT
    try:
        with pypi_simple.PyPISimple(endpoint) as index:
            release = _choose(index.get_project_page(project, timeout=TIMEOUT_S).packages, project, version)
            request.stop_if_installed(release.digests.get("sha256"))
            target = request.scratch / release.filename
            index.download_package(release, target, verify=bool(release.digests), timeout=TIMEOUT_S)
    except pypi_simple.NoSuchProjectError:
        raise SourceError(f"The package index has no project named {project!r}. Check the spelling.") from None
    except pypi_simple.DigestMismatchError:
        raise SourceError(f"The download of {project} does not match the index's checksum. Try again.") from None
    except (requests.RequestException, pypi_simple.UnsupportedContentTypeError) as error:
        # The exception's own text holds the address, and so any password in it.
        response = error.response if isinstance(error, requests.HTTPError) else None
        cause = "could not be reached" if response is None else f"answered {response.status_code} {response.reason}"
        raise SourceError(
            f"Could not download {project}: the package index {cause}. "
            "Check the network and PIP_INDEX_URL, or add a local copy by its path."
        ) from None
    return release


def _choose(files: "list[DistributionPackage]", project: str, version: str | None) -> "DistributionPackage":
    usable = [
        file
        for file in files
        if file.package_type in ("sdist", "wheel") and parse_version(file.version or "") and "/" not in file.filename
    ]
    requested = [
        file for file in usable if (same_version(str(file.version), version) if version else not file.is_yanked)
    ]
    if not requested:
        versions = sorted({str(file.version) for file in usable}, key=lambda known: version_sort_key(known, ""))
        newest = ", ".join(reversed(versions[-8:])) or "none"
        raise SourceError(f"The package index has no {project} {version or 'release'}. Its newest versions: {newest}.")
    return max(
        requested,
        key=lambda file: (
            version_sort_key(str(file.version), ""),
            file.package_type == "sdist",
            file.filename.endswith("-none-any.whl"),
            file.filename,
        ),
    )


def _metadata(root: Path) -> RawMetadata:
    for file in (*root.glob("PKG-INFO"), *root.glob("*.dist-info/METADATA")):
        return parse_email(file.read_bytes())[0]
    return {}


def _repository(metadata: RawMetadata) -> str | None:
    """Return the project's own repository, going by the addresses labelled as its source first."""
    urls = {"homepage": metadata.get("home_page", "")} | metadata.get("project_urls", {})
    ranked = sorted(urls, key=lambda label: not re.search("source|repo|code|git", label, re.IGNORECASE))
    return next((match[0].removesuffix(".git") for label in ranked if (match := _REPOSITORY.match(urls[label]))), None)


def _tag_prefix(root: Path, repository: str) -> str:
    """Return `v` if the release's own links to its repository show tags spelt that way. No metadata field says."""
    tag_link = re.compile(re.escape(repository).encode() + rb"/(?:releases/tag|compare|tree|blob)/(v?)\d+\.\d")
    prefixes = [prefix for file in root.iterdir() if file.is_file() for prefix in tag_link.findall(file.read_bytes())]
    return "v" if 2 * prefixes.count(b"v") > len(prefixes) else ""
