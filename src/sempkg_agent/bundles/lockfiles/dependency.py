"""A dependency as a lock file pins it, and the lock file that the readers of each format work on."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.bundles.forges import Repository
from sempkg_agent.bundles.names import UNVERSIONED, version_label
from sempkg_agent.bundles.sources.fetched import Lock
from sempkg_agent.bundles.sources.git import source_of
from sempkg_agent.errors import SourceError

MAX_FILE_BYTES = 100_000_000

Ecosystem = Literal["pypi", "npm"]


@dataclass(frozen=True)
class Dependency:
    """One release that a project uses."""

    name: str
    version: str
    source: str
    lock: Lock
    is_direct: bool
    is_alias: bool = False
    """Whether the project knows it only by another name."""


@dataclass
class LockFile:
    """One lock file, and what its reader has found in it."""

    path: Path
    root: Path
    """The folder of the whole project."""
    ecosystem: Ecosystem
    dependencies: list[Dependency] = field(default_factory=list)
    unpinned: list[str] = field(default_factory=list)
    binaries: list[str] = field(default_factory=list)
    """Indirect dependencies that only hold a program for one platform."""
    notes: list[str] = field(default_factory=list)
    included: set[tuple[Path, bool]] = field(default_factory=set)
    """The other files that were read as parts of this one, each with whether it only constrains."""

    @property
    def folder(self) -> Path:
        return self.path.parent

    def add_release(self, name: str, version: str, is_direct: bool, is_alias: bool = False, **where: Any) -> None:
        """Add a published release. `where` is what `Lock` takes."""
        source = f"pypi:{name}=={version}" if self.ecosystem == "pypi" else f"npm:{name}@{version}"
        self.dependencies.append(Dependency(name, version, source, Lock(self.folder, **where), is_direct, is_alias))

    def add_commit(self, name: str, version: str | None, is_direct: bool, repository: Repository) -> None:
        """Add a git dependency. Without a version, its ref stands for one."""
        if not (ref := repository.ref):
            self.unpinned.append(name)
            return
        label = version or (ref[:12] if len(ref) == 40 else version_label(ref))
        self.dependencies.append(Dependency(name, label, source_of(repository), Lock(self.folder), is_direct))

    def add_location(
        self,
        name: str,
        version: str | None,
        is_direct: bool,
        location: str,
        hashes: Iterable[str] = (),
        subfolder: str = "",
    ) -> None:
        """Add a folder or an archive, by its URL or its path from this file. The project itself is no dependency."""
        lock = Lock(self.folder, hashes=frozenset(hashes), subfolder=subfolder)
        if location.startswith(("http://", "https://")):
            self.dependencies.append(Dependency(name, version or UNVERSIONED, location, lock, is_direct))
        elif not (self.folder.is_relative_to(path := self.path_of(location)) and path.is_relative_to(self.root)):
            own_name, own_version = self._manifest_of(path)
            name, version = name or own_name or path.name, version or own_version or UNVERSIONED
            self.dependencies.append(Dependency(name, version, str(path), lock, is_direct))

    def path_of(self, location: str) -> Path:
        """Return the path that a `file:` URL or a relative path means.

        pip starts one where it is run, so it is looked for from this file's folder up to the project's.
        """
        path = url2pathname(urlsplit(location).path) if location.startswith("file:") else location
        folders = (each for each in self.path.parents if each.is_relative_to(self.root))
        tried = [(folder / path.replace("\\", "/")).resolve() for folder in folders]
        return next(filter(Path.exists, tried), tried[0])

    def url_of(self, location: str) -> str:
        return location if "://" in location else self.path_of(location).as_uri()

    def _manifest_of(self, folder: Path) -> tuple[str | None, str | None]:
        """Return the name and version that the package in `folder` states, without running any of it."""
        if self.ecosystem == "npm":
            stated = read_json(folder / "package.json")
        else:
            pyproject = read_toml(folder / "pyproject.toml")
            stated = pyproject.get("tool", {}).get("poetry", {}) | pyproject.get("project", {})
        return stated.get("name"), stated.get("version")


def read_text(file: Path) -> str:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise SourceError(f"{file.name} is over {MAX_FILE_BYTES // 10**6} MB")
    return decode(file.read_bytes())


def read_toml(file: Path) -> dict[str, Any]:
    """Parse a file that may be missing, as do `read_json` and `read_yaml`."""
    return tomllib.loads(read_text(file)) if file.is_file() else {}


def read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(read_text(file))) if file.is_file() else {}


def read_yaml(file: Path) -> dict[str, Any]:
    """Return the last document, with every value as text: the version 1.10 is not 1.1."""
    documents = list(yaml.load_all(read_text(file), yaml.CBaseLoader)) if file.is_file() else []
    return dict(documents[-1] or {}) if documents else {}
