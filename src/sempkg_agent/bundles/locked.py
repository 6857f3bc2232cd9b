"""`.sempkg/projects.json`: what each project's lock files said at the last sync, so that readers parse none."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from sempkg_agent import filesystem
from sempkg_agent.bundles.fingerprint import sha256_of
from sempkg_agent.bundles.names import Key, validate_name, validate_version
from sempkg_agent.errors import UsageError

FILE = "projects.json"


class Release(BaseModel, frozen=True):
    """A bundle that a project brings."""

    name: Annotated[str, AfterValidator(validate_name)]
    version: Annotated[str, AfterValidator(validate_version)]
    source: str

    @property
    def key(self) -> Key:
        return self.name, self.version


class Locked(BaseModel, frozen=True):
    """One project's bundles, and the versions that are to answer by default, whoever installed them."""

    releases: list[Release] = []
    defaults: list[Key] = []
    lock_files: dict[str, str] = {}
    """The SHA-256 of each as it was read, by its path from the workspace."""

    def changed_files(self, workspace: Path) -> list[str]:
        """Return the lock files that differ now. One that is not there does not, as a server may lack the project."""
        now = digests_of(self.lock_files, workspace)
        return [path for path in now if now[path] != self.lock_files[path]]


class _File(BaseModel):
    format: int = 1
    projects: dict[str, Locked] = {}


def digests_of(paths: Iterable[str], workspace: Path) -> dict[str, str]:
    """Return the SHA-256 of each of these files that can be read."""
    digests = {}
    for path in paths:
        with suppress(OSError):
            digests[path] = sha256_of(workspace / path)
    return digests


def read_locked(folder: Path) -> dict[str, Locked]:
    """Return each project's record by its source, or none if the file is missing or invalid."""
    try:
        return _File.model_validate_json((folder / FILE).read_bytes()).projects
    except (OSError, ValidationError, UsageError):
        return {}


def write_locked(folder: Path, projects: dict[str, Locked]) -> None:
    """Replace the records, if they differ. Call inside `Workspace.write_lock`."""
    if projects != read_locked(folder):
        temporary = folder / f"{FILE}.new"
        temporary.write_text(_File(projects=projects).model_dump_json(), "utf-8")
        filesystem.replace(temporary, folder / FILE)
