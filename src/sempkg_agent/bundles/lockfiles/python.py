"""Reading `uv.lock`, `poetry.lock` and `pylock.toml`."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from sempkg_agent.bundles.forges import Repository
from sempkg_agent.bundles.lockfiles.dependency import LockFile, read_toml
from sempkg_agent.bundles.lockfiles.requirements import read_requirements
from sempkg_agent.bundles.names import normal_name
from sempkg_agent.bundles.sources.fetched import PUBLIC_INDEX
from sempkg_agent.errors import SourceError

_UV_FOLDERS = ("editable", "virtual", "directory")
_DEPENDENCY_KEYS = ("dependencies", "dev-dependencies")


def read_uv(file: LockFile) -> None:
    """Read `uv.lock`. What any member of the workspace needs is direct."""
    lock = read_toml(file.path)
    _check_format(lock["version"], "1")
    packages, manifest = lock.get("package", []), lock.get("manifest", {})
    members = [
        each
        for each in packages
        if each["name"] in manifest.get("members", ()) or "." in map(each["source"].get, _UV_FOLDERS)
    ]
    needed = {need["name"] for each in packages for need in _uv_needs(each)}
    direct = {need["name"] for each in (*members, manifest) for need in _uv_needs(each)}
    for package in packages:
        name, version, source = package["name"], package.get("version"), package["source"]
        archives = [each for each in (package.get("sdist"), *package.get("wheels", ())) if each]
        hashes = frozenset(each["hash"] for each in archives if "hash" in each)
        if "registry" in source:
            index = file.url_of(source["registry"])
            urls = [each.get("url") or f"{index}/{each['path']}" for each in archives]
            file.add_release(name, version, name in direct, index=index, files=tuple(urls), hashes=hashes)
        elif "git" in source:
            address = urlsplit(source["git"])
            folder = parse_qs(address.query).get("subdirectory", [""])[0]
            repository = Repository(source["git"].partition("#")[0].partition("?")[0], address.fragment, folder)
            file.add_commit(name, version, name in direct, repository)
        elif package not in members or name in needed:
            location = next(source[key] for key in (*_UV_FOLDERS, "path", "url") if key in source)
            file.add_location(name, version, name in direct, location, hashes, source.get("subdirectory", ""))


def read_poetry(file: LockFile) -> None:
    """Read `poetry.lock`. What `pyproject.toml` declares is direct."""
    lock = read_toml(file.path)
    packages, older_files = lock.get("package", []), lock["metadata"].get("files", {})
    direct = _declared_names(file.folder) or _all_names(file, packages)
    for package in packages:
        name, version, source = package["name"], package["version"], package.get("source", {})
        is_direct, kind = normal_name(name) in direct, source.get("type")
        hashes = frozenset(each["hash"] for each in package.get("files") or older_files.get(name, ()))
        if kind == "git":
            repository = Repository(source["url"], source.get("resolved_reference"), source.get("subdirectory", ""))
            file.add_commit(name, version, is_direct, repository)
        elif kind in ("directory", "file", "url"):
            file.add_location(name, version, is_direct, source["url"], hashes, source.get("subdirectory", ""))
        else:
            file.add_release(name, version, is_direct, index=_poetry_index(source), hashes=hashes)


def read_pylock(file: LockFile) -> None:
    """Read `pylock.toml`. What `pyproject.toml` or a requirements file beside it declares is direct."""
    lock = read_toml(file.path)
    _check_format(lock["lock-version"], "1")
    packages = lock.get("packages", [])
    direct = _declared_names(file.folder)
    if not direct or "dependencies" in read_toml(file.folder / "pyproject.toml").get("project", {}).get("dynamic", ()):
        direct |= _required_names(file) or _all_names(file, packages)
    for package in packages:
        name, version, is_direct = package["name"], package.get("version"), normal_name(package["name"]) in direct
        if vcs := package.get("vcs"):
            remote = vcs.get("url") or str(file.path_of(vcs["path"]))
            file.add_commit(name, version, is_direct, Repository(remote, vcs["commit-id"], vcs.get("subdirectory", "")))
        elif place := package.get("directory") or package.get("archive"):
            location, subfolder = place.get("path") or place["url"], place.get("subdirectory", "")
            file.add_location(name, version, is_direct, location, _pylock_hashes(place), subfolder)
        elif version:
            archives = [each for each in (package.get("sdist"), *package.get("wheels", ())) if each]
            urls = tuple(file.url_of(each.get("path") or each["url"]) for each in archives)
            hashes = frozenset(digest for each in archives for digest in _pylock_hashes(each))
            file.add_release(name, version, is_direct, index=package.get("index"), files=urls, hashes=hashes)
        else:
            file.unpinned.append(name)


def _check_format(version: object, known: str) -> None:
    if str(version).partition(".")[0] != known:
        raise SourceError(f"its format {version} is newer than this release of sempkg-agent")


def _poetry_index(source: Mapping[str, str]) -> str:
    """Return the address of a package's index, with the credentials that Poetry's variables have for it."""
    prefix = f"POETRY_HTTP_BASIC_{re.sub('[^A-Z0-9]', '_', source.get('reference', '').upper())}"
    login = [quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")]
    url = source.get("url", PUBLIC_INDEX)
    return url.replace("://", f"://{':'.join(login)}@", 1) if any(login) else url


def _uv_needs(package: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield from (*package.get("dependencies", ()), *package.get("requirements", ()))
    for groups in ("optional-dependencies", "dev-dependencies", "dependency-groups"):
        yield from (need for group in package.get(groups, {}).values() for need in group)


def _pylock_hashes(archive: Mapping[str, Any]) -> list[str]:
    return [f"{algorithm}:{digest.lower()}" for algorithm, digest in archive.get("hashes", {}).items()]


def _declared_names(folder: Path) -> set[str]:
    """Return the names of all that the `pyproject.toml` in `folder`, or a member of its workspace, depends on."""
    root = read_toml(folder / "pyproject.toml")
    patterns = root.get("tool", {}).get("uv", {}).get("workspace", {}).get("members", ())
    members = [read_toml(file) for pattern in patterns for file in folder.glob(f"{pattern}/pyproject.toml")]
    declared: list[Any] = []
    for pyproject in (root, *members):
        project, tools = pyproject.get("project", {}), pyproject.get("tool", {})
        poetry = tools.get("poetry", {})
        groups = [
            *(table.get(key, ()) for table in (project, poetry, tools.get("uv", {})) for key in _DEPENDENCY_KEYS),
            *(group.get("dependencies", ()) for group in poetry.get("group", {}).values()),
            *project.get("optional-dependencies", {}).values(),
            *pyproject.get("dependency-groups", {}).values(),
        ]
        declared += [each for group in groups for each in group if isinstance(each, str)]
    return {normal_name(name[0]) for each in declared if (name := re.search(r"[\w.-]+", each))}


def _required_names(beside: LockFile) -> set[str]:
    """Return the names that the requirements files in its folder ask for, pinned or not."""
    paths = (path for path in beside.folder.glob("*requirements*") if path.suffix in (".in", ".txt"))
    files = [LockFile(path, beside.root, "pypi") for path in paths]
    for each in files:
        read_requirements(each)
    pinned = [dependency.name for each in files for dependency in each.dependencies if dependency.is_direct]
    return {normal_name(name) for name in (*pinned, *(name for each in files for name in each.unpinned))}


def _all_names(file: LockFile, packages: list[Mapping[str, Any]]) -> set[str]:
    if packages:
        file.notes.append("Nothing beside it says which dependencies are direct, so all are taken.")
    return {normal_name(package["name"]) for package in packages}
