"""`npm:NAME[@VERSION]`: a published package, through the user's own npm. None of its scripts ever runs."""

import os
import re
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from sempkg_agent.bundles.card import Card
from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.forges import stated_repository
from sempkg_agent.bundles.manifest import NO_COMMIT
from sempkg_agent.bundles.names import LATEST, same_version, version_label, version_sort_key
from sempkg_agent.bundles.sources.archives import unpack
from sempkg_agent.bundles.sources.fetched import Fetched, Lock, Request
from sempkg_agent.bundles.sources.programs import ProgramError, run
from sempkg_agent.bundles.sources.web import without_credentials
from sempkg_agent.errors import SourceError, UsageError

# Only what npm reads as a name in a registry: never an option, an address, a folder or a tarball.
_WORD = r"[A-Za-z0-9][\w.+-]*(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)"
_SOURCE = re.compile(rf"npm:((?:@{_WORD}/)?{_WORD})(?:@({_WORD}))?", re.IGNORECASE | re.ASCII)
_OPTIONS = ["--json", "--ignore-scripts", "--no-update-notifier", "--workspaces=false", "--loglevel=error"]


class _Repository(BaseModel):
    url: str = ""
    directory: str = ""


class _Release(BaseModel):
    version: str = Field(pattern=r"^\d[\w.+-]*$")
    description: str | None = None
    repository: _Repository | str = ""
    commit: str | None = Field(None, alias="gitHead")


def fetch(request: Request) -> Fetched:
    """Download a release with `npm pack`, and unpack it. Given the address of its archive, no registry is asked."""
    recipe, lock = request.recipe, request.lock or Lock(request.base)
    name, asked = _parse(recipe.source)
    rolling = recipe.version == LATEST and asked in (None, LATEST)
    request.stop_if_pinned()
    request.progress(f"Downloading {name}", 0, None)
    listed = None if lock.files else _look_up(lock, name, asked or recipe.version or LATEST)
    wanted = f"{name}@{listed.version}" if listed else lock.files[0]
    _npm(lock, "pack", f"--pack-destination={request.scratch}", "--", wanted)
    (archive,) = request.scratch.glob("*.tgz")
    sha256 = request.verify_sha256(archive)
    root, omissions = unpack(archive, request.scratch / "files")
    release = listed or _read_manifest(root, name)

    stated = _Repository(url=release.repository) if isinstance(release.repository, str) else release.repository
    commit = release.commit if re.fullmatch("[0-9a-f]{40}", release.commit or "") else None
    upstream = stated_repository(stated.url)
    upstream = replace(upstream, ref=commit, folder=stated.directory.removeprefix("./").strip("/.") or upstream.folder)
    ref = commit or (None if upstream.folder else f"v{release.version}")  # a monorepo's tags cannot be guessed
    source_url = ref and upstream.source_url(ref)
    assumed = f"Links assume the same files at {ref} in {upstream.page}; --source-url sets another address."
    return Fetched(
        root=root,
        source=f"npm:{name}" if rolling else f"npm:{name}@{release.version}",
        name=name,
        version=version_label(release.version),
        repository=upstream.page or f"npm:{name}",
        revision=sha256,
        commit=commit or NO_COMMIT,
        sha256=None if rolling else sha256,
        card=Card(description=release.description, source_url=source_url),
        upstream=upstream if stated.url else None,
        release=release.version,
        notes=(assumed,) if source_url and not recipe.source_url else (),
        omissions=tuple(omissions),
    )


def provides(source: str, listed: str) -> bool:
    """Return whether the release `listed` satisfies `source`."""
    (name, version), (listed_name, listed_version) = _parse(source), _parse(listed)
    return name == listed_name and (version in (None, LATEST) or same_version(version or "", listed_version or LATEST))


def _parse(source: str) -> tuple[str, str | None]:
    if not (match := _SOURCE.fullmatch(source)):
        raise UsageError("That is not an npm source. Write npm:NAME, or npm:NAME@VERSION for one release.")
    return match[1], match[2]


def _look_up(lock: Lock, name: str, version: str) -> _Release:
    """Return a release's metadata.

    A partial version such as `4` matches several releases, of which the newest is taken.
    """
    if not re.fullmatch(_WORD, version):
        raise UsageError(f"{version!r} cannot be an npm version. Write npm:{name}@VERSION.")
    printed = _npm(lock, "view", "--", f"{name}@{version}")
    try:
        found: _Release | list[_Release] = TypeAdapter(_Release | list[_Release]).validate_json(printed)
        return found if isinstance(found, _Release) else max(found, key=lambda one: version_sort_key(one.version, ""))
    except (ValidationError, ValueError):
        raise SourceError(f"npm has no {name}@{version}. See its versions with: npm view {name} versions") from None


def _read_manifest(root: Path, name: str) -> _Release:
    try:
        return _Release.model_validate_json(decode((root / "package.json").read_bytes()))
    except (OSError, ValidationError):
        raise SourceError(f"The archive of {name} has no valid package.json. Tell its publisher.") from None


def _npm(lock: Lock, command: str, *arguments: str) -> str:
    """Run npm where the project's `.npmrc` applies. Credentials go by the environment, where others cannot see them."""
    secrets = {f"npm_config_{name}": value for name, value in lock.options.items() if name.startswith("//")}
    options = [*_OPTIONS, *(f"--{name}={value}" for name, value in lock.options.items() if name.endswith("registry"))]
    try:
        return run("npm", [command, *options, *arguments], lock.folder, os.environ | secrets)
    except ProgramError as error:
        message = re.sub(r"npm (?:error|ERR!) ?| A complete log.*", "", str(error))
        if message.startswith("code E404"):
            message = "there is no such release, or you have no access to it"
        raise SourceError(
            f"npm could not get {without_credentials(arguments[-1])}: {message}. Check the name, version and .npmrc."
        ) from None
