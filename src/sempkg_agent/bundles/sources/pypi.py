"""`pypi:NAME[==VERSION]`: a release's sdist, else one of its wheels. Its build code never runs."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.forges import Repository, stated_repository
from sempkg_agent.bundles.names import LATEST, normal_name, same_version
from sempkg_agent.bundles.sources.archives import unpack
from sempkg_agent.bundles.sources.fetched import Fetched, Request
from sempkg_agent.errors import UsageError

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

SCHEME = "pypi:"

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:(?:==|@)\s*([\w.!+-]+))?\s*")
_SOURCE_LABEL = re.compile(r"source|repo(?!rt)|code(?!.*conduct|cov)|git(?!ter|.*(?:issue|sponsor))", re.IGNORECASE)


def fetch(request: Request) -> Fetched:
    """Download a release from a package index, and unpack it."""
    recipe = request.recipe
    project, pinned = _parse(recipe.source)
    rolling = pinned == LATEST or (recipe.version == LATEST and not pinned)
    request.stop_if_pinned()
    request.progress(f"Downloading {project}", 0, None)

    from sempkg_agent.bundles.sources.indexes import download_release  # too slow for commands that download nothing

    release, archive = download_release(project, None if rolling else pinned or recipe.version, request)
    sha256, version = request.verify_sha256(archive), str(release.version)
    root, omissions = unpack(archive, request.scratch / "files")
    metadata = _metadata(root)
    upstream = _repository(metadata)
    source_url, notes = None, []
    # A wheel's paths are not the repository's, and a monorepo's tags cannot be guessed.
    if upstream and upstream.page and not upstream.folder and release.package_type == "sdist":
        tag = _tag_prefix(root, upstream.page) + version
        if (source_url := upstream.source_url(tag)) and not recipe.source_url:
            notes.append(f"Links assume the tag {tag} in {upstream.page}; --source-url sets another address.")
    return Fetched(
        root=root,
        source=SCHEME + (project if rolling else f"{project}=={version}"),
        name=project,
        version=LATEST if rolling else version,
        revision=sha256,
        repository=(upstream and upstream.page) or SCHEME + project,
        sha256=None if rolling else sha256,
        card=Card(description=metadata.get("summary"), source_url=source_url),
        upstream=upstream,
        release=version,
        notes=tuple(notes),
        omissions=tuple(omissions),
    )


def provides(source: str, listed: str) -> bool:
    """Return whether the release `listed` satisfies `source`."""
    (project, version), (listed_project, listed_version) = _parse(source), _parse(listed)
    return project == listed_project and (not version or same_version(version, listed_version or LATEST))


def _parse(source: str) -> tuple[str, str | None]:
    if not (match := _REQUIREMENT.fullmatch(source, len(SCHEME))):
        raise UsageError(f"{source!r} is not a PyPI source. Write pypi:NAME, or pypi:NAME==VERSION for one release.")
    return normal_name(match[1]), match[2]


def _metadata(root: Path) -> "RawMetadata":
    from packaging.metadata import parse_email

    for file in (*root.glob("PKG-INFO"), *root.glob("*.dist-info/METADATA")):
        return parse_email(file.read_bytes())[0]
    return {}


def _repository(metadata: "RawMetadata") -> Repository | None:
    """Return the project's own repository: an address that is labelled as its source, else any on a forge."""
    urls = {"homepage": metadata.get("home_page", "")} | metadata.get("project_urls", {})
    stated = {label: stated_repository(url) for label, url in urls.items() if "://" in url and "/sponsors/" not in url}
    labelled = [each for label, each in stated.items() if _SOURCE_LABEL.search(label)]
    on_forges = [
        each if "home" in label.lower() else replace(each, folder="")  # any other page may be of its docs folder
        for label, each in stated.items()
        if each.is_on_forge and each.remote.count("/") > 3 and not each.remote.split("/")[2].endswith(".io")
    ]
    best = [*(each for each in labelled if each in on_forges or each.folder), *on_forges, *labelled]
    return replace(best[0], ref=None) if best else None


def _tag_prefix(root: Path, repository: str) -> str:
    """Return what most tags begin with, such as `v`, in the release's links to its repository. No metadata says."""
    tag_link = re.compile(re.escape(repository).encode() + rb"/(?:releases/tag|compare|tree|blob)/([A-Za-z_-]*)\d+\.\d")
    files = (file for file in (*root.iterdir(), *root.glob("doc*/*")) if file.is_file())
    prefixes = Counter(prefix.decode() for file in files for prefix in tag_link.findall(file.read_bytes()))
    return next((prefix for prefix, count in prefixes.items() if 2 * count > prefixes.total()), "")
