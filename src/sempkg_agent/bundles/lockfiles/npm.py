"""Reading `package-lock.json` and `pnpm-lock.yaml`, and the forms of source that all JavaScript lock files share."""

import base64
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qs, urlsplit

from sempkg_agent.bundles.forges import Repository, stated_repository
from sempkg_agent.bundles.lockfiles.dependency import LockFile, read_json, read_yaml
from sempkg_agent.errors import SourceError

OLDEST_PNPM_FORMAT = 6

_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_PUBLIC_REGISTRIES = {"npmjs", "yarnpkg"}  # a label of their hosts' names
_GIT = re.compile(r"git[+:@]|ssh:|(?:github|gitlab|bitbucket):|[^#]*(?:\.git#|#.*commit=)")
_PATH = re.compile(r"(?:file|link|portal|workspace):(?://(?=/))?(.*)")


@dataclass(frozen=True)
class Package:
    """One package of a lock file."""

    name: str
    version: str | None
    is_direct: bool
    resolved: str = ""
    """Its archive's URL, its repository and commit, or its path. Empty for one that is just in a registry."""
    integrity: str = ""
    is_for_one_platform: bool = False
    is_alias: bool = False
    options: Mapping[str, str] = field(default_factory=dict)


def read_package_lock(file: LockFile) -> None:
    """Read `package-lock.json` or `npm-shrinkwrap.json`. What any workspace needs is direct."""
    lock = read_json(file.path)
    is_tree = int(lock["lockfileVersion"]) == 1
    entries = {"": read_json(file.folder / "package.json"), **dict(_flattened(lock))} if is_tree else lock["packages"]
    patterns = workspace_patterns(entries[""])
    members = [path for path in entries if "node_modules/" not in path and any(fnmatchcase(path, p) for p in patterns)]
    direct = {_installed_at(name, member, entries) for member in ("", *members) for name in needs(entries[member])}
    packages = []
    for path, entry in entries.items():
        if "node_modules/" not in path or entry.get("inBundle") or entry.get("bundled"):
            continue
        resolved, own = entry.get("resolved") or "", entry
        if entry.get("link"):
            if resolved in members and path not in direct:
                continue
            resolved, own = f"file:{resolved}", entries.get(resolved, {})
        known_as = path.rpartition("node_modules/")[2]
        name, traits = own.get("name") or known_as, (entry.get("integrity", ""), "cpu" in entry)
        packages.append(Package(name, own.get("version"), path in direct, resolved, *traits, name != known_as))
    add_packages(file, packages)


def read_pnpm(file: LockFile) -> None:
    """Read `pnpm-lock.yaml`. What any importer needs is direct."""
    lock = read_yaml(file.path)
    if float(lock["lockfileVersion"]) < OLDEST_PNPM_FORMAT:
        raise SourceError("it is from before pnpm 8")
    registries = read_yaml(file.folder / "pnpm-workspace.yaml").get("registries", {})
    options = {"registry" if scope == "default" else f"{scope}:registry": url for scope, url in registries.items()}
    note_patches(file, list(lock.get("patchedDependencies", ())))
    packages, direct, aliases = [], set[str](), set[str]()
    for folder, importer in lock.get("importers", {".": lock}).items():
        for name, need in needs(importer).items():
            version = need["version"].partition("(")[0]  # its peers follow in brackets
            direct.add(f"{name}@{version}")
            aliases.add(version.removeprefix("/"))
            if version.startswith("link:"):
                packages.append(Package(name, None, True, f"file:{posixpath.join(folder, version[5:])}"))
    for written, entry in lock.get("packages", {}).items():
        key, found = written.removeprefix("/").partition("(")[0], entry["resolution"]
        name, version = split_descriptor(key)
        name = entry.get("name", name)
        package = Package(
            name,
            entry.get("version", version if version[:1].isdigit() else None),
            key in direct or key in aliases,
            _pnpm_source(found),
            found.get("integrity", ""),
            "cpu" in entry,
            key not in direct,
            options,
        )
        packages.append(package)
    add_packages(file, packages)


def add_packages(file: LockFile, packages: list[Package]) -> None:
    """Add each package by the kind of its source."""
    for package in packages:
        name, version, is_direct, resolved = package.name, package.version, package.is_direct, package.resolved
        hashes = frozenset(_hashes(package.integrity))
        if package.is_for_one_platform and not is_direct:
            file.binaries.append(name)
        elif _GIT.match(resolved):
            file.add_commit(name, version, is_direct, _repository(resolved))
        elif path := _PATH.fullmatch(resolved):
            file.add_location(name, version, is_direct, path[1])
        elif _is_forge_download(resolved):
            file.add_location(name, version, is_direct, resolved.partition("#")[0])
        elif version:
            is_public = not _PUBLIC_REGISTRIES.isdisjoint((urlsplit(resolved).hostname or "").split("."))
            files = (resolved.partition("#")[0],) if re.match("https?://", resolved) and not is_public else ()
            where = {"files": files, "hashes": hashes, "options": package.options}
            file.add_release(name, version, is_direct, package.is_alias, **where)
        else:
            file.unpinned.append(name)


def note_patches(file: LockFile, patched: list[str]) -> None:
    if patched:
        file.notes.append(f"Its patches of {', '.join(patched)} are not applied: answers are about the releases.")


def needs(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return a package's dependencies of every kind."""
    return {name: need for kind in reversed(_NEEDS) for name, need in manifest.get(kind, {}).items()}


def workspace_patterns(manifest: Mapping[str, Any]) -> list[str]:
    patterns = manifest.get("workspaces", [])
    return [posixpath.normpath(each) for each in (patterns.get("packages", []) if "packages" in patterns else patterns)]


def split_descriptor(descriptor: str) -> tuple[str, str]:
    """Split `name@rest` at the first `@` that does not open a scope."""
    name, _, rest = descriptor[1:].partition("@")
    return descriptor[:1] + name, rest


def _flattened(entry: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the tree of npm 6's format as the later formats list it. There, `version` holds any other source."""
    for name, nested in entry.get("dependencies", {}).items():
        place, version = posixpath.join(path, "node_modules", name), nested["version"]
        if version.startswith("npm:"):
            yield place, nested | dict(zip(("name", "version"), split_descriptor(version[4:]), strict=True))
        else:
            yield place, nested if version[:1].isdigit() else {"resolved": version}
        yield from _flattened(nested, place)


def _installed_at(name: str, folder: str, entries: Mapping[str, Any]) -> str | None:
    """Return where Node finds `name` from `folder`."""
    parts = folder.split("/")
    places = (posixpath.join(*parts[:depth], "node_modules", name) for depth in range(len(parts), -1, -1))
    return next((place for place in places if place in entries), None)


def _pnpm_source(resolution: Mapping[str, str]) -> str:
    if resolution.get("type") == "git":
        return f"git+{resolution['repo']}#commit={resolution['commit']}&path={resolution.get('path', '')}"
    return f"file:{resolution['directory']}" if "directory" in resolution else resolution.get("tarball", "")


def _repository(resolved: str) -> Repository:
    address, _, fragment = resolved.removeprefix("git+").partition("#")
    stated = {key: values[0] for key, values in parse_qs(fragment).items()}
    remote = address if "://" in address or "@" in address else stated_repository(address).remote
    remote = re.sub(r"^ssh://([^/]*:\D)", r"\1", remote)  # npm's ssh://git@host:owner/repo is no URL
    return Repository(remote, stated.get("commit", fragment), stated.get("path", "").strip("/"))


def _is_forge_download(url: str) -> bool:
    """Return whether `url` is a forge's archive. npm would take some for repositories, and run their scripts."""
    host = (urlsplit(url).hostname or "").removeprefix("www.").removeprefix("codeload.").removeprefix("gist.")
    return "/-/" not in url and (host == "git.sr.ht" or Repository(f"https://{host}/a").is_on_public_forge)


def _hashes(integrity: str) -> Iterator[str]:
    for algorithm, digest in re.findall(r"(\w+)-(\S+)", integrity):
        yield f"{algorithm}:{base64.b64decode(digest).hex()}"
